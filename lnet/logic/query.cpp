// SPDX-License-Identifier: GPL-2.0
// When, and by which paths, to ask after a message that has had no answer.
#include <lnet/logic/life.h>
#include <lnet/logic/series.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

constexpr uint64_t first_interval = LNET_LEAST_PATIENCE_US / 1000, longest_interval = 1000;
constexpr uint64_t patience_without_path = 100;

bool is_in_doubt(const volatile lnet_path_status *path)
{
    return path && (path->doubted_at || is_in_doubt(path->first_hop));
}

// Only the oldest few are asked after eagerly, and those that this has not helped take turns.
bool has_turn(const lnet_wait &wait, lnet_query_allowance &allowance, uint64_t now)
{
    if (wait.queries < LNET_EAGER_QUERIES)
        return allowance.eager-- > 0 && now >= wait.due;
    return now >= wait.due && allowance.patient-- > 0;
}

lnet_patience patience_for(const lnet_wait_facts &facts, uint64_t now)
{
    if (!facts.path)
        return {.overdue_us = patience_without_path * 1000};

    const uint64_t queue_us =
        lnet_passage_queue(&facts.path->gauge, facts.passage, facts.load, now * 1000);

    return lnet_passage_patience(&facts.path->gauge, facts.passage, queue_us,
                                 facts.path_has_fallen);
}

// Where the message met queues a query does too, so it leaves early for its answer to come in time.
uint64_t first_query_after(const lnet_patience &limits, const lnet_wait_facts &facts)
{
    const uint64_t overdue = limits.overdue_us / 1000;

    return facts.routed && !lnet_passage_is_light(facts.passage) ? overdue - overdue / 3 : overdue;
}

// One hop is first left to its transport. A needless copy of a large message costs more than a
// second query does. Two at once also take different ways at every router that has a choice.
uint8_t ways_for(const lnet_wait &wait, const lnet_wait_facts &facts)
{
    const bool elsewhere = wait.queries < 3 || wait.queries % 2 == 0;

    if (!facts.routed && wait.queries == 1 && !wait.doubted)
        return 0;
    if (!facts.routed || facts.path_has_fallen)
        return elsewhere ? LNET_ASK_ELSEWHERE : LNET_ASK_BY_BEST;
    if (facts.payload > LNET_CHEAP_PAYLOAD ||
        (wait.queries == 1 && lnet_passage_is_light(facts.passage)))
        return LNET_ASK_BY_OWN | LNET_ASK_ELSEWHERE;
    return elsewhere ? LNET_ASK_ELSEWHERE : LNET_ASK_BY_OWN;
}

} // namespace

bool lnet_wait_is_over(lnet_wait *wait, const lnet_wait_facts *facts,
                       lnet_query_allowance *allowance, uint64_t now)
{
    // One answer by another path shows the judge that the peer is there.
    if (!wait->doubted && is_in_doubt(facts->path)) {
        wait->doubted = true;
        if (allowance->witnesses-- > 0) {
            wait->ways = LNET_ASK_ELSEWHERE;
            return true;
        }
    }
    if (!has_turn(*wait, *allowance, now))
        return false;

    const lnet_patience limits = patience_for(*facts, now);
    const uint64_t patience = first_query_after(limits, *facts), lost = limits.lost_us / 1000 + 1;
    const uint64_t waited = now - least(wait->left_at, now);

    if (waited < patience) {
        // Its patience shrinks if a later message arrives.
        wait->due =
            now + least(patience - waited, least(first_interval + waited / 4, longest_interval));
        return false;
    }
    // A long wait most often means an overloaded node, which questions would only slow further.
    wait->due = now + most(lnet_backoff(first_interval, wait->queries, longest_interval),
                           most(patience / 2, waited / 4));
    // Only an answer can show that it is lost, so one is asked for as soon as that would count.
    // For a large message it takes a second round.
    if (facts->routed && (waited < lost || !wait->queries))
        wait->due = least(wait->due, now + most(lost - least(waited, lost), first_interval));
    wait->queries += wait->queries == UINT8_MAX ? -1 : 1;
    wait->ways = ways_for(*wait, *facts);
    return true;
}

// Asking again would take another trip through the queues, and seldom tell anything new.
bool lnet_wait_is_unseen(const lnet_wait *wait, uint64_t unseen_at, uint64_t now)
{
    return unseen_at > wait->left_at && now < unseen_at + (unseen_at - wait->left_at) / 2;
}
