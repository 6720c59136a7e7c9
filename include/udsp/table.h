/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules say about the paths to one peer, for one class of portals. */
#ifndef UDSP_TABLE_H
#define UDSP_TABLE_H

#include <udsp/selection.h>

/* An interface, ours or the peer's. A table keeps the pointers. */
struct udsp_interface {
	const struct lnet_nid *nid;
	const struct lnet_vitals *vitals; /* also its identity */
	const bool *down; /* a peer's only */
	int32_t numa_node; /* ours only; -1 if unknown */
};

/* Priorities turned round: higher is better, and 0 is none. */
struct udsp_merits {
	uint32_t merit[UDSP_TIERS];
	uint16_t rule[UDSP_TIERS];
};

struct udsp_end {
	struct udsp_interface is;
	struct udsp_merits nid;
	uint32_t used; /* the table's clock when it was last chosen */
	uint16_t pair_rule[UDSP_TIERS]; /* a peer's only */
};

/* One of the peer's nets, with the NIs of both sides on it. */
struct udsp_net {
	struct udsp_end *source, *target;
	/* For each target and tier, a bitmap of the sources that are paired with it. */
	uint64_t *partners;
	uint32_t nr_sources, nr_targets;
	uint32_t net;
	uint32_t used;
	struct udsp_merits source_net, target_net;
	bool paired;
};

/* Only the clock and the marks of use change once it is built, and races on those do no harm. */
struct udsp_table {
	const struct udsp_rules *rules;
	struct udsp_net *net;
	/* The origin and gateway rules that cover some NID of the peer, strongest first. */
	uint16_t *routing_rule;
	uint32_t nr_nets, nr_routing_rules;
	uint32_t nr_paths; /* direct ones */
	uint32_t clock;
	uint16_t expedite_rule;
	bool ruled[UDSP_TIERS]; /* some priority or pair applies */
};

struct udsp_table_source {
	const struct udsp_rules *rules;
	const struct udsp_interface *local, *peer;
	uint32_t nr_local, nr_peer;
	uint32_t portal;
	uint32_t first_turn; /* differs among peers, so that first messages spread out */
};

static inline uint32_t udsp_partner_words(const struct udsp_net *net)
{
	return (net->nr_sources + 63) / 64;
}

static inline uint64_t *udsp_partners(const struct udsp_net *net, const struct udsp_end *target,
				      unsigned int tier)
{
	return net->partners +
	       ((size_t)(target - net->target) * UDSP_TIERS + tier) * udsp_partner_words(net);
}

LNET_C_BEGIN

size_t udsp_table_size(const struct udsp_table_source *source);
/* @table has that many bytes, and cannot be moved afterwards. */
void udsp_table_build(struct udsp_table *table, const struct udsp_table_source *source);

/*
 * The next gateway rule that covers @dst, strongest first; or NULL. *@cursor starts at 0. @table
 * only saves time, and may be NULL.
 */
const struct udsp_rule *udsp_next_gateway_rule(const struct udsp_rules *rules,
					       const struct udsp_table *table,
					       const struct lnet_nid *dst, uint32_t portal,
					       uint32_t *cursor);

LNET_C_END

#endif
