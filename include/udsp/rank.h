/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing among the paths of a table, as they stand now. docs/paths.md gives the order. */
#ifndef UDSP_RANK_H
#define UDSP_RANK_H

#include <udsp/table.h>

/* How far a message is bound to an end that it names. */
enum udsp_binding {
	UDSP_FREE,
	UDSP_PREFERRED,
	UDSP_STRICT,
};

/* To its destination, by the setting mr_forwarding. */
static inline uint8_t udsp_forwarding_binding(uint32_t mode)
{
	return mode == 0 ? UDSP_STRICT : mode == 1 ? UDSP_PREFERRED : UDSP_FREE;
}

/* These are compared, and never read. */
struct udsp_way {
	const struct lnet_condition *source, *hop, *destination;
};

/* Interfaces are named by their condition. Any pointer but @distance may be NULL. */
struct udsp_query {
	const struct lnet_condition *source, *destination;
	const struct lnet_condition *via; /* the gateway that a response would rather return by */
	const struct lnet_condition *avoid_source, *avoid_hop, *avoid_destination;
	struct udsp_way answered; /* a query got through by this */
	const struct lnet_nid *origin; /* of a message that is being forwarded */
	const uint8_t *distance; /* from the buffer, by NUMA node; [-1] is for an unknown one */
	uint64_t now; /* on the clock of the paths' gauges */
	uint64_t trouble_since; /* paths that have delivered since are preferred; or 0 */
	uint32_t size;
	uint32_t numa_range;
	uint8_t source_binding, destination_binding;
	bool multi_rail; /* the peer is */
	bool to_gateway; /* the peer is one of ours */
	bool forwarded;
	bool explores; /* paths take turns, however fast they are */
	bool dry_run;
};

static inline bool udsp_source_is_fixed(const struct udsp_query *query)
{
	return query->source && (query->source_binding == UDSP_STRICT || !query->multi_rail);
}

static inline bool udsp_destination_is_fixed(const struct udsp_query *query)
{
	return query->destination_binding == UDSP_STRICT || !query->multi_rail ||
	       udsp_source_is_fixed(query);
}

struct udsp_choice {
	const struct udsp_path *path;
	bool has_alternative;
	bool flawless; /* nothing is wrong with it */
	uint32_t nr_rules;
	uint16_t rule[UDSP_SCORES + 1]; /* those that steered it, each once */
};

/* Strongest first. */
enum udsp_criterion {
	UDSP_BY_NOTHING, /* it had no rival */
	UDSP_BY_STATE,
	UDSP_BY_HEALTH,
	UDSP_BY_SHARED_NET,
	UDSP_BY_PORTAL_RULE,
	UDSP_BY_ORIGIN_RULE,
	UDSP_BY_NET_PRIORITY,
	UDSP_BY_GATEWAY_RULE,
	UDSP_BY_ROUTE_PRIORITY,
	UDSP_BY_HOPS,
	UDSP_BY_NID_PRIORITY,
	UDSP_BY_PAIR,
	UDSP_BY_NAME,
	UDSP_BY_NUMA,
	UDSP_BY_SPEED,
	UDSP_BY_CREDITS,
	UDSP_BY_TURN,
};

struct udsp_end_facts {
	struct lnet_nid nid;
	int32_t health, credits;
	/* Those of a rule that names the portal, if there is one; -1 for none. */
	int32_t net_priority, nid_priority;
	bool failed;
};

struct udsp_candidate {
	struct udsp_end_facts source, hop, destination;
	uint32_t numa_distance;
	bool routed, paired;
	uint8_t state;
	uint8_t criterion; /* on which it lost; for the winner, on which its closest rival did */
	uint16_t rule; /* the one behind that, or UDSP_NO_RULE */
	uint16_t gateway_rule;
};

LNET_C_BEGIN

/* False if the query leaves no path. */
bool udsp_choose(struct udsp_table *table, const struct udsp_query *query,
		 struct udsp_choice *choice);

/*
 * For most of a router's messages, choosing would only confirm the sender's choice. This gives the
 * path to @destination if there is just one, nothing is wrong with it and no rule has a say; or NULL.
 */
const struct udsp_path *udsp_named_path(const struct udsp_table *table,
					const struct lnet_condition *destination);

/*
 * Chooses as udsp_choose() does, and leaves no trace. Describes the winner and then its rivals, the
 * closest first, in up to UDSP_PATHS_MAX @candidates. Returns how many.
 */
uint32_t udsp_explain(const struct udsp_table *table, const struct udsp_query *query,
		      struct udsp_candidate *candidates);
const char *udsp_criterion_text(uint8_t criterion);

LNET_C_END

#endif
