// SPDX-License-Identifier: GPL-2.0
#include "lnet/select/gateways.h"

#include "lnet/select/selector.h"

const struct udsp_rule *lnet_gateway_rule_next(const struct lnet_peer_ni *dst, u8 portal,
					       unsigned int *cursor)
{
	const struct udsp_list *list = udsp_store_list(&dst->lnet->selector->rules);
	const struct udsp_table *table;
	const struct lnet_peer *peer;

	if (!list->rules.count)
		return NULL;
	peer = lnet_peer_of(dst);
	table = peer ? lnet_table_find(peer, list, portal) : NULL;
	if (table && !table->nr_routing_rules)
		return NULL;
	return udsp_next_gateway_rule(&list->rules, table, &dst->nid, portal, cursor);
}

bool lnet_gateway_rule_prefers(const struct udsp_rule *rule, const struct lnet_peer_ni *gateway)
{
	const struct lnet_peer *peer = lnet_peer_of(gateway);
	const struct lnet_peer_nis *nis = peer ? lnet_peer_nis(peer) : NULL;

	for (unsigned int i = 0; nis && i < nis->count; i++) {
		if (udsp_pattern_covers(rule->pattern[UDSP_RTE], &nis->ni[i]->nid))
			return true;
	}
	return false;
}

u64 lnet_gateway_rule_id(const struct udsp_rule *rule)
{
	return udsp_entry_of(rule)->id;
}

void lnet_gateway_rule_used(const struct udsp_rule *rule)
{
	udsp_count(rule, UDSP_APPLIED);
}

u16 lnet_gateway_rule_index(const struct lnet_peer_ni *dst, u8 portal,
			    const struct lnet_peer_ni *gateway)
{
	const struct udsp_rules *rules = &udsp_store_list(&dst->lnet->selector->rules)->rules;
	const struct udsp_rule *rule;
	unsigned int cursor = 0;

	do {
		rule = lnet_gateway_rule_next(dst, portal, &cursor);
	} while (rule && !lnet_gateway_rule_prefers(rule, gateway));
	for (u32 i = 0; rule && i < rules->count; i++) {
		if (rules->rule[i] == rule)
			return i;
	}
	return UDSP_NO_RULE;
}
