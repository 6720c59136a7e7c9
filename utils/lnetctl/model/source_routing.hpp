// SPDX-License-Identifier: GPL-2.0
// The kernel keeps each NI's packets on its own device. These name its tables, and look at the
// result.
#pragma once

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {

// Lets `ip route show table eth0` find the table of each NI that there is now, as after stock's
// set-up. Routing does not depend on it, so a file that cannot be written is no error.
void name_routing_tables(Socket &socket);

bool shares_subnet(const HostAddress &address, const std::vector<HostAddress> &all);
bool has_source_rule(const HostAddress &address);
bool answers_arp_for_others(const HostAddress &address);

} // namespace lnetctl
