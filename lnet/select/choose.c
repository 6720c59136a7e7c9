// SPDX-License-Identifier: GPL-2.0
/* Turns a request into queries of the peers' tables, and the answers into a referenced path. */
#include <linux/topology.h>

#include "lnet/routing/routing.h"
#include "lnet/select/selector.h"

/* Another is needed only if an interface goes, or is pinned, at that very moment. */
#define ATTEMPTS 8

/* One attempt, under RCU. */
struct choosing {
	struct lnet *lnet;
	struct lnet_peer_ni *target;
	const struct lnet_path_request *request;
	struct lnet_explanation *explanation; /* set for a dry run */
	struct lnet_path *path;
	struct lnet_ni *source; /* named or pinned */
	bool strict_source, multi_rail;
	const struct udsp_list *list;
	struct udsp_query query;
};

static struct lnet_ni *ni_of(const struct udsp_end *end)
{
	return container_of((struct lnet_vitals *)end->is.vitals, struct lnet_ni, health.vitals);
}

static struct lnet_peer_ni *peer_ni_of(const struct udsp_end *end)
{
	return container_of((struct lnet_vitals *)end->is.vitals, struct lnet_peer_ni,
			    health.vitals);
}

static const struct lnet_vitals *vitals_of_ni(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_ni *ni = lnet_ni_find(lnet, nid);

	return ni ? &ni->health.vitals : NULL;
}

static const struct lnet_vitals *vitals_of_peer_ni(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);

	return pni ? &pni->health.vitals : NULL;
}

static bool shares_net(const struct udsp_table *table, u32 net)
{
	for (u32 i = 0; i < table->nr_nets; i++) {
		if (table->net[i].net == net)
			return table->net[i].nr_sources;
	}
	return false;
}

static void count(const struct udsp_table *table, u16 rule)
{
	udsp_count(table->rules->rule[rule], UDSP_APPLIED);
}

static bool rank(struct choosing *c, struct udsp_table *table, struct udsp_choice *choice)
{
	struct lnet_ranking *ranking;

	if (!udsp_choose(table, &c->query, choice))
		return false;
	if (likely(!c->explanation)) {
		for (u32 i = 0; i < choice->nr_rules; i++)
			count(table, choice->rule[i]);
		return true;
	}
	ranking = choice->source ? &c->explanation->paths : &c->explanation->destinations;
	ranking->total =
		udsp_explain(table, &c->query, choice, ranking->candidate, LNET_CANDIDATES_SHOWN);
	return true;
}

/* False if one of them is just going. */
static bool take_path(struct lnet_path *path, struct lnet_ni *ni, struct lnet_peer_ni *hop,
		      struct lnet_peer_ni *dst)
{
	if (!lnet_ni_tryget(ni))
		return false;
	if (!lnet_peer_ni_tryget(hop))
		goto put_ni;
	if (dst != hop && !lnet_peer_ni_tryget(dst))
		goto put_hop;
	path->ni = ni;
	path->hop = hop;
	path->dst = dst;
	return true;

put_hop:
	lnet_peer_ni_put(hop);
put_ni:
	lnet_ni_put(ni);
	return false;
}

/* A pin counts for as long as its NI exists and is on the right side of any router. */
static struct lnet_ni *pinned_ni(struct lnet_peer_ni *pni)
{
	const u32 net = lnet_nid_net(&pni->nid);
	struct lnet_ni *ni = lnet_ni_find(pni->lnet, &pni->pinned);

	lockdep_assert_held(&pni->lock);
	if (ni && lnet_ni_net(ni) != net && lnet_ni_first_on_net(pni->lnet, net))
		return NULL;
	return ni;
}

static bool pins(const struct choosing *c)
{
	return !c->multi_rail && !c->request->no_pin;
}

/* False if another thread has just pinned another source. */
static bool pin(struct choosing *c, struct lnet_ni *ni)
{
	struct lnet_ni *pinned;

	if (!pins(c) || c->explanation)
		return true;
	spin_lock(&c->target->lock);
	pinned = pinned_ni(c->target);
	if (!pinned)
		c->target->pinned = ni->iface.nid;
	spin_unlock(&c->target->lock);
	return !pinned || pinned == ni || c->request->source_binding != LNET_FREE;
}

static int find_source(struct choosing *c)
{
	const struct lnet_path_request *request = c->request;

	if (request->source_binding != LNET_FREE) {
		c->source = lnet_ni_find(c->lnet, &request->source);
		c->strict_source = request->source_binding == LNET_STRICT || !c->multi_rail;
		/* A preferred NI that has gone since the first attempt is no reason to give up. */
		if (!c->source && (c->strict_source || !request->avoiding))
			return -EINVAL;
	} else if (pins(c)) {
		spin_lock(&c->target->lock);
		c->source = pinned_ni(c->target);
		spin_unlock(&c->target->lock);
		c->strict_source = c->source;
		if (c->explanation)
			c->explanation->pinned = c->source;
	}
	return 0;
}

static void prepare_query(struct choosing *c)
{
	const struct lnet_path_request *request = c->request;
	const unsigned int node = (unsigned int)request->numa_node < nr_node_ids ?
					  request->numa_node :
					  cpu_to_node(raw_smp_processor_id());
	struct udsp_query *query = &c->query;

	query->source = c->source ? &c->source->health.vitals : NULL;
	query->source_only = c->strict_source;
	query->target_only = request->target_binding == LNET_STRICT || c->strict_source ||
			     !c->multi_rail || lnet_peer_ni_is_disowned(c->target);
	if (query->target_only || request->target_binding == LNET_PREFERRED)
		query->target = &c->target->health.vitals;
	if (unlikely(request->avoiding)) {
		query->avoid_source = vitals_of_ni(c->lnet, &request->avoid_source);
		query->avoid_target = vitals_of_peer_ni(c->lnet, &request->avoid_hop);
	}
	if (request->forwarded && lnet_setting(c->lnet, origin_rules))
		query->origin = &request->origin;
	query->distance = c->lnet->selector->distance + node * (nr_node_ids + 1) + 1;
	query->numa_range = lnet_setting(c->lnet, numa_range);
	query->dry_run = c->explanation;
}

/* A shared net beats a route, unless the message is bound to a NID that only a route reaches. */
static bool goes_direct(const struct choosing *c, const struct lnet_peer *peer,
			const struct udsp_table *table)
{
	const u32 net = lnet_nid_net(&c->target->nid);

	if (c->strict_source)
		return lnet_ni_net(c->source) == net;
	if (!c->query.target || shares_net(table, net))
		return table->nr_paths;
	/* A router takes a message for its NID on another net as a protocol error. */
	return table->nr_paths && !c->query.target_only &&
	       (lnet_peer_is(peer, LNET_PEER_GATEWAY) ||
		(!c->request->has_via && !lnet_route_alive(c->lnet, net)));
}

static int choose_hop(struct choosing *c, struct udsp_table *table, struct lnet_peer_ni *dst)
{
	struct udsp_choice choice;
	struct lnet_peer_ni *hop;
	struct lnet_peer *peer;

	if (!rank(c, table, &choice))
		return -EHOSTUNREACH;
	if (!pin(c, ni_of(choice.source)))
		return -EAGAIN;
	hop = peer_ni_of(choice.target);
	/* Another gateway may be the alternative. */
	c->path->has_alternative =
		dst || (table->nr_paths > 1 && !(c->query.source_only && c->query.target_only));
	if (likely(take_path(c->path, ni_of(choice.source), hop, dst ?: hop)))
		return 0;
	peer = lnet_peer_of(hop);
	if (peer)
		lnet_selector_forget(peer);
	return -EAGAIN;
}

static u64 routed_nets(const struct choosing *c, const struct udsp_table *table)
{
	const u32 named = lnet_nid_net(&c->target->nid);
	u64 nets = 0, fallback = 0;

	for (u32 i = 0; i < min(table->nr_nets, 64U); i++) {
		const struct udsp_net *net = &table->net[i];

		if (net->net == named)
			fallback = BIT_ULL(i);
		if (!net->nr_sources && lnet_route_alive(c->lnet, net->net))
			nets |= BIT_ULL(i);
	}
	/* Routing has the last word on the NID that was named. */
	return c->query.target_only || !nets ? fallback : nets;
}

static struct lnet_peer_ni *choose_destination(struct choosing *c, struct udsp_table *table)
{
	struct udsp_query *query = &c->query;
	struct udsp_choice choice;

	query->routed_nets = routed_nets(c, table);
	if (!query->routed_nets || !rank(c, table, &choice))
		return c->target;
	for (int tier = 0; tier < UDSP_TIERS; tier++) {
		const u16 rule = choice.target->pair_rule[tier];

		if (rule != UDSP_NO_RULE)
			query->paired_sources[tier] = table->rules->rule[rule]->pattern[UDSP_SRC];
	}
	return peer_ni_of(choice.target);
}

static struct lnet_peer_ni *choose_gateway(struct choosing *c, struct lnet_peer_ni *dst)
{
	struct lnet_path_request bound;

	if (!c->strict_source)
		return lnet_route_choose(dst, c->request, c->explanation);
	bound = *c->request;
	bound.source_binding = LNET_STRICT;
	bound.source = c->source->iface.nid;
	return lnet_route_choose(dst, &bound, c->explanation);
}

static int choose_routed(struct choosing *c, struct udsp_table *table)
{
	struct lnet_peer_ni *dst = choose_destination(c, table);
	struct lnet_peer_ni *gateway = choose_gateway(c, dst);
	struct lnet_peer *peer;
	int error;

	if (IS_ERR(gateway))
		return PTR_ERR(gateway);
	peer = lnet_peer_of(gateway);
	table = peer ? lnet_table_get(peer, c->list, c->request->portal) : NULL;
	if (unlikely(!table)) {
		lnet_peer_ni_put(gateway);
		return peer ? -ENOMEM : -EAGAIN;
	}
	if (c->explanation)
		c->explanation->gateway_rule =
			lnet_gateway_rule_index(dst, c->request->portal, gateway);
	c->query.routed_nets = 0;
	c->query.origin = NULL;
	c->query.target_only = false;
	c->query.target = c->request->has_via ? vitals_of_peer_ni(c->lnet, &c->request->via) : NULL;
	error = choose_hop(c, table, dst);
	lnet_peer_ni_put(gateway);
	return error;
}

static int choose_by_table(struct choosing *c, struct lnet_peer *peer)
{
	struct udsp_table *table = lnet_table_get(peer, c->list, c->request->portal);
	int error;

	if (unlikely(!table))
		return -ENOMEM;
	prepare_query(c);
	error = goes_direct(c, peer, table) ? choose_hop(c, table, NULL) : choose_routed(c, table);
	if (error)
		return error;

	c->path->expedited = table->expedite_rule != UDSP_NO_RULE;
	if (c->explanation) {
		c->explanation->expedite_rule = table->expedite_rule;
		c->explanation->multi_rail = c->multi_rail;
	} else if (c->path->expedited) {
		count(table, table->expedite_rule);
	}
	return 0;
}

/* With no memory for a table, pages must still be written back: take any path that exists. */
static int choose_plainly(struct choosing *c)
{
	const u32 net = lnet_nid_net(&c->target->nid);
	struct lnet_peer_ni *hop = c->target;
	struct lnet_ni *ni;
	int error;

	if (c->strict_source ? lnet_ni_net(c->source) != net : !lnet_ni_first_on_net(c->lnet, net))
		hop = choose_gateway(c, c->target);
	else
		lnet_peer_ni_get(hop);
	if (IS_ERR(hop))
		return PTR_ERR(hop);
	ni = c->source;
	if (!ni || lnet_ni_net(ni) != lnet_nid_net(&hop->nid))
		ni = c->strict_source ? NULL :
					lnet_ni_first_on_net(c->lnet, lnet_nid_net(&hop->nid));
	c->path->has_alternative = c->path->expedited = false;
	error = ni && pin(c, ni) && take_path(c->path, ni, hop, c->target) ? 0 : -ENOMEM;
	lnet_peer_ni_put(hop);
	return error;
}

static int attempt(struct choosing *c)
{
	struct lnet_peer *peer = lnet_peer_of(c->target);
	int error;

	if (!peer)
		return -ESTALE;
	c->list = udsp_store_list(&c->lnet->selector->rules);
	c->multi_rail = lnet_peer_is(peer, LNET_PEER_MULTI_RAIL);
	error = find_source(c) ?: choose_by_table(c, peer);
	return error == -ENOMEM && !c->explanation ? choose_plainly(c) : error;
}

static noinline int choose(struct lnet_peer_ni *target, const struct lnet_path_request *request,
			   struct lnet_path *path, struct lnet_explanation *explanation)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		struct choosing c = {
			.lnet = target->lnet,
			.target = target,
			.request = request,
			.explanation = explanation,
			.path = path,
		};
		int error;

		rcu_read_lock();
		error = attempt(&c);
		rcu_read_unlock();
		if (likely(error != -EAGAIN))
			return error;
	}
	return -EHOSTUNREACH;
}

/* Under RCU. False if there is anything to rank, pin or count. */
static bool take_only_path(struct lnet_peer_ni *target, const struct lnet_path_request *request,
			   struct lnet_path *path)
{
	const struct lnet_peer *peer = lnet_peer_of(target);
	const struct udsp_table *table;
	struct lnet_ni *ni;

	if (!peer || !lnet_peer_is(peer, LNET_PEER_MULTI_RAIL))
		return false;
	table = lnet_table_find(peer, udsp_store_list(&peer->lnet->selector->rules),
				request->portal);
	if (!table || table->nr_paths != 1 || table->nr_nets != 1 ||
	    table->expedite_rule != UDSP_NO_RULE || peer_ni_of(table->net->target) != target)
		return false;
	ni = ni_of(table->net->source);
	if (request->source_binding != LNET_FREE &&
	    !lnet_nid_equal(&request->source, &ni->iface.nid))
		return false;
	path->has_alternative = path->expedited = false;
	return take_path(path, ni, target, target);
}

int lnet_path_choose(struct lnet_peer_ni *target, const struct lnet_path_request *request,
		     struct lnet_path *path)
{
	bool taken;

	rcu_read_lock();
	taken = take_only_path(target, request, path);
	rcu_read_unlock();
	return taken ? 0 : choose(target, request, path, NULL);
}

int lnet_path_explain(struct lnet_peer_ni *target, const struct lnet_path_request *request,
		      struct lnet_explanation *explanation)
{
	struct lnet_path path;
	int error;

	explanation->gateway_rule = UDSP_NO_RULE;
	error = choose(target, request, &path, explanation);
	if (!error)
		lnet_path_release(&path);
	return error;
}
