// SPDX-License-Identifier: GPL-2.0
// Puts a file's interfaces, routes and rules before the kernel's own selector.
#include "utils/lnetctl/config/forecast.hpp"

#include <algorithm>
#include <list>

#include <udsp/rank.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

constexpr lnet_condition idle{.health = 1000};
// To a NUMA node that is unknown, and to the only one.
constexpr uint8_t distances[] = {10, 10};
constexpr bool never = false;

struct Interface {
    lnet_nid nid;
    lnet_condition condition = idle;

    uint32_t net() const { return lnet_nid_net(&nid); }
};

using Interfaces = std::vector<Interface>;

const Interface *find(const Interfaces &interfaces, const lnet_nid &nid)
{
    for (const Interface &interface : interfaces)
        if (lnet_nid_equal(&interface.nid, &nid))
            return &interface;
    return nullptr;
}

bool is_on(const Interfaces &interfaces, uint32_t net)
{
    return std::ranges::any_of(interfaces, [&](const Interface &one) { return one.net() == net; });
}

lnet_nid nid_of(const NiSpec &ni, const std::vector<HostAddress> &addresses)
{
    if (ni.nid)
        return *ni.nid;
    for (HostAddress address : addresses) {
        lnet_nid_set_net(&address.nid, ni.net);
        if (ni.interface.empty() || ni.interface == address.interface)
            return address.nid;
    }
    throw Failure{ENOENT,
                  ni.name() + " has no known address: give --address, or a `nid` in the file"};
}

Request encode(const udsp_end_facts &end)
{
    Request nest;
    nest.nid(LNET_A_END_NID, end.nid)
        .s32(LNET_A_END_HEALTH, end.health)
        .s32(LNET_A_END_NET_PRIORITY, end.net_priority)
        .s32(LNET_A_END_NID_PRIORITY, end.nid_priority);
    return nest;
}

Request encode(const udsp_candidate &candidate)
{
    Request nest;
    if (candidate.routed)
        nest.nest(LNET_A_CANDIDATE_DESTINATION, encode(candidate.destination));
    if (candidate.rule != UDSP_NO_RULE)
        nest.u32(LNET_A_CANDIDATE_RULE, candidate.rule);
    nest.nest(LNET_A_CANDIDATE_SOURCE, encode(candidate.source))
        .nest(LNET_A_CANDIDATE_TARGET, encode(candidate.hop))
        .u32(LNET_A_CANDIDATE_NUMA_DISTANCE, candidate.numa_distance)
        .flag(LNET_A_CANDIDATE_PAIRED, candidate.paired)
        .u8(LNET_A_CANDIDATE_STATE, candidate.state)
        .text(LNET_A_CANDIDATE_CRITERION, udsp_criterion_text(candidate.criterion));
    return nest;
}

std::vector<udsp_end> ends_of(const Interfaces &interfaces)
{
    std::vector<udsp_end> ends;
    for (const Interface &one : interfaces)
        ends.push_back({.is = {&one.nid, &one.condition, &never}, .numa_node = -1});
    return ends;
}

class Forecast {
public:
    Forecast(const Config &config, const std::vector<HostAddress> &addresses, uint32_t portal)
        : config_(config), owned_rules_(rules_in_force(config)), portal_(portal)
    {
        for (const auto &nis : {config.nis, match_address_rules(config.address_rules, addresses)})
            for (const NiSpec &ni : nis)
                local_.push_back({nid_of(ni, addresses)});
        for (const Rule &rule : owned_rules_)
            plain_rules_.push_back(&rule.plain());
        rules_ = {.rule = plain_rules_.data(), .count = uint32_t(plain_rules_.size())};
        udsp_rules_classify(&rules_);
    }

    Attributes answer(const Attributes &question)
    {
        const lnet_nid nid = question.nid(LNET_A_EXPLAIN_TARGET);
        const Neighbour peer = neighbour(nid);
        const udsp_query query = query_of(question, peer, *find(peer.nis, nid));
        const udsp_table &table = build_table(peer, query);
        std::vector<udsp_candidate> candidates(UDSP_PATHS_MAX);

        candidates.resize(udsp_explain(&table, &query, candidates.data()));
        if (candidates.empty())
            throw Failure{EHOSTUNREACH, "no net and no route of the file leads to that NID"};

        Request ranking, reply;
        for (const udsp_candidate &candidate : candidates)
            ranking.nest(LNET_A_RANKING_CANDIDATE, encode(candidate));
        reply.nest(LNET_A_EXPLAIN_PATHS, ranking.u32(LNET_A_RANKING_TOTAL, table.total));
        if (table.expedite_rule != UDSP_NO_RULE)
            reply.u32(LNET_A_EXPLAIN_EXPEDITE_RULE, table.expedite_rule);
        if (candidates[0].gateway_rule != UDSP_NO_RULE)
            reply.u32(LNET_A_EXPLAIN_GATEWAY_RULE, candidates[0].gateway_rule);
        return Attributes(reply.flag(LNET_A_EXPLAIN_MULTI_RAIL, peer.multi_rail).payload());
    }

private:
    struct Neighbour {
        Interfaces nis;
        bool multi_rail = true;
    };

    int64_t setting(const char *name) const { return setting_value(config_.settings, name); }

    // One that the file does not list has that NID alone.
    Neighbour neighbour(const lnet_nid &nid) const
    {
        const auto is_it = [&](const lnet_nid &other) { return lnet_nid_equal(&nid, &other); };
        PeerSpec peer{.primary = nid};
        for (const auto *peers : {&config_.learnt_peers, &config_.peers})
            for (const PeerSpec &listed : *peers)
                if (std::ranges::any_of(listed.nids, is_it))
                    peer = listed;
        Neighbour found{.multi_rail = peer.multi_rail};
        const auto add = [&](const lnet_nid &one) {
            if (!find(found.nis, one))
                found.nis.push_back({one});
        };
        add(peer.primary);
        std::ranges::for_each(peer.nids, add);
        return found;
    }

    udsp_query query_of(const Attributes &question, const Neighbour &peer, const Interface &target)
    {
        udsp_query query{
            .destination = &target.condition,
            .distance = distances + 1,
            .numa_range = uint32_t(setting("numa_range")),
            .multi_rail = peer.multi_rail,
            .to_gateway = std::ranges::any_of(
                config_.routes, [&](const Route &route) { return find(peer.nis, route.gateway); }),
            .dry_run = true,
        };
        if (question.has(LNET_A_EXPLAIN_SOURCE)) {
            const Interface *source = find(local_, question.nid(LNET_A_EXPLAIN_SOURCE));
            if (!source)
                throw Failure{EINVAL, "the source is not one of the file's NIDs"};
            query.source = &source->condition;
            query.source_binding = query.destination_binding = UDSP_PREFERRED;
        }
        if (question.has(LNET_A_EXPLAIN_ORIGIN)) {
            origin_ = question.nid(LNET_A_EXPLAIN_ORIGIN);
            query.origin = setting("origin_rules") ? &origin_ : nullptr;
            query.forwarded = true;
            query.destination_binding = udsp_forwarding_binding(setting("mr_forwarding"));
        }
        return query;
    }

    void add_route(udsp_builder &builder, const Route &route, const Neighbour &peer)
    {
        if (!is_on(peer.nis, route.net) || is_on(local_, route.net) ||
            find(peer.nis, route.gateway))
            return;

        const Neighbour &gateway = gateways_.emplace_back(neighbour(route.gateway));
        std::vector<udsp_end> ends = ends_of(gateway.nis);
        std::swap(ends[0], ends[find(gateway.nis, route.gateway) - gateway.nis.data()]);
        const udsp_route offered{.gateway = ends.data(),
                                 .nr_gateway = uint32_t(ends.size()),
                                 .net = route.net,
                                 .priority = route.priority,
                                 .hops = route.hops,
                                 .one_hop_only = !gateway.multi_rail};
        udsp_table_add_route(&builder, &offered);
    }

    const udsp_table &build_table(const Neighbour &peer, const udsp_query &query)
    {
        std::vector<udsp_end> near = ends_of(local_), far = ends_of(peer.nis);
        udsp_builder builder{.table = reinterpret_cast<udsp_table *>(table_.data()),
                             .rules = &rules_,
                             .local = near.data(),
                             .peer = far.data(),
                             .nr_local = uint32_t(near.size()),
                             .nr_peer = uint32_t(far.size()),
                             .only_source = udsp_source_is_fixed(&query) ? query.source : nullptr,
                             .only_destination =
                                 udsp_destination_is_fixed(&query) ? query.destination : nullptr,
                             .portal = portal_};
        udsp_table_begin(&builder);
        for (const Route &route : config_.routes)
            add_route(builder, route, peer);
        udsp_table_finish(&builder);
        return *builder.table;
    }

    const Config &config_;
    Interfaces local_;
    std::vector<Rule> owned_rules_;
    std::vector<const udsp_rule *> plain_rules_;
    udsp_rules rules_{};
    uint32_t portal_;
    std::vector<std::byte> table_{udsp_table_size(UDSP_PATHS_MAX + 1)};
    std::list<Neighbour> gateways_;
    lnet_nid origin_{};
};

} // namespace

std::vector<Rule> rules_in_force(const Config &config)
{
    std::vector<Rule> rules;
    for (const IndexedRule &wanted : config.rules) {
        const auto alike =
            std::ranges::find_if(rules, [&](const Rule &rule) { return rule.alike(wanted.rule); });
        const size_t index = std::min<size_t>(wanted.index.value_or(UINT32_MAX), rules.size());
        if (alike != rules.end())
            *alike = wanted.rule;
        else
            rules.insert(rules.begin() + long(index), wanted.rule);
    }
    return rules;
}

Attributes forecast(const Config &config, const std::vector<HostAddress> &addresses,
                    const Attributes &question)
{
    const uint32_t portal =
        question.has(LNET_A_EXPLAIN_PORTAL) ? question.u32(LNET_A_EXPLAIN_PORTAL) : LNET_PORTALS;
    return Forecast(config, addresses, portal).answer(question);
}

} // namespace lnetctl
