// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/refusals.hpp"

#include <algorithm>
#include <unordered_set>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/model/driver.hpp"

namespace lnetctl {
namespace {

// What a plan deletes only to add it again, perhaps changed, is not lost.
std::vector<std::string> losses(const Config &config, const State &state)
{
    std::vector<std::string> lost;
    if (state.routing.enabled && !config.routing)
        lost.emplace_back("turn routing off");

    std::unordered_set<std::string> routes, nids;
    for (const Route &route : config.routes)
        routes.insert(key_of(route));
    for (const Route &route : state.routes)
        if (!routes.contains(key_of(route)))
            lost.push_back("delete " + route_name(route));

    for (const PeerSpec &peer : config.peers)
        for (const lnet_nid &nid : peer.nids)
            nids.insert(key_of(nid));
    for (const Peer &peer : state.peers)
        for (const lnet_nid &nid : peer.spec.nids)
            if (!peer.spec.learnt && !nids.contains(key_of(nid)))
                lost.push_back("delete the peer NID " + nid_text(nid));

    for (const Rule &rule : state.rules)
        if (std::ranges::none_of(config.rules,
                                 [&](const IndexedRule &kept) { return kept.rule.alike(rule); }))
            lost.push_back("delete " + rule_name(rule));
    return lost;
}

void require_driver(const NiSpec &ni, const std::vector<NiSpec> &running)
{
    const auto same_type = [&](const NiSpec &other) { return other.net >> 16 == ni.net >> 16; };
    if (!find_driver(ni.net) && std::ranges::none_of(running, same_type))
        throw Failure{EINVAL, "cannot add LNet NI " + ni.name() +
                                  ": LND type not supported: this release has no driver for it"};
}

} // namespace

void refuse_if_empty(const Config &config)
{
    if (!(config.blocks & configuration_blocks))
        throw Failure{EINVAL, "the file describes nothing; to delete everything, write `net: []`"};
}

void refuse_if_fragment_deletes(const Config &config, const State &state)
{
    if (config.blocks & block_net)
        return;
    const std::vector<std::string> lost = losses(config, state);
    if (lost.empty())
        return;
    const std::string more =
        lost.size() > 1 ? ", and delete " + std::to_string(lost.size() - 1) + " more" : "";
    throw Failure{EINVAL, "the file has no `net` or `ip2nets` block, and applying it would " +
                              lost[0] + more +
                              ". If you mean that, add the block or give --prune; to keep the " +
                              "rest, use `lnetctl import`"};
}

void refuse_if_driverless(const Config &config, const std::vector<NiSpec> &running)
{
    for (const NiSpec &ni : config.nis)
        require_driver(ni, running);
    // One with ranges may be meant for other nodes.
    for (const AddressRule &rule : config.address_rules)
        if (rule.ranges.empty())
            require_driver(rule.common, running);
}

} // namespace lnetctl
