// SPDX-License-Identifier: GPL-2.0
// The running configuration, for comparing with a file's.
#pragma once

#include <unordered_map>

#include "utils/lnetctl/config/config.hpp"

namespace lnetctl {

struct State {
    uint32_t generation = 0, cpt_count = 1;
    bool large_nids = false;
    std::vector<NiSpec> nis;
    std::vector<Route> routes;
    std::vector<Peer> peers;
    Routing routing;
    std::vector<NamedValue> settings;
    std::vector<NamedValue> loaded_settings; // as the module's options left them
    std::vector<Rule> rules;

    std::unordered_map<std::string, size_t> peer_of_nid;
    std::unordered_map<std::string, size_t> route_indices;

    // These return null if there is none.
    const NiSpec *find_ni(const NiSpec &wanted) const;
    const Peer *find_peer(const lnet_nid &nid) const;
    const Route *find_route(const Route &wanted) const;
};

State read_state(Socket &socket);

// Do they differ in anything that @wanted specifies?
bool same_net_tunables(const NiSpec &wanted, const NiSpec &running);
std::vector<NamedValue> changed_options(const NiSpec &wanted, const NiSpec &running);
bool same_peer(const PeerSpec &wanted, const Peer &running);
// Those of @nids that are not among @others.
std::vector<lnet_nid> without(const std::vector<lnet_nid> &nids,
                              const std::vector<lnet_nid> &others);

// As `export` prints them, the blocks that @wanted has. If it names nets, routes or peers, only
// those.
Node describe_node(Socket &socket, const Config &wanted, bool backup);

} // namespace lnetctl
