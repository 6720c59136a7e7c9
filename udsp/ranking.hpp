// SPDX-License-Identifier: GPL-2.0
// The order of paths, which choosing and explaining share.
#pragma once

#include <span>
#include <udsp/rank.h>
#include <utility>

namespace udsp {

// For what other CPUs write meanwhile.
template <typename T>
T read_once(const T &value)
{
    return *static_cast<const volatile T *>(&value);
}

struct Path {
    udsp_net *net = nullptr;
    udsp_end *source = nullptr; // none on a routed net
    udsp_end *target = nullptr;
};

// What paths are compared on, strongest first.
enum Aspect {
    health,
    portal_target_net,
    portal_source_net,
    portal_source,
    portal_target,
    portal_pair,
    origin,
    named,
    target_net,
    source_net,
    source_priority,
    target_priority,
    pair,
    net_turn,
    numa,
    source_credits,
    source_turn,
    target_credits,
    target_turn,
    aspects
};

// As in stock, the net is chosen first: these tell only the paths of one net apart.
constexpr uint32_t within_net =
    1U << source_priority | 1U << target_priority | ((1U << aspects) - (1U << numa));

// Higher is better.
struct Score {
    uint32_t of[aspects];

    // The first aspect, but for the @ignored, in which the two differ; or `aspects`.
    Aspect differs(const Score &other, uint32_t ignored = 0) const
    {
        int aspect = 0;
        while (aspect < aspects && (of[aspect] == other.of[aspect] || ignored >> aspect & 1))
            aspect++;
        return Aspect(aspect);
    }

    bool beats(const Score &other, uint32_t ignored = 0) const
    {
        const Aspect aspect = differs(other, ignored);
        return aspect != aspects && of[aspect] > other.of[aspect];
    }
};

class Ranking {
public:
    static constexpr uint32_t perfect = 7U << 11 | LNET_HEALTH_MAX;

    Ranking(const udsp_table &table, const udsp_query &query)
        : table_(table), query_(query), clock_(read_once(table.clock))
    {
        if (query.origin && table.nr_routing_rules)
            find_origin_rule();
    }

    std::span<udsp_net> nets() const { return {table_.net, table_.nr_nets}; }
    uint16_t origin_rule() const { return origin_rule_; }

    bool eligible(const udsp_net &net) const
    {
        const size_t index = size_t(&net - table_.net);
        return query_.routed_nets ? index < 64 && query_.routed_nets >> index & 1 : net.nr_sources;
    }

    bool eligible_source(const udsp_end &end) const
    {
        return !query_.source_only || end.is.vitals == query_.source;
    }

    bool eligible_target(const udsp_end &end) const
    {
        return !query_.target_only || end.is.vitals == query_.target;
    }

    // Worst is a failed link, then no health at all, then having just failed this message.
    static uint32_t fitness(const udsp_end &end, bool failed, const lnet_vitals *avoid)
    {
        const auto value = uint32_t(read_once(end.is.vitals->health));
        return uint32_t(!failed) << 13 | uint32_t(value > 0) << 12 |
               uint32_t(end.is.vitals != avoid) << 11 | value;
    }

    uint32_t source_fitness(const udsp_end &end) const
    {
        return fitness(end, read_once(end.is.vitals->link_failed), query_.avoid_source);
    }

    uint32_t target_fitness(const udsp_end &end) const
    {
        return fitness(end, read_once(*end.is.down), query_.avoid_target);
    }

    uint32_t distance(const udsp_end &source) const
    {
        const uint32_t distance = query_.distance[source.is.numa_node];
        return distance > query_.numa_range ? distance : query_.numa_range;
    }

    bool paired(const Path &path, udsp_tier tier) const;
    bool favoured_by_origin(const udsp_end &target) const;
    void score(const Path &path, Score &score) const;
    // Without a target if the net has no path.
    Path best_on(udsp_net &net) const;

private:
    struct Standing;

    void find_origin_rule();
    bool paired_with_destination(const udsp_end &source, udsp_tier tier) const;
    uint32_t age(const uint32_t &used) const;
    Standing source_standing(const udsp_end &end) const;
    Standing target_standing(const udsp_end &end) const;
    void try_pairs(Path &best) const;

    const udsp_table &table_;
    const udsp_query &query_;
    uint32_t clock_;
    uint16_t origin_rule_ = UDSP_NO_RULE;
};

} // namespace udsp
