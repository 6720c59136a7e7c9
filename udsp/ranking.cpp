// SPDX-License-Identifier: GPL-2.0
// Choosing a path. Each end of a net is ranked on its own, so the cost is their sum, not product.
#include "udsp/ranking.hpp"

namespace udsp {
namespace {

template <typename T>
void write_once(T &place, T value)
{
    *static_cast<volatile T *>(&place) = value;
}

uint32_t credits(const udsp_end &end)
{
    return uint32_t(read_once(end.is.vitals->credits)) ^ 1U << 31;
}

} // namespace

// One end's share of a Score, in the same order.
struct Ranking::Standing {
    uint64_t first, second, third;

    bool beats(const Standing &other) const
    {
        if (first != other.first)
            return first > other.first;
        return second != other.second ? second > other.second : third > other.third;
    }
};

void Ranking::find_origin_rule()
{
    for (uint16_t index : std::span(table_.routing_rule, table_.nr_routing_rules)) {
        const udsp_pattern *origins = table_.rules->rule[index]->pattern[UDSP_ORIGIN];

        if (origins && udsp_pattern_covers(origins, query_.origin)) {
            origin_rule_ = index;
            return;
        }
    }
}

bool Ranking::favoured_by_origin(const udsp_end &target) const
{
    return origin_rule_ != UDSP_NO_RULE &&
           udsp_pattern_covers(table_.rules->rule[origin_rule_]->pattern[UDSP_DST], target.is.nid);
}

bool Ranking::paired_with_destination(const udsp_end &source, udsp_tier tier) const
{
    const udsp_pattern *sources = query_.paired_sources[tier];
    return sources && udsp_pattern_covers(sources, source.is.nid);
}

bool Ranking::paired(const Path &path, udsp_tier tier) const
{
    // The final destination's pair replaces any that the gateway has.
    if (path.source && query_.paired_sources[tier])
        return paired_with_destination(*path.source, tier);
    if (path.target->pair_rule[tier] == UDSP_NO_RULE)
        return false;
    if (!path.source)
        return true;

    const auto index = size_t(path.source - path.net->source);
    return udsp_partners(path.net, path.target, tier)[index / 64] >> index % 64 & 1;
}

// A mark that another CPU has just made is a little ahead of our copy of the clock.
uint32_t Ranking::age(const uint32_t &used) const
{
    constexpr uint32_t lead = 1U << 16;
    return clock_ + lead - read_once(used);
}

inline Ranking::Standing Ranking::source_standing(const udsp_end &end) const
{
    return {
        uint64_t(source_fitness(end)) << 34 | uint64_t(end.nid.merit[UDSP_SPECIFIC]) << 2 |
            uint64_t(paired_with_destination(end, UDSP_SPECIFIC)) << 1 |
            (end.is.vitals == query_.source),
        uint64_t(end.nid.merit[UDSP_GENERAL]) << 32 |
            uint64_t(paired_with_destination(end, UDSP_GENERAL)) << 31 |
            (~distance(end) & INT32_MAX),
        uint64_t(credits(end)) << 32 | age(end.used),
    };
}

inline Ranking::Standing Ranking::target_standing(const udsp_end &end) const
{
    return {
        uint64_t(target_fitness(end)) << 34 | uint64_t(end.nid.merit[UDSP_SPECIFIC]) << 2 |
            uint64_t(favoured_by_origin(end)) << 1 | (end.is.vitals == query_.target),
        end.nid.merit[UDSP_GENERAL],
        uint64_t(credits(end)) << 32 | age(end.used),
    };
}

void Ranking::score(const Path &path, Score &score) const
{
    const udsp_net &net = *path.net;
    const udsp_end *source = path.source;
    const udsp_end &target = *path.target;
    const uint32_t ours = source ? source_fitness(*source) : perfect;
    const uint32_t theirs = target_fitness(target);
    uint32_t *of = score.of;

    // A path is as good as its worse end.
    of[health] = ours < theirs ? ours << 16 | theirs : theirs << 16 | ours;
    of[portal_target_net] = net.target_net.merit[UDSP_SPECIFIC];
    of[portal_source_net] = net.source_net.merit[UDSP_SPECIFIC];
    of[portal_source] = source ? source->nid.merit[UDSP_SPECIFIC] : 0;
    of[portal_target] = target.nid.merit[UDSP_SPECIFIC];
    of[portal_pair] = paired(path, UDSP_SPECIFIC);
    of[origin] = favoured_by_origin(target);
    of[named] = uint32_t(source && source->is.vitals == query_.source) << 1 |
                (target.is.vitals == query_.target);
    of[target_net] = net.target_net.merit[UDSP_GENERAL];
    of[source_net] = net.source_net.merit[UDSP_GENERAL];
    of[source_priority] = source ? source->nid.merit[UDSP_GENERAL] : 0;
    of[target_priority] = target.nid.merit[UDSP_GENERAL];
    of[pair] = paired(path, UDSP_GENERAL);
    of[net_turn] = age(net.used);
    of[numa] = source ? ~distance(*source) : 0;
    of[source_credits] = source ? credits(*source) : 0;
    of[source_turn] = source ? age(source->used) : 0;
    // Nothing waits for the credits of a NID behind a router.
    of[target_credits] = source ? credits(target) : 0;
    of[target_turn] = age(target.used);
}

// Being paired only ever raises a score, so only a paired path can beat the two best ends.
void Ranking::try_pairs(Path &best) const
{
    const bool portal_pairs = table_.ruled[UDSP_SPECIFIC] || query_.paired_sources[UDSP_SPECIFIC];

    if (paired(best, UDSP_GENERAL) && (!portal_pairs || paired(best, UDSP_SPECIFIC)))
        return;

    udsp_net &net = *best.net;
    Score scores[2];
    Score *leader = &scores[0], *rival = &scores[1];
    const Path first = best;
    const auto consider = [&](const Path &path) {
        if ((path.source == first.source && path.target == first.target) ||
            (path.source && !eligible_source(*path.source)))
            return;
        score(path, *rival);
        if (rival->beats(*leader)) {
            best = path;
            std::swap(leader, rival);
        }
    };

    score(best, *leader);
    for (udsp_end &target : std::span(net.target, net.nr_targets)) {
        if (!eligible_target(target))
            continue;
        if (!net.nr_sources)
            consider({&net, nullptr, &target});
        for (uint32_t word = 0; word < udsp_partner_words(&net); word++) {
            uint64_t partners = udsp_partners(&net, &target, UDSP_SPECIFIC)[word] |
                                udsp_partners(&net, &target, UDSP_GENERAL)[word];

            for (; partners; partners &= partners - 1)
                consider({&net, &net.source[word * 64 + __builtin_ctzll(partners)], &target});
        }
    }
}

Path Ranking::best_on(udsp_net &net) const
{
    Path best = {&net};
    Standing leader = {};

    for (udsp_end &end : std::span(net.source, net.nr_sources)) {
        if (!eligible_source(end))
            continue;
        const Standing standing = source_standing(end);
        if (!best.source || standing.beats(leader)) {
            best.source = &end;
            leader = standing;
        }
    }
    if (net.nr_sources && !best.source)
        return {};
    for (udsp_end &end : std::span(net.target, net.nr_targets)) {
        if (!eligible_target(end))
            continue;
        Standing standing = target_standing(end);
        if (!net.nr_sources)
            standing.third &= UINT32_MAX;
        if (!best.target || standing.beats(leader)) {
            best.target = &end;
            leader = standing;
        }
    }
    if (net.paired && best.target)
        try_pairs(best);
    return best;
}

namespace {

udsp_end *find(udsp_end *ends, uint32_t count, const lnet_vitals *vitals)
{
    for (udsp_end &end : std::span(ends, count))
        if (end.is.vitals == vitals)
            return &end;
    return nullptr;
}

// Most responses and bulk go this way: both ends are named, and nothing can outrank that.
Path flawless_named_path(const udsp_table &table, const udsp_query &query, const Ranking &ranking)
{
    if (!query.source || !query.target || query.routed_nets || table.ruled[UDSP_SPECIFIC] ||
        query.paired_sources[UDSP_SPECIFIC] || ranking.origin_rule() != UDSP_NO_RULE)
        return {};
    for (udsp_net &net : ranking.nets()) {
        udsp_end *source = find(net.source, net.nr_sources, query.source);
        udsp_end *target = source ? find(net.target, net.nr_targets, query.target) : nullptr;

        if (target && ranking.source_fitness(*source) == Ranking::perfect &&
            ranking.target_fitness(*target) == Ranking::perfect)
            return {&net, source, target};
    }
    return {};
}

Path best_path(const Ranking &ranking)
{
    Path best;
    Score scores[2];
    Score *leader = &scores[0], *rival = &scores[1];
    bool scored = false;

    for (udsp_net &net : ranking.nets()) {
        const Path path = ranking.eligible(net) ? ranking.best_on(net) : Path{};

        if (!path.target)
            continue;
        if (!best.target) {
            best = path;
            continue;
        }
        if (!scored)
            ranking.score(best, *leader);
        scored = true;
        ranking.score(path, *rival);
        if (rival->beats(*leader, within_net)) {
            best = path;
            std::swap(leader, rival);
        }
    }
    return best;
}

void take_turn(udsp_table &table, const Path &path)
{
    const uint32_t now = read_once(table.clock) + 1;

    write_once(table.clock, now);
    write_once(path.net->used, now);
    write_once(path.target->used, now);
    if (path.source)
        write_once(path.source->used, now);
}

void credit(udsp_choice &choice, uint16_t rule)
{
    if (rule != UDSP_NO_RULE)
        choice.rule[choice.nr_rules++] = rule;
}

// One rule may give both priorities.
void credit(udsp_choice &choice, uint16_t net_rule, uint16_t nid_rule)
{
    credit(choice, net_rule);
    if (nid_rule != net_rule)
        credit(choice, nid_rule);
}

// A general rule has no say in an end that was named.
void credit_tier(udsp_choice &choice, const Ranking &ranking, const udsp_query &query,
                 const Path &path, udsp_tier tier)
{
    const bool general = tier == UDSP_GENERAL;
    const bool source =
        path.source && !query.source_only && !(general && path.source->is.vitals == query.source);
    const bool target = !query.target_only && !(general && path.target->is.vitals == query.target);

    if (source)
        credit(choice, path.net->source_net.rule[tier], path.source->nid.rule[tier]);
    if (target)
        credit(choice, path.net->target_net.rule[tier], path.target->nid.rule[tier]);
    if ((source || target) && !query.paired_sources[tier] && ranking.paired(path, tier))
        credit(choice, path.target->pair_rule[tier]);
}

} // namespace
} // namespace udsp

using namespace udsp;

bool udsp_choose(udsp_table *table, const udsp_query *query, udsp_choice *choice)
{
    const Ranking ranking(*table, *query);

    choice->nr_rules = 0;
    if (table->nr_paths == 1 && table->nr_nets == 1) {
        choice->source = table->net->source;
        choice->target = table->net->target;
        return ranking.eligible_source(*choice->source) && ranking.eligible_target(*choice->target);
    }

    Path path = flawless_named_path(*table, *query, ranking);
    const bool ranked = !path.target;

    if (ranked)
        path = best_path(ranking);
    choice->source = path.source;
    choice->target = path.target;
    if (!ranked || !path.target)
        return path.target;

    if (!query->dry_run)
        take_turn(*table, path);
    for (udsp_tier tier : {UDSP_SPECIFIC, UDSP_GENERAL})
        if (table->ruled[tier])
            credit_tier(*choice, ranking, *query, path, tier);
    if (!query->target_only && ranking.favoured_by_origin(*path.target))
        credit(*choice, ranking.origin_rule());
    return true;
}
