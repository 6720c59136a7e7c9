// SPDX-License-Identifier: GPL-2.0
/* Turning forwarding on and off, and withdrawing from nets that do not use it. */
#include "lnet/router/state.h"

#define BUFFER_IDLE_MS 10000

/* Within this time every node that has a route through us has pinged us. */
static u64 check_period_ms(struct lnet *lnet)
{
	s32 interval = lnet_setting(lnet, alive_router_check_interval);

	return ((u64)max(interval, 0) + lnet_setting(lnet, router_ping_timeout)) * MSEC_PER_SEC;
}

static bool is_net_silent(struct lnet *lnet, u32 net)
{
	u64 now = lnet_now_ms(), period = check_period_ms(lnet);
	const struct lnet_ni *ni;

	if (net == LNET_NET_LO || lnet_setting(lnet, alive_router_check_interval) <= 0)
		return false;
	lnet_for_each_ni(ni, lnet)
		if (lnet_ni_net(ni) == net && now < READ_ONCE(ni->last_pinged) + period)
			return false;
	return true;
}

/* Nobody on a net that does not ping us can answer through us. True if any NI's status changed. */
static bool withdraw_from_silent_nets(struct lnet *lnet)
{
	bool changed = false, silent = false;
	u32 net = LNET_NET_ANY;
	struct lnet_ni *ni;

	lockdep_assert_held(&lnet->routing->router.lock);
	rcu_read_lock();
	lnet_for_each_ni(ni, lnet) {
		if (lnet_ni_net(ni) != net) {
			net = lnet_ni_net(ni);
			silent = lnet_offers_forwarding(lnet) && is_net_silent(lnet, net);
		}
		changed |= ni->withdrawn != silent;
		WRITE_ONCE(ni->withdrawn, silent);
	}
	rcu_read_unlock();
	return changed;
}

size_t lnet_routing_pinged(struct lnet_ni *ni, const struct lnet_nid *source, void *extra,
			   size_t room)
{
	struct lnet *lnet = ni->lnet;
	bool from_self, changed;

	rcu_read_lock();
	from_self = lnet_ni_find(lnet, source);
	rcu_read_unlock();
	if (from_self)
		return 0;

	WRITE_ONCE(ni->last_pinged, lnet_now_ms());
	if (READ_ONCE(ni->withdrawn)) {
		spin_lock_bh(&lnet->routing->router.lock);
		changed = withdraw_from_silent_nets(lnet);
		spin_unlock_bh(&lnet->routing->router.lock);
		if (changed)
			lnet_announce(lnet);
	}
	return lnet_forwards(lnet) ? lnet_adverts_write_trailer(lnet, extra, room) : 0;
}

void lnet_router_nets_changed(struct lnet *lnet)
{
	struct lnet_ni *ni;

	/* A new net has a whole period to find us in. */
	lnet_for_each_ni(ni, lnet)
		if (!READ_ONCE(ni->last_pinged))
			WRITE_ONCE(ni->last_pinged, lnet_now_ms());
}

static void tick(struct work_struct *work)
{
	struct lnet_routing *routing = container_of(work, struct lnet_routing, router.tick.work);
	struct lnet_router *router = &routing->router;
	bool idle = lnet_pools_idle(routing->lnet);
	struct lnet *lnet = routing->lnet;
	bool changed, forwards;

	spin_lock_bh(&router->lock);
	if (lnet->router_state == LNET_ROUTER_DRAINING &&
	    lnet_router_drained(lnet_now_ms() - router->draining_since, check_period_ms(lnet),
				idle))
		WRITE_ONCE(lnet->router_state, LNET_ROUTER_OFF);
	changed = withdraw_from_silent_nets(lnet);
	forwards = lnet->router_state != LNET_ROUTER_OFF;
	spin_unlock_bh(&router->lock);

	if (changed)
		lnet_announce(lnet);
	lnet_pools_trim(routing->lnet, forwards ? BUFFER_IDLE_MS : 0);
	if (forwards || !idle)
		queue_delayed_work(lnet_wq, &router->tick, HZ / 2);
}

void lnet_router_enable(struct lnet *lnet, bool enable)
{
	struct lnet_router *router = &lnet->routing->router;

	lockdep_assert_held(&lnet->mutex);
	if (enable == lnet_offers_forwarding(lnet))
		return;
	spin_lock_bh(&router->lock);
	WRITE_ONCE(lnet->router_state, enable ? LNET_ROUTER_ON : LNET_ROUTER_DRAINING);
	WRITE_ONCE(router->turned_off, router->turned_off || !enable);
	router->draining_since = lnet_now_ms();
	withdraw_from_silent_nets(lnet);
	spin_unlock_bh(&router->lock);

	queue_delayed_work(lnet_wq, &router->tick, HZ / 2);
	lnet_announce(lnet);
}

void lnet_router_init(struct lnet_router *router)
{
	spin_lock_init(&router->lock);
	INIT_DELAYED_WORK(&router->tick, tick);
}

void lnet_router_stop(struct lnet *lnet)
{
	struct lnet_router *router = &lnet->routing->router;

	spin_lock_bh(&router->lock);
	WRITE_ONCE(lnet->router_state, LNET_ROUTER_OFF);
	spin_unlock_bh(&router->lock);
	cancel_delayed_work_sync(&router->tick);
}
