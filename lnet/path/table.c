// SPDX-License-Identifier: GPL-2.0
/* Building, publishing and dropping a peer's tables. Finding one takes no lock. */
#include <linux/slab.h>

#include "lnet/path/path.h"
#include "lnet/path/selector.h"
#include "lnet/topology/route.h"

/* Tables are built under RCU, on the path that writes pages back. A sender can do without one. */
#define GFP_TABLE (GFP_ATOMIC | __GFP_NOWARN)
/* Of a gateway's NIs, no more than these go into one table. */
#define GATEWAY_NIS 16

struct building {
	struct udsp_builder builder;
	struct lnet_peer *peer;
	const struct lnet_path_status *known[LNET_PATHS_MAX];
	struct udsp_end gateway[GATEWAY_NIS];
	struct udsp_end end[]; /* the peer's, and then ours */
};

static void free_table(struct rcu_head *head)
{
	struct lnet_path_table *table = container_of(head, struct lnet_path_table, rcu);

	for (u32 i = 0; i < table->paths.count; i++)
		if (table->paths.path[i].status)
			lnet_path_put(lnet_path_of(table->paths.path[i].status));
	kfree(table);
}

static void free_chain(struct lnet_path_table *table)
{
	while (table) {
		struct lnet_path_table *next = table->next;

		call_rcu(&table->rcu, free_table);
		table = next;
	}
}

void lnet_selector_forget(struct lnet_peer *peer)
{
	free_chain(unrcu_pointer(xchg(&peer->tables, RCU_INITIALIZER(NULL))));
}

static bool are_alike(const struct lnet_path_table *a, const struct lnet_path_table *b)
{
	return a->rules_generation == b->rules_generation && a->topology == b->topology &&
	       a->nis == b->nis && (!a->routed || a->routes == b->routes);
}

/* It stays usable until the caller leaves RCU, whether or not it is kept. */
static void publish(struct lnet_peer *peer, struct lnet_path_table *table)
{
	struct lnet_path_table *head = rcu_dereference(peer->tables);
	const bool joins = head && are_alike(head, table);
	bool outdated;

	table->next = joins ? head : NULL;
	if (unrcu_pointer(cmpxchg(&peer->tables, RCU_INITIALIZER(head), RCU_INITIALIZER(table))) !=
	    head) {
		call_rcu(&table->rcu, free_table);
		return;
	}
	if (!joins)
		free_chain(head);
	/* Both exchanges are barriers: either a change's forget() follows ours, or we see the change. */
	outdated = rcu_access_pointer(peer->nis) != table->nis ||
		   lnet_peer_is(peer, LNET_PEER_DEAD);
	for (u32 i = 0; i < table->paths.count; i++)
		if (table->paths.path[i].status)
			outdated |= READ_ONCE(lnet_path_of(table->paths.path[i].status)->dropped);
	if (outdated)
		lnet_selector_forget(peer);
}

static u32 count_locals(struct lnet *lnet)
{
	struct lnet_ni *ni;
	u32 count = 0;

	lnet_for_each_ni(ni, lnet)
		count++;
	return count;
}

/* An NI that does not fit was added since they were counted, and outdates this table anyway. */
static u32 gather_locals(struct lnet *lnet, struct udsp_end *end, u32 room)
{
	struct lnet_ni *ni;
	u32 count = 0;

	lnet_for_each_ni(ni, lnet) {
		const int node = ni->iface.numa_node;

		if (ni == lnet->lo || percpu_ref_is_dying(&ni->ref) || count == room)
			continue;
		end[count++] = (struct udsp_end){
			.is = { &ni->iface.nid, &ni->health.condition },
			.numa_node = node >= 0 && node < nr_node_ids ? node : -1,
		};
	}
	return count;
}

static struct udsp_end end_of(const struct lnet_peer_ni *pni)
{
	return (struct udsp_end){ .is = { &pni->nid, &pni->health.condition, &pni->down } };
}

/* A rule may name any NID of a gateway, so those on other nets fill what room is left. */
static u32 gather_gateway(const struct lnet_peer_ni *named, const struct lnet_peer *peer,
			  struct udsp_end *end)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	u32 count = 0;

	end[count++] = end_of(named);
	for (int near = 1; near >= 0; near--) {
		for (unsigned int i = 0; i < nis->count && count < GATEWAY_NIS; i++) {
			const struct lnet_peer_ni *pni = nis->ni[i];

			if (pni != named &&
			    !!lnet_ni_first_on_net(peer->lnet, lnet_nid_net(&pni->nid)) == near)
				end[count++] = end_of(pni);
		}
	}
	return count;
}

static void add_route(void *context, struct lnet_peer_ni *gateway, struct udsp_route *route)
{
	const struct lnet_peer *peer = lnet_peer_of(gateway);
	struct building *building = context;

	/* A router takes a message for its NID on another net as a protocol error. */
	if (!peer || peer == building->peer)
		return;
	route->gateway = building->gateway;
	route->nr_gateway = gather_gateway(gateway, peer, building->gateway);
	route->one_hop_only = !lnet_peer_is(peer, LNET_PEER_MULTI_RAIL);
	udsp_table_add_route(&building->builder, route);
}

/* Returns whether any of the peer's nets has a route, dead or alive. */
static bool add_routes(struct building *building, const struct lnet_peer_nis *nis)
{
	bool routed = false;

	for (unsigned int i = 0; i < nis->count; i++) {
		const u32 net = lnet_nid_net(&nis->ni[i]->nid);
		unsigned int first = 0;

		while (lnet_nid_net(&nis->ni[first]->nid) != net)
			first++;
		if (first == i)
			routed |= lnet_routes_visit(building->peer->lnet, net, add_route, building);
	}
	return routed;
}

static struct lnet_path_table *keep(struct lnet *lnet, const struct udsp_table *built)
{
	const size_t size = udsp_table_size(built->count);
	struct lnet_path_table *table = lnet_alloc(lnet, GFP_TABLE, kzalloc,
						   offsetof(struct lnet_path_table, paths) + size);

	if (!table)
		return NULL;
	table->paths = *built;
	for (u32 i = 0; i < built->count; i++) {
		struct udsp_path *path = &table->paths.path[i];
		struct lnet_path *whole;

		*path = built->path[i];
		path->credits =
			&lnet_ni_credits_for(lnet_ni_at(&path->source), path->hop.nid)->free;
		whole = lnet_path_obtain(path->source.nid, lnet_peer_ni_at(&path->hop),
					 lnet_peer_ni_at(&path->destination));
		path->status = whole ? &whole->status : NULL;
		table->lacks_paths |= !whole;
	}
	table->built_at = lnet_now_ms();
	return table;
}

static struct lnet_path_table *build(struct lnet_peer *peer, const struct udsp_list *list,
				     u8 portal, const struct udsp_query *bound)
{
	struct lnet *lnet = peer->lnet;
	/* These pair with lnet_outdate_tables() and lnet_outdate_routes(). */
	const unsigned long topology = smp_load_acquire(&lnet->nis_version);
	const int routes = atomic_read_acquire(&lnet->routes_version);
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	const u32 room = count_locals(lnet);
	struct building *building =
		kmalloc(struct_size(building, end, nis->count + room), GFP_TABLE);
	struct udsp_table *draft = kmalloc(udsp_table_size(UDSP_PATHS_MAX + 1), GFP_TABLE);
	struct lnet_path_table *table = NULL;
	bool routed;

	if (!building || !draft)
		goto out;
	for (unsigned int i = 0; i < nis->count; i++)
		building->end[i] = end_of(nis->ni[i]);
	building->peer = peer;
	building->builder = (struct udsp_builder){
		.table = draft,
		.rules = &list->rules,
		.peer = building->end,
		.nr_peer = nis->count,
		.local = building->end + nis->count,
		.nr_local = gather_locals(lnet, building->end + nis->count, room),
		.unwell = building->known,
		.nr_unwell = lnet_paths_list(peer, building->known),
		.only_source = bound && udsp_source_is_fixed(bound) ? bound->source : NULL,
		.only_destination = bound && udsp_destination_is_fixed(bound) ? bound->destination :
										NULL,
		.portal = portal,
		.seed = peer->id + lnet->incarnation,
	};
	udsp_table_begin(&building->builder);
	/* A gateway that is reached only through another is not alive. */
	routed = (bound || !lnet_peer_is(peer, LNET_PEER_GATEWAY)) && add_routes(building, nis);
	udsp_table_finish(&building->builder);

	table = keep(lnet, draft);
	if (!table)
		goto out;
	table->rules_generation = list->generation;
	table->topology = topology;
	table->routes = routes;
	table->routed = routed || lnet_peer_is(peer, LNET_PEER_GATEWAY);
	table->nis = nis;
	table->class = list->rules.class_of[portal];
out:
	kfree(draft);
	kfree(building);
	return table;
}

struct lnet_path_table *lnet_table_build_for(struct lnet_peer *peer, const struct udsp_list *list,
					     u8 portal, const struct udsp_query *query)
{
	struct lnet_path_table *table = build(peer, list, portal, query);

	if (table)
		call_rcu(&table->rcu, free_table);
	return table;
}

struct lnet_path_table *lnet_table_get(struct lnet_peer *peer, const struct udsp_list *list,
				       u8 portal)
{
	struct lnet_path_table *table = rcu_dereference(peer->tables);
	const struct lnet *lnet = peer->lnet;

	if (table && table->rules_generation == list->generation &&
	    table->topology == READ_ONCE(lnet->nis_version) &&
	    table->nis == rcu_access_pointer(peer->nis) &&
	    (!table->routed || table->routes == atomic_read(&lnet->routes_version)))
		for (; table; table = table->next)
			if (table->class == list->rules.class_of[portal])
				return table;

	table = build(peer, list, portal, NULL);
	if (table)
		publish(peer, table);
	return table;
}

void lnet_table_reconsider(struct lnet_peer *peer, const struct lnet_path_table *table,
			   bool flawless)
{
	const u64 age_ms = lnet_now_ms() - table->built_at;

	if ((!flawless && age_ms > 100) || (table->lacks_paths && age_ms > 1000) ||
	    (table->paths.left_out_unwell && age_ms > 5000))
		lnet_selector_forget(peer);
}
