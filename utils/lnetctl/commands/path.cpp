// SPDX-License-Identifier: GPL-2.0
// What has been measured of the paths to peers that are in use.
#include <lnet/logic/path.h>
#include <uapi/lnet/rules.h>

#include <algorithm>
#include <span>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

void describe(Node &item, const Attributes &path, uint64_t carried_by_all)
{
    item.text("from", nid_text(path.nid(LNET_A_PATH_SOURCE)));
    if (path.has(LNET_A_PATH_GATEWAY))
        item.text("via", nid_text(path.nid(LNET_A_PATH_GATEWAY)));
    item.text("to", nid_text(path.nid(LNET_A_PATH_DESTINATION)))
        .text("state", lnet_path_state_text(path.u8(LNET_A_PATH_STATE)))
        .text("cause", path.text(LNET_A_PATH_CAUSE))
        .text("since", since_text(path.u64(LNET_A_PATH_AGE_US)));
    if (path.has(LNET_A_PATH_ROUND_TRIP_US))
        item.number("round trip us", path.u32(LNET_A_PATH_ROUND_TRIP_US));
    if (path.has(LNET_A_PATH_NS_PER_KIB))
        item.decimal("rate MiB/s", 1e9 / 1024 / path.u32(LNET_A_PATH_NS_PER_KIB), 2);
    item.decimal("loss", path.u32(LNET_A_PATH_LOST_PPM) / 1e6, 3)
        .decimal("share",
                 double(path.u64(LNET_A_PATH_CARRIED)) /
                     double(std::max<uint64_t>(carried_by_all, 1)),
                 3)
        .number("in flight", path.u32(LNET_A_PATH_IN_FLIGHT));
}

void describe_peer(Node &peer, std::span<const Attributes> paths)
{
    uint64_t carried = 0;
    for (const Attributes &path : paths)
        carried += path.u64(LNET_A_PATH_CARRIED);

    Node &list =
        peer.text("primary nid", nid_text(paths.front().nid(LNET_A_PATH_PRIMARY))).list("paths");
    for (const Attributes &path : paths)
        describe(list.item(), path, carried);
}

int show(const Arguments &arguments)
{
    if (arguments.operands().size() > 1)
        throw Failure{EINVAL, "give one NID, or none"};

    Request request(LNET_CMD_PATH_DUMP);
    for (const std::string &nid : arguments.operands())
        request.nid(LNET_A_PATH_DESTINATION, parse_nid("NID", nid));
    const std::vector<Attributes> paths = Socket().dump(request, "cannot show paths");

    Node root;
    Node &peers = root.list("path");
    for (auto first = paths.begin(), next = first; first != paths.end(); first = next) {
        next = std::find_if(first, paths.end(), [&](const Attributes &path) {
            return path.bytes(LNET_A_PATH_PRIMARY) != first->bytes(LNET_A_PATH_PRIMARY);
        });
        describe_peer(peers.item(), {first, next});
    }
    print(root, Layout::classic);
    return 0;
}

const Commands commands{
    {.name = "path show",
     .run = show,
     .summary = "Show the state and speed of each path to the peers that are in use",
     .errors = {"show", "path"},
     .operands = "[NID]",
     .example = "10.0.0.2@tcp"},
};

} // namespace
} // namespace lnetctl
