// SPDX-License-Identifier: GPL-2.0
// The path that a node would choose if it ran a file, with everything up and idle.
#pragma once

#include "utils/lnetctl/config/config.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {

// The list that importing the file leaves.
std::vector<Rule> rules_in_force(const Config &config);

// What the kernel would reply to an EXPLAIN @question, less credits and waits.
// An NI for which the file gives no NID takes its interface's from @addresses. Throws a Failure.
Attributes forecast(const Config &config, const std::vector<HostAddress> &addresses,
                    const Attributes &question);

} // namespace lnetctl
