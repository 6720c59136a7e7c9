// SPDX-License-Identifier: GPL-2.0
// What the kernel has measured of each path.
#pragma once

#include <lnet/logic/path.h>

#include "utils/lnetctl/cli/netlink.hpp"

namespace lnetctl {

constexpr uint64_t never = UINT64_MAX;

// Times that end in _ago are microseconds before now. A figure that is unknown is 0.
struct Path {
    std::string peer, source, gateway, destination; // there is no gateway unless it is routed
    uint8_t state = LNET_PATH_GOOD, cause = LNET_CAUSE_DELIVERS;
    uint8_t report = LNET_CAUSE_DELIVERS; // the driver's, while it is overdue
    uint64_t changed_ago = 0, heard_ago = never, at_peak_ago = never, first_death_ago = never;
    uint64_t reported_ago = never, overdue_us = 0;
    uint32_t deaths = 0;
    uint32_t ns_per_kib = 0, peak_ns_per_kib = 0;
    uint32_t round_trip_us = 0, least_us = 0;
    uint32_t lost_ppm = 0, in_flight = 0;
    uint64_t carried = 0;
    uint32_t packet_size = 0;
    uint64_t packets = 0, packets_resent = 0;

    const std::string &hop() const { return gateway.empty() ? destination : gateway; }
    bool touches(const std::string &nid) const
    {
        return source == nid || gateway == nid || destination == nid;
    }
    double mib_per_s() const { return ns_per_kib ? 1e9 / 1024 / ns_per_kib : 0; }
    // "A to B via C"
    std::string name() const;
};

// Those of one peer are together. With a @nid, only those to the peer that has it.
std::vector<Path> read_paths(Socket &socket, const std::optional<lnet_nid> &nid = {});

} // namespace lnetctl
