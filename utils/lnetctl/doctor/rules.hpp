// SPDX-License-Identifier: GPL-2.0
// Selection rules that do less than they seem to.
#pragma once

#include "utils/lnetctl/doctor/finding.hpp"
#include "utils/lnetctl/model/snapshot.hpp"

namespace lnetctl {

Findings examine_rules(const Snapshot &node);

} // namespace lnetctl
