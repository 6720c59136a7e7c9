// SPDX-License-Identifier: GPL-2.0
/* Building, publishing and dropping a peer's tables, with no lock. */
#include <linux/slab.h>

#include "lnet/select/selector.h"

/* Tables are built under RCU, on the path that writes pages back. A sender can do without one. */
#define GFP_TABLE (GFP_ATOMIC | __GFP_NOWARN)

static void free_chain(struct lnet_path_table *table)
{
	while (table) {
		struct lnet_path_table *next = table->next;

		kfree_rcu(table, rcu);
		table = next;
	}
}

void lnet_selector_forget(struct lnet_peer *peer)
{
	free_chain(unrcu_pointer(xchg(&peer->tables, RCU_INITIALIZER(NULL))));
}

/* It stays usable until the caller leaves RCU, whether or not it is kept. */
static void publish(struct lnet_peer *peer, struct lnet_path_table *table)
{
	struct lnet_path_table *head = rcu_dereference(peer->tables);
	const bool joins = head && head->rules_generation == table->rules_generation &&
			   head->topology == table->topology && head->nis == table->nis;

	table->next = joins ? head : NULL;
	if (unrcu_pointer(cmpxchg(&peer->tables, RCU_INITIALIZER(head), RCU_INITIALIZER(table))) !=
	    head) {
		kfree_rcu(table, rcu);
		return;
	}
	if (!joins)
		free_chain(head);
	/* Both exchanges are barriers: either a change's forget() follows ours, or we see the change. */
	if (rcu_access_pointer(peer->nis) != table->nis || lnet_peer_is(peer, LNET_PEER_DEAD))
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
static u32 gather_locals(struct lnet *lnet, struct udsp_interface *interface, u32 room)
{
	struct lnet_ni *ni;
	u32 count = 0;

	lnet_for_each_ni(ni, lnet) {
		const int node = ni->iface.numa_node;

		if (ni == lnet->lo || percpu_ref_is_dying(&ni->ref) || count == room)
			continue;
		interface[count++] = (struct udsp_interface){
			.nid = &ni->iface.nid,
			.vitals = &ni->health.vitals,
			.numa_node = node >= 0 && node < nr_node_ids ? node : -1,
		};
	}
	return count;
}

static void gather_peer_nis(const struct lnet_peer_nis *nis, struct udsp_interface *interface)
{
	for (unsigned int i = 0; i < nis->count; i++) {
		interface[i] = (struct udsp_interface){
			.nid = &nis->ni[i]->nid,
			.vitals = &nis->ni[i]->health.vitals,
			.down = &nis->ni[i]->down,
		};
	}
}

struct udsp_table *lnet_table_build(struct lnet_peer *peer, const struct udsp_list *list, u8 portal)
{
	/* Pairs with lnet_selector_invalidate(). */
	const unsigned long topology = smp_load_acquire(&peer->lnet->selector->topology);
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	const u32 room = count_locals(peer->lnet);
	struct udsp_interface *interface;
	struct udsp_table_source source;
	struct lnet_path_table *table;

	interface = kmalloc_array(nis->count + room, sizeof(*interface), GFP_TABLE);
	if (!interface)
		return NULL;
	gather_peer_nis(nis, interface);
	source = (struct udsp_table_source){
		.rules = &list->rules,
		.peer = interface,
		.nr_peer = nis->count,
		.local = interface + nis->count,
		.nr_local = gather_locals(peer->lnet, interface + nis->count, room),
		.portal = portal,
		.first_turn = peer->id,
	};
	table = lnet_alloc(peer->lnet, GFP_TABLE, kmalloc,
			   offsetof(struct lnet_path_table, paths) + udsp_table_size(&source));
	if (table) {
		udsp_table_build(&table->paths, &source);
		table->rules_generation = list->generation;
		table->topology = topology;
		table->nis = nis;
		table->class = list->rules.class_of[portal];
		publish(peer, table);
	}
	kfree(interface);
	return table ? &table->paths : NULL;
}
