// SPDX-License-Identifier: GPL-2.0
// The ranking is the kernel's own code. The steps round it follow lnet/select/choose.c, and a test
// holds the two together.
#include "utils/lnetctl/config/forecast.hpp"

#include <algorithm>
#include <list>

#include <udsp/rank.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

constexpr lnet_vitals idle{.health = 1000};
constexpr uint32_t candidates_shown = 256;
// To a NUMA node that is unknown, and to the only one.
constexpr uint8_t distances[] = {10, 10};
constexpr bool never = false;

struct Interface {
    lnet_nid nid;
    lnet_vitals vitals = idle;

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
    if (!lnet_nid_is_any(&candidate.source.nid))
        nest.nest(LNET_A_CANDIDATE_SOURCE, encode(candidate.source));
    if (candidate.rule != UDSP_NO_RULE)
        nest.u32(LNET_A_CANDIDATE_RULE, candidate.rule);
    nest.nest(LNET_A_CANDIDATE_TARGET, encode(candidate.target))
        .u32(LNET_A_CANDIDATE_NUMA_DISTANCE, candidate.numa_distance)
        .flag(LNET_A_CANDIDATE_PAIRED, candidate.paired)
        .text(LNET_A_CANDIDATE_CRITERION, udsp_criterion_text(candidate.criterion));
    return nest;
}

[[noreturn]] void refuse_unreachable()
{
    throw Failure{EHOSTUNREACH, "no net and no route of the file leads to that NID"};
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
        target_ = find(peer.nis, nid);
        prepare_query(question, peer.multi_rail);

        udsp_table &table = build_table(peer.nis);
        if (goes_direct(table, peer))
            rank(table, LNET_A_EXPLAIN_PATHS);
        else
            choose_routed(table, peer);
        if (table.expedite_rule != UDSP_NO_RULE)
            reply_.u32(LNET_A_EXPLAIN_EXPEDITE_RULE, table.expedite_rule);
        return Attributes(reply_.flag(LNET_A_EXPLAIN_MULTI_RAIL, peer.multi_rail).payload());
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

    void prepare_query(const Attributes &question, bool multi_rail)
    {
        bool named = question.has(LNET_A_EXPLAIN_SOURCE), strict = false;
        if (named) {
            source_ = find(local_, question.nid(LNET_A_EXPLAIN_SOURCE));
            if (!source_)
                throw Failure{EINVAL, "the source is not one of the file's NIDs"};
            query_.source = &source_->vitals;
            query_.source_only = !multi_rail;
        }
        if (question.has(LNET_A_EXPLAIN_ORIGIN)) {
            origin_ = question.nid(LNET_A_EXPLAIN_ORIGIN);
            query_.origin = setting("origin_rules") ? &origin_ : nullptr;
            strict = setting("mr_forwarding") == 0;
            named = setting("mr_forwarding") == 1;
        }
        query_.target_only = strict || !multi_rail;
        query_.target = query_.target_only || named ? &target_->vitals : nullptr;
        query_.distance = distances + 1;
        query_.numa_range = setting("numa_range");
        query_.dry_run = true;
    }

    udsp_table &build_table(const Interfaces &peer)
    {
        std::vector<udsp_interface> all;
        for (const Interfaces *side : {&std::as_const(local_), &peer})
            for (const Interface &one : *side)
                all.push_back({&one.nid, &one.vitals, &never, -1});
        const udsp_table_source source{.rules = &rules_,
                                       .local = all.data(),
                                       .peer = all.data() + local_.size(),
                                       .nr_local = uint32_t(local_.size()),
                                       .nr_peer = uint32_t(peer.size()),
                                       .portal = portal_};
        auto *table =
            reinterpret_cast<udsp_table *>(tables_.emplace_back(udsp_table_size(&source)).data());
        udsp_table_build(table, &source);
        return *table;
    }

    const udsp_end &rank(udsp_table &table, int attribute)
    {
        udsp_choice choice;
        if (!udsp_choose(&table, &query_, &choice))
            refuse_unreachable();
        std::vector<udsp_candidate> candidates(candidates_shown);
        const uint32_t total =
            udsp_explain(&table, &query_, &choice, candidates.data(), candidates_shown);
        Request ranking;
        for (uint32_t i = 0; i < std::min(total, candidates_shown); i++)
            ranking.nest(LNET_A_RANKING_CANDIDATE, encode(candidates[i]));
        reply_.nest(attribute, ranking.u32(LNET_A_RANKING_TOTAL, total));
        return *choice.target;
    }

    bool is_route_to(const Route &route, uint32_t net) const
    {
        return route.net == net && !is_on(local_, net) &&
               is_on(local_, lnet_nid_net(&route.gateway));
    }

    bool is_routed(uint32_t net) const
    {
        return std::ranges::any_of(config_.routes,
                                   [&](const Route &route) { return is_route_to(route, net); });
    }

    bool goes_direct(const udsp_table &table, const Neighbour &peer) const
    {
        if (query_.source_only)
            return source_->net() == target_->net();
        if (!query_.target || is_on(local_, target_->net()))
            return table.nr_paths;
        const bool is_gateway = std::ranges::any_of(
            config_.routes, [&](const Route &route) { return find(peer.nis, route.gateway); });
        return table.nr_paths && !query_.target_only && (is_gateway || !is_routed(target_->net()));
    }

    const lnet_nid &choose_destination(udsp_table &table)
    {
        for (uint32_t i = 0; i < std::min(table.nr_nets, 64U); i++)
            if (query_.target_only ? table.net[i].net == target_->net()
                                   : is_routed(table.net[i].net))
                query_.routed_nets |= uint64_t(1) << i;
        if (!query_.routed_nets)
            refuse_unreachable();
        const udsp_end &destination = rank(table, LNET_A_EXPLAIN_DESTINATIONS);
        for (int tier = 0; tier < UDSP_TIERS; tier++)
            if (const uint16_t rule = destination.pair_rule[tier]; rule != UDSP_NO_RULE)
                query_.paired_sources[tier] = rules_.rule[rule]->pattern[UDSP_SRC];
        return *destination.is.nid;
    }

    // The first of the best, among those that @rule prefers if there is one.
    std::optional<Neighbour> best_gateway(uint32_t net, const udsp_rule *rule) const
    {
        std::optional<Neighbour> best;
        lnet_route_standing best_standing{};
        for (const Route &route : config_.routes) {
            if (!is_route_to(route, net))
                continue;
            const Neighbour gateway = neighbour(route.gateway);
            const lnet_route_standing standing{
                .off_source_net = source_ && !is_on(gateway.nis, source_->net()),
                .preferred = rule && std::ranges::any_of(gateway.nis,
                                                         [&](const Interface &one) {
                                                             return udsp_pattern_covers(
                                                                 rule->pattern[UDSP_RTE], &one.nid);
                                                         }),
                .priority = route.priority,
                .hops = route.hops,
            };
            if (!(standing.off_source_net && query_.source_only) &&
                (!best || lnet_route_compare(&standing, &best_standing) < 0)) {
                best = gateway;
                best_standing = standing;
            }
        }
        return !rule || best_standing.preferred ? best : std::nullopt;
    }

    void choose_routed(udsp_table &table, const Neighbour &peer)
    {
        const lnet_nid &destination = choose_destination(table);
        std::optional<Neighbour> gateway;
        const udsp_rule *rule = nullptr;
        uint32_t cursor = 0;
        do {
            rule = udsp_next_gateway_rule(&rules_, &table, &destination, portal_, &cursor);
            gateway = best_gateway(lnet_nid_net(&destination), rule);
        } while (rule && !gateway);
        if (!gateway || find(peer.nis, gateway->nis[0].nid))
            refuse_unreachable();
        if (rule)
            reply_.u32(LNET_A_EXPLAIN_GATEWAY_RULE,
                       std::ranges::find(plain_rules_, rule) - plain_rules_.begin());

        query_.routed_nets = 0;
        query_.origin = nullptr;
        query_.target = nullptr;
        query_.target_only = false;
        rank(build_table(gateway->nis), LNET_A_EXPLAIN_PATHS);
    }

    const Config &config_;
    Interfaces local_;
    std::vector<Rule> owned_rules_;
    std::vector<const udsp_rule *> plain_rules_;
    udsp_rules rules_{};
    uint32_t portal_;
    std::list<std::vector<std::byte>> tables_;
    const Interface *source_ = nullptr, *target_ = nullptr;
    lnet_nid origin_{};
    udsp_query query_{};
    Request reply_;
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
