// SPDX-License-Identifier: GPL-2.0
/* A peer NI is referenced by the table while it has a peer, and by every list that holds it. */
#include "lnet/base/notice.h"
#include "lnet/topology/ageing.h"
#include "lnet/topology/cache.h"
#include "lnet/topology/identity.h"
#include "lnet/topology/members.h"
#include "lnet/topology/ni.h"
#include "lnet/topology/route.h"
#include "lnet/topology/table.h"

/* Until the first send sets its limit, a peer NI must not lose to those that have one. */
#define UNTRIED_CREDITS (1 << 15)

static struct lnet_peer_ni *peer_ni_alloc(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_zalloc(lnet);

	if (!pni)
		return NULL;
	pni->lnet = lnet;
	pni->nid = *nid;
	refcount_set(&pni->ref, 1);
	spin_lock_init(&pni->lock);
	spin_lock_init(&pni->identity.lock);
	lnet_health_init(&pni->health, false);
	pni->health.condition.credits = UNTRIED_CREDITS;
	lnet_nid_set_any(&pni->pinned);
	INIT_LIST_HEAD(&pni->awaited.sends);

	rcu_read_lock();
	pni->is_self = lnet_ni_find(lnet, nid);
	rcu_read_unlock();
	return pni;
}

static void peer_ni_delete(struct lnet_peer_ni *pni)
{
	struct lnet *lnet = pni->lnet;

	RCU_INIT_POINTER(pni->peer, NULL);
	rhashtable_remove_fast(&lnet->peers.by_nid, &pni->hash, lnet_peer_ni_table);
	lnet_hooks.peer_ni_deleted(pni);
	lnet_peer_ni_put(pni);
}

struct lnet_peer_nis *lnet_peer_nis_alloc(const struct lnet *lnet, unsigned int room)
{
	struct lnet_peer_nis *nis;

	/* A merge cannot be undone half-way, and this is at most two pages. */
	return lnet_alloc(lnet, GFP_NOIO | __GFP_NOFAIL, kzalloc, struct_size(nis, ni, room));
}

bool lnet_peer_nis_has(const struct lnet_peer_nis *nis, const struct lnet_peer_ni *pni)
{
	for (unsigned int i = 0; i < nis->count; i++)
		if (nis->ni[i] == pni)
			return true;
	return false;
}

void lnet_peer_nis_add(struct lnet_peer_nis *nis, struct lnet_peer_ni *pni)
{
	if (!nis->count)
		nis->primary = pni->nid;
	if (!lnet_peer_nis_has(nis, pni))
		nis->ni[nis->count++] = lnet_peer_ni_get(pni);
}

int lnet_peer_nis_add_nid(struct lnet *lnet, struct lnet_peer_nis *nis, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);

	lockdep_assert_held(&lnet->peers.lock);
	if (!pni) {
		pni = peer_ni_alloc(lnet, nid);
		if (!pni ||
		    rhashtable_insert_fast(&lnet->peers.by_nid, &pni->hash, lnet_peer_ni_table)) {
			lnet_peer_ni_free(pni);
			return -ENOMEM;
		}
	}
	lnet_peer_nis_add(nis, pni);
	return 0;
}

static void nis_release(struct lnet_peer_nis *nis)
{
	for (unsigned int i = 0; i < nis->count; i++)
		lnet_peer_ni_put(nis->ni[i]);
	kfree_rcu(nis, rcu);
}

void lnet_peer_nis_abandon(struct lnet_peer_nis *nis)
{
	for (unsigned int i = 0; i < nis->count; i++)
		if (!lnet_peer_of(nis->ni[i]))
			peer_ni_delete(nis->ni[i]);
	nis_release(nis);
}

static void notify(struct lnet_peer *peer, enum lnet_notice_kind kind, const char *cause)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

	lnet_notify(peer->lnet, &(struct lnet_notice){ .kind = kind,
						       .nid = &nis->primary,
						       .value = nis->count,
						       .cause = cause });
}

static void delete_own_nis(struct lnet_peer *peer, const struct lnet_peer_nis *from,
			   const struct lnet_peer_nis *except)
{
	for (unsigned int i = 0; i < from->count; i++)
		if (lnet_peer_of(from->ni[i]) == peer &&
		    !(except && lnet_peer_nis_has(except, from->ni[i])))
			peer_ni_delete(from->ni[i]);
}

/* With no @cause, silently. */
void lnet_peer_delete(struct lnet_peer *peer, const char *cause)
{
	struct lnet *lnet = peer->lnet;

	lockdep_assert_held(&lnet->peers.lock);
	if (cause)
		notify(peer, LNET_NOTICE_PEER_DELETED, cause);
	xa_erase(&lnet->peers.by_id, peer->id);
	lnet->peers.count--;
	delete_own_nis(peer, lnet_peer_nis(peer), NULL);

	spin_lock(&peer->lock);
	set_bit(LNET_PEER_DEAD, &peer->flags);
	spin_unlock(&peer->lock);
	lnet_hooks.peer_deleted(peer);
	lnet_peer_put(peer);
}

bool lnet_peer_nis_name_gateway(const struct lnet_peer_nis *nis)
{
	for (unsigned int i = 0; i < nis->count; i++)
		if (nis->ni[i]->routes)
			return true;
	return false;
}

static void publish(struct lnet_peer *peer, struct lnet_peer_nis *nis, const char *cause)
{
	struct lnet_peer_nis *old = lnet_peer_nis(peer);

	rcu_assign_pointer(peer->nis, nis);
	/* Other peers' tables point to a gateway's NIs. */
	if (lnet_peer_is(peer, LNET_PEER_GATEWAY))
		lnet_outdate_routes(peer->lnet);
	assign_bit(LNET_PEER_GATEWAY, &peer->flags, lnet_peer_nis_name_gateway(nis));
	lnet_hooks.peer_reshaped(peer);
	delete_own_nis(peer, old, nis);
	nis_release(old);
	notify(peer, LNET_NOTICE_PEER_CHANGED, cause);
}

/* Some of its NIs now belong to another peer. */
static void prune(struct lnet_peer *peer)
{
	const struct lnet_peer_nis *old = lnet_peer_nis(peer);
	struct lnet_peer_nis *rest = lnet_peer_nis_alloc(peer->lnet, old->count);
	bool absorbed = lnet_peer_of(old->ni[0]) != peer;

	for (unsigned int i = 0; i < old->count; i++)
		if (lnet_peer_of(old->ni[i]) == peer && (!absorbed || old->ni[i]->routes))
			lnet_peer_nis_add(rest, old->ni[i]);
	if (absorbed)
		clear_bit(LNET_PEER_LOCKED, &peer->flags);
	if (rest->count) {
		publish(peer, rest, "another peer has some of its NIDs");
	} else {
		kfree(rest);
		lnet_peer_delete(peer, "merged into another peer");
	}
}

/* Whoever has been speaking from it has not said yet that it is this peer. */
static void take_over(struct lnet_peer *peer, struct lnet_peer_ni *pni)
{
	rcu_assign_pointer(pni->peer, peer);
	lnet_identity_reclaim(pni);
	if (READ_ONCE(pni->health.last_heard))
		lnet_identity_doubt(pni);
}

/* All of a former owner's NIs move before it is pruned, or it would delete those still to move. */
static void adopt(struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

	for (unsigned int i = 0; i < nis->count; i++) {
		struct lnet_peer *former = lnet_peer_of(nis->ni[i]);

		if (former == peer)
			continue;
		take_over(peer, nis->ni[i]);
		if (!former)
			continue;
		for (unsigned int j = i + 1; j < nis->count; j++)
			if (lnet_peer_of(nis->ni[j]) == former)
				take_over(peer, nis->ni[j]);
		if (lnet_peer_is(former, LNET_PEER_KEPT))
			lnet_peer_keep(peer);
		prune(former);
	}
	if (lnet_peer_is(peer, LNET_PEER_GATEWAY))
		lnet_gateways_changed(peer->lnet);
}

void lnet_peer_reshape(struct lnet_peer *peer, struct lnet_peer_nis *nis, const char *cause)
{
	const struct lnet_peer_nis *old = lnet_peer_nis(peer);

	lockdep_assert_held(&peer->lnet->peers.lock);
	if (nis->count == old->count && !memcmp(nis->ni, old->ni, nis->count * sizeof(*nis->ni))) {
		nis_release(nis);
		return;
	}
	publish(peer, nis, cause);
	adopt(peer);
}

static struct lnet_peer *peer_alloc(struct lnet *lnet, struct lnet_peer_nis *nis,
				    unsigned long flags)
{
	struct lnet_peer *peer = lnet_alloc(lnet, GFP_NOIO, kzalloc, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->lnet = lnet;
	peer->learnt_at = lnet_now_ms();
	peer->flags = flags | (lnet_peer_nis_name_gateway(nis) ? BIT(LNET_PEER_GATEWAY) : 0);
	refcount_set(&peer->ref, 1);
	RCU_INIT_POINTER(peer->nis, nis);
	spin_lock_init(&peer->lock);
	lnet_nid_set_any(&peer->known_as);
	INIT_LIST_HEAD(&peer->pending);
	INIT_LIST_HEAD(&peer->waiters);
	return peer;
}

struct lnet_peer *lnet_peer_create(struct lnet *lnet, struct lnet_peer_nis *nis,
				   unsigned long flags, const char *cause)
{
	struct lnet_peers *peers = &lnet->peers;
	struct lnet_peer *peer;

	lockdep_assert_held(&peers->lock);
	if (peers->count >= lnet_setting(lnet, max_peers)) {
		lnet_stat_inc(lnet, LNET_STAT_LIMIT_REFUSALS);
		lnet_peer_nis_abandon(nis);
		return ERR_PTR(-ENOSPC);
	}
	peer = peer_alloc(lnet, nis, flags);
	if (!peer || xa_alloc_cyclic(&peers->by_id, &peer->id, peer, xa_limit_31b, &peers->next_id,
				     GFP_NOIO) < 0) {
		kfree(peer);
		lnet_peer_nis_abandon(nis);
		return ERR_PTR(-ENOMEM);
	}
	peers->count++;
	adopt(peer);
	notify(peer, LNET_NOTICE_PEER_ADDED, cause);
	return peer;
}

static int loopback_create(struct lnet *lnet)
{
	struct lnet_peer_nis *nis = lnet_peer_nis_alloc(lnet, 1);
	struct lnet_peer *peer = peer_alloc(lnet, nis, BIT(LNET_PEER_READY));
	struct lnet_peer_ni *pni = peer_ni_alloc(lnet, &(struct lnet_nid){ .type = LNET_TYPE_LO });

	if (!peer || !pni) {
		lnet_peer_ni_free(pni);
		kfree(peer);
		kfree(nis);
		return -ENOMEM;
	}
	pni->is_self = true;
	lnet_peer_nis_add(nis, pni);
	RCU_INIT_POINTER(pni->peer, peer);
	lnet->peers.loopback = pni;
	return 0;
}

static void loopback_destroy(struct lnet *lnet)
{
	struct lnet_peer_ni *pni = lnet->peers.loopback;
	struct lnet_peer *peer = lnet_peer_of(pni);

	RCU_INIT_POINTER(pni->peer, NULL);
	lnet_hooks.peer_ni_deleted(pni);
	lnet_hooks.peer_deleted(peer);
	lnet_peer_put(peer);
	lnet_peer_ni_put(pni);
	lnet->peers.loopback = NULL;
}

int lnet_peers_create(struct lnet *lnet)
{
	struct lnet_peers *peers = &lnet->peers;
	int error = rhashtable_init(&peers->by_nid, &lnet_peer_ni_table);

	if (error)
		return error;
	mutex_init(&peers->lock);
	xa_init_flags(&peers->by_id, XA_FLAGS_ALLOC1);
	error = loopback_create(lnet);
	if (error)
		rhashtable_destroy(&peers->by_nid);
	else
		lnet_ageing_start(lnet);
	return error;
}

void lnet_peers_destroy(struct lnet *lnet)
{
	struct lnet_peers *peers = &lnet->peers;
	struct lnet_peer *peer;
	unsigned long id;

	if (!peers->loopback)
		return;
	lnet_ageing_stop(lnet);
	mutex_lock(&peers->lock);
	xa_for_each(&peers->by_id, id, peer) {
		lnet_peer_delete(peer, NULL);
		cond_resched();
	}
	loopback_destroy(lnet);
	mutex_unlock(&peers->lock);

	/* Lookups that began before the instance stopped hold only the memory of the instance. */
	synchronize_rcu_expedited();
	xa_destroy(&peers->by_id);
	rhashtable_destroy(&peers->by_nid);
}
