// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/header.h>
#include <udsp/fault.h>

namespace {

constexpr uint32_t requests = 1U << LNET_MSG_PUT | 1U << LNET_MSG_GET;
constexpr uint32_t all_types = (1U << LNET_MSG_TYPES) - 1;

// A number below @bound, from a linear congruential generator's better half.
uint32_t draw(udsp_schedule &schedule, uint32_t bound)
{
    schedule.random = schedule.random * 6364136223846793005U + 1442695040888963407U;
    return uint32_t((schedule.random >> 32) * bound >> 32);
}

void plan_period(udsp_schedule &schedule, const udsp_rule &rule, uint64_t start)
{
    const uint32_t rate = rule.argument[UDSP_RATE];
    const uint32_t length = rate ? rate : rule.argument[UDSP_INTERVAL_S] * 1000;

    schedule.due = start + draw(schedule, length);
    schedule.period_end = start + length;
}

bool is_due(udsp_schedule &schedule, const udsp_rule &rule, uint64_t now)
{
    if (rule.argument[UDSP_DROP_ALL])
        return true;
    if (rule.argument[UDSP_RANDOM])
        return draw(schedule, 2);

    const uint64_t at = rule.argument[UDSP_RATE] ? schedule.seen : now;
    if (at < schedule.due)
        return false;
    plan_period(schedule, rule, at < schedule.period_end ? schedule.period_end : at + 1);
    return true;
}

const char *complete(udsp_rule &rule)
{
    const uint32_t *argument = rule.argument;

    if (rule.pattern[UDSP_RTE] || rule.pattern[UDSP_ORIGIN] || rule.types & ~all_types)
        return "that option is not for fault rules";
    if (!rule.pattern[UDSP_SRC] || !rule.pattern[UDSP_DST])
        return "a fault rule needs both a source and a dest";
    if (!argument[UDSP_RATE] == !argument[UDSP_INTERVAL_S])
        return "give either a rate or an interval, above 0";
    if (argument[UDSP_INTERVAL_S] > UDSP_FAULT_SECONDS_MAX)
        return "an interval is at most 1000000 seconds";
    if (udsp_rule_has(&rule, UDSP_COUNT) && !argument[UDSP_COUNT])
        return "a count is at least 1";
    if (!rule.types)
        rule.types = all_types;
    if (rule.portals)
        rule.types &= requests;
    return rule.types ? nullptr : "only a PUT or a GET has a portal";
}

} // namespace

const char *udsp_drop_complete(udsp_rule *rule)
{
    if (udsp_rule_has(rule, UDSP_LATENCY_MS))
        return "a drop rule has no latency";
    if (rule->argument[UDSP_FAILURES] & ~UDSP_ALL_FAILURES)
        return "unknown health error";
    if (rule->argument[UDSP_RANDOM] && !rule->argument[UDSP_INTERVAL_S])
        return "random needs an interval";
    if (rule->argument[UDSP_FAILURES] && rule->pattern[UDSP_LOCAL] &&
        !rule->argument[UDSP_DROP_ALL])
        return "a health error acts on sends, and local_nid matches only what is received";
    return complete(*rule);
}

const char *udsp_delay_complete(udsp_rule *rule)
{
    const uint32_t latency = rule->argument[UDSP_LATENCY_MS];

    if (rule->given >> UDSP_RANDOM)
        return "that option is not for delay rules";
    if (!latency || latency > UDSP_FAULT_SECONDS_MAX * 1000)
        return "a delay rule needs a latency, from 1 ms to 1000000 seconds";
    return complete(*rule);
}

void udsp_schedule_start(udsp_schedule *schedule, const udsp_rule *rule, uint32_t entropy,
                         uint64_t now)
{
    const uint64_t seed = udsp_rule_has(rule, UDSP_SEED) ? rule->argument[UDSP_SEED] : entropy;

    *schedule = {.random = seed * 0x9e3779b97f4a7c15U};
    plan_period(*schedule, *rule, rule->argument[UDSP_RATE] ? 0 : now);
    // As in stock, where scripts use this rate to fail one attempt and let its resend pass.
    if (rule->argument[UDSP_RATE] == 2)
        schedule->due = 0;
}

bool udsp_schedule_fires(udsp_schedule *schedule, const udsp_rule *rule, uint64_t now)
{
    const uint32_t count = rule->argument[UDSP_COUNT];
    const bool fires = (!count || schedule->fired < count) && is_due(*schedule, *rule, now);

    schedule->seen++;
    schedule->fired += fires;
    return fires;
}

lnet_failure udsp_schedule_failure(udsp_schedule *schedule, const udsp_rule *rule)
{
    lnet_failure choices[LNET_FAILURES] = {};
    uint32_t count = 0;

    for (int failure = 0; failure < LNET_FAILURES; failure++)
        if (rule->argument[UDSP_FAILURES] >> failure & 1)
            choices[count++] = lnet_failure(failure);
    return choices[draw(*schedule, count)];
}
