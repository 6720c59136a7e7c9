// SPDX-License-Identifier: GPL-2.0
// The `peer` and `route` blocks.
#include <lnet/logic/ping.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/blocks.hpp"

namespace lnetctl {
namespace {

std::vector<const Value *> entries_under(const Value &map, const char *key)
{
    std::vector<const Value *> found;
    for (const Value &child : map.children)
        if (child.is(key))
            for (const Value *entry : entries_of(child))
                found.push_back(entry);
    return found;
}

// A mistake in it is reported later.
size_t count_nids(const Value &ni)
{
    lnet_text_error error{};
    for (const Value &nid : ni.children)
        if (nid.is("nid"))
            return std::max(1L, udsp_expand_nids(nid.text.data(), nid.text.size(), nullptr,
                                                 LNET_PING_NIDS_MAX, &error));
    return 0;
}

// Each is a NID or a range.
std::vector<const Value *> listed_nids(const Fields &peer)
{
    const Value *list = peer.find("peer ni");
    std::vector<const Value *> items = list ? entries_of(*list) : std::vector<const Value *>();
    for (const Value *&item : items)
        if (item->kind != Value::Kind::scalar)
            item = &Fields(*item, {"nid"}, {"udsp info", "send_count", "recv_count", "drop_count"},
                           exported_peer_ni_keys())
                        .require("nid");
    return items;
}

} // namespace

void PeerReader::check_totals(const Value &documents)
{
    size_t nids = 0;
    for (const Value &document : documents.children)
        for (const Value *peer : entries_under(document, "peer"))
            for (const Value *ni : entries_under(*peer, "peer ni"))
                if ((nids += count_nids(*ni)) > max_config_nids)
                    ni->refuse("the file has more than 4,000,000 peer NIDs");
}

void PeerReader::add_nid(size_t index, const lnet_nid &nid, const Value &where)
{
    PeerSpec &peer = config_.peers[index];
    const auto [owner, is_new] = owners_.try_emplace(key_of(nid), Owner{index, where.place.line});
    if (owner->second.peer != index)
        where.refuse(nid_text(nid) + " already belongs to the peer on line " +
                     std::to_string(owner->second.line));
    if (lnet_nid_is_lo(&nid))
        where.refuse("invalid value: 0@lo is no peer's NID");
    if (is_new && peer.nids.size() == LNET_PING_NIDS_MAX)
        where.refuse("a peer has at most " + std::to_string(LNET_PING_NIDS_MAX) + " NIDs");
    if (owners_.size() > max_config_nids)
        where.refuse("the file has more than 4,000,000 peer NIDs");
    if (!is_new)
        return;
    for (size_t i = 0; !peer.multi_rail && i < peer.nids.size(); i++)
        if (lnet_nid_net(&peer.nids[i]) == lnet_nid_net(&nid))
            where.refuse("a peer that is not Multi-Rail has one NID on each net");
    peer.nids.push_back(nid);
}

// Discovery goes on during an export, so two such entries may well have one NID.
void PeerReader::read_learnt_peer(const Value &entry, const Fields &fields, PeerSpec peer)
{
    if (peer.locked)
        entry.refuse("only a configured peer has lock_prim; remove that, or `learnt`");
    if (config_.learnt_peers.size() == max_config_peers)
        entry.refuse("the file has more than 1,000,000 peers");
    peer.nids = {peer.primary};
    for (const Value *nids : listed_nids(fields)) {
        for (const lnet_nid &nid : nids_of(*nids, LNET_PING_NIDS_MAX)) {
            if (lnet_nid_is_lo(&nid))
                nids->refuse("invalid value: 0@lo is no peer's NID");
            if (!lnet_nid_equal(&nid, &peer.primary))
                peer.nids.push_back(nid);
        }
        if (peer.nids.size() > LNET_PING_NIDS_MAX)
            nids->refuse("a peer has at most " + std::to_string(LNET_PING_NIDS_MAX) + " NIDs");
    }
    config_.learnt_peers.push_back(std::move(peer));
}

void PeerReader::read_peer(const Value &entry)
{
    const Fields fields(entry, {"primary nid", "Multi-Rail", "peer ni", "lock_prim", "learnt"},
                        {"requests"}, exported_peer_keys());
    const Value &primary = fields.require("primary nid");
    PeerSpec given{.primary = nid_of(primary)};
    if (lnet_nid_is_lo(&given.primary))
        return;
    if (const Value *multi_rail = fields.find("Multi-Rail"))
        given.multi_rail = number_or_truth_of(*multi_rail, 0, 1);
    if (const Value *locked = fields.find("lock_prim"))
        given.locked = number_or_truth_of(*locked, 0, 1);
    if (const Value *learnt = fields.find("learnt"))
        given.learnt = number_or_truth_of(*learnt, 0, 1);
    if (given.learnt)
        return read_learnt_peer(entry, fields, given);

    // A second entry for a peer adds to the first.
    const auto earlier = owners_.find(key_of(given.primary));
    size_t index = config_.peers.size();
    if (earlier != owners_.end() &&
        lnet_nid_equal(&config_.peers[earlier->second.peer].primary, &given.primary))
        index = earlier->second.peer;
    else if (index == max_config_peers)
        entry.refuse("the file has more than 1,000,000 peers");
    else
        config_.peers.push_back(given);
    if (config_.peers[index].multi_rail != given.multi_rail)
        entry.refuse("Multi-Rail differs from that of the same peer on line " +
                     std::to_string(earlier->second.line));
    config_.peers[index].locked |= given.locked;
    add_nid(index, given.primary, primary);

    for (const Value *nids : listed_nids(fields)) {
        for (const lnet_nid &nid : nids_of(*nids, LNET_PING_NIDS_MAX)) {
            add_nid(index, nid, *nids);
            config_.peers[index].lists_primary |= lnet_nid_equal(&nid, &given.primary);
        }
    }
}

void PeerReader::read_peers(const Value &block)
{
    for (const Value *entry : entries_of(block))
        read_peer(*entry);
}

void PeerReader::read_route(const Value &entry)
{
    const Fields fields(entry, {"net", "gateway", "hop", "hops", "priority"},
                        {"health_sensitivity"}, exported_route_keys());
    Route route{.net = net_of(fields.require("net"))};
    if (const Value *hops = fields.find("hop") ? fields.find("hop") : fields.find("hops")) {
        route.hops = int(number_of(*hops, -1, 255));
        if (!route.hops)
            hops->refuse("invalid value: hop must be between 1 and 255, or -1");
    }
    if (const Value *priority = fields.find("priority"))
        route.priority = uint32_t(std::max<int64_t>(number_of(*priority, -1, UINT32_MAX), 0));

    if (config_.purpose == Purpose::show && !fields.find("gateway")) {
        config_.routes.push_back(route);
        route_places_.push_back(entry.place);
        return;
    }
    const Value &gateways = fields.require("gateway");
    for (const lnet_nid &gateway :
         nids_of(gateways, uint32_t(max_config_routes - config_.routes.size()))) {
        route.gateway = gateway;
        if (lnet_nid_is_lo(&gateway) || route.net == LNET_NET_LO ||
            lnet_nid_net(&gateway) == route.net)
            gateways.refuse(
                "invalid value: a gateway is on a local net, and `net` is the remote one");
        const auto [known, is_new] =
            route_indices_.try_emplace(key_of(route), config_.routes.size());
        const size_t index = known->second;
        if (is_new) {
            config_.routes.push_back(route);
            route_places_.push_back(entry.place);
        } else if (config_.routes[index].hops != route.hops ||
                   config_.routes[index].priority != route.priority) {
            entry.refuse(route_name(route) + " is given differently on line " +
                         std::to_string(route_places_[index].line) + "; remove one");
        }
    }
}

void PeerReader::read_routes(const Value &block)
{
    for (const Value *entry : entries_of(block))
        read_route(*entry);
}

void PeerReader::finish()
{
    for (size_t i = 0; i < config_.routes.size(); i++)
        for (const NiSpec &ni : config_.nis)
            if (ni.net == config_.routes[i].net)
                throw Mistake{route_places_[i], net_text(ni.net) +
                                                    " is a local net in this file, " +
                                                    "and so takes no route; remove one of the two"};
}

} // namespace lnetctl
