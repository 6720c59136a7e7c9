/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Selection's own state. A peer's tables are built when a message first needs them, and carry the
 * versions of what they were built from. So a change of rules or NIs visits no peer.
 */
#ifndef LNET_PATH_SELECTOR_H
#define LNET_PATH_SELECTOR_H

#include <udsp/rank.h>

#include "lnet/topology/ni.h"
#include "lnet/topology/peer.h"
#include "lnet/path/choice.h"
#include "udsp/store.h"

struct lnet_selector {
	struct udsp_store rules;
	/* A row for each NUMA node. Each starts with the distance to an unknown node. */
	u8 distance[];
};

/* Holds its paths. Its interfaces last as long as it is current, and a grace period more. */
struct lnet_path_table {
	struct rcu_head rcu;
	struct lnet_path_table *next; /* for another class of portals, from the same versions */
	u64 rules_generation;
	unsigned long topology;
	const struct lnet_peer_nis *nis;
	int routes;
	bool routed; /* some net of its peer's has a route, so @routes counts */
	bool lacks_paths; /* some could not be made */
	u64 built_at; /* lnet_now_ms() */
	u8 class;
	struct udsp_table paths; /* runs on */
};

/* These three: under RCU. NULL if there is no memory. */
struct lnet_path_table *lnet_table_get(struct lnet_peer *peer, const struct udsp_list *list,
				       u8 portal);
/* For one message, with only the paths that have the ends which @query is bound to. */
struct lnet_path_table *lnet_table_build_for(struct lnet_peer *peer, const struct udsp_list *list,
					     u8 portal, const struct udsp_query *query);
/* Drops the peer's tables if another draw of its paths may now be better than @table. */
void lnet_table_reconsider(struct lnet_peer *peer, const struct lnet_path_table *table,
			   bool flawless);

struct lnet_explanation {
	struct udsp_candidate candidate[UDSP_PATHS_MAX];
	u32 count, total;
	u16 expedite_rule;
	bool multi_rail, pinned;
};

/* Chooses as lnet_path_choose() does, but leaves no trace. */
int lnet_path_explain(struct lnet_peer_ni *target, const struct lnet_path_spec *request,
		      struct lnet_explanation *explanation);

static inline struct lnet_ni *lnet_ni_at(const struct udsp_interface *end)
{
	return container_of((struct lnet_condition *)end->condition, struct lnet_ni,
			    health.condition);
}

static inline struct lnet_peer_ni *lnet_peer_ni_at(const struct udsp_interface *end)
{
	return container_of((struct lnet_condition *)end->condition, struct lnet_peer_ni,
			    health.condition);
}

#endif
