// SPDX-License-Identifier: GPL-2.0
#include "lnet/portal/entry.h"
#include "lnet/portal/portal.h"

/* While nothing waits, neither messages nor new descriptors take its lock. */
struct lnet_portal {
	spinlock_t lock; /* guards the rest; nests outside md->lock */
	bool lazy;
	unsigned int waiters; /* those parked, and one that is about to be; read without the lock */
	struct list_head parked; /* PUTs that wait for a descriptor; by msg->queue */
} ____cacheline_aligned;

static void count_waiter(struct lnet_portal *portal, int change)
{
	lockdep_assert_held(&portal->lock);
	WRITE_ONCE(portal->waiters, portal->waiters + change);
}

static void apply_match(struct lnet_msg *msg)
{
	if (msg->md)
		lnet_msg_map(msg);
	else
		lnet_receive_discard(msg);
}

static bool park(struct lnet_portal *portal, struct lnet_msg *msg)
{
	bool parked;

	if (!portal->lazy || msg->xfer.hdr.type != LNET_MSG_PUT)
		return false;
	if (lnet_has_too_many_msgs(msg->lnet)) {
		lnet_stat_inc(msg->lnet, LNET_STAT_PARKING_REFUSALS);
		return false;
	}
	/* Orders this against the news that lnet_portal_abandon() follows. */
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
	count_waiter(msg->parked_on, -1);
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

/* True if it is parked. */
static noinline bool match_or_park(struct lnet_portal *portal, struct lnet_msg *msg)
{
	bool parked;

	spin_lock(&portal->lock);
	count_waiter(portal, 1);
	/* Pairs with publish(): we see its descriptor, or it sees us. */
	smp_mb();
	parked = lnet_entries_match(msg) == LNET_MATCH_NONE && park(portal, msg);
	if (!parked)
		count_waiter(portal, -1);
	spin_unlock(&portal->lock);
	return parked;
}

enum lnet_rx_status lnet_portal_match(struct lnet_msg *msg)
{
	if (likely(msg->xfer.hdr.portal < LNET_PORTALS)) {
		struct lnet_portal *portal = &msg->lnet->portals[msg->xfer.hdr.portal];

		if ((READ_ONCE(portal->waiters) || lnet_entries_match(msg) == LNET_MATCH_NONE) &&
		    match_or_park(portal, msg))
			return LNET_RX_PAUSED;
	}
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

/* Under RCU, since a message may use both up at once. Those that wait get the first chance. */
static void publish(struct lnet_me *me, struct lnet_libmd *md, struct list_head *released)
{
	struct lnet_portal *portal = &me->lnet->portals[me->key.portal];
	bool awaited = READ_ONCE(portal->waiters);
	struct lnet_msg *msg, *next;

	if (!awaited) {
		rcu_assign_pointer(me->md, md);
		/* Pairs with match_or_park(). */
		smp_mb();
		if (!READ_ONCE(portal->waiters))
			return;
	}
	spin_lock(&portal->lock);
	if (awaited)
		rcu_assign_pointer(me->md, md);
	list_for_each_entry_safe(msg, next, &portal->parked, queue) {
		if (!rcu_access_pointer(me->md))
			break;
		if (lnet_me_try(me, msg) != LNET_MATCH_NONE)
			unpark(msg, released);
	}
	spin_unlock(&portal->lock);
}

int LNetMDAttach(struct lnet_me *me, const struct lnet_md *spec, enum lnet_unlink unlink,
		 struct lnet_handle_md *handle)
{
	struct lnet_libmd *md = ERR_PTR(-EINVAL);
	LIST_HEAD(released);

	if (rcu_access_pointer(me->md))
		return -EBUSY;
	if (spec->options & (LNET_MD_OP_PUT | LNET_MD_OP_GET))
		md = lnet_md_create(me->lnet, spec, unlink, me);
	if (IS_ERR(md)) {
		lnet_me_remove(me);
		return PTR_ERR(md);
	}
	handle->cookie = md->cookie;
	rcu_read_lock();
	publish(me, md, &released);
	rcu_read_unlock();
	release(&released);
	return 0;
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
	portal = &lnet->portals[index];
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
		portal_flush(&lnet->portals[i], ni);
}

int lnet_portals_create(struct lnet *lnet)
{
	lnet->portals = lnet_alloc(lnet, GFP_KERNEL, kcalloc, LNET_PORTALS, sizeof(*lnet->portals));
	if (!lnet->portals)
		return -ENOMEM;
	for (int i = 0; i < LNET_PORTALS; i++) {
		spin_lock_init(&lnet->portals[i].lock);
		INIT_LIST_HEAD(&lnet->portals[i].parked);
	}
	return 0;
}

void lnet_portals_destroy(struct lnet *lnet)
{
	kfree(lnet->portals);
}
