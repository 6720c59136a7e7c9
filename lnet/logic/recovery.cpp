// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/health.h>
#include <lnet/logic/series.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

constexpr uint64_t second = 1000;
constexpr uint64_t hastened_ms = 100;
constexpr uint64_t in_use_ms = 60 * second;
constexpr uint64_t least_rare_probe_ms = 5 * second, most_rare_probe_ms = 30 * second;
constexpr uint64_t never = ~uint64_t(0);

bool in_use(const lnet_recovery_facts &facts, uint64_t now)
{
    return facts.last_used && now < facts.last_used + in_use_ms;
}

uint64_t ages_out_at(const lnet_recovery_facts &facts, const lnet_recovery_limits &limits)
{
    return facts.local || !limits.limit_s ? never : facts.last_heard + limits.limit_s * second;
}

bool worth_recovering(const lnet_recovery_facts &facts, uint64_t now)
{
    if (facts.local)
        return facts.health < LNET_HEALTH_MAX;
    return facts.ever_heard &&
           (facts.health < LNET_HEALTH_MAX || (facts.down && in_use(facts, now)));
}

uint64_t rare_probe_interval(const lnet_recovery_limits &limits)
{
    return least(most(limits.limit_s * second, least_rare_probe_ms), most_rare_probe_ms);
}

// Interfaces that have backed off all the way take evenly spaced turns, even if they died together.
uint64_t next_turn(lnet_recovery &recovery, lnet_rota &rota, uint64_t interval, uint64_t now)
{
    if (!recovery.settled) {
        recovery.settled = true;
        rota.settled++;
    }
    rota.last_turn_us = least(most(rota.last_turn_us, now * 1000) + interval * 1000 / rota.settled,
                              (now + interval) * 1000);
    return rota.last_turn_us / 1000;
}

uint64_t back_off(lnet_recovery &recovery, lnet_rota &rota, const lnet_recovery_limits &limits,
                  uint64_t now)
{
    const uint64_t longest = most(limits.max_interval_s, 1) * second;
    const uint64_t interval = lnet_backoff(second, recovery.ping_count, longest);

    return interval < longest ? now + interval : next_turn(recovery, rota, longest, now);
}

} // namespace

bool lnet_recovery_begin(lnet_recovery *recovery, const lnet_recovery_facts *facts,
                         const lnet_recovery_limits *limits, uint64_t now)
{
    const bool aged_out = now >= ages_out_at(*facts, *limits);

    if (!worth_recovering(*facts, now) || (aged_out && !in_use(*facts, now)))
        return false;
    *recovery = {.next_ping = now + second, .aged_out = aged_out};
    return true;
}

void lnet_recovery_end(lnet_recovery *recovery, lnet_rota *rota)
{
    rota->settled -= recovery->settled;
    recovery->settled = false;
    recovery->ping_count = 0;
}

lnet_recovery_step lnet_recovery_next(lnet_recovery *recovery, lnet_rota *rota,
                                      const lnet_recovery_facts *facts,
                                      const lnet_recovery_limits *limits, uint64_t now)
{
    const uint64_t limit = ages_out_at(*facts, *limits);
    const bool was_aged_out = recovery->aged_out;

    if (now < recovery->next_ping)
        return LNET_RECOVERY_WAIT;

    recovery->aged_out = worth_recovering(*facts, now) && now >= limit;
    if (!worth_recovering(*facts, now) || (recovery->aged_out && !in_use(*facts, now))) {
        lnet_recovery_end(recovery, rota);
        return LNET_RECOVERY_END;
    }
    if (recovery->aged_out) {
        lnet_recovery_end(recovery, rota);
        recovery->next_ping = now + rare_probe_interval(*limits);
        return was_aged_out ? LNET_RECOVERY_PING : LNET_RECOVERY_WAIT;
    }
    recovery->ping_count++;
    recovery->next_ping = least(back_off(*recovery, *rota, *limits, now), limit);
    return LNET_RECOVERY_PING;
}

void lnet_recovery_hasten(lnet_recovery *recovery, lnet_rota *rota, uint64_t now)
{
    lnet_recovery_end(recovery, rota);
    recovery->next_ping = least(recovery->next_ping, now + hastened_ms);
}

uint32_t lnet_pacer_delay(const lnet_pacer *pacer, uint64_t now)
{
    constexpr uint64_t burst_us = (LNET_PROBE_BURST - 1) * 1000000 / LNET_PROBES_PER_S;
    const uint64_t allowed_us = now * 1000 + burst_us;

    return pacer->drained_at_us > allowed_us ? (pacer->drained_at_us - allowed_us + 999) / 1000 : 0;
}

void lnet_pacer_count(lnet_pacer *pacer, uint64_t now)
{
    pacer->drained_at_us = most(pacer->drained_at_us, now * 1000) + 1000000 / LNET_PROBES_PER_S;
}
