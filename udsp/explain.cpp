// SPDX-License-Identifier: GPL-2.0
// Why a path won, and why each of the others lost.
#include "udsp/ranking.hpp"

namespace udsp {
namespace {

// A path may lose among all and yet go on among the named, so its last loss is the one that counts.
struct Losses {
    struct Loss {
        uint16_t order, rule;
        udsp_criterion criterion;
    };

    void lost(Set paths, udsp_criterion criterion, uint16_t rule)
    {
        steps++;
        for (const uint32_t place : paths)
            of[place] = {steps, rule, criterion};
    }

    uint16_t steps = 0;
    Loss of[UDSP_PATHS_MAX] = {};
};

// Of the rule that names the portal, if there is one.
int32_t priority_of(const udsp_path &path, udsp_score specific, udsp_score general)
{
    return int32_t(~path.score[path.score[specific] ? specific : general]);
}

udsp_end_facts facts_of(const udsp_interface &end, int32_t net_priority, int32_t nid_priority)
{
    return {*end.nid,
            int32_t(health_of(end)),
            read_once(end.condition->credits),
            net_priority,
            nid_priority,
            (end.down ? is_down(end) : read_once(end.condition->link_failed)) != 0};
}

void describe(udsp_candidate &out, const udsp_path &path, const udsp_query &query,
              const Losses::Loss &loss)
{
    const int32_t far_net = priority_of(path, UDSP_PORTAL_DESTINATION_NET, UDSP_DESTINATION_NET);

    out.routed = !path.score[UDSP_DIRECT];
    out.source = facts_of(path.source, priority_of(path, UDSP_PORTAL_SOURCE_NET, UDSP_SOURCE_NET),
                          priority_of(path, UDSP_PORTAL_SOURCE, UDSP_SOURCE));
    out.source.credits = read_once(*path.credits);
    out.hop = facts_of(path.hop,
                       out.routed ? priority_of(path, UDSP_PORTAL_HOP_NET, UDSP_HOP_NET) : far_net,
                       priority_of(path, UDSP_PORTAL_HOP, UDSP_HOP));
    out.destination = facts_of(path.destination, far_net,
                               priority_of(path, UDSP_PORTAL_DESTINATION, UDSP_DESTINATION));
    out.numa_distance = numa_distance(path, query);
    out.paired = path.score[UDSP_PORTAL_PAIR] || path.score[UDSP_PAIR];
    out.state = lnet_worst_state(path.status);
    out.criterion = loss.criterion;
    out.rule = loss.rule;
    out.gateway_rule = path.rule[UDSP_GATEWAY_RULE];
}

} // namespace
} // namespace udsp

using namespace udsp;

uint32_t udsp_explain(const udsp_table *table, const udsp_query *query, udsp_candidate *candidates)
{
    Losses losses;
    Ranking ranking(*table, *query, losses);
    Set rest = ranking.eligible();
    uint32_t count = 0;

    if (!rest)
        return 0;

    const uint32_t winner = ranking.choose(rest);

    describe(candidates[count++], table->path[winner], *query, {0, UDSP_NO_RULE, UDSP_BY_NOTHING});
    for (rest = rest - Set::of(winner); rest;) {
        uint32_t closest = *rest;

        for (const uint32_t place : rest)
            if (losses.of[place].order > losses.of[closest].order)
                closest = place;
        describe(candidates[count++], table->path[closest], *query, losses.of[closest]);
        rest = rest - Set::of(closest);
    }
    if (count > 1) {
        candidates[0].criterion = candidates[1].criterion;
        candidates[0].rule = candidates[1].rule;
    }
    return count;
}

const char *udsp_criterion_text(uint8_t criterion)
{
    static constexpr const char *texts[] = {
        "only path",    "path state",   "health",       "shared net",     "portal rule",
        "origin rule",  "net priority", "gateway rule", "route priority", "hops",
        "nid priority", "pair",         "named",        "NUMA distance",  "speed",
        "credits",      "round robin",
    };

    return texts[criterion];
}
