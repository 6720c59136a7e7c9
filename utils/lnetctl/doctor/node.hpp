// SPDX-License-Identifier: GPL-2.0
// What is wrong with the running node. It sends nothing.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/doctor/finding.hpp"

namespace lnetctl {

Findings examine_node(Socket &socket);

} // namespace lnetctl
