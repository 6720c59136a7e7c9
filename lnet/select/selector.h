/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Selection's own state. A peer's tables are built when a message first needs them, and carry the
 * versions of what they were built from. So a change of rules or NIs visits no peer.
 */
#ifndef LNET_SELECT_SELECTOR_H
#define LNET_SELECT_SELECTOR_H

#include <udsp/rank.h>

#include "lnet/net/ni.h"
#include "lnet/peer/peer.h"
#include "lnet/select/select.h"
#include "udsp/store.h"

struct lnet_selector {
	struct udsp_store rules;
	unsigned long topology; /* rises after lnet->nis has changed; written under lnet->mutex */
	/* A row for each NUMA node. Each starts with the distance to an unknown node. */
	u8 distance[];
};

/* Holds no references: what it points to lasts as long as it is current, and a grace period more. */
struct lnet_path_table {
	struct rcu_head rcu;
	struct lnet_path_table *next; /* for another class of portals, from the same versions */
	u64 rules_generation;
	unsigned long topology;
	const struct lnet_peer_nis *nis;
	u8 class;
	struct udsp_table paths; /* runs on */
};

/* Under RCU; NULL if there is no current one. */
static inline struct udsp_table *lnet_table_find(const struct lnet_peer *peer,
						 const struct udsp_list *list, u8 portal)
{
	struct lnet_path_table *table = rcu_dereference(peer->tables);

	if (!table || table->rules_generation != list->generation ||
	    table->topology != READ_ONCE(peer->lnet->selector->topology) ||
	    table->nis != rcu_access_pointer(peer->nis))
		return NULL;
	for (; table; table = table->next) {
		if (table->class == list->rules.class_of[portal])
			return &table->paths;
	}
	return NULL;
}

/* Under RCU; NULL if there is no memory. */
struct udsp_table *lnet_table_build(struct lnet_peer *peer, const struct udsp_list *list,
				    u8 portal);

static inline struct udsp_table *lnet_table_get(struct lnet_peer *peer,
						const struct udsp_list *list, u8 portal)
{
	return lnet_table_find(peer, list, portal) ?: lnet_table_build(peer, list, portal);
}

struct lnet_ranking {
	struct udsp_candidate *candidate; /* the caller's, with room for LNET_CANDIDATES_SHOWN */
	u32 total;
};

#define LNET_CANDIDATES_SHOWN 256

struct lnet_explanation {
	struct lnet_ranking destinations, paths;
	u16 expedite_rule, gateway_rule;
	bool multi_rail, pinned;
};

/* Chooses as lnet_path_choose() does, but leaves no trace. */
int lnet_path_explain(struct lnet_peer_ni *target, const struct lnet_path_request *request,
		      struct lnet_explanation *explanation);

/* Under RCU: the index of the first rule that prefers @gateway towards @dst, or UDSP_NO_RULE. */
u16 lnet_gateway_rule_index(const struct lnet_peer_ni *dst, u8 portal,
			    const struct lnet_peer_ni *gateway);

#endif
