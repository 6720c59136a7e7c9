// SPDX-License-Identifier: GPL-2.0
// From the paths that are in trouble, and those that are not, to the part that is at fault.
#pragma once

#include <lnet/logic/path.h>

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/doctor/finding.hpp"

namespace lnetctl {

struct PathFacts {
    std::string peer, source, gateway, destination; // there is no gateway unless it is routed
    uint8_t state = LNET_PATH_GOOD, cause = LNET_CAUSE_DELIVERS;
    uint64_t age_us = 0, heard_us = UINT64_MAX, overdue_us = 0;
    uint32_t deaths = 0, ns_per_kib = 0, best_ns_per_kib = 0;
};

std::vector<PathFacts> read_path_facts(Socket &socket);
Findings locate_faults(const std::vector<PathFacts> &paths);

} // namespace lnetctl
