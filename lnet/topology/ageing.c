// SPDX-License-Identifier: GPL-2.0
#include "lnet/topology/ageing.h"
#include "lnet/topology/members.h"

#define SWEEPS_PER_TIMEOUT 4
#define RELIED_ON                                                                     \
	(BIT(LNET_PEER_CONFIGURED) | BIT(LNET_PEER_LOCKED) | BIT(LNET_PEER_GATEWAY) | \
	 BIT(LNET_PEER_KEPT))

static bool is_idle(const struct lnet_peer *peer, u64 timeout_ms)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	u64 active = max(peer->learnt_at, READ_ONCE(peer->last_used));

	for (unsigned int i = 0; i < nis->count; i++) {
		if (READ_ONCE(nis->ni[i]->gate.held))
			return false;
		active = max(active, READ_ONCE(nis->ni[i]->health.last_heard));
	}
	return lnet_now_ms() >= active + timeout_ms;
}

/* One exchange, so that lnet_peer_keep() either prevents this or learns of it. */
static bool mark_aged(struct lnet_peer *peer)
{
	unsigned long flags = READ_ONCE(peer->flags);

	return !(flags & (RELIED_ON | BIT(LNET_PEER_DEAD))) &&
	       try_cmpxchg(&peer->flags, &flags, flags | BIT(LNET_PEER_AGED));
}

static void age(struct lnet_peer *peer, void *unused)
{
	struct lnet *lnet = peer->lnet;
	u64 timeout_ms = (u64)lnet_setting(lnet, peer_idle_timeout) * MSEC_PER_SEC;

	if (!timeout_ms || READ_ONCE(peer->flags) & RELIED_ON)
		return;
	mutex_lock(&lnet->peers.lock);
	if (is_idle(peer, timeout_ms) && mark_aged(peer)) {
		lnet_stat_inc(lnet, LNET_STAT_PEERS_AGED_OUT);
		lnet_peer_delete(peer, "idle for peer_idle_timeout");
	}
	mutex_unlock(&lnet->peers.lock);
}

void lnet_ageing_schedule(struct lnet *lnet)
{
	unsigned long timeout = lnet_setting(lnet, peer_idle_timeout);

	if (timeout)
		mod_delayed_work(lnet_wq, &lnet->peers.ageing, timeout * HZ / SWEEPS_PER_TIMEOUT);
}

static void sweep(struct work_struct *work)
{
	struct lnet *lnet = container_of(work, struct lnet, peers.ageing.work);

	lnet_peers_walk(lnet, age, NULL);
	lnet_ageing_schedule(lnet);
}

void lnet_ageing_start(struct lnet *lnet)
{
	INIT_DELAYED_WORK(&lnet->peers.ageing, sweep);
	lnet_ageing_schedule(lnet);
}

void lnet_ageing_stop(struct lnet *lnet)
{
	cancel_delayed_work_sync(&lnet->peers.ageing);
}
