// SPDX-License-Identifier: GPL-2.0
// From the paths that are in trouble, and those that are not, to the part that is at fault.
#pragma once

#include "utils/lnetctl/doctor/trial.hpp"

namespace lnetctl {

// Each gateway NID's router, as the NIDs that it has on other nets than ours.
using FarSides = std::map<std::string, std::vector<std::string>>;

Findings locate_faults(const std::vector<Path> &paths, const Verdicts &verdicts = {},
                       const FarSides &far_sides = {});

} // namespace lnetctl
