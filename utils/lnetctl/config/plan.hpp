// SPDX-License-Identifier: GPL-2.0
// The changes that a file calls for, given what is running. Its NIs have been fitted to the node.
#pragma once

#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/model/transaction.hpp"

namespace lnetctl {

// `import`: what is missing. What cannot be as the file says goes to @conflicts.
Transaction plan_import(const Config &config, const State &state, std::vector<Failure> &conflicts);
// `import --del`
Transaction plan_removal(const Config &config, const State &state);
// `apply`: whatever makes the node match, each step with its undoing.
Transaction plan_apply(const Config &config, const State &state);

// One step for those that differ, since they are checked together.
void plan_settings(Transaction &plan, const std::vector<NamedValue> &wanted, const State &state);
// "src tcp1, priority 0"
std::string rule_name(const Rule &rule);

} // namespace lnetctl
