// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/path.hpp"

#include <uapi/lnet/rules.h>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

Path path_of(const Attributes &dumped)
{
    const auto nid = [&](int type) { return dumped.has(type) ? nid_text(dumped.nid(type)) : ""; };
    const auto ago = [&](int type) { return dumped.has(type) ? dumped.u64(type) : never; };

    return {.peer = nid(LNET_A_PATH_PRIMARY),
            .source = nid(LNET_A_PATH_SOURCE),
            .gateway = nid(LNET_A_PATH_GATEWAY),
            .destination = nid(LNET_A_PATH_DESTINATION),
            .state = dumped.u8(LNET_A_PATH_STATE),
            .cause = dumped.u8(LNET_A_PATH_CAUSE_NUMBER),
            .report = dumped.u8(LNET_A_PATH_REPORT),
            .changed_ago = ago(LNET_A_PATH_AGE_US),
            .heard_ago = ago(LNET_A_PATH_HEARD_US),
            .at_peak_ago = ago(LNET_A_PATH_AT_PEAK_US),
            .first_death_ago = ago(LNET_A_PATH_FIRST_DEATH_US),
            .reported_ago = ago(LNET_A_PATH_REPORTED_US),
            .overdue_us = dumped.u64(LNET_A_PATH_OVERDUE_US),
            .deaths = dumped.u32(LNET_A_PATH_DEATHS),
            .ns_per_kib = dumped.u32(LNET_A_PATH_NS_PER_KIB),
            .peak_ns_per_kib = dumped.u32(LNET_A_PATH_PEAK_NS_PER_KIB),
            .round_trip_us = dumped.u32(LNET_A_PATH_ROUND_TRIP_US),
            .least_us = dumped.u32(LNET_A_PATH_LEAST_US),
            .lost_ppm = dumped.u32(LNET_A_PATH_LOST_PPM),
            .in_flight = dumped.u32(LNET_A_PATH_IN_FLIGHT),
            .carried = dumped.u64(LNET_A_PATH_CARRIED),
            .packet_size = dumped.u32(LNET_A_PATH_PACKET_SIZE),
            .packets = dumped.u64(LNET_A_PATH_PACKETS),
            .packets_resent = dumped.u64(LNET_A_PATH_PACKETS_RESENT)};
}

} // namespace

std::string Path::name() const
{
    return source + " to " + destination + (gateway.empty() ? "" : " via " + gateway);
}

std::vector<Path> read_paths(Socket &socket, const std::optional<lnet_nid> &nid)
{
    Request request(LNET_CMD_PATH_DUMP);
    std::vector<Path> paths;

    if (nid)
        request.nid(LNET_A_PATH_DESTINATION, *nid);
    for (const Attributes &dumped : socket.dump(request, "cannot read the paths"))
        paths.push_back(path_of(dumped));
    return paths;
}

} // namespace lnetctl
