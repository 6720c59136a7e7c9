// SPDX-License-Identifier: GPL-2.0
// What has been measured of the paths to peers that are in use.
#include <algorithm>
#include <span>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/path.hpp"

namespace lnetctl {
namespace {

void describe(Node &item, const Path &path, uint64_t carried_by_all)
{
    item.text("from", path.source);
    if (!path.gateway.empty())
        item.text("via", path.gateway);
    item.text("to", path.destination)
        .text("state", lnet_path_state_text(path.state))
        .text("cause", lnet_path_cause_text(path.cause))
        .text("since", since_text(path.changed_ago));
    if (path.round_trip_us)
        item.number("round trip us", path.round_trip_us);
    if (path.ns_per_kib)
        item.decimal("rate MiB/s", path.mib_per_s(), 2);
    item.decimal("loss", path.lost_ppm / 1e6, 3)
        .decimal("share", double(path.carried) / double(std::max<uint64_t>(carried_by_all, 1)), 3)
        .number("in flight", path.in_flight);
    if (path.packet_size)
        item.number("largest packet", path.packet_size)
            .number("packets", int64_t(path.packets))
            .number("packets resent", int64_t(path.packets_resent));
}

void describe_peer(Node &peer, std::span<const Path> paths)
{
    uint64_t carried = 0;
    for (const Path &path : paths)
        carried += path.carried;

    Node &list = peer.text("primary nid", paths.front().peer).list("paths");
    for (const Path &path : paths)
        describe(list.item(), path, carried);
}

int show(const Arguments &arguments)
{
    if (arguments.operands().size() > 1)
        throw Failure{EINVAL, "give one NID, or none"};

    std::optional<lnet_nid> nid;
    for (const std::string &text : arguments.operands())
        nid = parse_nid("NID", text);
    Socket socket;
    const std::vector<Path> paths = read_paths(socket, nid);

    Node root;
    Node &peers = root.list("path");
    for (auto first = paths.begin(), next = first; first != paths.end(); first = next) {
        next = std::find_if(first, paths.end(),
                            [&](const Path &path) { return path.peer != first->peer; });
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
