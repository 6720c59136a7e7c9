// SPDX-License-Identifier: GPL-2.0
#include <linux/rhashtable.h>

#include "lnet/portal/entry.h"
#include "lnet/topology/peer.h"

#define TABLES_MAX 256U

/* A portal's first entry decides. */
enum portal_kind {
	UNUSED,
	UNIQUE,
	WILDCARD
};

/*
 * A wildcard portal has a lane for each CPU partition. LNET_INS_LOCAL entries join their caller's,
 * and all others the first. Senders begin at different lanes, and so fill different buffers.
 */
struct lnet_lane {
	spinlock_t lock; /* guards changes; nests inside md->lock */
	struct list_head entries; /* RCU; in the order of matching */
} ____cacheline_aligned;

struct lnet_entries {
	int kind[LNET_PORTALS];
	unsigned int nr_lanes, nr_tables;
	struct lnet_lane *lanes;
	/* Unique entries, spread by their bits: every change writes to a table's count. */
	struct {
		struct rhltable by_key;
	} ____cacheline_aligned table[];
};

static const struct rhashtable_params me_table = {
	.head_offset = offsetof(struct lnet_me, hash),
	.key_offset = offsetof(struct lnet_me, key),
	.key_len = sizeof(struct lnet_match_key),
	.automatic_shrinking = true,
	.min_size = 128,
};

static struct rhltable *table_of(const struct lnet *lnet, u64 bits)
{
	struct lnet_entries *entries = lnet->entries;

	return &entries->table[hash_64(bits, 32) & (entries->nr_tables - 1)].by_key;
}

static struct lnet_lane *lane_of(const struct lnet *lnet, unsigned int portal, unsigned int number)
{
	return &lnet->entries->lanes[portal * lnet->entries->nr_lanes + number];
}

static int add_unique(struct lnet_me *me, enum lnet_ins_pos position)
{
	struct rhltable *table = table_of(me->lnet, me->key.bits);
	struct rhlist_head *list, *at;
	const struct lnet_me *other;

	rcu_read_lock();
	list = rhltable_lookup(table, &me->key, me_table);
	rhl_for_each_entry_rcu(other, at, list, hash)
		me->order = position == LNET_INS_BEFORE ? min(me->order, other->order - 1) :
							  max(me->order, other->order + 1);
	rcu_read_unlock();
	return rhltable_insert(table, &me->hash, me_table) ? -ENOMEM : 0;
}

static void add_wildcard(struct lnet_me *me, enum lnet_ins_pos position)
{
	struct lnet_lane *lane = lane_of(me->lnet, me->key.portal, 0);

	if (position == LNET_INS_LOCAL)
		lane += raw_cpu_read(lnet_partition);
	me->lane = lane;
	spin_lock(&lane->lock);
	if (position == LNET_INS_BEFORE)
		list_add_rcu(&me->node, &lane->entries);
	else
		list_add_tail_rcu(&me->node, &lane->entries);
	spin_unlock(&lane->lock);
}

static bool portal_takes(struct lnet *lnet, unsigned int portal, enum portal_kind wanted)
{
	int *kind = &lnet->entries->kind[portal];

	return (READ_ONCE(*kind) ?: cmpxchg(kind, UNUSED, wanted) ?: wanted) == wanted;
}

struct lnet_me *lnet_me_attach(struct lnet *lnet, unsigned int portal,
			       const struct lnet_processid *match_id, u64 match_bits,
			       u64 ignore_bits, enum lnet_unlink unlink, enum lnet_ins_pos position)
{
	bool unique = !lnet_nid_is_any(&match_id->nid) && match_id->pid != LNET_PID_ANY &&
		      !ignore_bits;
	struct lnet_me *me;

	if (portal >= LNET_PORTALS || portal == LNET_RESERVED_PORTAL)
		return ERR_PTR(-EINVAL);
	if (!portal_takes(lnet, portal, unique ? UNIQUE : WILDCARD))
		return ERR_PTR(-EPERM);
	me = kmalloc(sizeof(*me), LNET_GFP_WRITEBACK);
	if (!me)
		return ERR_PTR(-ENOMEM);
	*me = (struct lnet_me){
		.lnet = lnet,
		.key = { .bits = match_bits, .portal = portal },
		.ignore_bits = ignore_bits,
		.id = *match_id,
		.unlink = unlink == LNET_UNLINK,
	};
	if (!unique) {
		add_wildcard(me, position);
	} else if (add_unique(me, position)) {
		kfree(me);
		return ERR_PTR(-ENOMEM);
	}
	return me;
}
EXPORT_SYMBOL(lnet_me_attach);

static void me_free(struct rcu_head *head)
{
	kfree(container_of(head, struct lnet_me, rcu));
}

void lnet_me_remove(struct lnet_me *me)
{
	if (me->lane) {
		spin_lock(&me->lane->lock);
		list_del_rcu(&me->node);
		spin_unlock(&me->lane->lock);
	} else {
		rhltable_remove(table_of(me->lnet, me->key.bits), &me->hash, me_table);
	}
	call_rcu(&me->rcu, me_free); /* soon, as for a descriptor */
}

void lnet_me_detach(struct lnet_libmd *md)
{
	struct lnet_me *me = md->me;

	lockdep_assert_held(&md->lock);
	md->me = NULL;
	RCU_INIT_POINTER(me->md, NULL);
	if (me->unlink)
		lnet_me_remove(me);
}

/* An entry that names one NID of a peer matches them all. */
static bool names_sender(const struct lnet_me *me, const struct lnet_matching *matching)
{
	struct lnet_nid primary;

	if (me->id.pid != LNET_PID_ANY && me->id.pid != matching->hdr->src.pid)
		return false;
	if (lnet_nid_is_any(&me->id.nid) || lnet_nid_equal(&me->id.nid, matching->initiator))
		return true;
	lnet_peer_primary(me->lnet, &me->id.nid, &primary);
	return lnet_nid_equal(&primary, matching->initiator) ||
	       lnet_nid_equal(&me->id.nid, &matching->hdr->src.nid);
}

enum lnet_match lnet_me_try(struct lnet_me *me, const struct lnet_matching *matching)
{
	const struct lnet_hdr *hdr = matching->hdr;
	unsigned int operation = hdr->type == LNET_MSG_PUT ? LNET_MD_OP_PUT : LNET_MD_OP_GET;
	struct lnet_libmd *md = rcu_dereference(me->md);

	if (!md || (me->key.bits ^ hdr->match_bits) & ~me->ignore_bits ||
	    !(md->options & operation) || !names_sender(me, matching))
		return LNET_MATCH_NONE;
	return lnet_md_begin_match(md, hdr, matching->op);
}

/* A service may use only some lanes. Its senders draw again, or the next lane would get them all. */
static unsigned int first_lane(const struct lnet *lnet, const struct lnet_matching *matching)
{
	const unsigned int count = lnet->entries->nr_lanes;
	const struct lnet_lane *lanes = lane_of(lnet, matching->hdr->portal, 0);
	u32 draw = lnet_nid_hash(matching->initiator, 0);

	for (unsigned int left = 2 * count;
	     left && list_empty(&lanes[reciprocal_scale(draw, count)].entries); left--)
		draw = jhash_1word(draw, left);
	return reciprocal_scale(draw, count);
}

static enum lnet_match match_wildcard(struct lnet *lnet, const struct lnet_matching *matching)
{
	unsigned int count = lnet->entries->nr_lanes;
	unsigned int number = count > 1 ? first_lane(lnet, matching) : 0;

	for (unsigned int left = count; left--; number = number + 1 < count ? number + 1 : 0) {
		struct lnet_lane *lane = lane_of(lnet, matching->hdr->portal, number);
		struct lnet_me *me;

		list_for_each_entry_rcu(me, &lane->entries, node) {
			enum lnet_match result = lnet_me_try(me, matching);

			if (result != LNET_MATCH_NONE)
				return result;
		}
	}
	return LNET_MATCH_NONE;
}

/* Two that were attached at the same moment may have the same order. */
static bool precedes(const struct lnet_me *a, const struct lnet_me *b)
{
	return a->order != b->order ? a->order < b->order : a < b;
}

/* The table keeps no order among equal keys, but there is rarely more than one. */
static enum lnet_match match_unique(struct lnet *lnet, const struct lnet_matching *matching)
{
	struct lnet_match_key key = { matching->hdr->match_bits, matching->hdr->portal };
	struct rhlist_head *list = rhltable_lookup(table_of(lnet, key.bits), &key, me_table);
	enum lnet_match result = LNET_MATCH_NONE;
	struct lnet_me *tried = NULL;

	while (result == LNET_MATCH_NONE) {
		struct lnet_me *me, *first = NULL;
		struct rhlist_head *at;

		rhl_for_each_entry_rcu(me, at, list, hash)
			if ((!tried || precedes(tried, me)) && (!first || precedes(me, first)))
				first = me;
		if (!first)
			break;
		tried = first;
		result = lnet_me_try(first, matching);
	}
	return result;
}

bool lnet_portal_is_unique(const struct lnet *lnet, u32 portal)
{
	return READ_ONCE(lnet->entries->kind[portal]) == UNIQUE;
}

enum lnet_match lnet_entries_match(struct lnet *lnet, const struct lnet_matching *matching)
{
	bool unique = lnet_portal_is_unique(lnet, matching->hdr->portal);
	enum lnet_match result;

	rcu_read_lock();
	result = unique ? match_unique(lnet, matching) : match_wildcard(lnet, matching);
	rcu_read_unlock();
	return result;
}
LNET_EXPORT_FOR_TESTS(lnet_entries_match);

int lnet_entries_create(struct lnet *lnet)
{
	unsigned int tables = min_t(unsigned int, roundup_pow_of_two(nr_cpu_ids), TABLES_MAX);
	struct lnet_entries *entries =
		lnet_alloc(lnet, GFP_KERNEL, kvzalloc, struct_size(entries, table, tables));
	unsigned int lanes = lnet_nr_partitions;

	if (!entries)
		return -ENOMEM;
	lnet->entries = entries;
	entries->lanes = lnet_alloc(lnet, GFP_KERNEL, kvcalloc, LNET_PORTALS * lanes,
				    sizeof(*entries->lanes));
	if (!entries->lanes)
		return -ENOMEM;
	entries->nr_lanes = lanes;
	for (unsigned int i = 0; i < LNET_PORTALS * lanes; i++) {
		spin_lock_init(&entries->lanes[i].lock);
		INIT_LIST_HEAD(&entries->lanes[i].entries);
	}
	for (; entries->nr_tables < tables; entries->nr_tables++)
		if (rhltable_init(&entries->table[entries->nr_tables].by_key, &me_table))
			return -ENOMEM;
	return 0;
}

static void free_entry(void *me, void *unused)
{
	kfree(me);
}

void lnet_entries_destroy(struct lnet *lnet)
{
	struct lnet_entries *entries = lnet->entries;
	struct lnet_me *me, *next;

	if (!entries)
		return;
	for (unsigned int i = 0; i < entries->nr_tables; i++)
		rhltable_free_and_destroy(&entries->table[i].by_key, free_entry, NULL);
	for (unsigned int i = 0; i < LNET_PORTALS * entries->nr_lanes; i++)
		list_for_each_entry_safe(me, next, &entries->lanes[i].entries, node)
			kfree(me);
	kvfree(entries->lanes);
	kvfree(entries);
}
