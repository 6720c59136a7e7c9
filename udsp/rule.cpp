// SPDX-License-Identifier: GPL-2.0
#include <udsp/rule.h>

bool udsp_rule_matches(const udsp_rule *rule, const udsp_subject *subject)
{
    if (rule->types && !(rule->types >> subject->type & 1))
        return false;
    if (rule->portals && !udsp_rule_names_portal(rule, subject->portal))
        return false;
    for (int field = 0; field < UDSP_FIELDS; field++) {
        const udsp_pattern *pattern = rule->pattern[field];
        const lnet_nid *nid = subject->nid[field];

        if (pattern && !(nid && udsp_pattern_covers(pattern, nid)))
            return false;
    }
    return true;
}

bool udsp_rule_has_patterns_of(const udsp_rule *rule, const udsp_rule *model)
{
    for (int field = 0; field < UDSP_FIELDS; field++) {
        const udsp_pattern *wanted = model->pattern[field];

        if (wanted && !(rule->pattern[field] && udsp_pattern_equal(rule->pattern[field], wanted)))
            return false;
    }
    return true;
}

bool udsp_rule_alike(const udsp_rule *a, const udsp_rule *b)
{
    return a->portals == b->portals && a->types == b->types && a->given == b->given &&
           udsp_rule_has_patterns_of(a, b) && udsp_rule_has_patterns_of(b, a);
}

void udsp_rules_classify(udsp_rules *rules)
{
    // For each portal, those that some rule tells from it.
    uint64_t apart[LNET_PORTALS] = {};
    uint64_t named = 0;

    for (uint32_t i = 0; i < rules->count; i++) {
        const uint64_t portals = rules->rule[i]->portals;

        named |= portals;
        for (int portal = 0; portals && portal < LNET_PORTALS; portal++)
            apart[portal] |= portals >> portal & 1 ? ~portals : portals;
    }
    for (int portal = 0; portal < LNET_PORTALS; portal++) {
        int lowest = 0;

        while (apart[portal] >> lowest & 1)
            lowest++;
        rules->class_of[portal] = named >> portal & 1 ? uint8_t(lowest + 1) : 0;
    }
    rules->class_of[LNET_PORTALS] = 0;
}
