// SPDX-License-Identifier: GPL-2.0
// Why a path won, and why each of the others lost.
#include "udsp/ranking.hpp"

namespace udsp {
namespace {

udsp_criterion criterion_of(Aspect aspect)
{
    if (aspect == health)
        return UDSP_BY_HEALTH;
    if (aspect <= portal_pair)
        return UDSP_BY_PORTAL_RULE;
    if (aspect == origin)
        return UDSP_BY_ORIGIN_RULE;
    if (aspect == named)
        return UDSP_BY_NAME;
    if (aspect <= source_net)
        return UDSP_BY_NET_PRIORITY;
    if (aspect <= target_priority)
        return UDSP_BY_NID_PRIORITY;
    if (aspect == pair)
        return UDSP_BY_PAIR;
    if (aspect == numa)
        return UDSP_BY_NUMA;
    return aspect == source_credits || aspect == target_credits ? UDSP_BY_CREDITS : UDSP_BY_TURN;
}

int32_t priority_of(const udsp_merits &merits)
{
    return int32_t(~merits.merit[merits.merit[UDSP_SPECIFIC] ? UDSP_SPECIFIC : UDSP_GENERAL]);
}

udsp_end_facts facts_of(const udsp_end &end, const udsp_merits &net, bool failed)
{
    return {*end.is.nid,
            read_once(end.is.vitals->health),
            read_once(end.is.vitals->credits),
            priority_of(net),
            priority_of(end.nid),
            failed};
}

class Explainer {
public:
    Explainer(const udsp_table &table, const udsp_query &query, const udsp_choice &choice,
              std::span<udsp_candidate> out)
        : table_(table), query_(query), ranking_(table, query), out_(out)
    {
        for (udsp_net &net : ranking_.nets()) {
            if (net.net != lnet_nid_net(choice.target->is.nid))
                continue;
            winner_ = {&net, choice.source ? net.source + (choice.source - net.source) : nullptr,
                       net.target + (choice.target - net.target)};
        }
        ranking_.score(winner_, winning_);
    }

    uint32_t run()
    {
        describe(winner_, UDSP_BY_NOTHING, UDSP_NO_RULE);
        for (udsp_net &net : ranking_.nets())
            if (ranking_.eligible(net))
                judge(net);
        return count_;
    }

private:
    void judge(udsp_net &net)
    {
        const Path best = &net == winner_.net ? winner_ : ranking_.best_on(net);

        for (udsp_end &target : std::span(net.target, net.nr_targets)) {
            if (!best.target || !ranking_.eligible_target(target))
                continue;
            if (!net.nr_sources)
                judge({&net, nullptr, &target}, best);
            for (udsp_end &source : std::span(net.source, net.nr_sources))
                if (ranking_.eligible_source(source))
                    judge({&net, &source, &target}, best);
        }
    }

    // A path loses to the winner, or else to the best of its own net, whichever comes sooner.
    void judge(const Path &path, const Path &best_of_net)
    {
        if (path.source == winner_.source && path.target == winner_.target)
            return;

        Score score, best;
        ranking_.score(path, score);
        ranking_.score(best_of_net, best);

        const Aspect at_home = score.differs(best);
        const Aspect abroad =
            path.net == winner_.net ? aspects : best.differs(winning_, within_net);
        const Aspect aspect = at_home < abroad ? at_home : abroad;

        describe(path, criterion_of(aspect),
                 rule_behind(at_home < abroad ? best_of_net : winner_, aspect));
        if (path.net == winner_.net || at_home == aspects)
            note_rival(aspect);
    }

    void note_rival(Aspect aspect)
    {
        if (criterion_of(aspect) > out_[0].criterion ||
            (criterion_of(aspect) == out_[0].criterion && aspect > closest_)) {
            closest_ = aspect;
            out_[0].criterion = criterion_of(aspect);
            out_[0].rule = rule_behind(winner_, aspect);
        }
    }

    uint16_t pair_rule(const Path &path, udsp_tier tier) const
    {
        for (uint32_t i = 0; query_.paired_sources[tier] && i < table_.rules->count; i++)
            if (table_.rules->rule[i]->pattern[UDSP_SRC] == query_.paired_sources[tier])
                return uint16_t(i);
        return path.target->pair_rule[tier];
    }

    uint16_t rule_behind(const Path &better, Aspect aspect) const
    {
        const udsp_tier tier = aspect <= portal_pair ? UDSP_SPECIFIC : UDSP_GENERAL;

        if (aspect == portal_target_net || aspect == target_net)
            return better.net->target_net.rule[tier];
        if (aspect == portal_source_net || aspect == source_net)
            return better.net->source_net.rule[tier];
        if (better.source && (aspect == portal_source || aspect == source_priority))
            return better.source->nid.rule[tier];
        if (aspect == portal_target || aspect == target_priority)
            return better.target->nid.rule[tier];
        if (aspect == portal_pair || aspect == pair)
            return pair_rule(better, tier);
        return aspect == origin ? ranking_.origin_rule() : UDSP_NO_RULE;
    }

    void describe(const Path &path, udsp_criterion criterion, uint16_t rule)
    {
        if (count_++ >= out_.size())
            return;

        udsp_candidate &candidate = out_[count_ - 1];
        candidate = {
            .target =
                facts_of(*path.target, path.net->target_net, read_once(*path.target->is.down)),
            .paired = ranking_.paired(path, UDSP_SPECIFIC) || ranking_.paired(path, UDSP_GENERAL),
            .criterion = uint8_t(criterion),
            .rule = rule,
        };
        lnet_nid_set_any(&candidate.source.nid);
        if (!path.source)
            return;
        candidate.source = facts_of(*path.source, path.net->source_net,
                                    read_once(path.source->is.vitals->link_failed));
        candidate.numa_distance = ranking_.distance(*path.source);
    }

    const udsp_table &table_;
    const udsp_query &query_;
    Ranking ranking_;
    std::span<udsp_candidate> out_;
    Path winner_;
    Score winning_;
    Aspect closest_ = health;
    uint32_t count_ = 0;
};

} // namespace
} // namespace udsp

uint32_t udsp_explain(const udsp_table *table, const udsp_query *query, const udsp_choice *choice,
                      udsp_candidate *candidates, uint32_t room)
{
    return udsp::Explainer(*table, *query, *choice, {candidates, room}).run();
}

const char *udsp_criterion_text(uint8_t criterion)
{
    switch (criterion) {
    case UDSP_BY_HEALTH:
        return "health";
    case UDSP_BY_PORTAL_RULE:
        return "portal rule";
    case UDSP_BY_ORIGIN_RULE:
        return "origin rule";
    case UDSP_BY_NAME:
        return "named";
    case UDSP_BY_NET_PRIORITY:
        return "net priority";
    case UDSP_BY_NID_PRIORITY:
        return "nid priority";
    case UDSP_BY_PAIR:
        return "pair";
    case UDSP_BY_NUMA:
        return "NUMA distance";
    case UDSP_BY_CREDITS:
        return "credits";
    case UDSP_BY_TURN:
        return "round robin";
    default:
        return "only path";
    }
}
