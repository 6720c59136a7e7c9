// SPDX-License-Identifier: GPL-2.0
// What a path's messages show of it. One takes delay + (bytes ahead + its own) x pace.
#include <lnet/logic/path.h>
#include <lnet/logic/series.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

constexpr uint32_t large = LNET_LARGE_PAYLOAD;
constexpr uint32_t bulky = LNET_BULKY_PAYLOAD;
constexpr uint32_t hidden_bytes = 256 << 10, longest_burst = 512 << 10;
constexpr uint64_t longest_pause_us = 4'000'000, longest_queue_us = 3'000'000;
// Until something has been measured, or in spite of it.
constexpr uint64_t longest_guess_us = 1'500'000;
// A GET and its REPLY may each be copied, and together stay under 1%. A peer that has next to
// nothing in flight meets no queue of its own making, and may borrow.
constexpr int32_t copy_costs = 256, most_saved = 32 * copy_costs, most_borrowed = 16 * copy_costs;
constexpr uint64_t next_to_nothing = 40 << 10;
// A wait is remembered for this many times its length.
constexpr uint64_t memory = 4, longest_wait_us = 12'000'000;
constexpr int period_bits = 22;

uint32_t as_sample(uint64_t measured)
{
    return uint32_t(least(most(measured, 1), UINT32_MAX / 2));
}

uint32_t value_if_known(const lnet_estimate &estimate)
{
    return lnet_estimate_is_known(&estimate) ? estimate.value : 0;
}

// Interference only ever adds time. So a message that had the path to itself is believed at once if
// it was quick, and one that was slow moves the estimate only so far.
void follow(lnet_estimate &estimate, uint64_t measured, bool alone)
{
    const uint32_t sample = as_sample(measured);

    if (!lnet_estimate_is_known(&estimate)) {
        estimate.value = estimate.samples++ ? least(estimate.value, sample) : sample;
        return;
    }
    estimate.samples = sample / 2 > estimate.value
                           ? LNET_ESTIMATE_SAMPLES
                           : least(estimate.samples + 1, LNET_ESTIMATE_SETTLED);
    estimate.value = lnet_average(estimate.value, least(sample, 3 * uint64_t(estimate.value)),
                                  alone && sample < estimate.value ? 1 : 4);
}

uint64_t pace_of(uint64_t us, uint64_t bytes)
{
    return us * 1000 * 1024 / bytes;
}

uint64_t time_for(uint64_t bytes, const lnet_estimate &ns_per_kib)
{
    return lnet_ns_for(bytes, ns_per_kib.value) / 1000;
}

void note_best(lnet_gauge &gauge, uint64_t pace)
{
    const uint64_t best = gauge.best_ns_per_kib ?: UINT32_MAX / 2;

    gauge.best_ns_per_kib = least(best + best / 64 + 1, as_sample(pace));
}

// Only what it has surely done: a message that had company may seem far quicker than it was.
void note_peak(lnet_gauge &gauge, uint64_t pace, uint64_t time)
{
    gauge.peak_ns_per_kib = least(gauge.peak_ns_per_kib ?: UINT32_MAX, pace);
    if (pace / 2 <= gauge.peak_ns_per_kib)
        gauge.at_peak_at = time;
}

void measure_rate(lnet_gauge &gauge, const lnet_passage &passage, uint64_t took_us)
{
    const uint64_t moving_us = took_us - least(gauge.delay_us.value, took_us / 2);
    const uint64_t bytes = uint64_t(passage.ahead) + passage.size, pace = pace_of(moving_us, bytes);

    // One that is far smaller than those ahead of it may have passed them.
    if (passage.overtakes || 4 * uint64_t(passage.size) * (gauge.awaited + 1) < passage.ahead)
        return;
    // A shaper lets a burst through at any speed, so the first long run counts for more than those.
    if (bytes >= longest_burst && !gauge.rate_is_sustained) {
        gauge.rate_is_sustained = true;
        gauge.ns_per_kib = {.value = as_sample(pace), .samples = LNET_ESTIMATE_SAMPLES};
    } else {
        follow(gauge.ns_per_kib, pace, !passage.ahead);
    }
    note_best(gauge, pace);
    if (!passage.ahead)
        lnet_gauge_carried_alone(&gauge, passage.size, passage.began, passage.began + took_us);
}

uint64_t overdue_after(uint64_t expected_us, uint64_t queue_us)
{
    return LNET_LEAST_PATIENCE_US + most(2 * expected_us, queue_us + queue_us / 2);
}

// Whatever its size, and whatever it met.
void bound_delay(lnet_gauge &gauge, uint64_t took_us)
{
    gauge.delay_us.value = least(gauge.delay_us.value, took_us);
    if (took_us <= gauge.least_us - 1)
        gauge.least_us = most(took_us, 1);
}

// The first sample may be a fault's doing, and whatever has arrived before shows that.
void follow_delay(lnet_gauge &gauge, uint64_t took_us, bool alone)
{
    follow(gauge.delay_us, gauge.delay_us.samples ? took_us : gauge.least_us, alone);
}

void begin_period(lnet_gauge &gauge, bool adjacent)
{
    const uint64_t delivered = gauge.carried[0] - least(gauge.carried[0], gauge.in_flight);

    if (delivered > hidden_bytes && !gauge.lost_ppm)
        note_peak(gauge, most(pace_of(1 << period_bits, delivered), 1), gauge.sent_at);
    gauge.carried[1] = adjacent ? gauge.carried[0] : 0;
    gauge.carried[0] = 0;
}

void note_movement(lnet_gauge &gauge, uint64_t now)
{
    gauge.pause_us =
        most(lnet_average(gauge.pause_us, 0, 8), least(now - gauge.moved_at, longest_pause_us));
    gauge.moved_at = now;
}

void remember(uint64_t &calm_at, uint64_t wait_us, uint64_t now)
{
    calm_at = most(calm_at, now + memory * least(wait_us, longest_wait_us));
}

void forget_some(uint64_t &calm_at, uint64_t took_us, uint64_t now)
{
    if (calm_at > now + 2 * memory * took_us)
        calm_at -= (calm_at - now) / 2;
}

uint64_t recall(uint64_t calm_at, uint64_t now)
{
    return (calm_at - least(now, calm_at)) / memory;
}

// In a burst that has only begun, nothing has shown yet what the queues will be.
uint64_t queue_before(const lnet_passage &passage, const lnet_load &load, uint64_t now)
{
    const uint64_t waited_us = least(recall(load.calm_at, now), longest_queue_us);

    if (lnet_passage_is_light(&passage))
        return waited_us;

    const uint64_t backlog_us = lnet_load_forecast(&load, 0);

    return backlog_us && backlog_us <= waited_us + waited_us / 2
               ? least(most(backlog_us, waited_us), longest_queue_us)
               : longest_queue_us;
}

} // namespace

void lnet_passage_begin(lnet_passage *passage, lnet_gauge *gauge, lnet_load *load, uint32_t size,
                        uint32_t reply_size, uint64_t now)
{
    const uint64_t periods = (now >> period_bits) - (gauge->sent_at >> period_bits);

    if (periods)
        begin_period(*gauge, periods == 1);
    *passage = {.began = now,
                .size = size,
                .weight = uint32_t(most(size, reply_size)),
                .ahead = uint32_t(least(gauge->in_flight, UINT32_MAX)),
                .all_ahead = uint32_t(least(load->in_flight, UINT32_MAX)),
                .ns_per_kib = value_if_known(gauge->ns_per_kib)};
    passage->overtakes = passage->weight <= LNET_SMALL_PAYLOAD && load->ordinary;
    load->ordinary += passage->weight > LNET_SMALL_PAYLOAD;
    load->in_flight += passage->weight + LNET_HEADER_WEIGHT;
    passage->queue_us = queue_before(*passage, *load, now);
    load->copy_credit += load->copy_credit < most_saved;
    if (!gauge->awaited++) {
        gauge->moved_at = now;
        gauge->pause_us = 0;
    }
    gauge->awaited_large += size > large;
    gauge->in_flight += size + LNET_HEADER_WEIGHT;
    gauge->asked_for += passage->weight - size;
    gauge->carried[0] += size + LNET_HEADER_WEIGHT;
    gauge->sent_at = now;
}

void lnet_gauge_end(lnet_gauge *gauge, const lnet_passage *passage, lnet_passage_end end,
                    uint64_t now)
{
    const bool is_large = passage->size > large;

    gauge->awaited--;
    gauge->awaited_large -= is_large;
    gauge->in_flight -= passage->size + LNET_HEADER_WEIGHT;
    gauge->asked_for -= passage->weight - passage->size;
    if (end == LNET_PASSAGE_UNKNOWN)
        return;
    gauge->lost_ppm = lnet_average(gauge->lost_ppm, end == LNET_PASSAGE_LOST ? 1'000'000 : 0, 64);
    if (end == LNET_PASSAGE_LOST)
        return;

    if (end == LNET_PASSAGE_HANDED_ON)
        gauge->unproven_at = now;
    if (is_large || !gauge->awaited_large) {
        note_movement(*gauge, now);
        if (end != LNET_PASSAGE_HANDED_ON)
            gauge->heard_at = now;
    }
    if (is_large && end != LNET_PASSAGE_HANDED_ON)
        gauge->full_at = now;
    if (end == LNET_PASSAGE_ARRIVED_UNTIMED)
        return;

    const uint64_t took_us = now - passage->began;

    if (!passage->overtakes) {
        gauge->newest_began = most(gauge->newest_began, passage->began);
        gauge->newest_at = now;
    }
    if (passage->all_ahead < LNET_SHORT_QUEUE)
        forget_some(gauge->routers_calm_at, took_us, now);
    if (end != LNET_PASSAGE_HANDED_ON)
        bound_delay(*gauge, took_us);
    if (passage->size >= bulky)
        measure_rate(*gauge, *passage, took_us);
    else if (passage->weight >= bulky) // Its REPLY has most likely crossed the same cables.
        note_best(*gauge, pace_of(took_us, passage->weight));
    else if (end != LNET_PASSAGE_HANDED_ON && passage->all_ahead < LNET_SHORT_QUEUE)
        follow_delay(*gauge, took_us, !passage->ahead);
}

void lnet_load_waited(lnet_load *load, uint64_t took_us, uint64_t now)
{
    remember(load->calm_at, took_us, now);
}

void lnet_gauge_may_queue(lnet_gauge *gauge, uint64_t backlog_us, uint64_t now)
{
    remember(gauge->routers_calm_at, backlog_us, now);
}

// Where messages are confirmed, their times include that queue.
void lnet_gauge_held_up(lnet_gauge *gauge, uint64_t backlog_us, uint64_t now)
{
    if (gauge->unproven_at)
        gauge->clear_at = now + backlog_us;
}

uint64_t lnet_gauge_backlog(const lnet_gauge *gauge, uint64_t now)
{
    return recall(gauge->routers_calm_at, now);
}

void lnet_load_end(lnet_load *load, const lnet_passage *passage, lnet_passage_end end, uint64_t now)
{
    const uint64_t took_us = now - passage->began;

    load->in_flight -= passage->weight + LNET_HEADER_WEIGHT;
    load->ordinary -= passage->weight > LNET_SMALL_PAYLOAD;
    if (end <= LNET_PASSAGE_LOST || end == LNET_PASSAGE_ARRIVED_UNTIMED)
        return;
    // One that had nothing ahead of it and was quick shows that the queues have drained.
    if (passage->all_ahead < LNET_SHORT_QUEUE)
        forget_some(load->calm_at, took_us, now);
    lnet_load_waited(load, took_us, now);
    if (!passage->overtakes && passage->began > load->newest_began) {
        load->newest_began = passage->began;
        load->newest_took_us = took_us;
    }
    if (passage->weight >= bulky && !passage->overtakes)
        follow(load->ns_per_kib, pace_of(took_us, uint64_t(passage->all_ahead) + passage->weight),
               !passage->all_ahead);
}

// If messages are still awaited, they are only queueing, and get twice as long the next time.
void lnet_gauge_probed(lnet_gauge *gauge, const lnet_load *load, uint64_t began, bool full,
                       uint64_t now)
{
    bound_delay(*gauge, now - began);
    // Nothing else times the whole of a path on which a router only hands messages on.
    if ((!lnet_estimate_is_known(&gauge->delay_us) || gauge->unproven_at) &&
        load->in_flight < LNET_SHORT_QUEUE)
        follow_delay(*gauge, now - began, true);
    // Large messages that stand still may have been swallowed, unlike those that are handed on.
    if (!full && gauge->awaited_large && gauge->unproven_at < began)
        return;
    if (gauge->awaited)
        note_movement(*gauge, now);
    gauge->heard_at = now;
    if (full)
        gauge->full_at = now;
}

void lnet_gauge_carried_alone(lnet_gauge *gauge, uint32_t bytes, uint64_t began, uint64_t now)
{
    note_peak(*gauge, most(pace_of(now - began, bytes), 1), began);
}

// A path that delivers a stream shows by itself what its queues do to it.
uint64_t lnet_gauge_patience(const lnet_gauge *gauge, uint64_t queue_us)
{
    constexpr uint32_t stream = 4;
    const uint64_t next_bytes = gauge->in_flight / most(gauge->awaited_large / 2, 1);
    const uint64_t expected_us =
        gauge->delay_us.value + time_for(least(next_bytes, LNET_MTU), gauge->ns_per_kib);

    if (gauge->awaited >= stream && gauge->pause_us)
        queue_us = least(queue_us, 2 * uint64_t(gauge->pause_us));
    return overdue_after(most(expected_us, gauge->pause_us), queue_us);
}

// Queues are limited in bytes, so they are long only on a slow network. A round trip moves at least
// two headers.
uint64_t lnet_gauge_hidden_queue(const lnet_gauge *gauge)
{
    if (gauge->best_ns_per_kib)
        return least(time_for(hidden_bytes, {.value = gauge->best_ns_per_kib}), longest_guess_us);
    if (gauge->delay_us.samples)
        return least(hidden_bytes / 2 / LNET_HEADER_WEIGHT * gauge->delay_us.value,
                     longest_guess_us);
    return longest_guess_us;
}

uint64_t lnet_load_longest_wait(const lnet_load *load, uint64_t now)
{
    return recall(load->calm_at, now);
}

uint64_t lnet_load_forecast(const lnet_load *load, uint32_t size)
{
    return time_for(load->in_flight + size, {.value = value_if_known(load->ns_per_kib)});
}

uint64_t lnet_load_queue(const lnet_load *load, uint64_t now)
{
    constexpr lnet_estimate slow = {.value = 2'000'000};
    const uint64_t backlog_us =
        lnet_estimate_is_known(&load->ns_per_kib)
            ? least(time_for(load->in_flight, load->ns_per_kib), longest_queue_us)
            : least(time_for(load->in_flight, slow), longest_guess_us);

    return most(backlog_us, least(lnet_load_longest_wait(load, now), longest_queue_us));
}

// The longest wait may have been a fault's doing. A later message shows what the queues are now,
// unless it had a quicker path.
uint64_t lnet_passage_queue(const lnet_gauge *gauge, const lnet_passage *passage,
                            const lnet_load *load, uint64_t now)
{
    const uint64_t queue_us = passage->began && lnet_passage_is_light(passage)
                                  ? least(lnet_load_longest_wait(load, now), passage->queue_us)
                                  : lnet_load_queue(load, now);

    // A GET's path is seldom timed, so it may be far slower than the later one's and not show it.
    const bool comparable = passage->weight == passage->size || lnet_passage_is_light(passage);

    return comparable && passage->began && passage->began < load->newest_began
               ? least(queue_us, most(least(load->newest_took_us, passage->queue_us),
                                      gauge->newest_at - gauge->newest_began))
               : queue_us;
}

bool lnet_passage_is_misjudged(const lnet_passage *passage, const lnet_gauge *gauge)
{
    return passage->began && passage->size >= bulky &&
           value_if_known(gauge->ns_per_kib) / 2 > passage->ns_per_kib;
}

bool lnet_load_affords_copy(const lnet_load *load, const lnet_passage *passage)
{
    const bool may_borrow = most(load->in_flight, passage->all_ahead) < next_to_nothing;

    return load->copy_credit - copy_costs >= (may_borrow ? -most_borrowed : 0);
}

void lnet_load_spend_copy(lnet_load *load)
{
    load->copy_credit -= copy_costs;
}

lnet_patience lnet_passage_patience(const lnet_gauge *gauge, const lnet_passage *passage,
                                    uint64_t queue_us, bool has_fallen)
{
    constexpr uint64_t least_us = 300'000;
    // What was ahead of it has stopped arriving too.
    const uint64_t bytes = uint64_t(has_fallen ? 0 : passage->ahead) + passage->size;
    // The usual pace may date from when other paths' bulk shared its cables.
    const uint32_t pace = lnet_passage_is_light(passage)
                              ? least(gauge->ns_per_kib.value, gauge->best_ns_per_kib)
                              : gauge->ns_per_kib.value;
    const uint64_t expected_us = gauge->delay_us.value + time_for(bytes, {.value = pace});
    // One that only ever carries GETs has no rate, and needs none.
    const uint64_t unmeasured_us =
        lnet_estimate_is_known(&gauge->ns_per_kib) ||
                (passage->size <= large && !gauge->awaited_large && gauge->best_ns_per_kib)
            ? 0
            : lnet_gauge_hidden_queue(gauge) * (1 + bytes / hidden_bytes);

    // While only older ones arrive, its turn has not come.
    const uint64_t in_line_us = gauge->newest_began < passage->began
                                    ? gauge->newest_at - least(passage->began, gauge->newest_at)
                                    : 0;

    // A light message's time varies little, so it needs a third more rather than as much again.
    const uint64_t usual_us = expected_us - (lnet_passage_is_light(passage) ? expected_us / 3 : 0);

    // A queue that has settled varies by less, in proportion, the longer it is.
    const uint64_t slack_us =
        passage->queue_us < longest_queue_us ? least(queue_us, least_us) : queue_us;
    const uint64_t at_worst_us = most(2 * most(expected_us, unmeasured_us), queue_us + slack_us);

    return {.overdue_us = overdue_after(usual_us, queue_us),
            .lost_us = in_line_us + least_us + at_worst_us};
}

uint64_t lnet_gauge_carried(const lnet_gauge *gauge, uint64_t now)
{
    const uint64_t periods = (now >> period_bits) - (gauge->sent_at >> period_bits);

    return periods > 1 ? 0 : gauge->carried[0] + (periods ? 0 : gauge->carried[1]);
}
