// SPDX-License-Identifier: GPL-2.0
// Choosing a path for a message that is about to go.
#include "udsp/ranking.hpp"

#include <initializer_list>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace udsp {
namespace {

constexpr uint64_t us = 1000, ms = 1000 * us;
constexpr uint32_t unknown = UINT32_MAX;
// Until some path has been measured: about 8 Gbit/s.
constexpr uint32_t assumed_ns_per_kib = 1000;
constexpr uint32_t messages_between_late_trials = 16;
constexpr uint64_t longest_trial_wait = 10'000 * ms;
constexpr uint64_t light_load = 64 << 10, slight_delay = 20 * ms;

constexpr lnet_path_status untried = {};

const lnet_path_status &status_of(const udsp_path &path)
{
    return path.status ? *path.status : untried;
}

// Since when it, or else its first hop, has been overdue; or 0.
uint64_t doubt_of(const lnet_path_status &status)
{
    return read_once(status.doubted_at)
               ?: status.first_hop ? read_once(status.first_hop->doubted_at)
                                   : 0;
}

uint32_t value_of(const lnet_estimate &estimate)
{
    return read_once(estimate.samples) < LNET_ESTIMATE_SAMPLES ? unknown
                                                               : read_once(estimate.value);
}

// Measurements are noisy, and equal paths must take turns. What is untried may be as good as any.
uint64_t rounded(uint32_t value, uint32_t best, uint32_t factor, uint32_t margin)
{
    return value == unknown || value <= factor * uint64_t(best) + margin ? best : value;
}

// A path that has been passed over gets one message now and then, to show whether it has improved.
// One bad figure may be chance, so that is soon at first, and twice as late whenever it is borne
// out.
bool is_due_for_trial(const lnet_estimate &estimate, uint32_t passed, uint64_t idle, uint64_t time)
{
    const uint32_t borne_out =
        most(read_once(estimate.samples), LNET_ESTIMATE_SAMPLES) - LNET_ESTIMATE_SAMPLES;

    if (idle >= longest_trial_wait && passed >= messages_between_late_trials)
        return true;
    return passed >= 1U << borne_out && idle >= (time << borne_out) / 2;
}

// Until a path has a rate it is taken for the best, but not against what it has shown already.
uint64_t time_shown_so_far(const lnet_gauge &gauge, uint64_t bytes, uint64_t now)
{
    if (value_of(gauge.ns_per_kib) != unknown)
        return 0;

    const uint64_t still = (now - least(read_once(gauge.moved_at), now)) * us;

    return most(still * read_once(gauge.awaited_large),
                lnet_ns_for(bytes, read_once(gauge.ns_per_kib.value)));
}

// An end that all paths have tells nothing.
bool has_busy_end(const udsp_table &table, const udsp_path &path, Set busy)
{
    for (const uint32_t sharers : path.same_end)
        if (Set(sharers) != Set::below(table.count) && (Set(sharers) & busy))
            return true;
    return false;
}

struct NoRecord {
    static void lost(Set, udsp_criterion, uint16_t) {}
};

void credit(udsp_choice &choice, uint16_t rule)
{
    for (uint32_t i = 0; i < choice.nr_rules; i++)
        if (choice.rule[i] == rule)
            return;
    if (rule != UDSP_NO_RULE)
        choice.rule[choice.nr_rules++] = rule;
}

} // namespace

void forecast(const udsp_table &table, const udsp_query &query, Set paths, uint64_t *finish)
{
    const uint64_t weight = query.size + LNET_HEADER_WEIGHT;
    uint32_t best_delay = unknown, best_pace = unknown;
    Set busy;

    for (const uint32_t place : paths) {
        const lnet_gauge &gauge = status_of(table.path[place]).gauge;

        if (table.shares_ends && read_once(gauge.in_flight) >= LNET_SHORT_QUEUE)
            busy = busy | Set::of(place);
        best_delay = least(best_delay, value_of(gauge.delay_us));
        best_pace = least(best_pace, value_of(gauge.ns_per_kib));
    }
    best_delay = best_delay == unknown ? 0 : best_delay;
    best_pace = best_pace == unknown ? assumed_ns_per_kib : best_pace;

    const uint64_t ideal = best_delay * us + lnet_ns_for(weight, best_pace);

    for (const uint32_t place : paths) {
        const udsp_path &path = table.path[place];
        const lnet_path_status &status = status_of(path);
        const uint64_t in_flight = read_once(status.gauge.in_flight);
        const uint64_t doubted_at = doubt_of(status);
        // One that is used less is measured in TCP's slow start, which must not keep it so.
        const uint32_t pace_factor = in_flight ? 2 : 4;
        uint64_t time = rounded(value_of(status.gauge.delay_us), best_delay, 2, 20) * us +
                        lnet_ns_for(in_flight + weight, rounded(value_of(status.gauge.ns_per_kib),
                                                                best_pace, pace_factor, 0));

        if (in_flight && query.size >= LNET_BULKY_PAYLOAD)
            time = most(time, time_shown_so_far(status.gauge, in_flight + weight, query.now));
        if (doubted_at) {
            time += 2 * slight_delay + (query.now - least(doubted_at, query.now)) * us;
        } else if (!in_flight && query.size >= LNET_BULKY_PAYLOAD && time <= 3 * ideal) {
            // Bulk does not measure the round trip anew, so an old one must not decide for ever.
            time = ideal;
        } else if (!in_flight && time > ideal) {
            const uint64_t idle =
                (query.now - least(read_once(status.gauge.sent_at), query.now)) * us;
            const uint32_t passed = read_once(table.clock) - read_once(path.used);
            const bool trial = is_due_for_trial(
                query.size >= LNET_BULKY_PAYLOAD ? status.gauge.ns_per_kib : status.gauge.delay_us,
                passed, idle, time);

            // A path that stands idle adds nothing, so it is given work a little early, unless its
            // ends are at work. What slowed it may have been others' messages, so the older its
            // figures, the earlier.
            const uint64_t early = has_busy_end(table, path, busy) ? idle / 8 : time / 3 + idle / 4;

            time = trial ? ideal : most(ideal + 1, time - least(time, early));
        }
        finish[place] = time + (most(read_once(status.gauge.clear_at), query.now) - query.now) * us;
    }
}

Set least_crowded(const udsp_table &table, const udsp_query &query, Set paths)
{
    uint64_t crowd[UDSP_PATHS_MAX] = {}, fewest = ~uint64_t(0);
    Set found;

    for (const uint32_t other : Set::below(table.count))
        if (const uint64_t bytes = read_once(status_of(table.path[other]).gauge.in_flight))
            for (const uint32_t sharers : table.path[other].same_end)
                for (const uint32_t place : paths &Set(sharers))
                    crowd[place] += bytes;
    for (const uint32_t place : paths)
        fewest = least(fewest, crowd[place]);
    for (const uint32_t place : paths)
        if (crowd[place] < fewest + query.size)
            found = found | Set::of(place);
    return found;
}

bool head_start_holds(const udsp_table &table, Set paths, uint64_t finish, uint64_t best)
{
    uint64_t in_flight = 0;

    if (finish <= best)
        return true;
    for (const uint32_t place : paths) {
        const lnet_gauge &gauge = status_of(table.path[place]).gauge;

        in_flight += read_once(gauge.in_flight) + read_once(gauge.asked_for);
    }
    return in_flight < light_load && finish <= 4 * best + slight_delay;
}

uint16_t find_origin_rule(const udsp_table &table, const lnet_nid &origin)
{
    for (const udsp_tier tier : {UDSP_SPECIFIC, UDSP_GENERAL}) {
        for (uint32_t i = 0; i < table.rules->count; i++) {
            const udsp_rule *rule = table.rules->rule[i];

            if (!rule->pattern[UDSP_ORIGIN] || udsp_tier_of(rule, table.portal) != tier ||
                !udsp_pattern_covers(rule->pattern[UDSP_ORIGIN], &origin))
                continue;
            for (const uint32_t place : Set::below(table.count))
                if (udsp_pattern_covers(rule->pattern[UDSP_DST], table.path[place].destination.nid))
                    return uint16_t(i);
        }
    }
    return UDSP_NO_RULE;
}

} // namespace udsp

using namespace udsp;

bool udsp_choose(udsp_table *table, const udsp_query *query, udsp_choice *choice)
{
    NoRecord record;
    Ranking ranking(*table, *query, record);
    const Set eligible = ranking.eligible();

    if (!eligible)
        return false;

    udsp_path &path = table->path[ranking.choose(eligible)];

    choice->path = &path;
    choice->has_alternative = !eligible.is_single();
    choice->flawless = ranking.is_flawless();
    choice->nr_rules = 0;
    if (query->dry_run)
        return true;

    const uint32_t clock = read_once(table->clock) + 1;

    write_once(table->clock, clock);
    write_once(path.used, clock);
    if (query->explores)
        write_once(path.explored, clock);
    // A general rule has no say in ends that were named.
    for (const uint32_t score : ranking.telling_scores())
        if (score == UDSP_GATEWAY_RULE || score < UDSP_DIRECT || !ranking.was_named())
            credit(*choice, path.rule[score]);
    credit(*choice, ranking.origin_rule());
    return true;
}

const udsp_path *udsp_named_path(const udsp_table *table, const lnet_condition *destination)
{
    const udsp_path *named = nullptr;

    if (table->differing || table->has_origin_rules)
        return nullptr;
    for (const udsp_path *path = table->path; path != table->path + table->count; path++) {
        if (path->destination.condition != destination)
            continue;
        if (named)
            return nullptr;
        named = path;
    }
    return named && is_up(*named) && least_health(*named) == LNET_HEALTH_MAX &&
                   lnet_worst_state(named->status) == LNET_PATH_GOOD
               ? named
               : nullptr;
}
