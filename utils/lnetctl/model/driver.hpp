// SPDX-License-Identifier: GPL-2.0
// This release's drivers, so that a file can be checked where none is loaded.
#pragma once

#include <span>

#include <lnet/option_list.h>

namespace lnetctl {

struct Driver {
    const char *net_type;
    std::span<const lnet_driver_option> options;
    bool needs_rdma;
    bool takes_ipv6;
};

std::span<const Driver> all_drivers();
// Null if there is none.
const Driver *find_driver(uint32_t net);

} // namespace lnetctl
