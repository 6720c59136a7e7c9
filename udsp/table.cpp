// SPDX-License-Identifier: GPL-2.0
// Works out a peer's table from the rules, the interfaces and the routes.
#include <lnet/logic/hash.hpp>
#include <span>
#include <udsp/table.h>
#include <utility>

#include "lnet/logic/bounds.hpp"
#include "udsp/live.hpp"

namespace udsp {
namespace {

using Ends = std::span<udsp_end>;

constexpr udsp_tier tiers[] = {UDSP_SPECIFIC, UDSP_GENERAL};

uint32_t net_of(const udsp_interface &interface)
{
    return lnet_nid_net(interface.nid);
}

uint32_t count_on(std::span<const udsp_end> ends, uint32_t net)
{
    uint32_t count = 0;
    for (const udsp_end &end : ends)
        count += net_of(end.is) == net;
    return count;
}

bool covers_any(const udsp_pattern *pattern, Ends ends)
{
    for (const udsp_end &end : ends)
        if (udsp_pattern_covers(pattern, end.is.nid))
            return true;
    return false;
}

// Calls @visit with each of @ends that is on @net, and its place among those.
template <typename Visit>
void for_each_on(Ends ends, uint32_t net, Visit visit)
{
    for (uint32_t place = 0; const udsp_end &end : ends)
        if (net_of(end.is) == net)
            visit(end, place++);
}

// One of @count interfaces, which form a circle.
struct Pick {
    uint32_t place, count;

    uint32_t after(uint32_t steps) const { return (place + count - steps % count) % count; }
};

// Orders the paths through a gateway so that however many are kept, they load each end's
// interfaces alike: a run of them steps round all three circles at once.
uint32_t rank_of(Pick most, Pick second, Pick third)
{
    constexpr uint32_t last = 1023;

    if (second.count > most.count)
        std::swap(most, second);
    if (third.count > most.count)
        std::swap(most, third);

    const uint32_t step = most.after(0), shift = second.after(step);

    return lnet::least(step + most.count * (shift + second.count * third.after(step + shift)),
                       last);
}

bool is_worse(const udsp_path &a, const udsp_path &b)
{
    if (a.shape != b.shape)
        return a.shape < b.shape;
    for (int score = 0; score < UDSP_SCORES; score++)
        if (a.score[score] != b.score[score])
            return a.score[score] < b.score[score];
    return a.draw > b.draw;
}

class Builder {
public:
    explicit Builder(const udsp_builder &from)
        : from_(from), table_(*from.table), rules_(*from.rules), local_(from.local, from.nr_local),
          peer_(from.peer, from.nr_peer)
    {
    }

    void begin()
    {
        __builtin_memset(&table_, 0, sizeof(table_));
        table_.rules = &rules_;
        table_.portal = from_.portal;
        for (udsp_end &end : local_)
            end.priorities = udsp_find_priorities(&rules_, UDSP_SRC, end.is.nid, from_.portal);
        for (udsp_end &end : peer_)
            find_rules(end);
        for (size_t i = 0; i < peer_.size(); i++)
            if (!count_on(peer_.first(i), net_of(peer_[i].is)))
                add_direct(net_of(peer_[i].is));
    }

    void add_route(const udsp_route &route)
    {
        const Ends gateway(route.gateway, route.nr_gateway);
        const Ends hops = route.one_hop_only ? gateway.first(1) : gateway;
        const uint32_t nr_hops = count_reachable(hops);
        const uint32_t hash = draw_for(*gateway[0].is.nid), nr_far = count_on(peer_, route.net);

        for (udsp_end &hop : gateway)
            if (count_on(local_, net_of(hop.is)))
                find_rules(hop);
        for_each_on(peer_, route.net, [&](const udsp_end &destination, uint32_t far_place) {
            const GatewayRule preferred = find_gateway_rule(gateway, destination);
            uint32_t hop_place = hash >> 8;

            for (const udsp_end &hop : hops) {
                const uint32_t nr_near = count_on(local_, net_of(hop.is));

                hop_place += nr_near != 0;
                for_each_on(
                    local_, net_of(hop.is), [&](const udsp_end &source, uint32_t near_place) {
                        // One path through every gateway comes before a second through any.
                        const uint32_t round =
                            rank_of({near_place + (hash & 0xff), nr_near}, {hop_place, nr_hops},
                                    {far_place + (hash >> 16), nr_far});

                        offer(source, hop, destination, round << 22 | hash >> 10, &route,
                              preferred);
                    });
            }
        });
    }

    void finish()
    {
        const std::span paths(table_.path, table_.count);
        const uint32_t all = (uint64_t(1) << table_.count) - 1;

        for (udsp_path &path : paths) {
            path.used = -table_.count;
            for (uint32_t place = 0; const udsp_path &other : paths) {
                const uint32_t bit = 1U << place++;

                path.same_net |= net_of(other.destination) == net_of(path.destination) ? bit : 0;
                path.same_end[0] |= other.source.condition == path.source.condition ? bit : 0;
                path.same_end[1] |= other.hop.condition == path.hop.condition ? bit : 0;
                path.same_end[2] |=
                    other.destination.condition == path.destination.condition ? bit : 0;
                path.used += other.draw < path.draw || (other.draw == path.draw && &other < &path);
            }
            for (int score = 0; score < UDSP_SCORES; score++) {
                table_.differing |= uint32_t(path.score[score] != paths[0].score[score]) << score;
                table_.ruled |= path.rule[score] != UDSP_NO_RULE;
            }
            for (const uint32_t sharers : path.same_end)
                table_.shares_ends |= (sharers & (sharers - 1)) && sharers != all;
            table_.numa_differs |= path.numa_node != paths[0].numa_node;
        }

        table_.expedite_rule = UDSP_NO_RULE;
        for (uint32_t i = rules_.count; i--;) {
            const udsp_rule *rule = rules_.rule[i];
            const udsp_shape shape = udsp_shape_of(rule);

            if ((shape != UDSP_SHAPE_EXPEDITE && shape != UDSP_SHAPE_ORIGIN) ||
                udsp_tier_of(rule, from_.portal) == UDSP_TIERS ||
                (rule->pattern[UDSP_DST] && !covers_any(rule->pattern[UDSP_DST], peer_)))
                continue;
            if (shape == UDSP_SHAPE_EXPEDITE)
                table_.expedite_rule = uint16_t(i);
            else
                table_.has_origin_rules = true;
        }
    }

private:
    struct GatewayRule {
        uint32_t score = 0;
        uint16_t index = UDSP_NO_RULE;
    };

    uint32_t draw_for(const lnet_nid &nid) const
    {
        return uint32_t(lnet::mix(from_.seed, nid) >> 32);
    }

    uint32_t count_reachable(Ends gateway) const
    {
        uint32_t count = 0;
        for (const udsp_end &hop : gateway)
            count += count_on(local_, net_of(hop.is)) != 0;
        return count;
    }

    void find_rules(udsp_end &end) const
    {
        end.priorities = udsp_find_priorities(&rules_, UDSP_DST, end.is.nid, from_.portal);
        for (udsp_tier tier : tiers)
            end.pair_rule[tier] = udsp_find_pair_rule(&rules_, end.is.nid, local_.data(),
                                                      local_.size(), from_.portal, tier);
    }

    GatewayRule find_gateway_rule(Ends gateway, const udsp_end &destination) const
    {
        for (udsp_tier tier : tiers) {
            for (uint32_t i = 0; i < rules_.count; i++) {
                const udsp_rule *rule = rules_.rule[i];

                if (rule->pattern[UDSP_RTE] && udsp_tier_of(rule, from_.portal) == tier &&
                    (udsp_rule_has(rule, UDSP_WHOLE_PEER)
                         ? covers_any(rule->pattern[UDSP_DST], peer_)
                         : udsp_pattern_covers(rule->pattern[UDSP_DST], destination.is.nid)) &&
                    covers_any(rule->pattern[UDSP_RTE], gateway))
                    return {~(tier * uint32_t(UDSP_RULES_MAX) + i), uint16_t(i)};
            }
        }
        return {};
    }

    // Every interface has a path before any has a second.
    void add_direct(uint32_t net)
    {
        const uint32_t nr_near = count_on(local_, net), nr_far = count_on(peer_, net);
        const uint32_t fewer = nr_near < nr_far ? nr_near : nr_far;

        for_each_on(peer_, net, [&](const udsp_end &far, uint32_t far_place) {
            for_each_on(local_, net, [&](const udsp_end &near, uint32_t near_place) {
                const uint32_t round =
                    (far_place + fewer - (near_place + from_.seed % fewer) % fewer) % fewer;
                const udsp_end &of_more = nr_near < nr_far ? far : near;

                offer(near, far, far, round << 22 | draw_for(*of_more.is.nid) >> 10, nullptr, {});
            });
        });
    }

    void give_priority(udsp_path &path, udsp_score score, uint16_t rule) const
    {
        path.rule[score] = rule;
        if (rule != UDSP_NO_RULE)
            path.score[score] = ~rules_.rule[rule]->argument[UDSP_PRIORITY];
    }

    // The final destination's pair replaces any that the gateway has.
    void give_pair(udsp_path &path, udsp_score score, uint16_t of_destination,
                   uint16_t of_hop) const
    {
        const uint16_t rule = of_destination == UDSP_NO_RULE ? of_hop : of_destination;

        if (rule != UDSP_NO_RULE &&
            udsp_pattern_covers(rules_.rule[rule]->pattern[UDSP_SRC], path.source.nid)) {
            path.score[score] = 1 + (of_destination != UDSP_NO_RULE);
            path.rule[score] = rule;
        }
    }

    void give_route(udsp_path &path, const udsp_end &hop, const udsp_end &destination,
                    const udsp_route &route, GatewayRule preferred) const
    {
        give_priority(path, UDSP_PORTAL_HOP_NET, hop.priorities.net[UDSP_SPECIFIC]);
        give_priority(path, UDSP_HOP_NET, hop.priorities.net[UDSP_GENERAL]);
        give_priority(path, UDSP_PORTAL_DESTINATION, destination.priorities.nid[UDSP_SPECIFIC]);
        give_priority(path, UDSP_DESTINATION, destination.priorities.nid[UDSP_GENERAL]);
        path.rule[UDSP_DESTINATION_PAIRED] = destination.pair_rule[UDSP_GENERAL];
        path.score[UDSP_DESTINATION_PAIRED] = destination.pair_rule[UDSP_GENERAL] != UDSP_NO_RULE;
        path.rule[UDSP_GATEWAY_RULE] = preferred.index;
        path.score[UDSP_GATEWAY_RULE] = preferred.score;
        path.score[UDSP_ROUTE_PRIORITY] = ~route.priority;
        path.score[UDSP_ROUTE_HOPS] = ~uint32_t(route.hops < 1 ? 1 : route.hops);
        path.last_resort = route.last_resort;
    }

    uint8_t shape_of(const udsp_path &path) const
    {
        uint8_t state = LNET_PATH_GOOD;

        for (const lnet_path_status *known : std::span(from_.unwell, from_.nr_unwell))
            if (lnet_nid_equal(&known->source, path.source.nid) &&
                lnet_nid_equal(&known->hop, path.hop.nid) &&
                lnet_nid_equal(&known->destination, path.destination.nid))
                state = lnet_worst_state(known);
        return uint8_t(is_up(path) << 3 | (LNET_PATH_DEAD - state) << 1 |
                       (least_health(path) == LNET_HEALTH_MAX));
    }

    void offer(const udsp_end &source, const udsp_end &hop, const udsp_end &destination,
               uint32_t draw, const udsp_route *route, GatewayRule preferred)
    {
        if ((from_.only_source && source.is.condition != from_.only_source) ||
            (from_.only_destination && destination.is.condition != from_.only_destination))
            return;

        udsp_path &path = table_.path[table_.count++];

        path = {.source = source.is,
                .hop = hop.is,
                .destination = destination.is,
                .credits = &source.is.condition->credits,
                .numa_node = source.numa_node,
                .draw = draw};
        __builtin_memset(path.rule, 0xff, sizeof(path.rule));
        path.score[UDSP_DIRECT] = !route;
        give_priority(path, UDSP_PORTAL_DESTINATION_NET, destination.priorities.net[UDSP_SPECIFIC]);
        give_priority(path, UDSP_DESTINATION_NET, destination.priorities.net[UDSP_GENERAL]);
        give_priority(path, UDSP_PORTAL_SOURCE_NET, source.priorities.net[UDSP_SPECIFIC]);
        give_priority(path, UDSP_SOURCE_NET, source.priorities.net[UDSP_GENERAL]);
        give_priority(path, UDSP_PORTAL_SOURCE, source.priorities.nid[UDSP_SPECIFIC]);
        give_priority(path, UDSP_SOURCE, source.priorities.nid[UDSP_GENERAL]);
        give_priority(path, UDSP_PORTAL_HOP, hop.priorities.nid[UDSP_SPECIFIC]);
        give_priority(path, UDSP_HOP, hop.priorities.nid[UDSP_GENERAL]);
        give_pair(path, UDSP_PORTAL_PAIR, destination.pair_rule[UDSP_SPECIFIC],
                  hop.pair_rule[UDSP_SPECIFIC]);
        give_pair(path, UDSP_PAIR, destination.pair_rule[UDSP_GENERAL],
                  hop.pair_rule[UDSP_GENERAL]);
        if (route)
            give_route(path, hop, destination, *route, preferred);
        path.shape = shape_of(path);
        table_.total++;
        make_room(net_of(path.destination));
    }

    uint32_t count_to(uint32_t net) const
    {
        uint32_t count = 0;
        for (const udsp_path &path : std::span(table_.path, table_.count))
            count += net_of(path.destination) == net;
        return count;
    }

    // Drops the worst path to the net that has the most, so that every net keeps its best.
    void make_room(uint32_t grown)
    {
        constexpr uint8_t perfect = 0xf;

        if (table_.count <= UDSP_PATHS_MAX)
            return;

        uint32_t most = count_to(grown);
        udsp_path *worst = nullptr;

        for (udsp_path &path : std::span(table_.path, table_.count)) {
            const uint32_t net = net_of(path.destination);
            const uint32_t count = net == grown || most > UDSP_PATHS_MAX / 2 ? 0 : count_to(net);

            if (count > most) {
                most = count;
                grown = net;
            }
        }
        for (udsp_path &path : std::span(table_.path, table_.count))
            if ((most == 1 || net_of(path.destination) == grown) &&
                (!worst || is_worse(path, *worst)))
                worst = &path;
        table_.left_out_unwell |= worst->shape != perfect;
        *worst = table_.path[--table_.count];
    }

    const udsp_builder &from_;
    udsp_table &table_;
    const udsp_rules &rules_;
    Ends local_, peer_;
};

} // namespace
} // namespace udsp

using namespace udsp;

void udsp_table_begin(udsp_builder *builder)
{
    Builder(*builder).begin();
}

void udsp_table_add_route(udsp_builder *builder, const udsp_route *route)
{
    Builder(*builder).add_route(*route);
}

void udsp_table_finish(udsp_builder *builder)
{
    Builder(*builder).finish();
}

uint16_t udsp_find_pair_rule(const udsp_rules *rules, const lnet_nid *nid, const udsp_end *local,
                             uint32_t nr_local, uint32_t portal, udsp_tier tier)
{
    const std::span sources(local, nr_local);

    for (uint32_t i = 0; i < rules->count; i++) {
        const udsp_rule *rule = rules->rule[i];

        if (udsp_shape_of(rule) != UDSP_SHAPE_PAIR || udsp_tier_of(rule, portal) != tier ||
            !udsp_pattern_covers(rule->pattern[UDSP_DST], nid))
            continue;
        const bool routed = !count_on(sources, lnet_nid_net(nid));

        for (const udsp_end &source : sources)
            if ((routed || net_of(source.is) == lnet_nid_net(nid)) &&
                udsp_pattern_covers(rule->pattern[UDSP_SRC], source.is.nid))
                return uint16_t(i);
    }
    return UDSP_NO_RULE;
}
