// SPDX-License-Identifier: GPL-2.0
// What a path's messages show of it. One takes delay + (bytes ahead + its own) x pace.
#include <lnet/logic/path.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

constexpr uint32_t large = LNET_LARGE_PAYLOAD;
// A message of this size tells more of the rate than of the delay.
constexpr uint32_t bulky = 4096;
constexpr uint32_t short_queue = 16384;
constexpr uint64_t least_patience_us = 40'000, longest_pause_us = 4'000'000;
constexpr int period_bits = 22;

// Interference only ever adds time. So a message that had the path to itself is believed at once if
// it was quick, and one that was slow moves the estimate only so far.
void follow(lnet_estimate &estimate, uint64_t measured, bool alone)
{
    const auto sample = uint32_t(least(most(measured, 1), UINT32_MAX / 2));

    if (!lnet_estimate_is_known(&estimate))
        estimate.value = estimate.samples++ ? least(estimate.value, sample) : sample;
    else if (sample > estimate.value)
        estimate.value += least((sample - estimate.value) / 4, estimate.value / 2 + 1);
    else
        estimate.value -= (estimate.value - sample) / (alone ? 1 : 4);
}

void measure_rate(lnet_gauge &gauge, const lnet_passage &passage, uint64_t took_us)
{
    const uint64_t moving_us = took_us - least(gauge.delay_us.value, took_us / 2);
    const uint64_t bytes = uint64_t(passage.ahead) + passage.size;
    const uint64_t pace = least(moving_us * 1000 * 1024 / bytes, UINT32_MAX / 2);

    // One that is far smaller than those ahead of it may have passed them.
    if (4 * uint64_t(passage.size) * (gauge.awaited + 1) < passage.ahead)
        return;
    follow(gauge.ns_per_kib, pace, !passage.ahead);
    gauge.worst_ns_per_kib = most(gauge.worst_ns_per_kib - gauge.worst_ns_per_kib / 16, pace);
}

void note_movement(lnet_gauge &gauge, uint64_t now)
{
    gauge.pause_us =
        most(gauge.pause_us - gauge.pause_us / 8, least(now - gauge.moved_at, longest_pause_us));
    gauge.moved_at = now;
}

} // namespace

void lnet_gauge_depart(lnet_gauge *gauge, lnet_passage *passage, uint32_t size, uint64_t now)
{
    const uint64_t periods = (now >> period_bits) - (gauge->sent_at >> period_bits);

    if (periods) {
        gauge->carried[1] = periods == 1 ? gauge->carried[0] : 0;
        gauge->carried[0] = 0;
    }
    *passage = {.began = now, .size = size, .ahead = uint32_t(least(gauge->in_flight, UINT32_MAX))};
    if (!gauge->awaited++)
        gauge->moved_at = now;
    gauge->awaited_large += size > large;
    gauge->in_flight += size + LNET_HEADER_WEIGHT;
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
    if (end == LNET_PASSAGE_UNKNOWN)
        return;
    gauge->lost_ppm -= (gauge->lost_ppm + 63) / 64;
    if (end == LNET_PASSAGE_LOST) {
        gauge->lost_ppm += 1'000'000 / 64;
        return;
    }

    if (end == LNET_PASSAGE_HANDED_ON)
        gauge->unproven_at = now;
    if (is_large || !gauge->awaited_large) {
        note_movement(*gauge, now);
        if (end != LNET_PASSAGE_HANDED_ON)
            gauge->heard_at = now;
    }
    if (end == LNET_PASSAGE_ARRIVED_UNTIMED || end == LNET_PASSAGE_ARRIVED_ASKING)
        return;
    if (passage->size >= bulky)
        measure_rate(*gauge, *passage, now - passage->began);
    else if (end == LNET_PASSAGE_ARRIVED && passage->ahead < short_queue)
        follow(gauge->delay_us, now - passage->began, !passage->ahead);
}

// If messages are still awaited, they are only queueing, and get twice as long the next time.
void lnet_gauge_probed(lnet_gauge *gauge, uint64_t began, uint64_t now)
{
    if (gauge->awaited)
        note_movement(*gauge, now);
    if (gauge->in_flight < short_queue)
        follow(gauge->delay_us, now - began, true);
    gauge->heard_at = now;
}

uint64_t lnet_gauge_patience(const lnet_gauge *gauge)
{
    const uint64_t next_kib = least(gauge->in_flight, LNET_MTU) / 1024;
    const uint64_t expected_us = gauge->delay_us.value + next_kib * gauge->ns_per_kib.value / 1000;

    return least_patience_us + 2 * most(expected_us, gauge->pause_us);
}

uint64_t lnet_gauge_backlog(const lnet_gauge *gauge)
{
    constexpr uint64_t unmeasured_us_per_kib = 2000, longest_us = 3'000'000;
    const uint64_t kib = gauge->in_flight / 1024;

    if (!lnet_estimate_is_known(&gauge->ns_per_kib))
        return least(kib * unmeasured_us_per_kib, longest_us / 2);
    return least(2 * kib * gauge->worst_ns_per_kib / 1000, longest_us);
}

uint64_t lnet_passage_patience(const lnet_gauge *gauge, const lnet_passage *passage)
{
    constexpr uint64_t least_us = 300'000, unmeasured_us = 3'000'000;
    const uint64_t kib = (uint64_t(passage->ahead) + passage->size) / 1024;

    if (!lnet_estimate_is_known(&gauge->ns_per_kib) &&
        (kib >= bulky / 1024 || !lnet_estimate_is_known(&gauge->delay_us)))
        return unmeasured_us;
    return least_us + 4 * (gauge->delay_us.value + (kib + 1) * gauge->ns_per_kib.value / 1000);
}

uint64_t lnet_gauge_carried(const lnet_gauge *gauge, uint64_t now)
{
    const uint64_t periods = (now >> period_bits) - (gauge->sent_at >> period_bits);

    return periods > 1 ? 0 : gauge->carried[0] + (periods ? 0 : gauge->carried[1]);
}
