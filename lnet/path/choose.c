// SPDX-License-Identifier: GPL-2.0
/* Turns a spec into a query of its peer's table, and the answer into a referenced path. */
#include <linux/topology.h>

#include "lnet/monitor/gateway.h"
#include "lnet/path/evidence.h"
#include "lnet/path/selector.h"

/* Another is needed only if an interface goes, or is pinned, at that very moment. */
#define ATTEMPTS 8

/* One attempt, under RCU. */
struct choosing {
	struct lnet *lnet;
	struct lnet_peer *peer;
	struct lnet_peer_ni *target;
	const struct lnet_path_spec *spec;
	struct lnet_explanation *explanation; /* set for a dry run */
	struct lnet_choice *choice;
	struct lnet_ni *source; /* named or pinned */
	bool strict_source, multi_rail;
	const struct udsp_list *list;
};

static const struct lnet_condition *condition_of_ni(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_ni *ni = lnet_ni_find(lnet, nid);

	return ni ? &ni->health.condition : NULL;
}

static const struct lnet_condition *condition_of_peer_ni(struct lnet *lnet,
							 const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);

	return pni ? &pni->health.condition : NULL;
}

/* False if one of them is just going. */
static bool take_path(struct lnet_choice *choice, struct lnet_ni *ni, struct lnet_peer_ni *hop,
		      struct lnet_peer_ni *dst)
{
	if (!lnet_ni_tryget(ni))
		return false;
	if (!lnet_peer_ni_tryget(hop))
		goto put_ni;
	if (dst != hop && !lnet_peer_ni_tryget(dst))
		goto put_hop;
	choice->ni = ni;
	choice->hop = hop;
	choice->dst = dst;
	return true;

put_hop:
	lnet_peer_ni_put(hop);
put_ni:
	lnet_ni_put(ni);
	return false;
}

void lnet_choice_release(struct lnet_choice *choice)
{
	if (choice->whole) {
		if (choice->passage.began)
			lnet_choice_end(choice, LNET_PASSAGE_UNKNOWN);
		lnet_path_put(choice->whole);
	}
	if (choice->ni)
		lnet_ni_put(choice->ni);
	if (choice->hop)
		lnet_peer_ni_put(choice->hop);
	if (choice->dst && choice->dst != choice->hop)
		lnet_peer_ni_put(choice->dst);
	choice->ni = NULL;
	choice->hop = choice->dst = NULL;
	choice->whole = NULL;
	choice->has_alternative = choice->expedited = false;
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
	return !c->multi_rail && !c->spec->no_pin;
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
	return !pinned || pinned == ni || c->spec->source_binding != UDSP_FREE;
}

static int find_source(struct choosing *c)
{
	const struct lnet_path_spec *spec = c->spec;

	if (spec->source_binding != UDSP_FREE) {
		c->source = lnet_ni_find(c->lnet, &spec->source);
		c->strict_source = spec->source_binding == UDSP_STRICT || !c->multi_rail;
		/* A preferred NI that has gone since the first attempt is no reason to give up. */
		if (!c->source && (c->strict_source || !spec->avoiding))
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

/* One of our nodes chooses its REPLY's path, and stock returns it the way the GET came. */
static u32 weight_of(const struct choosing *c)
{
	const struct lnet_path_spec *spec = c->spec;

	return spec->size +
	       (spec->reply_size && !lnet_peer_confirms(c->peer) ? spec->reply_size : 0);
}

static void prepare_query(const struct choosing *c, struct udsp_query *query)
{
	const struct lnet_path_spec *spec = c->spec;
	const unsigned int node = (unsigned int)spec->numa_node < nr_node_ids ?
					  spec->numa_node :
					  cpu_to_node(raw_smp_processor_id());

	*query = (struct udsp_query){
		.source = c->source ? &c->source->health.condition : NULL,
		.destination = &c->target->health.condition,
		.via = spec->has_via ? condition_of_peer_ni(c->lnet, &spec->via) : NULL,
		.distance = c->lnet->selector->distance + node * (nr_node_ids + 1) + 1,
		.now = lnet_now_us(),
		.size = weight_of(c),
		.numa_range = lnet_setting(c->lnet, numa_range),
		.source_binding = c->strict_source ? UDSP_STRICT : spec->source_binding,
		.destination_binding = lnet_peer_ni_is_disowned(c->target) ? UDSP_STRICT :
									     spec->target_binding,
		.multi_rail = c->multi_rail,
		.to_gateway = lnet_peer_is(c->peer, LNET_PEER_GATEWAY),
		.forwarded = spec->forwarded,
		.explores = spec->explores,
		.dry_run = c->explanation,
	};
	if (unlikely(spec->avoiding)) {
		query->avoid_source = condition_of_ni(c->lnet, &spec->avoid_source);
		query->avoid_hop = condition_of_peer_ni(c->lnet, &spec->avoid_hop);
		query->avoid_destination = condition_of_peer_ni(c->lnet, &spec->avoid_destination);
		query->trouble_since = spec->trouble_since;
		query->answered = data_race(spec->answered);
	}
	if (spec->forwarded && lnet_setting(c->lnet, origin_rules))
		query->origin = &spec->origin;
}

static void count(const struct udsp_table *table, u16 rule)
{
	if (rule != UDSP_NO_RULE)
		udsp_count(table->rules->rule[rule], UDSP_APPLIED);
}

static void explain(const struct choosing *c, const struct udsp_table *table,
		    const struct udsp_query *query)
{
	struct lnet_explanation *why = c->explanation;

	why->count = udsp_explain(table, query, why->candidate);
	why->total = why->count + table->total - table->count;
	why->expedite_rule = table->expedite_rule;
	why->multi_rail = c->multi_rail;
}

static int take_choice(struct choosing *c, const struct udsp_table *table,
		       const struct udsp_choice *choice)
{
	const struct udsp_path *path = choice->path;
	struct lnet_choice *taken = c->choice;

	if (!pin(c, lnet_ni_at(&path->source)))
		return -EAGAIN;
	if (unlikely(!take_path(taken, lnet_ni_at(&path->source), lnet_peer_ni_at(&path->hop),
				lnet_peer_ni_at(&path->destination)))) {
		lnet_selector_forget(c->peer);
		return -EAGAIN;
	}
	if (path->status)
		taken->whole = lnet_path_get(lnet_path_of(path->status));
	lnet_choice_forget_breaks(taken);
	taken->state = lnet_worst_state(path->status);
	taken->has_alternative = choice->has_alternative || taken->hop != taken->dst;
	taken->expedited = table->expedite_rule != UDSP_NO_RULE;
	if (likely(!c->explanation)) {
		for (u32 i = 0; i < choice->nr_rules; i++)
			count(table, choice->rule[i]);
		count(table, table->expedite_rule);
	}
	return 0;
}

static bool follows_sender(const struct choosing *c)
{
	return c->spec->forwarded && c->spec->target_binding != UDSP_FREE && !c->spec->avoiding &&
	       !c->source;
}

/* The path that the selector could only confirm, or NULL. */
static const struct udsp_path *obvious_path(const struct choosing *c,
					    const struct lnet_path_table *table)
{
	const struct lnet_condition *target = &c->target->health.condition;
	const struct udsp_path *path = table->paths.path;

	if (table->lacks_paths || c->explanation || table->paths.total != table->paths.count)
		return NULL;
	if (table->paths.count != 1)
		return follows_sender(c) ? udsp_named_path(&table->paths, target) : NULL;
	if (table->paths.ruled || table->paths.has_origin_rules ||
	    path->destination.condition != target ||
	    (c->source && path->source.condition != &c->source->health.condition))
		return NULL;
	return path;
}

static bool may_leave_target(const struct choosing *c)
{
	return c->multi_rail && c->spec->target_binding != UDSP_STRICT &&
	       !lnet_peer_ni_is_disowned(c->target);
}

static int choose_by_table(struct choosing *c)
{
	struct lnet_path_table *table = lnet_table_get(c->peer, c->list, c->spec->portal);
	struct udsp_choice choice __uninitialized;
	struct udsp_query query __uninitialized;
	bool found, partial;

	if (unlikely(!table))
		return -ENOMEM;
	choice.path = obvious_path(c, table);
	if (choice.path) {
		choice.has_alternative = table->paths.count > 1 && may_leave_target(c);
		choice.nr_rules = 0;
		c->choice->size = weight_of(c);
		return take_choice(c, &table->paths, &choice);
	}
	prepare_query(c, &query);
	found = udsp_choose(&table->paths, &query, &choice);
	partial = table->paths.total > table->paths.count;
	if (unlikely(partial || table->lacks_paths))
		lnet_table_reconsider(c->peer, table, !partial || !found || choice.flawless);
	if (unlikely(!found) && (partial || query.to_gateway)) {
		table = lnet_table_build_for(c->peer, c->list, c->spec->portal, &query);
		if (!table)
			return -ENOMEM;
		found = udsp_choose(&table->paths, &query, &choice);
	}
	if (unlikely(!found))
		return -EHOSTUNREACH;
	if (unlikely(c->explanation))
		explain(c, &table->paths, &query);
	c->choice->size = query.size;
	return take_choice(c, &table->paths, &choice);
}

static struct lnet_ni *source_for(const struct choosing *c, const struct lnet_peer_ni *hop)
{
	const u32 net = lnet_nid_net(&hop->nid);

	if (c->source && lnet_ni_net(c->source) == net)
		return c->source;
	return c->strict_source ? NULL : lnet_ni_first_on_net(c->lnet, net);
}

static void take_any_gateway(void *context, struct lnet_peer_ni *gateway, struct udsp_route *route)
{
	struct choosing *c = context;
	struct lnet_ni *ni = c->choice->ni ? NULL : source_for(c, gateway);

	if (ni && lnet_peer_of(gateway) != c->peer)
		take_path(c->choice, ni, gateway, c->target);
}

/* With no memory for a table, pages must still be written back: take any path that exists. */
static int choose_plainly(struct choosing *c)
{
	struct lnet_ni *ni = source_for(c, c->target);

	if (ni)
		take_path(c->choice, ni, c->target, c->target);
	else
		lnet_routes_visit(c->lnet, lnet_nid_net(&c->target->nid), take_any_gateway, c);
	if (c->choice->ni && pin(c, c->choice->ni))
		return 0;
	lnet_choice_release(c->choice);
	return -ENOMEM;
}

/* The hop that the spec names, if a message may go that way. It needs no route. */
static struct lnet_peer_ni *named_hop(const struct choosing *c)
{
	struct lnet_peer_ni *hop = c->target;

	if (c->spec->has_via) {
		hop = lnet_peer_ni_find(c->lnet, &c->spec->via);
		if (!hop || !(c->spec->insists || lnet_gateway_answers(hop)))
			return NULL;
	}
	return source_for(c, hop) ? hop : NULL;
}

/* An ACK measures the path that it confirms only by returning on it. A rule for its portal wins. */
static bool retrace(struct choosing *c)
{
	const struct lnet_path_spec *spec = c->spec;
	struct lnet_peer_ni *hop = named_hop(c);

	if (!hop || source_for(c, hop) != c->source)
		return false;
	if (spec->source_binding != UDSP_STRICT &&
	    (spec->avoiding ||
	     c->list->rules.class_of[spec->portal] != c->list->rules.class_of[LNET_PORTALS] ||
	     READ_ONCE(c->source->health.condition.link_failed) ||
	     lnet_health_value(&c->source->health) < LNET_HEALTH_MAX ||
	     !lnet_peer_ni_is_sound(hop) || !lnet_peer_ni_is_sound(c->target)))
		return false;
	if (!take_path(c->choice, c->source, hop, c->target))
		return false;
	c->choice->has_alternative = spec->source_binding != UDSP_STRICT && c->multi_rail;
	return true;
}

/* A router two hops away can so ping this node from the net between the routers. */
static int answer_without_route(struct choosing *c)
{
	struct lnet_peer_ni *hop = c->spec->has_via ? named_hop(c) : NULL;

	if (hop && take_path(c->choice, source_for(c, hop), hop, c->target))
		return 0;
	if (!c->explanation)
		lnet_routes_needed(c->peer);
	return -EHOSTUNREACH;
}

static int attempt(struct choosing *c)
{
	int error;

	c->peer = lnet_peer_of(c->target);
	if (!c->peer)
		return -ESTALE;
	c->list = udsp_store_list(&c->lnet->selector->rules);
	c->multi_rail = lnet_peer_is(c->peer, LNET_PEER_MULTI_RAIL);
	error = find_source(c);
	if (error || (c->spec->retraces && retrace(c)))
		return error;
	if (unlikely(c->spec->insists))
		return -EHOSTUNREACH;

	error = choose_by_table(c);
	if (unlikely(error == -EHOSTUNREACH))
		return answer_without_route(c);
	return error == -ENOMEM && !c->explanation ? choose_plainly(c) : error;
}

static int choose(struct lnet_peer_ni *target, const struct lnet_path_spec *spec,
		  struct lnet_choice *choice, struct lnet_explanation *explanation)
{
	for (int i = 0; i < ATTEMPTS; i++) {
		struct choosing c = {
			.lnet = target->lnet,
			.target = target,
			.spec = spec,
			.explanation = explanation,
			.choice = choice,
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

int lnet_path_choose(struct lnet_peer_ni *target, const struct lnet_path_spec *spec,
		     struct lnet_choice *choice)
{
	return choose(target, spec, choice, NULL);
}

int lnet_path_explain(struct lnet_peer_ni *target, const struct lnet_path_spec *spec,
		      struct lnet_explanation *explanation)
{
	struct lnet_choice choice = {};
	int error = choose(target, spec, &choice, explanation);

	lnet_choice_release(&choice);
	return error;
}
