// SPDX-License-Identifier: GPL-2.0
// The one place where an outgoing message changes state.
#include <lnet/logic/health.h>
#include <lnet/logic/life.h>
#include <lnet/logic/series.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;

namespace {

using Life = lnet_life;
using Facts = lnet_life_facts;

// Before a reliable message tries again where it has just failed.
constexpr uint64_t first_pause_ms = 250, longest_pause_ms = 4000;
constexpr uint8_t most_guesses = 32, most_refusals = 8, most_retries = 100;
constexpr lnet_step wait = {.action = LNET_DO_WAIT};

lnet_step go(Life &life, lnet_life_state state, lnet_life_action action)
{
    life.state = state;
    return {.action = uint8_t(action)};
}

lnet_step end(Life &life, lnet_life_end how)
{
    life.state = LNET_ENDED;
    return {.action = LNET_DO_END, .end = uint8_t(how)};
}

bool is_reliable(const Life &life)
{
    return life.delivery == LNET_DELIVERY_RELIABLE;
}

bool is_repeatable(const Facts &facts)
{
    return facts.is_ping || (facts.is_tagged && facts.age_ms <= LNET_RESEND_WINDOW_MS);
}

bool may_resend(const Life &life, const Facts &facts)
{
    return !facts.is_probe && !life.reported && !facts.past_deadline && !facts.settled &&
           (!life.in_doubt || is_repeatable(facts));
}

bool resend_may_help(const Life &life, const Facts &facts)
{
    const lnet_blame blame = lnet_failure_blame(facts.failure);

    // An injected failure has the consequences that stock gives it.
    if (facts.injected)
        return blame.resend && (blame.local ? facts.has_other_ni : facts.hop_has_sibling);
    return is_reliable(life) || life.in_doubt || facts.has_alternative || facts.routed ||
           facts.ni_is_stopping;
}

// @count is the one of its two that this adds to.
lnet_step resend(Life &life, const Facts &facts, uint8_t &count)
{
    const uint32_t before = lnet_life_resends(&life);
    const bool elsewhere = facts.has_alternative && (before < 2 || facts.path_has_fallen);

    count++;
    life.forces_dial = !elsewhere || before > 0;
    if (elsewhere || !is_reliable(life) || facts.ni_is_stopping)
        return go(life, LNET_CHOOSING, LNET_DO_RESEND);

    lnet_step step = go(life, LNET_PAUSED, LNET_DO_PAUSE);

    step.pause_ms = lnet_backoff(first_pause_ms, before, longest_pause_ms);
    return step;
}

[[gnu::cold]] lnet_step fail(Life &life, const Facts &facts, lnet_life_end otherwise)
{
    const uint32_t retries =
        facts.is_unheard && facts.retry_count ? most_retries : facts.retry_count;
    const uint32_t limit =
        least(retries, most_retries) * (is_reliable(life) && !facts.injected ? 2 : 1);

    life.in_doubt |= facts.in_doubt;

    const bool worthwhile = may_resend(life, facts) && resend_may_help(life, facts);

    if (worthwhile && life.failures < limit)
        return resend(life, facts, life.failures);

    lnet_step step = end(life, otherwise);

    step.exhausted = worthwhile && limit;
    return step;
}

// It may only be late, so patience limits these rather than retry_count.
lnet_step guess(Life &life, const Facts &facts, bool spends_copy)
{
    if (!facts.retry_count || life.guesses == most_guesses || !may_resend(life, facts) ||
        (spends_copy && !facts.can_afford_copy))
        return wait;

    lnet_step step = resend(life, facts, life.guesses);

    step.spends_copy = spends_copy;
    return step;
}

// A query overtakes queues, so "not seen" alone proves nothing.
[[gnu::cold]] lnet_step unseen(Life &life, const Facts &facts)
{
    const uint64_t timeout_us = facts.timeout_ms * 1000;
    const auto has_waited = [&](uint64_t us) {
        return facts.waited_us >= lnet_backoff(us, life.guesses, timeout_us / 4);
    };
    const bool cheap = facts.payload <= LNET_CHEAP_PAYLOAD;

    // Only a query that passes the right router draws its word, and that may be the next one.
    if (facts.waited_us < LNET_QUEUE_MARGIN * facts.queued_us || (!cheap && facts.queries < 2))
        return wait;
    // Over one hop the transport would have told, as it has if the path has fallen.
    const bool watched = !facts.routed && !facts.path_is_gone && !facts.path_has_fallen;

    if (watched ? facts.waited_us > timeout_us / 2 : has_waited(facts.patience.lost_us))
        return guess(life, facts, false);
    if (watched && !(facts.has_alternative && facts.met_no_queue))
        return wait;
    return cheap && has_waited(facts.patience.overdue_us) ? guess(life, facts, true) : wait;
}

// Its peer has restarted, or the address has moved.
[[gnu::cold]] lnet_step refused(Life &life, const Facts &facts, bool only_copy)
{
    if (life.refusals == most_refusals || !is_repeatable(facts))
        return end(life, LNET_END_STALE);
    life.refusals++;
    life.in_doubt = !only_copy;
    return go(life, LNET_CHOOSING, LNET_DO_REDIRECT);
}

// What can be resent keeps its buffer, and so its SEND event, until it is answered.
lnet_step sent(Life &life)
{
    if (life.delivery == LNET_DELIVERY_UNANSWERED)
        return end(life, LNET_END_WELL);
    life.in_doubt = true;
    life.reported = life.delivery < LNET_DELIVERY_PING;
    return go(life, LNET_AWAITING, life.reported ? LNET_DO_REPORT_AND_AWAIT : LNET_DO_AWAIT);
}

lnet_step not_begun(Life &life, lnet_life_event event)
{
    switch (event) {
    case LNET_ON_OUTDATED:
        return go(life, LNET_CHOOSING, LNET_DO_CHOOSE);
    case LNET_ON_DOUBTED:
        return go(life, LNET_IDENTIFYING, LNET_DO_IDENTIFY);
    // Such a NID is chosen only if there is no other, or just as it turns out so.
    case LNET_ON_DISOWNED:
        if (life.refusals == most_refusals)
            return end(life, LNET_END_UNREACHABLE);
        life.refusals++;
        return go(life, LNET_CHOOSING, LNET_DO_CHOOSE);
    default:
        return wait;
    }
}

lnet_step awaiting(Life &life, lnet_life_event event, const Facts *facts)
{
    if ((event == LNET_ON_EXPIRED || event == LNET_ON_LOST) && life.reported && facts->is_patient)
        return go(life, LNET_LISTENING, LNET_DO_LISTEN);
    switch (event) {
    case LNET_ON_MISDIRECTED:
    case LNET_ON_REBOOTED:
        return refused(life, *facts, event == LNET_ON_MISDIRECTED && !facts->is_copy);
    case LNET_ON_EXPIRED:
        return end(life, LNET_END_TIMED_OUT);
    case LNET_ON_POSTPONED:
        return is_reliable(life) && is_repeatable(*facts)
                   ? go(life, LNET_CHOOSING, LNET_DO_HOLD_BACK)
                   : wait;
    case LNET_ON_LOST:
        return fail(life, *facts, LNET_END_LOST);
    case LNET_ON_SEEN:
        return {.action = LNET_DO_STOP_TIMING};
    case LNET_ON_UNSEEN:
        return unseen(life, *facts);
    case LNET_ON_STRANDED:
        return guess(life, *facts, true);
    case LNET_ON_DUE:
        return {.action = LNET_DO_QUERY};
    default:
        return wait;
    }
}

[[gnu::noinline]] lnet_step resting(Life &life, lnet_life_event event, const Facts *facts)
{
    if (life.state == LNET_AWAITING)
        return awaiting(life, event, facts);
    if (life.state == LNET_LISTENING)
        return wait;
    if (event == LNET_ON_DUE)
        return go(life, LNET_CHOOSING,
                  life.state == LNET_IDENTIFYING ? LNET_DO_AVOID_DOUBTED : LNET_DO_CHOOSE);
    if (event == LNET_ON_EXPIRED && life.state != LNET_DISCOVERING)
        return end(life, LNET_END_TIMED_OUT);
    if (event == LNET_ON_LOST && life.state == LNET_IDENTIFYING)
        return fail(life, *facts, LNET_END_LOST);
    return wait;
}

} // namespace

lnet_step lnet_life_next(lnet_life *message, lnet_life_event event, const lnet_life_facts *facts)
{
    Life &life = *message;

    if (lnet_life_sets_out(message, event))
        return {.action = uint8_t(event == LNET_ON_CHOSEN ? LNET_DO_QUEUE : LNET_DO_TRANSMIT)};
    if (life.state == LNET_SENDING && event == LNET_ON_SENT)
        return sent(life);
    if (life.state == LNET_ENDED)
        return wait;
    if (event == LNET_ON_ARRIVED || event == LNET_ON_CANCELLED)
        return end(life, event == LNET_ON_ARRIVED ? LNET_END_WELL : LNET_END_CANCELLED);
    if (life.state > LNET_SENDING)
        return resting(life, event, facts);
    if (event == LNET_ON_UNSENDABLE && life.state != LNET_SENDING)
        return end(life, LNET_END_IN_ERROR);
    if (event == LNET_ON_FAILED && life.state == LNET_SENDING)
        return fail(life, *facts, LNET_END_IN_ERROR);
    if (life.state != LNET_CHOOSING)
        return not_begun(life, event);
    return event == LNET_ON_UNDISCOVERED ? go(life, LNET_DISCOVERING, LNET_DO_WAIT) : wait;
}
