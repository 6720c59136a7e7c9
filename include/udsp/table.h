/* SPDX-License-Identifier: GPL-2.0 */
/* The whole paths to one peer, and what routes and rules say of each, for one class of portals. */
#ifndef UDSP_TABLE_H
#define UDSP_TABLE_H

#include <lnet/logic/path.h>
#include <udsp/selection.h>

/* Of more, the best are kept. Equals are drawn so that every interface and gateway gets its turn. */
#define UDSP_PATHS_MAX 32

/* An interface: ours, a gateway's or the peer's. A table keeps the pointers. */
struct udsp_interface {
	const struct lnet_nid *nid;
	const struct lnet_condition *condition; /* also its identity */
	const bool *down; /* not ours */
};

/* The same as it is given to a builder, which fills in the rules. */
struct udsp_end {
	struct udsp_interface is;
	int32_t numa_node; /* ours only; -1 if unknown */
	struct udsp_priority_rules priorities;
	uint16_t pair_rule[UDSP_TIERS];
};

/* What a path has from its route and the rules, strongest first. A direct path's hop is the peer. */
enum udsp_score {
	UDSP_PORTAL_DESTINATION_NET,
	UDSP_PORTAL_HOP_NET,
	UDSP_PORTAL_SOURCE_NET,
	UDSP_PORTAL_SOURCE,
	UDSP_PORTAL_DESTINATION,
	UDSP_PORTAL_HOP,
	UDSP_PORTAL_PAIR,
	UDSP_DIRECT,
	UDSP_DESTINATION_NET,
	/* The rest first choose among the paths to one of the peer's nets. */
	UDSP_DESTINATION,
	UDSP_DESTINATION_PAIRED,
	UDSP_GATEWAY_RULE,
	UDSP_ROUTE_PRIORITY,
	UDSP_ROUTE_HOPS,
	UDSP_HOP_NET,
	UDSP_SOURCE_NET,
	UDSP_SOURCE,
	UDSP_HOP,
	UDSP_PAIR,
	UDSP_SCORES
};

struct udsp_path {
	struct udsp_interface source, hop, destination;
	struct lnet_path_status *status; /* the owner's to set; NULL counts as untried */
	const int32_t *credits; /* its source's, unless the owner knows which part of them it gets */
	int32_t numa_node;
	uint32_t used; /* the table's clock when it was last chosen */
	uint32_t explored; /* likewise, when it was chosen to explore */
	uint32_t same_net; /* the paths to the same net, a bit each */
	uint32_t same_end[3]; /* likewise for its source, its hop and its destination */
	uint32_t draw; /* lower is kept */
	uint8_t shape; /* how well it was when the table was built */
	bool last_resort;
	uint16_t rule[UDSP_SCORES];
	uint32_t score[UDSP_SCORES]; /* higher is better */
};

/* Only the clock and the marks of use change once it is built, and races on those do no harm. */
struct udsp_table {
	const struct udsp_rules *rules;
	uint32_t portal;
	uint32_t count;
	uint32_t total; /* before the best were kept */
	uint32_t differing; /* a bit for each score that not all have alike */
	uint32_t clock;
	uint16_t expedite_rule;
	bool ruled, has_origin_rules, numa_differs;
	bool shares_ends; /* some of its paths do, but not all */
	bool left_out_unwell; /* it would look different if all were well */
	struct udsp_path path[];
};

struct udsp_route {
	struct udsp_end *gateway; /* its NIs */
	uint32_t nr_gateway;
	uint32_t net, priority;
	int32_t hops; /* one that is not set counts as 1 */
	bool last_resort;
	bool one_hop_only; /* it is not Multi-Rail, so only its first NI is used */
};

struct udsp_builder {
	struct udsp_table *table; /* with room for UDSP_PATHS_MAX + 1 */
	const struct udsp_rules *rules;
	struct udsp_end *local, *peer;
	uint32_t nr_local, nr_peer;
	const struct lnet_path_status *const *unwell; /* the peer's paths that are not good */
	uint32_t nr_unwell;
	const struct lnet_condition *only_source, *only_destination; /* may be NULL */
	uint32_t portal;
	uint32_t seed; /* differs among nodes and peers, so that their draws do */
};

static inline size_t udsp_table_size(uint32_t count)
{
	return sizeof(struct udsp_table) + count * sizeof(struct udsp_path);
}

LNET_C_BEGIN

/* The first adds the direct paths. A finished table can be copied. */
void udsp_table_begin(struct udsp_builder *builder);
void udsp_table_add_route(struct udsp_builder *builder, const struct udsp_route *route);
void udsp_table_finish(struct udsp_builder *builder);

/* The first rule of @tier that pairs @nid with one of @local that can reach it; or UDSP_NO_RULE. */
uint16_t udsp_find_pair_rule(const struct udsp_rules *rules, const struct lnet_nid *nid,
			     const struct udsp_end *local, uint32_t nr_local, uint32_t portal,
			     enum udsp_tier tier);

LNET_C_END

#endif
