/* SPDX-License-Identifier: GPL-2.0 */
/* Ranking the paths of a table, as they stand now. docs/udsp.md gives the order. */
#ifndef UDSP_RANK_H
#define UDSP_RANK_H

#include <udsp/table.h>

/* Interfaces are named by their vitals. Any pointer but @distance may be NULL. */
struct udsp_query {
	const struct lnet_vitals *source, *target;
	const struct lnet_vitals *avoid_source, *avoid_target;
	const struct lnet_nid *origin; /* of a message that is being forwarded */
	/* For the hop to a gateway: the sources that are paired with the final destination. */
	const struct udsp_pattern *paired_sources[UDSP_TIERS];
	const uint8_t *distance; /* from the buffer, by NUMA node; [-1] is for an unknown one */
	/* Not 0: choose only a target, on one of these of the table's first 64 nets. */
	uint64_t routed_nets;
	uint32_t numa_range;
	bool source_only, target_only; /* the named one, or none */
	bool dry_run;
};

/* Both priorities of both ends and a pair in each tier, and an origin rule. */
#define UDSP_CHOICE_RULES (5 * UDSP_TIERS + 1)

struct udsp_choice {
	const struct udsp_end *source; /* NULL with routed_nets */
	const struct udsp_end *target;
	uint32_t nr_rules;
	uint16_t rule[UDSP_CHOICE_RULES]; /* those that steered it, each once */
};

/* Strongest first. */
enum udsp_criterion {
	UDSP_BY_NOTHING, /* it had no rival */
	UDSP_BY_HEALTH,
	UDSP_BY_PORTAL_RULE,
	UDSP_BY_ORIGIN_RULE,
	UDSP_BY_NAME,
	UDSP_BY_NET_PRIORITY,
	UDSP_BY_NID_PRIORITY,
	UDSP_BY_PAIR,
	UDSP_BY_NUMA,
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
	struct udsp_end_facts source,
		target; /* the source's NID is the wildcard if there is none */
	uint32_t numa_distance;
	bool paired;
	uint8_t criterion; /* on which it lost; for the winner, on which its closest rival did */
	uint16_t rule; /* the one behind that, or UDSP_NO_RULE */
};

LNET_C_BEGIN

/* False if the query leaves no path. */
bool udsp_choose(struct udsp_table *table, const struct udsp_query *query,
		 struct udsp_choice *choice);

/* Describes @choice and then its rivals, as far as @room (1 or more) goes. Returns how many exist. */
uint32_t udsp_explain(const struct udsp_table *table, const struct udsp_query *query,
		      const struct udsp_choice *choice, struct udsp_candidate *candidates,
		      uint32_t room);
const char *udsp_criterion_text(uint8_t criterion);

LNET_C_END

#endif
