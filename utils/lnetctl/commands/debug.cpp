// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/peer.hpp"

namespace lnetctl {
namespace {

void list_recovering(Node &queue, const std::vector<Attributes> &nis, int nid_type, int health_type)
{
    size_t count = 0;
    for (const Attributes &ni : nis)
        if (ni.nest(health_type).has(LNET_A_HEALTH_RECOVERING))
            queue.text("nid-" + std::to_string(count++), nid_text(ni.nid(nid_type)));
}

int recovery(const Arguments &arguments)
{
    if (!arguments.has("local") && !arguments.has("peer"))
        throw Failure{EINVAL, "give --local or --peer"};
    Socket socket;
    Node root;
    if (arguments.has("local"))
        list_recovering(root.map("Local NI recovery"), read_nis(socket), LNET_A_NI_NID,
                        LNET_A_NI_HEALTH);
    if (arguments.has("peer"))
        list_recovering(root.map("Peer NI recovery"),
                        socket.dump(Request(LNET_CMD_PEER_DUMP).flag(LNET_A_PEER_WANT_COUNTERS),
                                    "cannot list the peers"),
                        LNET_A_PEER_NID, LNET_A_PEER_HEALTH);
    print(root, Layout::wide);
    return 0;
}

int peer(const Arguments &arguments)
{
    constexpr int everything = 4;
    const lnet_nid nid = parse_nid("--nid", arguments.text("nid"));
    Socket socket;
    Node root;
    Node &entries = root.list("peer");
    for (const Peer &found : read_peers(socket, everything, &nid))
        describe(entries.item(), found, everything);
    print(root, Layout::wide);
    return 0;
}

const Commands commands{
    {.name = "debug recovery",
     .run = recovery,
     .summary = "List the interfaces that are being recovered",
     .errors = {"show", "debug"},
     .options = {{"local", 'l', {}, "this node's"}, {"peer", 'p', {}, "the peers'"}}},
    {.name = "debug peer",
     .run = peer,
     .summary = "Show all that is known of a peer",
     .errors = {"show", "debug"},
     .options = {{"nid|prim_nid", 'k', "NID", "any of its NIDs"}}},
};

} // namespace
} // namespace lnetctl
