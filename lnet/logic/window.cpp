// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/hash.hpp>
#include <lnet/logic/path.h>
#include <lnet/logic/series.h>
#include <lnet/logic/window.h>

#include "lnet/logic/bytes.hpp"

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

constexpr uint64_t us_per_ms = 1000;
constexpr uint64_t floor_lifetime = 300'000'000;
constexpr uint64_t epoch_length = 400'000;
constexpr uint64_t shortest_round = 10'000, longest_round = 1'000'000;
constexpr uint64_t tally_length = shortest_round / 5;
constexpr uint64_t one_request = 256;
// A change shows in the reports two or three rounds later, so a round corrects only part of the
// error.
constexpr uint64_t damping = 6;

// Trying for more room may cost a copy, and those are to stay under 1%.
constexpr uint32_t between_trials = 128;
// What has left cannot choose again, so little leaves until the paths have been measured. That ends
// in any case, since a receiver may want more before it confirms anything.
constexpr uint32_t first_room = 12;
constexpr uint64_t longest_opening = 2'000'000;

constexpr size_t grant_offset = 4;
constexpr unsigned level_shift = 5, levels = 7;
// The delay that each level from 1 up stands for, in halves of the target.
constexpr uint64_t level_halves[levels] = {0, 1, 2, 4, 8, 32, 128};

// Below @bound, and evenly spread.
uint64_t draw(uint32_t &draws, uint64_t bound)
{
    return lnet::mix(lnet::mix(1, ++draws), 0) % bound;
}

// Returns how far @sample is above the floor.
uint32_t excess_over(lnet_floor &floor, uint32_t sample, uint64_t now)
{
    const auto entry = uint32_t(least(sample, UINT32_MAX - 1) + 1);

    if (!floor.newer || now - floor.since > floor_lifetime)
        floor = {.since = now, .newer = entry, .older = floor.newer ? floor.newer : entry};
    floor.newer = uint32_t(least(floor.newer, entry));
    return entry - uint32_t(least(floor.newer, floor.older));
}

uint64_t bounded_size(uint64_t size, const lnet_budget_bounds &bounds)
{
    return least(most(size, bounds.min * one_request), most(bounds.max, 1) * one_request);
}

uint64_t senders(const lnet_budget_state &budget, uint32_t present)
{
    return most(most(budget.active, present), 1);
}

void begin_epoch(lnet_budget_state &budget, uint64_t now)
{
    const bool idle = now - budget.epoch_began >= 2 * epoch_length;
    uint32_t active = 0;

    for (size_t i = 0; i < LNET_BUDGET_SEEN_WORDS; i++) {
        budget.seen[1][i] = idle ? 0 : budget.seen[0][i];
        budget.seen[0][i] = 0;
        for (uint64_t word = budget.seen[1][i]; word; word &= word - 1)
            active++;
    }
    budget.epoch_began = now;
    budget.active = active;
}

// @in_service is what a slot took above the least that any does.
void take_sample(lnet_samples &samples, const lnet_served &request, uint64_t in_service,
                 uint64_t target)
{
    const unsigned level = request.report >> level_shift;

    samples.served++;
    if (!level && !request.slot_us)
        return;

    const uint64_t delay = in_service + (level ? level_halves[level - 1] * target / 2 : 0);

    samples.count++;
    samples.delay_sum += delay;
    samples.capped_sum += least(delay, 2 * target);
    samples.late += delay >= 2 * target;
    samples.waited += request.excess || (request.report & LNET_TAG_WAITED);
}

struct SenderBit {
    explicit SenderBit(uint32_t sender)
        : word(sender / 64 % LNET_BUDGET_SEEN_WORDS), bit(uint64_t(1) << sender % 64)
    {
    }

    size_t word;
    uint64_t bit;
};

template <typename T>
T read_once(const T &shared)
{
    return __atomic_load_n(&shared, __ATOMIC_RELAXED);
}

// Rounding at random gives every sender the same fraction of a request.
uint32_t window_of(uint64_t size, uint64_t count, uint32_t &draws)
{
    const uint64_t parts = count * one_request;

    return uint32_t(most((size + draw(draws, parts)) / parts, 1));
}

// By Little's law, each request too many adds one service interval to the delay.
void steer(lnet_budget_state &budget, const lnet_budget_bounds &bounds, uint64_t elapsed)
{
    const uint64_t target = bounds.target_ms * us_per_ms, size = bounded_size(budget.size, bounds);
    const auto &round = budget.round;
    // A few senders that report long delays must not shrink the windows of all.
    const uint64_t delay =
        (2 * round.late > round.count ? round.delay_sum : round.capped_sum) / round.count;
    const uint64_t error = most(delay, target) - least(delay, target);
    const uint64_t step = error * round.served * one_request / elapsed / damping;

    budget.delay_us = uint32_t(least(delay, UINT32_MAX));
    // A budget that holds nobody back has not been tried, and so does not grow.
    if (delay > target)
        budget.size = uint32_t(size - least(step, size / 4));
    else if (4 * round.waited >= round.count)
        budget.size = uint32_t(size + least(step, size / 2));
}

} // namespace

void lnet_grant_encode(const lnet_grant *grant, lnet_hdr *ack)
{
    lnet::store_le(ack->spare + grant_offset, grant->window | uint32_t(grant->target_ms) << 16);
    lnet::store_le(ack->spare + grant_offset + 4, grant->held_us);
}

void lnet_grant_decode(lnet_grant *grant, const lnet_hdr *ack)
{
    const auto first = lnet::load_le<uint32_t>(ack->spare + grant_offset);

    *grant = {.window = uint16_t(first),
              .target_ms = uint16_t(first >> 16),
              .held_us = lnet::load_le<uint32_t>(ack->spare + grant_offset + 4)};
}

uint32_t lnet_window_size(const lnet_window_state *window, uint32_t fallback, uint64_t now)
{
    const uint32_t told = window->grant.window ? window->grant.window : LNET_WINDOW_UNLIMITED;

    if (window->told_at && now <= window->told_at + LNET_WINDOW_LIFETIME_US)
        return told;
    return uint32_t(least(told, fallback));
}

// Rounds up or down at random, so that the mean of many reports is exact.
uint8_t lnet_window_report(lnet_window_state *window, bool waited)
{
    const uint64_t half = most(window->grant.target_ms, 1) * us_per_ms / 2;
    const uint64_t delay = window->network_delay_us;
    unsigned index = 0;

    while (index + 1 < levels && level_halves[index + 1] * half <= delay)
        index++;
    if (index + 1 < levels) {
        const uint64_t below = level_halves[index] * half;

        index += draw(window->draws, level_halves[index + 1] * half - below) < delay - below;
    }
    return uint8_t((index + 1) << level_shift | (waited ? LNET_TAG_WAITED : 0));
}

void lnet_window_answered(lnet_window_state *window, const lnet_grant *grant,
                          uint32_t round_trip_us, uint64_t now)
{
    window->told_at = now;
    window->grant = *grant;
    if (!round_trip_us)
        return;

    const auto held = uint32_t(least(grant->held_us, round_trip_us));
    window->network_delay_us = excess_over(window->network, round_trip_us - held, now);

    const uint64_t delay =
        uint64_t(window->network_delay_us) + excess_over(window->held, held, now);
    window->delay_us = lnet_average(window->delay_us, least(delay, UINT32_MAX), 8);
    window->round_trip_us = window->round_trip_us
                                ? lnet_average(window->round_trip_us, round_trip_us, 8)
                                : round_trip_us;
}

uint32_t lnet_room_size(lnet_room *room, uint32_t in_flight, uint64_t now)
{
    const auto has_idled = [&](uint64_t us) { return !in_flight && now > room->used_at + us; };

    if (!room->used_at || has_idled(LNET_PATHS_KEPT_US))
        *room = {.used_at = now, .opens_at = now + longest_opening, .size = first_room};

    const bool opening_is_over = room->opens_at && now >= room->opens_at;
    const bool limit_is_stale = !room->opens_at && has_idled(LNET_WINDOW_LIFETIME_US);

    if (opening_is_over || limit_is_stale)
        *room = {.used_at = room->used_at};
    return room->size ?: LNET_WINDOW_UNLIMITED;
}

void lnet_room_exceeded(lnet_room *room, uint32_t in_flight, uint64_t now)
{
    *room = {.used_at = now,
             .size = uint32_t(most(least(in_flight, room->size ?: LNET_WINDOW_UNLIMITED), 1))};
}

void lnet_room_confirmed(lnet_room *room, uint64_t now)
{
    room->used_at = now;
    if (room->size && room->size < LNET_WINDOW_UNLIMITED &&
        (room->opens_at || ++room->confirmed == between_trials)) {
        room->size++;
        room->confirmed = 0;
    }
}

void lnet_budget_note_sender(lnet_budget_state *budget, uint32_t sender, uint64_t now)
{
    const auto [word, bit] = SenderBit(sender);

    if (now >= budget->epoch_began + epoch_length)
        begin_epoch(*budget, now);
    if (!((budget->seen[0][word] | budget->seen[1][word]) & bit))
        budget->active++;
    budget->seen[0][word] |= bit;
}

uint32_t lnet_budget_size(const lnet_budget_state *budget, const lnet_budget_bounds *bounds)
{
    return uint32_t(bounded_size(budget->size, *bounds) / one_request);
}

uint32_t lnet_budget_share(const lnet_budget_state *budget, const lnet_budget_bounds *bounds,
                           uint32_t present)
{
    const uint64_t parts = senders(*budget, present) * one_request;

    return uint32_t((bounded_size(budget->size, *bounds) + parts - 1) / parts);
}

uint32_t lnet_budget_served(lnet_budget_state *budget, const lnet_budget_bounds *bounds,
                            const lnet_served *request, uint32_t present, uint64_t now)
{
    lnet_budget_note_sender(budget, request->sender, now);
    take_sample(budget->round, *request,
                request->slot_us ? excess_over(budget->service, request->slot_us, now) : 0,
                bounds->target_ms * us_per_ms);

    const uint64_t count = senders(*budget, present), elapsed = now - budget->round_began;
    const bool turned_over = budget->round.served >= most(lnet_budget_size(budget, bounds), count);

    if (elapsed >= (turned_over ? shortest_round : longest_round)) {
        if (budget->round.count)
            steer(*budget, *bounds, elapsed);
        budget->round = {};
        budget->round_began = now;
    }
    return window_of(bounded_size(budget->size, *bounds), count, budget->draws);
}

uint32_t lnet_budget_tally_served(const lnet_budget_state *budget, lnet_budget_tally *tally,
                                  const lnet_budget_bounds *bounds, const lnet_served *request,
                                  uint32_t present, uint64_t now)
{
    const auto [word, bit] = SenderBit(request->sender);
    const uint32_t active = read_once(budget->active);

    if (now >= tally->folded_at + tally_length || !active ||
        !(read_once(budget->seen[0][word]) & bit))
        return 0;
    take_sample(tally->samples, *request, 0, bounds->target_ms * us_per_ms);
    return window_of(bounded_size(read_once(budget->size), *bounds), most(active, present),
                     tally->draws);
}

void lnet_budget_fold(lnet_budget_state *budget, lnet_budget_tally *tally, uint64_t now)
{
    const lnet_samples &part = tally->samples;
    lnet_samples &round = budget->round;

    round.delay_sum += part.delay_sum;
    round.capped_sum += part.capped_sum;
    round.served += part.served;
    round.count += part.count;
    round.late += part.late;
    round.waited += part.waited;
    tally->samples = {};
    tally->folded_at = now;
}
