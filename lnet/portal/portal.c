// SPDX-License-Identifier: GPL-2.0
#include <linux/rhashtable.h>

#include "lnet/portal/md.h"
#include "lnet/portal/portal.h"

struct lnet_match_key {
	u64 bits;
	u64 portal;
};

struct lnet_me {
	struct rhlist_head hash; /* on a unique portal */
	struct lnet_match_key key;
	u64 ignore_bits;
	struct lnet_processid id;
	bool unlink; /* it goes with its descriptor */
	struct lnet_portal *portal;

	/* Under portal->lock. */
	s64 order; /* lower matches first */
	struct list_head node;
	struct lnet_libmd *md;
	struct rcu_head rcu;
};

struct lnet_portals {
	struct rhltable unique;
	struct lnet_portal portal[LNET_PORTALS];
};

static const struct rhashtable_params me_table = {
	.head_offset = offsetof(struct lnet_me, hash),
	.key_offset = offsetof(struct lnet_me, key),
	.key_len = sizeof(struct lnet_match_key),
	.automatic_shrinking = true,
	.min_size = 256,
};

static int portal_add(struct lnet_portal *portal, struct lnet_me *me, enum lnet_ins_pos position)
{
	bool unique = !lnet_nid_is_any(&me->id.nid) && me->id.pid != LNET_PID_ANY &&
		      !me->ignore_bits;
	int kind = unique ? LNET_PORTAL_UNIQUE : LNET_PORTAL_WILDCARD;

	lockdep_assert_held(&portal->lock);
	if (portal->kind != LNET_PORTAL_UNUSED && portal->kind != kind)
		return -EPERM;
	if (unique && rhltable_insert(&portal->lnet->portals->unique, &me->hash, me_table))
		return -ENOMEM;

	portal->kind = kind;
	me->order = ++portal->entries_made;
	if (position == LNET_INS_BEFORE) {
		me->order = -me->order;
		list_add(&me->node, &portal->entries);
	} else {
		list_add_tail(&me->node, &portal->entries);
	}
	return 0;
}

static void me_remove(struct lnet_me *me)
{
	struct lnet_portal *portal = me->portal;

	lockdep_assert_held(&portal->lock);
	if (portal->kind == LNET_PORTAL_UNIQUE)
		rhltable_remove(&portal->lnet->portals->unique, &me->hash, me_table);
	list_del(&me->node);
	kfree_rcu(me, rcu);
}

struct lnet_me *lnet_me_attach(struct lnet *lnet, unsigned int index,
			       const struct lnet_processid *match_id, u64 match_bits,
			       u64 ignore_bits, enum lnet_unlink unlink, enum lnet_ins_pos position)
{
	struct lnet_me *me;
	int error;

	if (index >= LNET_PORTALS || index == LNET_RESERVED_PORTAL)
		return ERR_PTR(-EINVAL);
	me = kmalloc(sizeof(*me), GFP_NOIO);
	if (!me)
		return ERR_PTR(-ENOMEM);
	*me = (struct lnet_me){
		.key = { .bits = match_bits, .portal = index },
		.ignore_bits = ignore_bits,
		.id = *match_id,
		.unlink = unlink == LNET_UNLINK,
		.portal = &lnet->portals->portal[index],
	};

	spin_lock(&me->portal->lock);
	error = portal_add(me->portal, me, position);
	spin_unlock(&me->portal->lock);
	if (error) {
		kfree(me);
		return ERR_PTR(error);
	}
	return me;
}
EXPORT_SYMBOL(lnet_me_attach);

void lnet_portal_detach(struct lnet_libmd *md)
{
	struct lnet_me *me = md->me;

	lockdep_assert_held(&md->portal->lock);
	if (!me)
		return;
	md->me = NULL;
	me->md = NULL;
	if (me->unlink)
		me_remove(me);
}

/* An entry that names one NID of a peer matches them all. */
static bool me_names_sender(const struct lnet_me *me, const struct lnet_msg *msg)
{
	struct lnet_nid primary;

	if (me->id.pid != LNET_PID_ANY && me->id.pid != msg->xfer.hdr.src.pid)
		return false;
	if (lnet_nid_is_any(&me->id.nid) || lnet_nid_equal(&me->id.nid, &msg->initiator))
		return true;
	lnet_peer_primary(msg->lnet, &me->id.nid, &primary);
	return lnet_nid_equal(&primary, &msg->initiator) ||
	       lnet_nid_equal(&me->id.nid, &msg->xfer.hdr.src.nid);
}

static enum lnet_match me_try(struct lnet_me *me, struct lnet_msg *msg)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	unsigned int operation = hdr->type == LNET_MSG_PUT ? LNET_MD_OP_PUT : LNET_MD_OP_GET;
	struct lnet_libmd *md = me->md;
	enum lnet_match result;
	bool spent = false;

	if (!md || !(md->options & operation) ||
	    (me->key.bits ^ hdr->match_bits) & ~me->ignore_bits || !me_names_sender(me, msg))
		return LNET_MATCH_NONE;
	result = lnet_md_begin_match(md, msg, &spent);
	if (spent)
		lnet_portal_detach(md);
	return result;
}

static enum lnet_match match_wildcard(struct lnet_portal *portal, struct lnet_msg *msg)
{
	struct lnet_me *me;

	list_for_each_entry(me, &portal->entries, node) {
		enum lnet_match result = me_try(me, msg);

		if (result != LNET_MATCH_NONE)
			return result;
	}
	return LNET_MATCH_NONE;
}

/* The table keeps no order among equal keys, but there is rarely more than one. */
static enum lnet_match match_unique(struct lnet_portal *portal, struct lnet_msg *msg)
{
	struct lnet_match_key key = { .bits = msg->xfer.hdr.match_bits, .portal = portal->index };
	enum lnet_match result = LNET_MATCH_NONE;
	struct rhlist_head *list, *position;
	s64 tried = S64_MIN;

	rcu_read_lock();
	list = rhltable_lookup(&portal->lnet->portals->unique, &key, me_table);
	while (result == LNET_MATCH_NONE) {
		struct lnet_me *me, *first = NULL;

		rhl_for_each_entry_rcu(me, position, list, hash)
			if (me->order > tried && (!first || me->order < first->order))
				first = me;
		if (!first)
			break;
		tried = first->order;
		result = me_try(first, msg);
	}
	rcu_read_unlock();
	return result;
}

static void apply_match(struct lnet_msg *msg)
{
	if (msg->md)
		lnet_msg_map(msg);
	else
		lnet_receive_discard(msg);
}

/* msg->lock orders this against the news that lnet_portal_abandon() follows. */
static bool park(struct lnet_portal *portal, struct lnet_msg *msg)
{
	bool parked;

	spin_lock(&msg->lock);
	parked = !(msg->news & LNET_NEWS_CANCELLED);
	if (parked) {
		WRITE_ONCE(msg->parked_on, portal);
		list_add_tail(&msg->queue, &portal->parked);
	}
	spin_unlock(&msg->lock);
	return parked;
}

static void unpark(struct lnet_msg *msg, struct list_head *released)
{
	lockdep_assert_held(&msg->parked_on->lock);
	WRITE_ONCE(msg->parked_on, NULL);
	list_move_tail(&msg->queue, released);
}

static void release(struct list_head *released)
{
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(msg, next, released, queue) {
		apply_match(msg);
		lnet_receive_unpause(msg);
	}
}

enum lnet_rx_status lnet_portal_match(struct lnet_msg *msg)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	struct lnet_portal *portal;
	enum lnet_match result;
	bool parked;

	if (hdr->portal >= LNET_PORTALS) {
		lnet_receive_discard(msg);
		return LNET_RX_READY;
	}
	portal = &msg->lnet->portals->portal[hdr->portal];

	spin_lock(&portal->lock);
	result = portal->kind == LNET_PORTAL_UNIQUE ? match_unique(portal, msg) :
						      match_wildcard(portal, msg);
	parked = result == LNET_MATCH_NONE && portal->lazy && hdr->type == LNET_MSG_PUT &&
		 park(portal, msg);
	spin_unlock(&portal->lock);

	if (parked)
		return LNET_RX_PAUSED;
	apply_match(msg);
	return LNET_RX_READY;
}

void lnet_portal_abandon(struct lnet_msg *msg)
{
	struct lnet_portal *portal = READ_ONCE(msg->parked_on);
	LIST_HEAD(released);

	if (!portal)
		return;
	spin_lock(&portal->lock);
	if (msg->parked_on)
		unpark(msg, &released);
	spin_unlock(&portal->lock);
	release(&released);
}

static void offer_to_parked(struct lnet_libmd *md, struct list_head *released)
{
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &md->portal->parked, queue) {
		if (!md->me)
			break;
		if (me_try(md->me, msg) != LNET_MATCH_NONE)
			unpark(msg, released);
	}
}

int LNetMDAttach(struct lnet_me *me, const struct lnet_md *spec, enum lnet_unlink unlink,
		 struct lnet_handle_md *handle)
{
	struct lnet_portal *portal = me->portal;
	struct lnet_libmd *md = ERR_PTR(-EINVAL);
	LIST_HEAD(released);

	if (READ_ONCE(me->md))
		return -EBUSY;
	if (spec->options & (LNET_MD_OP_PUT | LNET_MD_OP_GET))
		md = lnet_md_create(portal->lnet, spec, unlink, portal);

	spin_lock(&portal->lock);
	if (IS_ERR(md)) {
		me_remove(me);
	} else {
		handle->cookie = md->cookie;
		me->md = md;
		md->me = me;
		offer_to_parked(md, &released);
	}
	spin_unlock(&portal->lock);

	release(&released);
	return PTR_ERR_OR_ZERO(md);
}
EXPORT_SYMBOL(LNetMDAttach);

/* Those that came on @ni, or all for NULL. */
static void portal_flush(struct lnet_portal *portal, const struct lnet_ni *ni)
{
	struct lnet_msg *msg, *next;
	LIST_HEAD(released);

	spin_lock(&portal->lock);
	list_for_each_entry_safe(msg, next, &portal->parked, queue)
		if (!ni || msg->path.ni == ni)
			unpark(msg, &released);
	spin_unlock(&portal->lock);
	release(&released);
}

int lnet_portal_set_lazy(struct lnet *lnet, unsigned int index, bool lazy)
{
	struct lnet_portal *portal;

	if (index >= LNET_PORTALS)
		return -EINVAL;
	portal = &lnet->portals->portal[index];

	spin_lock(&portal->lock);
	portal->lazy = lazy;
	spin_unlock(&portal->lock);
	if (!lazy)
		portal_flush(portal, NULL);
	return 0;
}
EXPORT_SYMBOL(lnet_portal_set_lazy);

void lnet_portals_flush(struct lnet *lnet, const struct lnet_ni *ni)
{
	for (int i = 0; i < LNET_PORTALS; i++)
		portal_flush(&lnet->portals->portal[i], ni);
}

int lnet_portals_create(struct lnet *lnet)
{
	struct lnet_portals *portals = kzalloc(sizeof(*portals), GFP_KERNEL);

	if (!portals || rhltable_init(&portals->unique, &me_table)) {
		kfree(portals);
		return -ENOMEM;
	}
	for (int i = 0; i < LNET_PORTALS; i++) {
		struct lnet_portal *portal = &portals->portal[i];

		portal->lnet = lnet;
		portal->index = i;
		spin_lock_init(&portal->lock);
		INIT_LIST_HEAD(&portal->entries);
		INIT_LIST_HEAD(&portal->parked);
	}
	lnet->portals = portals;
	return 0;
}

void lnet_portals_destroy(struct lnet *lnet)
{
	struct lnet_me *me, *next;

	if (!lnet->portals)
		return;
	rhltable_destroy(&lnet->portals->unique);
	for (int i = 0; i < LNET_PORTALS; i++)
		list_for_each_entry_safe(me, next, &lnet->portals->portal[i].entries, node)
			kfree(me);
	kfree(lnet->portals);
}
