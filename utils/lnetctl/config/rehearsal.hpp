// SPDX-License-Identifier: GPL-2.0
// What the kernel would refuse of `apply`'s plan, found with nothing changed. Both throw a Failure.
#pragma once

#include "utils/lnetctl/config/plan.hpp"

namespace lnetctl {

void rehearse_here(const Transaction &plan, const State &state);
// On a new node with default module parameters, and whatever interfaces the file may need.
void rehearse_anywhere(const Config &config);

} // namespace lnetctl
