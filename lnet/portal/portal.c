// SPDX-License-Identifier: GPL-2.0
#include "lnet/portal/portal.h"

/* While nothing waits, neither messages nor new descriptors take its lock. */
struct lnet_portal {
	spinlock_t lock; /* guards the rest; nests outside md->lock */
	bool lazy;
	unsigned int waiters; /* those parked, and one that is about to be; read without the lock */
	struct list_head parked; /* PUTs that wait for a descriptor */
} ____cacheline_aligned;

static void count_waiter(struct lnet_portal *portal, int change)
{
	lockdep_assert_held(&portal->lock);
	WRITE_ONCE(portal->waiters, portal->waiters + change);
}

static bool park(struct lnet *lnet, struct lnet_portal *portal, struct lnet_matching *matching)
{
	if (!portal->lazy || matching->hdr->type != LNET_MSG_PUT || matching->abandoned)
		return false;
	if (lnet_has_too_many_msgs(lnet)) {
		lnet_stat_inc(lnet, LNET_STAT_PARKING_REFUSALS);
		return false;
	}
	matching->parked = true;
	list_add_tail(&matching->node, &portal->parked);
	return true;
}

static void unpark(struct lnet_portal *portal, struct lnet_matching *matching,
		   struct list_head *released)
{
	count_waiter(portal, -1);
	matching->parked = false;
	list_move_tail(&matching->node, released);
}

static void release(struct list_head *released)
{
	struct lnet_matching *matching, *next;

	list_for_each_entry_safe(matching, next, released, node)
		lnet_hooks.unparked(matching);
}

/* True if it is parked. */
static noinline bool match_or_park(struct lnet *lnet, struct lnet_portal *portal,
				   struct lnet_matching *matching)
{
	bool parked;

	spin_lock(&portal->lock);
	count_waiter(portal, 1);
	/* Pairs with publish(): we see its descriptor, or it sees us. */
	smp_mb();
	parked = lnet_entries_match(lnet, matching) == LNET_MATCH_NONE &&
		 park(lnet, portal, matching);
	if (!parked)
		count_waiter(portal, -1);
	spin_unlock(&portal->lock);
	return parked;
}

bool lnet_portal_match(struct lnet *lnet, struct lnet_matching *matching)
{
	struct lnet_portal *portal;

	if (unlikely(matching->hdr->portal >= LNET_PORTALS))
		return true;
	portal = &lnet->portals[matching->hdr->portal];
	if (!READ_ONCE(portal->waiters) && lnet_entries_match(lnet, matching) != LNET_MATCH_NONE)
		return true;
	return !match_or_park(lnet, portal, matching);
}

void lnet_portal_abandon(struct lnet *lnet, u32 index, struct lnet_matching *matching)
{
	/* Any lock will do for one that names no portal, and so is never parked. */
	struct lnet_portal *portal = &lnet->portals[index % LNET_PORTALS];
	LIST_HEAD(released);

	spin_lock(&portal->lock);
	matching->abandoned = true;
	if (matching->parked)
		unpark(portal, matching, &released);
	spin_unlock(&portal->lock);
	release(&released);
}

/* Under RCU, since a message may use both up at once. Those that wait get the first chance. */
static void publish(struct lnet_me *me, struct lnet_libmd *md, struct list_head *released)
{
	struct lnet_portal *portal = &me->lnet->portals[me->key.portal];
	bool awaited = READ_ONCE(portal->waiters);
	struct lnet_matching *matching, *next;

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
	list_for_each_entry_safe(matching, next, &portal->parked, node) {
		if (!rcu_access_pointer(me->md))
			break;
		if (lnet_me_try(me, matching) != LNET_MATCH_NONE)
			unpark(portal, matching, released);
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
	struct lnet_matching *matching, *next;
	LIST_HEAD(released);

	spin_lock(&portal->lock);
	list_for_each_entry_safe(matching, next, &portal->parked, node)
		if (!ni || matching->ni == ni)
			unpark(portal, matching, &released);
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
