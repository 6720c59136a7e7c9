// SPDX-License-Identifier: GPL-2.0
// The part of a file's meaning that depends on the node's interfaces.
#include <algorithm>
#include <unordered_set>

#include "lnet/setup/syntax.h"

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/config.hpp"
#include "utils/lnetctl/model/host.hpp"

namespace lnetctl {
namespace {

bool in_ranges(const AddressRule &rule, const lnet_nid &address)
{
    for (const std::string &range : rule.ranges) {
        udsp_pattern pattern;
        lnet_text_error error{};
        if (lnet_address_pattern_parse(&pattern, range.data(), range.size(), &error) &&
            udsp_pattern_covers(&pattern, &address))
            return true;
    }
    return false;
}

bool has_ipv4(const std::string &interface, const std::vector<HostAddress> &addresses)
{
    for (const HostAddress &address : addresses)
        if (is_on(address, interface) && !address.nid.size)
            return true;
    return false;
}

// Gives @ni its interface's first address that is in range, if there is one. Where the interface
// has both kinds, only `lnet configure --large` makes its NID an IPv6 one.
bool take_address(NiSpec &ni, const AddressRule &rule, const std::vector<HostAddress> &addresses)
{
    for (const HostAddress &address : addresses) {
        if (is_on(address, ni.interface) && in_ranges(rule, address.nid)) {
            if (address.nid.size && has_ipv4(ni.interface, addresses))
                return true;
            ni.nid = address.nid;
            lnet_nid_set_net(&*ni.nid, ni.net);
            return true;
        }
    }
    return false;
}

bool has_ni(const std::vector<NiSpec> &nis, const NiSpec &wanted)
{
    for (const NiSpec &ni : nis)
        if (wanted.names(ni))
            return true;
    return false;
}

// None if the rule does not match.
std::vector<NiSpec> match(const AddressRule &rule, const std::vector<HostAddress> &addresses)
{
    std::vector<NiSpec> nis = rule.named;
    if (rule.ranges.empty())
        return nis.empty() ? std::vector{rule.common} : nis;
    for (NiSpec &ni : nis)
        if (!take_address(ni, rule, addresses))
            return {};
    if (!nis.empty())
        return nis;

    for (const HostAddress &address : addresses) {
        NiSpec ni = rule.common;
        ni.interface = address.interface;
        if (!has_ni(nis, ni) && take_address(ni, rule, addresses))
            nis.push_back(ni);
    }
    return nis;
}

void fit(NiSpec &ni, uint32_t cpt_count, const std::vector<HostAddress> &addresses)
{
    const uint64_t all = cpt_count < LNET_CPTS_MAX ? (uint64_t(1) << cpt_count) - 1 : UINT64_MAX;
    if (ni.cpts && !(ni.cpts & all))
        warn(ni.name() + " is given only CPTs that this node lacks, and takes all that it has");
    ni.cpts = (ni.cpts & all) == all ? 0 : ni.cpts & all;

    if (!ni.nid || ni.interface.empty())
        return;
    for (const HostAddress &address : addresses)
        if (is_on(address, ni.interface) && same_address(address.nid, *ni.nid))
            return;
    ni.nid.reset();
}

// An interface can be on a net once with IPv4 and once with IPv6. The other NI has @taken.
void take_other_kind(NiSpec &ni, const lnet_nid &taken, const std::vector<HostAddress> &addresses)
{
    for (const HostAddress &address : addresses) {
        if (is_on(address, ni.interface) && address.nid.size != taken.size) {
            ni.nid = address.nid;
            lnet_nid_set_net(&*ni.nid, ni.net);
            return;
        }
    }
}

} // namespace

std::vector<NiSpec> match_address_rules(const std::vector<AddressRule> &rules,
                                        const std::vector<HostAddress> &addresses)
{
    std::vector<NiSpec> nis;
    if (rules.empty())
        return nis;
    for (const AddressRule &rule : rules)
        if (!has_ni(nis, {.net = rule.common.net}))
            for (const NiSpec &ni : match(rule, addresses))
                nis.push_back(ni);
    if (nis.empty())
        throw Failure{ENOENT, "no entry of ip2nets matches an address of this node"};
    return nis;
}

void add_matched_nis(Config &config)
{
    for (const NiSpec &ni : match_address_rules(config.address_rules, host_addresses()))
        config.nis.push_back(ni);
}

void fit_to_node(std::vector<NiSpec> &nis, uint32_t cpt_count)
{
    const std::vector<HostAddress> addresses = host_addresses(true);
    for (NiSpec &ni : nis)
        fit(ni, cpt_count, addresses);
    for (NiSpec &ni : nis)
        for (const NiSpec &twin : nis)
            if (!ni.nid && twin.nid && twin.net == ni.net && twin.interface == ni.interface)
                take_other_kind(ni, *twin.nid, addresses);
}

// What a peer said long ago may be wrong by now, and discovery will ask it again. The node's own
// NIDs cannot be out of date.
std::vector<PeerSpec> peers_to_recall(const Config &config, bool discovery)
{
    if (config.learnt_peers.empty())
        return {};
    const std::vector<HostAddress> addresses = host_addresses();
    const auto is_own = [&](const lnet_nid &nid) {
        return std::ranges::any_of(
            addresses, [&](const HostAddress &address) { return same_address(address.nid, nid); });
    };
    std::unordered_set<std::string> taken;
    const auto is_taken = [&](const lnet_nid &nid) { return taken.contains(key_of(nid)); };
    const auto take = [&](const PeerSpec &peer) {
        for (const lnet_nid &nid : peer.nids)
            taken.insert(key_of(nid));
    };

    std::vector<PeerSpec> recalled;
    std::ranges::for_each(config.peers, take);
    for (const PeerSpec &peer : config.learnt_peers)
        if ((!discovery || std::ranges::all_of(peer.nids, is_own)) &&
            std::ranges::none_of(peer.nids, is_taken))
            take(recalled.emplace_back(peer));
    return recalled;
}

} // namespace lnetctl
