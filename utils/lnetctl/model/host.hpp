// SPDX-License-Identifier: GPL-2.0
// This network namespace's interfaces and addresses.
#pragma once

#include <string>
#include <vector>

#include <lnet/types.h>

namespace lnetctl {

struct HostAddress {
    std::string interface; // or an alias's label, such as eth0:1
    lnet_nid nid;          // on tcp
    unsigned prefix_bits;
};

// Those of the interfaces that are up, but for link-local ones. IPv4 comes first.
std::vector<HostAddress> host_addresses(bool with_loopback = false);

// Whatever their nets.
// @interface may be one of its device's alternative names.
bool is_on(const HostAddress &address, const std::string &interface);
bool same_address(const lnet_nid &a, const lnet_nid &b);

} // namespace lnetctl
