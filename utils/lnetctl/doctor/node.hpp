// SPDX-License-Identifier: GPL-2.0
// What is wrong with the running node.
#pragma once

#include "utils/lnetctl/doctor/trial.hpp"
#include "utils/lnetctl/model/snapshot.hpp"

namespace lnetctl {

// Without those that cross what is drained, or has lost its link.
std::vector<Path> paths_in_service(const Snapshot &node);
Findings examine_node(const Snapshot &node, const Verdicts &verdicts = {});

} // namespace lnetctl
