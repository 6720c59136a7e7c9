/* SPDX-License-Identifier: GPL-2.0 */
/* Selection rules: their shapes, and which of them speaks for a net or a NID. */
#ifndef UDSP_SELECTION_H
#define UDSP_SELECTION_H

#include <udsp/rule.h>

enum udsp_selection_argument {
	UDSP_PRIORITY,
	UDSP_EXPEDITE,
	UDSP_WHOLE_PEER /* dst stands for every NID of a peer that has one that matches */
};

#define UDSP_PRIORITY_MAX 0x7fffffffU
#define UDSP_NO_RULE 0xffffU

enum udsp_shape {
	UDSP_SHAPE_SOURCE,
	UDSP_SHAPE_TARGET,
	UDSP_SHAPE_PAIR,
	UDSP_SHAPE_GATEWAY,
	UDSP_SHAPE_ORIGIN,
	UDSP_SHAPE_EXPEDITE,
};

/* Rules that name a message's portal outrank those that name none. */
enum udsp_tier {
	UDSP_SPECIFIC,
	UDSP_GENERAL,
	UDSP_TIERS
};

static inline enum udsp_shape udsp_shape_of(const struct udsp_rule *rule)
{
	if (udsp_rule_has(rule, UDSP_EXPEDITE))
		return UDSP_SHAPE_EXPEDITE;
	if (rule->pattern[UDSP_ORIGIN])
		return UDSP_SHAPE_ORIGIN;
	if (rule->pattern[UDSP_RTE])
		return UDSP_SHAPE_GATEWAY;
	if (!rule->pattern[UDSP_SRC])
		return UDSP_SHAPE_TARGET;
	return rule->pattern[UDSP_DST] ? UDSP_SHAPE_PAIR : UDSP_SHAPE_SOURCE;
}

/* UDSP_TIERS if it is for other portals. */
static inline enum udsp_tier udsp_tier_of(const struct udsp_rule *rule, uint32_t portal)
{
	if (!rule->portals)
		return UDSP_GENERAL;
	return udsp_rule_names_portal(rule, portal) ? UDSP_SPECIFIC : UDSP_TIERS;
}

LNET_C_BEGIN

/* Fills in the default priority. Returns why the rule could never have an effect, or NULL. */
const char *udsp_selection_complete(struct udsp_rule *rule);

/* The indices of the rules that give an interface its priorities, or UDSP_NO_RULE. */
struct udsp_priority_rules {
	uint16_t net[UDSP_TIERS], nid[UDSP_TIERS];
};

/* @side is UDSP_SRC for one of our NIDs, and UDSP_DST for a peer's. */
struct udsp_priority_rules udsp_find_priorities(const struct udsp_rules *rules,
						enum udsp_field side, const struct lnet_nid *nid,
						uint32_t portal);

LNET_C_END

#endif
