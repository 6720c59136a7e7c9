// SPDX-License-Identifier: GPL-2.0
// What a configuration file asks for. Reading one needs neither the module nor any privilege.
#pragma once

#include "utils/lnetctl/config/document.hpp"
#include "utils/lnetctl/model/host.hpp"
#include "utils/lnetctl/model/ni.hpp"
#include "utils/lnetctl/model/peer.hpp"
#include "utils/lnetctl/model/ping.hpp"
#include "utils/lnetctl/model/route.hpp"
#include "utils/lnetctl/model/rule.hpp"

namespace lnetctl {

constexpr size_t max_config_peers = 1000000;
constexpr size_t max_config_nids = 4000000;
constexpr size_t max_config_routes = 65536;
constexpr size_t max_config_nis = 1024;

// An entry of `ip2nets`.
struct AddressRule {
    NiSpec common;
    std::vector<NiSpec> named; // a copy of it for each interface that the entry names
    std::vector<std::string> ranges;
};

struct IndexedRule {
    std::optional<uint32_t> index;
    Rule rule;
};

enum Block : unsigned {
    block_net = 0x1, // or ip2nets
    block_route = 0x2,
    block_peer = 0x4,
    block_routing = 0x8, // or buffers
    block_global = 0x10, // or numa
    block_udsp = 0x20,
    block_statistics = 0x40,
    configuration_blocks = 0x3f,
};

enum class Purpose {
    configure,
    show, // a route need not name its gateway, which is then all zeroes
};

struct Config {
    Purpose purpose = Purpose::configure;
    unsigned blocks = 0; // those that the file has, even if empty
    std::vector<NiSpec> nis;
    std::vector<AddressRule> address_rules;
    std::vector<Route> routes;
    std::vector<PeerSpec> peers;
    std::vector<PeerSpec> learnt_peers; // these may overlap each other, and the configured ones
    std::optional<bool> routing;
    std::optional<uint32_t> tiny, small, large;
    std::vector<NamedValue> settings;
    std::vector<IndexedRule> rules; // in the order of their indices
    std::vector<Inquiry> inquiries;
    std::vector<Mistake> warnings;
};

// Throws a Mistake.
Config parse_config(std::string_view text, Purpose purpose = Purpose::configure);
// "-" is standard input. Prints the warnings; throws a Failure that gives file, line and column.
Config load_config(const std::string &path, Purpose purpose = Purpose::configure);

// The NIs that the address rules give a node. Throws a Failure if there are rules and no match.
std::vector<NiSpec> match_address_rules(const std::vector<AddressRule> &rules,
                                        const std::vector<HostAddress> &addresses);
// The same for this node, added to the file's.
void add_matched_nis(Config &config);
// Fits NIs to this node: leaves out CPTs that it lacks, and a NID that is not the interface's.
void fit_to_node(std::vector<NiSpec> &nis, uint32_t cpt_count);
// Those of the learnt peers that a restored node should have.
std::vector<PeerSpec> peers_to_recall(const Config &config, bool discovery);

// A key for a map or a set.
inline std::string key_of(const lnet_nid &nid)
{
    return {reinterpret_cast<const char *>(&nid), size_t(8) + nid.size};
}

inline std::string key_of(const Route &route)
{
    return key_of(route.gateway) + std::to_string(route.net);
}

} // namespace lnetctl
