// SPDX-License-Identifier: GPL-2.0
/* Finding peers and their NIs, and their lifetimes. */
#include <linux/rhashtable.h>

#include "lnet/topology/cache.h"
#include "lnet/topology/members.h"
#include "lnet/topology/table.h"

struct lnet_peer_ni *lnet_peer_ni_find(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni;

	rcu_read_lock();
	pni = rhashtable_lookup(&lnet->peers.by_nid, nid, lnet_peer_ni_table);
	rcu_read_unlock();
	return pni;
}

static __always_inline struct lnet_peer_ni *lookup(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni;

	rcu_read_lock();
	pni = rhashtable_lookup(&lnet->peers.by_nid, nid, lnet_peer_ni_table);
	if (pni && (!rcu_access_pointer(pni->peer) || !lnet_peer_ni_tryget(pni)))
		pni = NULL;
	rcu_read_unlock();
	return pni;
}

struct lnet_peer_ni *lnet_peer_ni_lookup(struct lnet *lnet, const struct lnet_nid *nid)
{
	return lookup(lnet, nid);
}

static struct lnet_peer_ni *learn_locked(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, nid);
	struct lnet_peer_nis *nis;
	struct lnet_peer *peer;
	int error;

	if (pni)
		return pni;
	nis = lnet_peer_nis_alloc(lnet, 1);
	error = lnet_peer_nis_add_nid(lnet, nis, nid);
	if (error) {
		lnet_peer_nis_abandon(nis);
		return ERR_PTR(error);
	}
	peer = lnet_peer_create(lnet, nis, 0, "first contact");
	return IS_ERR(peer) ? ERR_CAST(peer) : lnet_peer_ni_get(nis->ni[0]);
}

static noinline struct lnet_peer_ni *learn_new(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni;

	if (!lnet_nid_is_valid(nid) || lnet_nid_is_lo(nid))
		return ERR_PTR(-EINVAL);
	mutex_lock(&lnet->peers.lock);
	pni = learn_locked(lnet, nid);
	mutex_unlock(&lnet->peers.lock);
	return pni;
}

struct lnet_peer_ni *lnet_peer_ni_learn(struct lnet *lnet, const struct lnet_nid *nid)
{
	return lookup(lnet, nid) ?: learn_new(lnet, nid);
}
LNET_EXPORT_FOR_TESTS(lnet_peer_ni_learn);

void lnet_peer_ni_put(struct lnet_peer_ni *pni)
{
	if (!refcount_dec_and_test(&pni->ref))
		return;
	lnet_hooks.peer_ni_freed(pni);
	lnet_peer_ni_free_rcu(pni);
}
LNET_EXPORT_FOR_TESTS(lnet_peer_ni_put);

struct lnet_peer *lnet_peer_get_of(const struct lnet_peer_ni *pni)
{
	struct lnet_peer *peer;

	/* A peer loses its NIs before its last reference, so a second look finds their new one. */
	rcu_read_lock();
	do {
		peer = lnet_peer_of(pni);
	} while (peer && !refcount_inc_not_zero(&peer->ref));
	rcu_read_unlock();
	return peer;
}

void lnet_peer_put(struct lnet_peer *peer)
{
	struct lnet_peer_nis *nis;

	if (!refcount_dec_and_test(&peer->ref))
		return;
	lnet_hooks.peer_freed(peer);
	nis = rcu_dereference_protected(peer->nis, true);
	for (unsigned int i = 0; i < nis->count; i++)
		lnet_peer_ni_put(nis->ni[i]);
	kfree_rcu(nis, rcu);
	kfree_rcu(peer, rcu);
}

bool lnet_peer_ni_has_sibling(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer;
	bool found;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	found = peer && lnet_peer_nis(peer)->count > 1;
	rcu_read_unlock();
	return found;
}

bool lnet_peer_ni_is_gateway(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer;
	bool gateway;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	gateway = peer && lnet_peer_is(peer, LNET_PEER_GATEWAY);
	rcu_read_unlock();
	return gateway;
}

bool lnet_peer_ni_can(const struct lnet_peer_ni *pni, u32 capabilities)
{
	const struct lnet_peer *peer;
	bool can;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	can = peer && (READ_ONCE(peer->capabilities) & capabilities) == capabilities;
	rcu_read_unlock();
	return can;
}

void lnet_peer_primary(struct lnet *lnet, const struct lnet_nid *nid, struct lnet_nid *primary)
{
	const struct lnet_peer_ni *pni;
	const struct lnet_peer *peer;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, nid);
	peer = pni ? lnet_peer_of(pni) : NULL;
	*primary = peer ? lnet_peer_nis(peer)->primary : *nid;
	rcu_read_unlock();
}

void lnet_peers_walk(struct lnet *lnet, void (*visit)(struct lnet_peer *, void *), void *context)
{
	struct lnet_peer *peer;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&lnet->peers.by_id, id, peer) {
		if (!refcount_inc_not_zero(&peer->ref))
			continue;
		rcu_read_unlock();
		visit(peer, context);
		lnet_peer_put(peer);
		cond_resched();
		rcu_read_lock();
	}
	rcu_read_unlock();
}

struct ni_walk {
	void (*visit)(struct lnet_peer_ni *pni, void *context);
	void *context;
};

static void visit_nis(struct lnet_peer *peer, void *context)
{
	const struct ni_walk *walk = context;

	rcu_read_lock();
	for (unsigned int i = 0;; i++) {
		const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
		struct lnet_peer_ni *pni;

		if (i >= nis->count)
			break;
		pni = nis->ni[i];
		if (!lnet_peer_ni_tryget(pni))
			continue;
		rcu_read_unlock();
		walk->visit(pni, walk->context);
		lnet_peer_ni_put(pni);
		rcu_read_lock();
	}
	rcu_read_unlock();
}

void lnet_peer_nis_walk(struct lnet *lnet, void (*visit)(struct lnet_peer_ni *, void *),
			void *context)
{
	lnet_peers_walk(lnet, visit_nis, &(struct ni_walk){ visit, context });
}

enum stock_state {
	STATE_DISCOVERED = BIT(4),
	STATE_DISCOVERING = BIT(6),
	STATE_UP_TO_DATE = BIT(8),
	STATE_PING_SENT = BIT(9),
	STATE_PUSH_SENT = BIT(10),
	STATE_PING_FAILED = BIT(11),
	STATE_PUSH_FAILED = BIT(12),
	STATE_GATEWAY_CHECKED = BIT(17),
};

static const u32 stock_flags[] = {
	[LNET_PEER_MULTI_RAIL] = BIT(0), [LNET_PEER_NO_DISCOVERY] = BIT(1),
	[LNET_PEER_ROUTER] = BIT(2),	 [LNET_PEER_CONFIGURED] = BIT(3),
	[LNET_PEER_LOCKED] = BIT(20),
};

u32 lnet_peer_state(struct lnet_peer *peer)
{
	const struct lnet_discovery *discovery = &peer->discovery;
	u32 state = 0;

	for (int flag = 0; flag < ARRAY_SIZE(stock_flags); flag++)
		state |= lnet_peer_is(peer, flag) ? stock_flags[flag] : 0;

	spin_lock(&peer->lock);
	if (discovery->known && !discovery->failed) {
		state |= STATE_DISCOVERED | STATE_UP_TO_DATE;
		state |= lnet_peer_is(peer, LNET_PEER_GATEWAY) ? STATE_GATEWAY_CHECKED : 0;
	}
	if (discovery->running)
		state |= STATE_DISCOVERING |
			 (discovery->running == LNET_DISCOVERY_PING ? STATE_PING_SENT :
								      STATE_PUSH_SENT);
	if (discovery->failed)
		state |= discovery->failed == LNET_DISCOVERY_PING ? STATE_PING_FAILED :
								    STATE_PUSH_FAILED;
	spin_unlock(&peer->lock);
	return state;
}

void lnet_peer_set_state(struct lnet_peer *peer, u32 state)
{
	mutex_lock(&peer->lnet->peers.lock);
	for (int flag = 0; flag < ARRAY_SIZE(stock_flags); flag++)
		assign_bit(flag, &peer->flags, state & stock_flags[flag]);
	mutex_unlock(&peer->lnet->peers.lock);

	if (state & STATE_UP_TO_DATE)
		return;
	spin_lock(&peer->lock);
	peer->discovery.known = false;
	clear_bit(LNET_PEER_READY, &peer->flags);
	spin_unlock(&peer->lock);
}
