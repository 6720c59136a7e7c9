// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/peer.hpp"

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/counters.hpp"

namespace lnetctl {
namespace {

Request peer_request(uint8_t command, const PeerSpec &peer)
{
    Request request(command);
    request.nid(LNET_A_PEER_PRIMARY, peer.primary);
    if (!peer.nids.empty())
        request.bytes(LNET_A_PEER_NIDS, peer.nids.data(), peer.nids.size() * sizeof(lnet_nid));
    return request;
}

// After the last NID on its net.
void insert_ni(Peer &peer, Attributes ni)
{
    std::vector<lnet_nid> &nids = peer.spec.nids;
    const lnet_nid nid = ni.nid(LNET_A_PEER_NID);
    size_t at = nids.size();
    while (at && lnet_nid_net(&nids[at - 1]) != lnet_nid_net(&nid))
        at--;
    if (!at)
        at = nids.size();
    nids.insert(nids.begin() + long(at), nid);
    peer.nis.insert(peer.nis.begin() + long(at), std::move(ni));
}

void describe_health(Node &entry, const Attributes &health)
{
    const std::vector<uint64_t> failures = health.u64s(LNET_A_HEALTH_FAILURES);
    entry.map("health stats")
        .number("health value", health.s32(LNET_A_HEALTH_VALUE))
        .number("dropped", element(failures, LNET_FAIL_REMOTE_DROPPED))
        .number("timeout", element(failures, LNET_FAIL_REMOTE_TIMEOUT))
        .number("error", element(failures, LNET_FAIL_REMOTE_ERROR))
        .number("network timeout", element(failures, LNET_FAIL_NETWORK_TIMEOUT))
        .number("ping_count", health.u32(LNET_A_HEALTH_PING_COUNT))
        .number("next_ping", health.u32(LNET_A_HEALTH_NEXT_PING));
}

void describe_ni(Node &entry, const Attributes &ni, int verbosity)
{
    entry.text("nid", nid_text(ni.nid(LNET_A_PEER_NID)));
    if (verbosity >= 4)
        describe_policy(entry, ni.nest(LNET_A_PEER_POLICY));
    entry.text("state", status_text(ni.u32(LNET_A_PEER_STATUS)));
    if (verbosity < 1)
        return;

    const Attributes traffic = ni.nest(LNET_A_PEER_TRAFFIC);
    entry.number("max_ni_tx_credits", ni.s32(LNET_A_PEER_MAX_CREDITS))
        .number("available_tx_credits", ni.s32(LNET_A_PEER_FREE_CREDITS))
        .number("min_tx_credits", ni.s32(LNET_A_PEER_MIN_CREDITS))
        .number("tx_q_num_of_buf", ni.u32(LNET_A_PEER_QUEUED_BYTES))
        .number("available_rtr_credits", ni.s32(LNET_A_PEER_FREE_BUFFER_CREDITS))
        .number("min_rtr_credits", ni.s32(LNET_A_PEER_MIN_BUFFER_CREDITS))
        .number("refcount", ni.u32(LNET_A_PEER_REFERENCES));
    describe_totals(entry, traffic, verbosity);
    if (verbosity >= 2) {
        describe_message_types(entry, traffic);
        describe_health(entry, ni.nest(LNET_A_PEER_HEALTH));
    }
}

// Lustre locks the peers that it names; only an administrator's lock is configuration.
void describe_origin(Node &entry, const Peer &peer)
{
    if (peer.spec.learnt)
        entry.boolean("learnt", true);
    else if (peer.spec.locked)
        entry.boolean("lock_prim", true);
}

} // namespace

const char *status_text(uint32_t status)
{
    return status == LNET_PEER_STATUS_UP ? "up" : status == LNET_PEER_STATUS_DOWN ? "down" : "NA";
}

Request add_request(const PeerSpec &peer)
{
    return peer_request(LNET_CMD_PEER_ADD, peer)
        .flag(LNET_A_PEER_NOT_MULTI_RAIL, !peer.multi_rail)
        .flag(LNET_A_PEER_LOCKED, peer.locked)
        .flag(LNET_A_PEER_LEARNT, peer.learnt);
}

Request delete_request(const PeerSpec &peer, bool force)
{
    return peer_request(LNET_CMD_PEER_DEL, peer).flag(LNET_A_PEER_FORCE, force);
}

Request flags_request(const Peer &peer)
{
    return Request(LNET_CMD_PEER_SET)
        .nid(LNET_A_PEER_NID, peer.spec.primary)
        .u32(LNET_A_PEER_STATE, peer.nis[0].u32(LNET_A_PEER_STATE));
}

std::vector<Peer> read_peers(Socket &socket, int verbosity, const lnet_nid *nid)
{
    Request request(LNET_CMD_PEER_DUMP);
    request.flag(LNET_A_PEER_WANT_COUNTERS, verbosity >= 1)
        .flag(LNET_A_PEER_WANT_POLICY, verbosity >= 4);
    if (nid)
        request.nid(LNET_A_PEER_NID, *nid);

    std::vector<Peer> peers;
    uint32_t id = 0;
    for (Attributes &ni :
         socket.dump(request, nid ? "cannot show " + nid_text(*nid) : "cannot list the peers")) {
        if (peers.empty() || ni.u32(LNET_A_PEER_ID) != id)
            peers.push_back({.spec = {.primary = ni.nid(LNET_A_PEER_PRIMARY),
                                      .multi_rail = !ni.has(LNET_A_PEER_NOT_MULTI_RAIL),
                                      .locked = ni.has(LNET_A_PEER_LOCKED),
                                      .learnt = !ni.has(LNET_A_PEER_CONFIGURED)}});
        id = ni.u32(LNET_A_PEER_ID);
        insert_ni(peers.back(), std::move(ni));
    }
    return peers;
}

void describe(Node &entry, const Peer &peer, int verbosity)
{
    entry.text("primary nid", nid_text(peer.spec.primary))
        .boolean("Multi-Rail", peer.spec.multi_rail);
    if (verbosity >= 3)
        entry.number("peer state", peer.nis[0].u32(LNET_A_PEER_STATE));
    Node &entries = entry.list("peer ni");
    for (const Attributes &ni : peer.nis)
        describe_ni(entries.item(), ni, verbosity);
}

void describe_window(Node &entry, const Peer &peer)
{
    if (!peer.nis[0].has(LNET_A_PEER_WINDOW))
        return;
    const Attributes window = peer.nis[0].nest(LNET_A_PEER_WINDOW);
    Node &node = entry.map("requests");

    if (window.has(LNET_A_WINDOW_SIZE))
        node.number("window", window.u32(LNET_A_WINDOW_SIZE));
    node.number("in flight", window.u32(LNET_A_WINDOW_IN_FLIGHT))
        .number("waiting", window.u32(LNET_A_WINDOW_WAITING))
        .number("queueing delay us", window.u32(LNET_A_WINDOW_DELAY_US))
        .number("round trip us", window.u32(LNET_A_WINDOW_ROUND_TRIP_US));
}

void describe_for_export(Node &entry, const Peer &peer)
{
    describe(entry, peer, peer_export_verbosity);
    describe_origin(entry, peer);
}

void describe_for_backup(Node &entry, const Peer &peer)
{
    entry.text("primary nid", nid_text(peer.spec.primary))
        .boolean("Multi-Rail", peer.spec.multi_rail);
    describe_origin(entry, peer);
    Node &entries = entry.list("peer ni");
    for (const lnet_nid &nid : peer.spec.nids)
        entries.item().text("nid", nid_text(nid));
}

const std::vector<std::string> &exported_peer_keys()
{
    static const std::vector<std::string> keys = [] {
        Node entry;
        describe_for_export(entry, {.nis = {Attributes()}});
        return entry.keys();
    }();
    return keys;
}

const std::vector<std::string> &exported_peer_ni_keys()
{
    static const std::vector<std::string> keys = [] {
        Node entry;
        describe_ni(entry, {}, peer_export_verbosity);
        return entry.keys();
    }();
    return keys;
}

} // namespace lnetctl
