// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/state.hpp"

#include <unordered_set>

#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

Attributes read_instance(Socket &socket)
{
    return socket.call(Request(LNET_CMD_INSTANCE_GET), "cannot read the configuration");
}

// What stock lacks is left out while it has its default, so that stock can import the file.
Node describe_settings(Socket &socket)
{
    const std::vector<NamedValue> loaded = read_loaded_settings(socket);
    std::vector<NamedValue> values = read_settings(socket);
    std::erase_if(values, [&](const NamedValue &value) {
        const Setting *setting = find_setting(value.name);
        const NamedValue *at_load = find_value(loaded, value.name);
        return (value.flags & LNET_VALUE_VERBOSE) && setting && at_load &&
               value.number == setting->initial && value.number == at_load->number;
    });
    Node map;
    describe_values(map, values);
    return map;
}

std::vector<Attributes> read_wanted_nis(Socket &socket, const Config &wanted)
{
    std::unordered_set<uint32_t> nets;
    for (const NiSpec &ni : wanted.nis)
        nets.insert(ni.net);
    for (const AddressRule &rule : wanted.address_rules)
        nets.insert(rule.common.net);
    std::vector<Attributes> nis = read_nis(socket);
    std::erase_if(nis, [&](const Attributes &ni) {
        return !nets.empty() && !nets.contains(spec_of(ni).net);
    });
    return nis;
}

std::vector<Route> read_wanted_routes(Socket &socket, const Config &wanted)
{
    std::unordered_set<std::string> keys;
    for (const Route &route : wanted.routes)
        keys.insert(key_of(route));
    std::vector<Route> routes = read_routes(socket);
    std::erase_if(routes, [&](const Route &route) {
        const Route to_net{.net = route.net};
        return !keys.empty() && !keys.contains(key_of(route)) && !keys.contains(key_of(to_net));
    });
    return routes;
}

void describe_peers(Node &list, Socket &socket, const Config &wanted, bool backup)
{
    std::unordered_set<std::string> keys;
    for (const auto *peers : {&wanted.peers, &wanted.learnt_peers})
        for (const PeerSpec &peer : *peers)
            keys.insert(key_of(peer.primary));
    for (const Peer &peer : read_peers(socket, backup ? 0 : peer_export_verbosity)) {
        bool is_wanted = keys.empty();
        for (const lnet_nid &nid : peer.spec.nids)
            is_wanted = is_wanted || keys.contains(key_of(nid));
        if (!is_wanted)
            continue;
        if (backup)
            describe_for_backup(list.item(), peer);
        else
            describe_for_export(list.item(), peer);
    }
}

void describe_forwarding(Node &root, const Routing &routing, bool backup)
{
    if (Node shown = describe_routing(routing); !backup && !shown.empty()) {
        root.append(std::move(shown));
        return;
    }
    if (routing.enabled)
        root.map("routing").lay_out(Layout::classic).number("enable", 1);
    // The counts wait for routing to be turned on.
    if (routing.enabled || routing.tiny.buffers != lnet_pool_default(LNET_POOL_TINY) ||
        routing.small.buffers != lnet_pool_default(LNET_POOL_SMALL) ||
        routing.large.buffers != lnet_pool_default(LNET_POOL_LARGE))
        root.map("buffers")
            .lay_out(Layout::classic)
            .number("tiny", routing.tiny.buffers)
            .number("small", routing.small.buffers)
            .number("large", routing.large.buffers);
}

} // namespace

const NiSpec *State::find_ni(const NiSpec &wanted) const
{
    for (const NiSpec &ni : nis)
        if (wanted.names(ni))
            return &ni;
    return nullptr;
}

const Peer *State::find_peer(const lnet_nid &nid) const
{
    const auto found = peer_of_nid.find(key_of(nid));
    return found == peer_of_nid.end() ? nullptr : &peers[found->second];
}

const Route *State::find_route(const Route &wanted) const
{
    const auto found = route_indices.find(key_of(wanted));
    return found == route_indices.end() ? nullptr : &routes[found->second];
}

State read_state(Socket &socket)
{
    const Attributes instance = read_instance(socket);
    State state{.generation = instance.u32(LNET_A_INSTANCE_GENERATION),
                .cpt_count = instance.u32(LNET_A_INSTANCE_CPTS),
                .large_nids = instance.has(LNET_A_INSTANCE_LARGE_NIDS),
                .nis = read_ni_specs(socket),
                .routes = read_routes(socket),
                .peers = read_peers(socket),
                .routing = read_routing(socket),
                .settings = read_settings(socket),
                .loaded_settings = read_loaded_settings(socket),
                .rules = read_rules(socket)};
    for (size_t i = 0; i < state.peers.size(); i++)
        for (const lnet_nid &nid : state.peers[i].spec.nids)
            state.peer_of_nid[key_of(nid)] = i;
    for (size_t i = 0; i < state.routes.size(); i++)
        state.route_indices[key_of(state.routes[i])] = i;
    return state;
}

bool same_net_tunables(const NiSpec &wanted, const NiSpec &running)
{
    for (size_t i = 0; i < tunable_count; i++)
        if (wanted.tunable[i] && wanted.tunable[i] != running.tunable[i])
            return false;
    return true;
}

std::vector<NamedValue> changed_options(const NiSpec &wanted, const NiSpec &running)
{
    std::vector<NamedValue> changed;
    for (const NamedValue &option : wanted.options) {
        const NamedValue *present = find_value(running.options, option.name);
        // An option that is turned off may not be shown.
        if ((present ? present->number : -1) != option.number)
            changed.push_back({option.name, option.number, present ? present->flags : 0});
    }
    return changed;
}

std::vector<lnet_nid> without(const std::vector<lnet_nid> &nids,
                              const std::vector<lnet_nid> &others)
{
    std::vector<lnet_nid> rest = nids;
    for (const lnet_nid &other : others)
        std::erase_if(rest, [&](const lnet_nid &nid) { return lnet_nid_equal(&nid, &other); });
    return rest;
}

bool same_peer(const PeerSpec &wanted, const Peer &running)
{
    const PeerSpec &spec = running.spec;
    return lnet_nid_equal(&wanted.primary, &spec.primary) && wanted.multi_rail == spec.multi_rail &&
           (spec.locked || !wanted.locked) && wanted.nids.size() == spec.nids.size() &&
           without(wanted.nids, spec.nids).empty();
}

Node describe_node(Socket &socket, const Config &wanted, bool backup)
{
    const unsigned blocks = wanted.blocks;
    Node root;
    if (blocks & block_net)
        root.add("net",
                 export_nets(read_wanted_nis(socket, wanted), read_instance(socket), backup));
    if (blocks & block_route)
        root.append(describe_routes(read_wanted_routes(socket, wanted),
                                    backup ? RouteDetail::backup : RouteDetail::full));
    if (blocks & block_peer)
        describe_peers(root.list("peer"), socket, wanted, backup);
    if (blocks & block_routing)
        describe_forwarding(root, read_routing(socket), backup);
    if (blocks & block_global)
        root.add("global", std::move(describe_settings(socket).lay_out(Layout::classic)));
    if (blocks & block_udsp) {
        Node &list = root.list("udsp").lay_out(Layout::classic);
        size_t index = 0;
        for (const Rule &rule : read_rules(socket))
            describe(list.item(), rule, index++);
    }
    if (blocks & block_statistics)
        describe_values(root.map("statistics").lay_out(Layout::classic),
                        socket.call(Request(LNET_CMD_STATS_GET), "cannot read the counters")
                            .values(LNET_A_LIST_VALUE),
                        LNET_VALUE_VERBOSE);
    return root;
}

} // namespace lnetctl
