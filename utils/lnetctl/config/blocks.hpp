// SPDX-License-Identifier: GPL-2.0
// The readers of a file's blocks. A block may come more than once. All throw a Mistake.
#pragma once

#include <unordered_map>

#include "utils/lnetctl/config/config.hpp"
#include "utils/lnetctl/config/fields.hpp"

namespace lnetctl {

class NetReader {
public:
    explicit NetReader(Config &config) : config_(config) {}

    void read_nets(const Value &block);
    void read_ip2nets(const Value &block);
    void finish();

private:
    void read_net(const Value &entry);
    void read_ni(const Value &entry, NiSpec ni);
    void read_tuning(const Fields &fields, NiSpec &ni);
    void read_tunables(const Value &map, NiSpec &ni);
    void read_option(const Value &value, NiSpec &ni);
    void read_foreign_option(const Value &value, NiSpec &ni);
    void add(const Value &where, const NiSpec &ni);

    Config &config_;
    std::unordered_map<uint32_t, NiSpec> net_tunables_;
};

class PeerReader {
public:
    explicit PeerReader(Config &config) : config_(config) {}

    // Counts ranges without multiplying them out, which would take seconds.
    static void check_totals(const Value &documents);
    void read_peers(const Value &block);
    void read_routes(const Value &block);
    void finish();

private:
    struct Owner {
        size_t peer;
        uint32_t line;
    };

    void read_peer(const Value &entry);
    void read_learnt_peer(const Value &entry, const Fields &fields, PeerSpec peer);
    void add_nid(size_t peer, const lnet_nid &nid, const Value &where);
    void read_route(const Value &entry);

    Config &config_;
    std::unordered_map<std::string, Owner> owners_;
    std::unordered_map<std::string, size_t> route_indices_;
    std::vector<Place> route_places_;
};

} // namespace lnetctl
