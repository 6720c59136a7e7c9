// SPDX-License-Identifier: GPL-2.0
/* What the general rules give each NID: `udsp info`. */
#include "lnet/control/netlink.h"
#include "lnet/monitor/routes.h"
#include "lnet/path/selector.h"

/* With this many of each, a NID's description still fits a page. */
#define PREFERRED_SHOWN 48

static const struct udsp_rules *rules_of(struct lnet *lnet)
{
	lockdep_assert_held(&lnet->mutex);
	return &udsp_store_list(&lnet->selector->rules)->rules;
}

static u32 priority_of(const struct udsp_rules *rules, u16 rule)
{
	return rule == UDSP_NO_RULE ? U32_MAX : rules->rule[rule]->argument[UDSP_PRIORITY];
}

static int put_priorities(struct sk_buff *skb, const struct udsp_rules *rules, enum udsp_field side,
			  const struct lnet_nid *nid)
{
	const struct udsp_priority_rules by = udsp_find_priorities(rules, side, nid, LNET_PORTALS);

	return nla_put_u32(skb, LNET_A_POLICY_NET_PRIORITY, priority_of(rules, by.net[UDSP_GENERAL])) ?:
		       nla_put_u32(skb, LNET_A_POLICY_NID_PRIORITY,
				   priority_of(rules, by.nid[UDSP_GENERAL]));
}

int lnet_nl_put_ni_policy(struct sk_buff *skb, struct lnet_ni *ni)
{
	return put_priorities(skb, rules_of(ni->lnet), UDSP_SRC, &ni->iface.nid);
}

/* The first that pairs it with some NI of ours. */
static const struct udsp_rule *pair_rule(struct lnet_peer_ni *pni)
{
	const struct udsp_rules *rules = rules_of(pni->lnet);
	const u32 net = lnet_nid_net(&pni->nid);
	const bool direct = lnet_ni_first_on_net(pni->lnet, net);
	u16 first = UDSP_NO_RULE;
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, pni->lnet) {
		const struct udsp_end local = { .is = { &ni->iface.nid } };

		if (ni != pni->lnet->lo && (!direct || lnet_ni_net(ni) == net))
			first = min(first, udsp_find_pair_rule(rules, &pni->nid, &local, 1,
							       LNET_PORTALS, UDSP_GENERAL));
	}
	return first == UDSP_NO_RULE ? NULL : rules->rule[first];
}

static int put_sources(struct sk_buff *skb, struct lnet_peer_ni *pni)
{
	const u32 net = lnet_nid_net(&pni->nid);
	const bool direct = lnet_ni_first_on_net(pni->lnet, net);
	const struct udsp_rule *rule = pair_rule(pni);
	unsigned int shown = 0;
	struct lnet_ni *ni;

	if (!rule)
		return 0;
	lnet_for_each_ni(ni, pni->lnet) {
		if (ni == pni->lnet->lo || (direct && lnet_ni_net(ni) != net) ||
		    !udsp_pattern_covers(rule->pattern[UDSP_SRC], &ni->iface.nid))
			continue;
		if (shown++ < PREFERRED_SHOWN &&
		    lnet_nla_put_nid(skb, LNET_A_POLICY_SOURCE, &ni->iface.nid))
			return -EMSGSIZE;
	}
	return 0;
}

static bool covers_peer(struct lnet *lnet, const struct udsp_pattern *pattern,
			const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni;
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	bool covered = false;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, nid);
	peer = pni ? lnet_peer_of(pni) : NULL;
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (unsigned int i = 0; nis && i < nis->count; i++)
		covered |= udsp_pattern_covers(pattern, &nis->ni[i]->nid);
	rcu_read_unlock();
	return covered;
}

/* Those of the first rule that names a gateway to its net. */
static int put_gateways(struct sk_buff *skb, struct lnet_peer_ni *pni)
{
	const struct udsp_rules *rules = rules_of(pni->lnet);
	unsigned int shown = 0;

	for (u32 i = 0; i < rules->count && !shown; i++) {
		const struct udsp_rule *rule = rules->rule[i];
		struct lnet_route_info route;

		if (!rule->pattern[UDSP_RTE] || rule->portals ||
		    !(udsp_rule_has(rule, UDSP_WHOLE_PEER) ?
			      covers_peer(pni->lnet, rule->pattern[UDSP_DST], &pni->nid) :
			      udsp_pattern_covers(rule->pattern[UDSP_DST], &pni->nid)))
			continue;
		for (unsigned long at = 0; lnet_route_next(pni->lnet, &at, &route); at++) {
			if (route.spec.net != lnet_nid_net(&pni->nid) ||
			    !covers_peer(pni->lnet, rule->pattern[UDSP_RTE], &route.spec.gateway))
				continue;
			if (shown++ < PREFERRED_SHOWN &&
			    lnet_nla_put_nid(skb, LNET_A_POLICY_GATEWAY, &route.spec.gateway))
				return -EMSGSIZE;
		}
	}
	return 0;
}

int lnet_nl_put_peer_ni_policy(struct sk_buff *skb, struct lnet_peer_ni *pni)
{
	const struct udsp_rules *rules = rules_of(pni->lnet);
	int error = put_priorities(skb, rules, UDSP_DST, &pni->nid);

	if (error || !rules->count)
		return error;
	return put_sources(skb, pni) ?: put_gateways(skb, pni);
}
