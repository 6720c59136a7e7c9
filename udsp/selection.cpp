// SPDX-License-Identifier: GPL-2.0
#include <udsp/selection.h>

namespace {

const char *shape_fault(const udsp_rule &rule)
{
    const bool src = rule.pattern[UDSP_SRC], dst = rule.pattern[UDSP_DST];
    const bool rte = rule.pattern[UDSP_RTE], origin = rule.pattern[UDSP_ORIGIN];
    const bool priority = udsp_rule_has(&rule, UDSP_PRIORITY);

    if (src && rte)
        return "src and rte cannot be combined";
    switch (udsp_shape_of(&rule)) {
    case UDSP_SHAPE_EXPEDITE:
        if (src || rte || origin || priority)
            return "expedite goes with portal and dst only: it does not choose a path";
        return dst || rule.portals ? nullptr : "expedite needs a portal or a dst";
    case UDSP_SHAPE_ORIGIN:
        if (src || rte)
            return "origin cannot be combined with src or rte";
        if (!dst)
            return "origin needs a dst: the NIDs to prefer when forwarding";
        return priority ? "an origin rule takes no priority: its index orders it" : nullptr;
    case UDSP_SHAPE_GATEWAY:
        if (!dst)
            return "rte needs a dst: gateways are preferred by destination";
        return priority ? "a gateway rule takes no priority: its index orders it" : nullptr;
    case UDSP_SHAPE_PAIR:
        return priority ? "a pair of src and dst takes no priority: its index orders it" : nullptr;
    default:
        return src || dst ? nullptr : "a rule needs a src or a dst";
    }
}

} // namespace

const char *udsp_selection_complete(udsp_rule *rule)
{
    if (rule->pattern[UDSP_LOCAL] || rule->types || rule->given >> (UDSP_WHOLE_PEER + 1))
        return "that option is not for selection rules";
    if (rule->argument[UDSP_PRIORITY] > UDSP_PRIORITY_MAX)
        return "a priority is at most 2147483647";
    if (udsp_rule_has(rule, UDSP_EXPEDITE) && rule->argument[UDSP_EXPEDITE] != 1)
        return "expedite is 1, or left out";
    if (const char *fault = shape_fault(*rule))
        return fault;

    const udsp_shape shape = udsp_shape_of(rule);
    if (udsp_rule_has(rule, UDSP_WHOLE_PEER) &&
        (rule->argument[UDSP_WHOLE_PEER] != 1 || shape != UDSP_SHAPE_GATEWAY))
        return "whole peer goes with dst and rte";
    if (shape == UDSP_SHAPE_SOURCE || shape == UDSP_SHAPE_TARGET)
        udsp_rule_give(rule, UDSP_PRIORITY, rule->argument[UDSP_PRIORITY]);
    return nullptr;
}

udsp_priority_rules udsp_find_priorities(const udsp_rules *rules, udsp_field side,
                                         const lnet_nid *nid, uint32_t portal)
{
    udsp_priority_rules found = {{UDSP_NO_RULE, UDSP_NO_RULE}, {UDSP_NO_RULE, UDSP_NO_RULE}};

    for (uint32_t i = 0; i < rules->count; i++) {
        const udsp_rule *rule = rules->rule[i];
        const udsp_pattern *pattern = rule->pattern[side];
        const udsp_tier tier = udsp_tier_of(rule, portal);

        if (!pattern || !udsp_rule_has(rule, UDSP_PRIORITY) || tier == UDSP_TIERS)
            continue;
        if (found.net[tier] == UDSP_NO_RULE && udsp_pattern_names_net(pattern, lnet_nid_net(nid)))
            found.net[tier] = uint16_t(i);
        if (found.nid[tier] == UDSP_NO_RULE && udsp_pattern_names_nid(pattern, nid))
            found.nid[tier] = uint16_t(i);
    }
    return found;
}
