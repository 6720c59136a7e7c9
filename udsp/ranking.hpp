// SPDX-License-Identifier: GPL-2.0
// The selector. It narrows a set of paths down to one, and tells a Record why each dropped out.
#pragma once

#include <udsp/rank.h>

#include "udsp/live.hpp"

namespace udsp {

// Places in a table, a bit each.
class Set {
public:
    constexpr explicit Set(uint32_t bits = 0) : bits_(bits) {}
    static Set of(uint32_t place) { return Set(1U << place); }
    static Set below(uint32_t count) { return Set(uint32_t((uint64_t(1) << count) - 1)); }

    explicit operator bool() const { return bits_; }
    bool operator==(const Set &) const = default;
    bool is_single() const { return !(bits_ & (bits_ - 1)); }
    Set operator|(Set other) const { return Set(bits_ | other.bits_); }
    Set operator&(Set other) const { return Set(bits_ & other.bits_); }
    Set operator-(Set other) const { return Set(bits_ & ~other.bits_); }

    // It is its own iterator.
    uint32_t operator*() const { return __builtin_ctz(bits_); }
    void operator++() { bits_ &= bits_ - 1; }
    Set begin() const { return *this; }
    static Set end() { return Set(); }

private:
    uint32_t bits_;
};

constexpr udsp_criterion criterion_of(uint32_t score)
{
    switch (score) {
    case UDSP_DIRECT:
        return UDSP_BY_SHARED_NET;
    case UDSP_DESTINATION_NET:
    case UDSP_HOP_NET:
    case UDSP_SOURCE_NET:
        return UDSP_BY_NET_PRIORITY;
    case UDSP_DESTINATION:
    case UDSP_SOURCE:
    case UDSP_HOP:
        return UDSP_BY_NID_PRIORITY;
    case UDSP_DESTINATION_PAIRED:
    case UDSP_PAIR:
        return UDSP_BY_PAIR;
    case UDSP_GATEWAY_RULE:
        return UDSP_BY_GATEWAY_RULE;
    case UDSP_ROUTE_PRIORITY:
        return UDSP_BY_ROUTE_PRIORITY;
    case UDSP_ROUTE_HOPS:
        return UDSP_BY_HOPS;
    default:
        return UDSP_BY_PORTAL_RULE;
    }
}

inline uint32_t numa_distance(const udsp_path &path, const udsp_query &query)
{
    const uint32_t distance = query.distance[path.numa_node];

    return distance > query.numa_range ? distance : query.numa_range;
}

// When each of @paths would be done with the query's message, in nanoseconds from now.
void forecast(const udsp_table &table, const udsp_query &query, Set paths, uint64_t *finish);
// Those of @paths whose ends have the least in flight, by any path, give or take the message.
Set least_crowded(const udsp_table &table, const udsp_query &query, Set paths);
// Whether a favoured path keeps a message that another of @paths would finish at @best.
bool head_start_holds(const udsp_table &table, Set paths, uint64_t finish, uint64_t best);
// The first origin rule that is about the message and one of the table's paths, or UDSP_NO_RULE.
uint16_t find_origin_rule(const udsp_table &table, const lnet_nid &origin);

template <typename Record>
class Ranking {
public:
    Ranking(const udsp_table &table, const udsp_query &query, Record &record)
        : table_(table), query_(query), record_(record)
    {
    }

    Set eligible() const
    {
        const bool source = udsp_source_is_fixed(&query_), far = udsp_destination_is_fixed(&query_);
        Set all = Set::below(table_.count);

        if (source || far)
            for (const uint32_t place : all)
                if ((source && at(place).source.condition != query_.source) ||
                    (far && at(place).destination.condition != query_.destination))
                    all = all - Set::of(place);
        return all;
    }

    // The place of the winner among @paths, which are some.
    uint32_t choose(Set paths)
    {
        // A router's detour could loop, and a gateway that is reached by one is not alive.
        if (query_.forwarded || query_.to_gateway)
            paths = by_scores(paths, Set::of(UDSP_DIRECT));
        paths = fittest(paths);
        if (paths.is_single())
            return *paths;
        if (!names_routed_destination(paths))
            paths = by_scores(paths, Set::of(UDSP_DIRECT));
        paths = by_origin(by_scores(paths, Set::below(UDSP_DIRECT)));

        // A router honours the sender's choice, however busy that is.
        const Set named = most_named(paths);
        const Set ruled = by_rules(query_.forwarded ? drop(paths, named, UDSP_BY_NAME) : paths);
        const Set preferred = named == paths || query_.forwarded ? ruled : by_rules(named);
        const uint32_t winner = soonest(ruled | preferred, preferred, nearest(preferred));

        by_name_ = named != paths && (named & Set::of(winner));
        return winner;
    }

    bool is_flawless() const { return flawless_; }
    bool was_named() const { return by_name_; }
    // The scores by which a rule has ruled some path out.
    Set telling_scores() const { return Set(telling_); }
    uint16_t origin_rule() const { return origin_rule_; }

private:
    const udsp_path &at(uint32_t place) const { return table_.path[place]; }

    Set drop(Set paths, Set kept, udsp_criterion why, uint16_t rule = UDSP_NO_RULE)
    {
        record_.lost(paths - kept, why, rule);
        return kept;
    }

    template <typename Score>
    static Set best(Set paths, Score score)
    {
        decltype(score(0)) highest = 0;
        Set found;

        for (const uint32_t place : paths) {
            const auto own = score(place);

            if (own > highest) {
                highest = own;
                found = Set();
            }
            if (own == highest)
                found = found | Set::of(place);
        }
        return found;
    }

    bool has_delivered_since_trouble(const udsp_path &path) const
    {
        return path.status && read_once(query_.size > LNET_LARGE_PAYLOAD
                                            ? path.status->gauge.full_at
                                            : path.status->gauge.heard_at) > query_.trouble_since;
    }

    // A query is small, so its answer shows less than a delivery does.
    uint32_t proof(const udsp_path &path) const
    {
        if (has_delivered_since_trouble(path))
            return 3;
        return (path.source.condition == query_.answered.source &&
                path.hop.condition == query_.answered.hop) +
               (path.destination.condition == query_.answered.destination);
    }

    // Worst is an end that is down, then the path's state, no health at all, not having been shown
    // to work since this message met trouble, and having failed it. After that a path is as good as
    // its worst end.
    uint64_t fitness(const udsp_path &path) const
    {
        const uint32_t worst = least_health(path);
        const uint32_t kept = (path.destination.condition != query_.avoid_destination) +
                              2 * (path.source.condition != query_.avoid_source) +
                              4 * (path.hop.condition != query_.avoid_hop &&
                                   path.destination.condition != query_.avoid_hop);
        const uint32_t proven = !query_.trouble_since ? 3 : kept ? proof(path) : 0;
        const uint32_t state = lnet_worst_state(path.status);
        // Trouble beyond a gateway may lie only on the way back.
        const bool starts_well = state < LNET_PATH_SUSPECT ||
                                 (path.status->first_hop &&
                                  lnet_worst_state(path.status->first_hop) < LNET_PATH_SUSPECT);
        const uint64_t standing = is_up(path) << 9 | (LNET_PATH_DEAD - state) << 7 |
                                  starts_well << 6 | (worst > 0) << 5 | proven << 3 | kept;

        return standing << 32 | worst << 16 | (health_of(path.source) + health_of(path.hop));
    }

    static constexpr uint64_t perfect =
        uint64_t(0x3ff) << 32 | LNET_HEALTH_MAX << 16 | 2 * LNET_HEALTH_MAX;

    Set fittest(Set paths)
    {
        const Set kept = best(paths, [&](uint32_t place) {
            const uint64_t own = fitness(at(place));

            flawless_ |= own == perfect;
            return own;
        });

        for (const uint32_t place : paths - kept) {
            const udsp_path &loser = at(place);
            const bool by_state =
                is_up(loser) && lnet_worst_state(loser.status) > lnet_worst_state(at(*kept).status);

            record_.lost(Set::of(place), by_state ? UDSP_BY_STATE : UDSP_BY_HEALTH, UDSP_NO_RULE);
        }
        return kept;
    }

    Set by_scores(Set paths, Set scores)
    {
        for (const uint32_t score : scores &Set(table_.differing)) {
            const Set kept = best(paths, [&](uint32_t place) { return at(place).score[score]; });

            if (kept != paths)
                telling_ |= uint32_t(at(*kept).rule[score] != UDSP_NO_RULE) << score;
            paths = drop(paths, kept, criterion_of(score), at(*kept).rule[score]);
        }
        return paths;
    }

    bool names_routed_destination(Set paths) const
    {
        if (table_.differing >> UDSP_DIRECT & 1 && query_.destination_binding == UDSP_PREFERRED)
            for (const uint32_t place : paths)
                if (at(place).destination.condition == query_.destination)
                    return !at(place).score[UDSP_DIRECT];
        return false;
    }

    Set by_origin(Set paths)
    {
        if (!query_.origin || !table_.has_origin_rules)
            return paths;

        const uint16_t rule = find_origin_rule(table_, *query_.origin);
        if (rule == UDSP_NO_RULE)
            return paths;

        const udsp_pattern *favoured = table_.rules->rule[rule]->pattern[UDSP_DST];
        const Set kept = best(paths, [&](uint32_t place) {
            return uint32_t(udsp_pattern_covers(favoured, at(place).destination.nid));
        });
        if (kept != paths)
            origin_rule_ = rule;
        return drop(paths, kept, UDSP_BY_ORIGIN_RULE, rule);
    }

    Set most_named(Set paths) const
    {
        const lnet_condition *destination =
            query_.destination_binding == UDSP_FREE ? nullptr : query_.destination;

        if (!query_.source && !destination)
            return paths;
        return best(paths, [&](uint32_t place) {
            const udsp_path &path = at(place);

            return uint32_t(path.source.condition == query_.source) << 2 |
                   uint32_t(path.destination.condition == destination) << 1 |
                   uint32_t(path.hop.condition == query_.via);
        });
    }

    template <typename Narrow>
    Set within_each_net(Set paths, Narrow narrow)
    {
        Set kept;

        for (Set rest = paths; rest;) {
            const Set on_net = rest & Set(at(*rest).same_net);

            kept = kept | narrow(on_net);
            rest = rest - on_net;
        }
        return kept;
    }

    // As in stock, a NID's priority or a route's does not pull traffic off another net.
    Set by_rules(Set paths)
    {
        const Set inner = Set::below(UDSP_SCORES) - Set::below(UDSP_DESTINATION);

        if (!(table_.differing >> UDSP_DIRECT))
            return paths;
        paths = by_scores(paths, Set::of(UDSP_DIRECT) | Set::of(UDSP_DESTINATION_NET));
        paths = within_each_net(paths, [&](Set on_net) { return by_scores(on_net, inner); });
        return by_scores(paths, Set::of(UDSP_SOURCE_NET) | Set::of(UDSP_PAIR));
    }

    Set nearest(Set paths)
    {
        if (!table_.numa_differs)
            return paths;
        return within_each_net(paths, [&](Set on_net) {
            return best(on_net, [&](uint32_t place) { return ~numa_distance(at(place), query_); });
        });
    }

    // @favoured are among the @preferred, and those among the @allowed.
    uint32_t soonest(Set allowed, Set preferred, Set favoured)
    {
        uint64_t finish[UDSP_PATHS_MAX] __attribute__((uninitialized));
        const auto by_finish = [&](uint32_t place) { return ~finish[place]; };

        if (allowed.is_single())
            return *allowed;
        if (query_.explores)
            return next_in_turn(stalest(allowed, &udsp_path::explored));
        forecast(table_, query_, allowed, finish);

        Set paths = best(allowed, by_finish);

        if (favoured != allowed) {
            const Set own = best(favoured, by_finish);

            if (head_start_holds(table_, allowed, finish[*own], finish[*paths])) {
                allowed = drop(drop(allowed, preferred, UDSP_BY_NAME), favoured, UDSP_BY_NUMA);
                paths = own;
            }
        }
        // Each of many paths is measured seldom, and its figures miss the queues that it shares.
        if (table_.shares_ends && !paths.is_single() && query_.size >= LNET_BULKY_PAYLOAD)
            paths = least_crowded(table_, query_, paths);
        drop(allowed, paths, UDSP_BY_SPEED);
        return paths.is_single() ? *paths : next_in_turn(paths);
    }

    Set stalest(Set paths, uint32_t udsp_path::*mark)
    {
        // A mark that another CPU has just made is a little ahead of our copy of the clock.
        const uint32_t clock = read_once(table_.clock) + (1U << 16);

        return best(paths, [&](uint32_t place) { return clock - read_once(at(place).*mark); });
    }

    // Credits show what other peers' messages do to an interface. Nets have their own numbers.
    uint32_t next_in_turn(Set paths)
    {
        const Set freest = within_each_net(paths, [&](Set on_net) {
            return on_net.is_single() ? on_net : best(on_net, [&](uint32_t place) {
                return uint32_t(read_once(*at(place).credits)) ^ 1U << 31;
            });
        });
        const Set next = stalest(drop(paths, freest, UDSP_BY_CREDITS), &udsp_path::used);

        return *drop(freest, Set::of(*next), UDSP_BY_TURN);
    }

    const udsp_table &table_;
    const udsp_query &query_;
    Record &record_;
    uint32_t telling_ = 0;
    uint16_t origin_rule_ = UDSP_NO_RULE; // only if it has ruled some path out
    bool flawless_ = false, by_name_ = false;
};

} // namespace udsp
