// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/peer.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/route.hpp"

namespace lnetctl {
namespace {

constexpr uint32_t max_nids_in_command = 128;

std::vector<lnet_nid> listed_nids(const Arguments &arguments)
{
    std::vector<lnet_nid> nids;
    for (const std::string &list : arguments.all("nid"))
        for (const lnet_nid &nid :
             parse_nids("--nid", list, max_nids_in_command - uint32_t(nids.size())))
            nids.push_back(nid);
    return nids;
}

int add(const Arguments &arguments)
{
    PeerSpec peer{.nids = listed_nids(arguments),
                  .multi_rail = !arguments.has("non_mr"),
                  .locked = arguments.has("lock_prim")};
    // Older scripts list a peer's NIDs, the primary first. One alone is more likely a slip.
    peer.primary = !arguments.has("prim_nid") && peer.nids.size() > 1
                       ? peer.nids[0]
                       : parse_nid("--prim_nid", arguments.text("prim_nid"));
    const std::string what = "cannot add peer " + nid_text(peer.primary);
    Socket socket;
    if (peer.nids.empty() && peer.multi_rail && !peer.locked &&
        !read_routes(socket, {}, peer.primary).empty())
        throw Failure{EEXIST, what + ": it is one already, as a gateway"};
    socket.call(add_request(peer), what);
    return 0;
}

int del(const Arguments &arguments)
{
    const PeerSpec peer{.primary = parse_nid("--prim_nid", arguments.text("prim_nid")),
                        .nids = listed_nids(arguments)};
    Socket().call(delete_request(peer, arguments.has("force")),
                  "cannot del peer " + nid_text(peer.primary));
    return 0;
}

int show(const Arguments &arguments)
{
    const int verbosity = arguments.verbosity();
    const bool one = arguments.has("nid");
    const lnet_nid nid = one ? parse_nid("--nid", arguments.text("nid")) : lnet_nid{};
    Socket socket;
    Node root;
    Node &entries = root.list("peer");
    for (const Peer &peer : read_peers(socket, verbosity, one ? &nid : nullptr)) {
        Node &entry = entries.item();

        describe(entry, peer, verbosity);
        describe_window(entry, peer);
    }
    print(root, Layout::wide);
    return 0;
}

int list(const Arguments &)
{
    Socket socket;
    Node root;
    Node &entries = root.list("peer list");
    for (const Peer &peer : read_peers(socket))
        entries.item().text("nid", nid_text(peer.spec.primary));
    print(root, Layout::wide);
    return 0;
}

int set(const Arguments &arguments)
{
    if (arguments.has("nid") == arguments.has("all"))
        throw Failure{EINVAL, "give either --nid or --all"};
    if (!arguments.has("health") && !arguments.has("state"))
        throw Failure{EINVAL, "give --health or --state"};

    Request request(LNET_CMD_PEER_SET);
    if (arguments.has("nid"))
        request.nid(LNET_A_PEER_NID, parse_nid("--nid", arguments.text("nid")));
    if (arguments.has("health"))
        request.s32(LNET_A_PEER_HEALTH_VALUE,
                    int32_t(arguments.number("health", 0, LNET_HEALTH_MAX)));
    if (arguments.has("state"))
        request.u32(LNET_A_PEER_STATE, uint32_t(arguments.number("state", 0, UINT32_MAX)));
    Socket().call(request,
                  "cannot change " + (arguments.has("nid") ? arguments.text("nid") : "the peers"));
    return 0;
}

const Commands commands{
    {.name = "peer add",
     .run = add,
     .summary = "Configure a peer, or give it more NIDs",
     .errors = {"add", "peer"},
     .options = {{"prim_nid", 'k', "NID", "its primary NID"},
                 {"nid", 'n', "NID,...", "its other NIDs, up to 128; ranges are multiplied out"},
                 {"non_mr", 'm', {}, "it is not Multi-Rail"},
                 {"lock_prim", 'l', {}, "keep the primary NID, whatever the peer says"}},
     .example = "--prim_nid 10.0.0.2@tcp --nid '10.0.[1-3].2@tcp'"},
    {.name = "peer del",
     .run = del,
     .summary = "Delete a peer, or some of its NIDs",
     .errors = {"del", "peer"},
     .options = {{"prim_nid", 'k', "NID", "its primary NID"},
                 {"nid", 'n', "NID,...", "only these NIDs"},
                 {"force", 'f', {}, "even if its primary NID is locked"}},
     .example = "--prim_nid 10.0.0.2@tcp"},
    {.name = "peer show",
     .run = show,
     .summary = "Show the peers",
     .errors = {"show", "peer"},
     .options = {{"nid", 'n', "NID", "only the peer that has this NID"},
                 {"verbose", 'v', "[N]", "1 credits, 2 health, 3 state, 4 rules"}},
     .example = "--nid 10.0.0.2@tcp -v 2"},
    {.name = "peer list",
     .run = list,
     .summary = "List the peers' primary NIDs",
     .errors = {"show", "peer"}},
    {.name = "peer set",
     .run = set,
     .summary = "Change a peer NI's health, or a peer's state",
     .errors = {"set", "peer"},
     .options = {{"nid", 'n', "NID", "this peer NI"},
                 {"all", 'a', {}, "every peer NI"},
                 {"health", 't', "N", "0 to 1000"},
                 {"state", 's', "BITS", "as `peer show -v 3` has them"}},
     .example = "--all --health 1000"},
};

} // namespace
} // namespace lnetctl
