// SPDX-License-Identifier: GPL-2.0
// Keeps an address's packets on its own interface, which Linux does not do by itself when several
// interfaces share a subnet.
#pragma once

#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {

// Gives the interface a routing table, with a rule that sends its addresses there. If it shares a
// subnet, it also stops answering ARP for other interfaces. Doing it again changes nothing.
void set_up_source_routing(const std::string &interface);

// These say whether that is needed, and whether its two parts are in place.
bool shares_subnet(const HostAddress &address, const std::vector<HostAddress> &all);
bool has_source_rule(const HostAddress &address);
bool answers_arp_for_others(const HostAddress &address);

} // namespace lnetctl
