// SPDX-License-Identifier: GPL-2.0
/* The events that change a route's aliveness, which is stored here and only read elsewhere. */
#include <linux/slab.h>

#include "lnet/base/notice.h"
#include "lnet/monitor/gateway.h"
#include "lnet/monitor/ping.h"
#include "lnet/monitor/routes.h"

#define DOUBT_GAP_MS 1000

static struct lnet_routes *routes_of(const struct lnet_peer_ni *pni)
{
	return pni->lnet->routes;
}

/* Calls @visit, under routes->lock, for each gateway of the peer that has @pni. False if none. */
static bool for_each_gateway(struct lnet_peer_ni *pni,
			     void (*visit)(struct lnet_gateway *gateway, const void *argument),
			     const void *argument)
{
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	bool found = false;
	unsigned int i;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (i = 0; nis && i < nis->count; i++) {
		struct lnet_gateway *gateway = rcu_dereference(nis->ni[i]->gateway);

		if (!gateway)
			continue;
		found = true;
		spin_lock_bh(&routes_of(pni)->lock);
		visit(gateway, argument);
		spin_unlock_bh(&routes_of(pni)->lock);
	}
	rcu_read_unlock();
	return found;
}

struct near_side {
	int health;
	bool connected;
};

/* The best of the gateway's NIs on our nets. */
static struct near_side near_side_of(const struct lnet_gateway *gateway)
{
	struct lnet_peer_ni *named = gateway->pni;
	struct near_side side = { lnet_health_value(&named->health), !READ_ONCE(named->down) };
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	unsigned int i;

	rcu_read_lock();
	peer = lnet_peer_of(named);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (i = 0; nis && i < nis->count; i++) {
		const struct lnet_peer_ni *pni = nis->ni[i];

		if (!lnet_ni_first_on_net(named->lnet, lnet_nid_net(&pni->nid)))
			continue;
		side.health = max(side.health, lnet_health_value(&pni->health));
		side.connected |= !READ_ONCE(pni->down);
	}
	rcu_read_unlock();
	return side;
}

void lnet_route_review(struct lnet_route *route)
{
	struct lnet_gateway *gateway = route->gateway;
	struct lnet *lnet = gateway->pni->lnet;
	struct lnet_route_facts facts = {
		.report = route->report,
		.contact = gateway->contact,
		.hops = route->hops,
		.health = gateway->health,
		.min_health = lnet_setting(lnet, route_min_health),
		.health_checked = !gateway->ailing,
		.avoid_asymmetry = lnet_setting(lnet, avoid_asym_router_failure),
		.check_before_use = lnet_setting(lnet, check_routers_before_use),
	};
	enum lnet_route_state state = lnet_route_judge(&facts);
	bool was_up = route->state == LNET_ROUTE_UP, is_new = !route->since;
	bool was_usable = lnet_route_is_usable(route);
	unsigned int others = route->net->usable - was_usable;
	struct lnet_notice notice = {
		.kind = LNET_NOTICE_ROUTE,
		.nid = &gateway->pni->nid,
		.net = route->net->net,
		.value = state == LNET_ROUTE_UP,
		.cause = lnet_route_state_text(state),
	};

	lockdep_assert_held(&lnet->routes->lock);
	if (is_new || was_up != notice.value)
		route->since = lnet_now_ms();
	if (state == route->state)
		return;
	WRITE_ONCE(route->state, state);
	WRITE_ONCE(route->net->usable, others + lnet_route_is_usable(route));
	if (was_usable || lnet_route_is_usable(route))
		lnet_outdate_routes(lnet);
	if (!is_new && was_up != notice.value)
		lnet_notify(lnet, &notice);
}

void lnet_gateway_review(struct lnet_gateway *gateway)
{
	int min_health = lnet_setting(gateway->pni->lnet, route_min_health);
	int health = near_side_of(gateway).health;
	struct lnet_route *route;

	/* One reset connection can fail enough messages to take all its health. */
	if (health < min_health && gateway->health >= min_health) {
		gateway->ailing = true;
		lnet_gateway_check_soon(gateway, 0);
	}
	gateway->health = health;
	list_for_each_entry(route, &gateway->routes, gateway_node)
		lnet_route_review(route);
}

static void set_contact(struct lnet_gateway *gateway, enum lnet_contact contact)
{
	WRITE_ONCE(gateway->contact, contact);
	if (contact == LNET_CONTACT_MADE)
		gateway->heard_at = lnet_now_ms();
	lnet_gateway_review(gateway);
}

static void end_first_check(struct lnet_gateway *gateway)
{
	struct lnet_routes *routes = routes_of(gateway->pni);

	if (gateway->checked)
		return;
	gateway->checked = true;
	WRITE_ONCE(routes->unchecked, routes->unchecked - 1);
	if (!routes->unchecked)
		wake_up_all(&routes->checked);
}

void lnet_gateway_apply(struct lnet_gateway *gateway, const struct lnet_ping_info *info)
{
	u32 near_net = lnet_nid_net(&gateway->pni->nid);
	struct lnet_route *route;

	if (info)
		list_for_each_entry(route, &gateway->routes, gateway_node)
			route->report = lnet_route_interpret(info, near_net, route->net->net);
	gateway->ailing = false;
	set_contact(gateway, info ? LNET_CONTACT_MADE : LNET_CONTACT_NO_ANSWER);
	end_first_check(gateway);
}

static void hear_of(struct lnet_gateway *gateway, const void *info)
{
	lnet_gateway_apply(gateway, info);
	lnet_gateway_plan_check(gateway);
}

void lnet_gateway_described(struct lnet_peer_ni *pni, const struct lnet_ping_info *info)
{
	if (for_each_gateway(pni, hear_of, info) && info)
		lnet_hooks.gateway_described(pni, info);
}

static void check_within(struct lnet_gateway *gateway, const void *delay_ms)
{
	lnet_gateway_check_soon(gateway, gateway->checking ? 0 : *(const unsigned int *)delay_ms);
}

void lnet_gateway_check_within(struct lnet_peer_ni *pni, unsigned int delay_ms)
{
	for_each_gateway(pni, check_within, &delay_ms);
}

static void disconnect(struct lnet_gateway *gateway, const void *unused)
{
	if (gateway->contact > LNET_CONTACT_MADE || near_side_of(gateway).connected)
		return;
	set_contact(gateway, LNET_CONTACT_DISCONNECTED);
	lnet_gateway_check_soon(gateway, 0);
}

static void note_silence(struct lnet_gateway *gateway, const void *silent)
{
	if (gateway->contact > LNET_CONTACT_MADE)
		*(bool *)silent = true;
}

void lnet_gateway_connected(struct lnet_peer_ni *pni, bool up)
{
	bool silent = false;

	if (!up) {
		if (lnet_setting(pni->lnet, auto_down))
			for_each_gateway(pni, disconnect, NULL);
		return;
	}
	/* That it accepts a connection does not show that it forwards. */
	for_each_gateway(pni, note_silence, &silent);
	if (silent)
		lnet_discover_soon(pni, false);
}

static void review(struct lnet_gateway *gateway, const void *unused)
{
	lnet_gateway_review(gateway);
}

void lnet_gateway_health_changed(struct lnet_peer_ni *pni)
{
	for_each_gateway(pni, review, NULL);
}

/* A message has come along a route that is held to be down. */
static void reconsider(struct lnet_route *route)
{
	struct lnet_gateway *gateway = route->gateway;
	struct lnet_routes *routes = routes_of(gateway->pni);

	spin_lock_bh(&routes->lock);
	if (gateway->contact > LNET_CONTACT_MADE)
		set_contact(gateway, LNET_CONTACT_MADE);
	/* It may have set out before the gateway's last word, so only a check overrules that. */
	if (!gateway->checking && lnet_now_ms() - gateway->check_began >= DOUBT_GAP_MS)
		lnet_gateway_check_soon(gateway, 0);
	spin_unlock_bh(&routes->lock);
}

static bool is_disproved_by_traffic(enum lnet_route_state state)
{
	return state == LNET_ROUTE_DISCONNECTED || state == LNET_ROUTE_NO_ANSWER ||
	       state == LNET_ROUTE_NEAR_SIDE_DOWN || state == LNET_ROUTE_FAR_SIDE_DOWN;
}

bool lnet_route_admits(struct lnet_ni *ni, struct lnet_peer_ni *hop, const struct lnet_hdr *hdr)
{
	struct lnet_route *route;

	rcu_read_lock();
	route = lnet_route_through(hop, lnet_nid_net(&hdr->src.nid));
	if (route && unlikely(is_disproved_by_traffic(READ_ONCE(route->state))))
		reconsider(route);
	rcu_read_unlock();

	if (route || !lnet_nid_equal(&hdr->dst.nid, &ni->iface.nid))
		return true;
	if ((hdr->type == LNET_MSG_PUT || hdr->type == LNET_MSG_GET) &&
	    hdr->portal != LNET_RESERVED_PORTAL)
		lnet_stat_inc(ni->lnet, LNET_STAT_ASYMMETRIC_ARRIVALS);
	if (!lnet_setting(ni->lnet, drop_asym_route))
		return true;
	lnet_stat_inc(ni->lnet, LNET_STAT_ASYMMETRIC_DROPS);
	return false;
}

void lnet_gateways_review(struct work_struct *work)
{
	struct lnet_routes *routes = container_of(work, struct lnet_routes, review_work);
	struct lnet_gateway *gateway;

	spin_lock_bh(&routes->lock);
	list_for_each_entry(gateway, &routes->gateways, node) {
		lnet_gateway_review(gateway);
		lnet_gateway_plan_check(gateway);
	}
	spin_unlock_bh(&routes->lock);
}

struct lnet_gateway *lnet_gateway_obtain(struct lnet_peer_ni *pni)
{
	struct lnet_routes *routes = routes_of(pni);
	struct lnet_gateway *gateway;

	gateway = rcu_dereference_protected(pni->gateway, lockdep_is_held(&pni->lnet->mutex));
	if (gateway)
		return gateway;
	gateway = lnet_alloc(pni->lnet, GFP_KERNEL, kzalloc, sizeof(*gateway));
	if (!gateway)
		return NULL;
	refcount_set(&gateway->ref, 1);
	gateway->pni = lnet_peer_ni_get(pni);
	INIT_LIST_HEAD(&gateway->routes);
	xa_init(&gateway->by_net);
	INIT_DELAYED_WORK(&gateway->check_work, lnet_gateway_check_work);

	spin_lock_bh(&routes->lock);
	list_add_tail(&gateway->node, &routes->gateways);
	WRITE_ONCE(routes->unchecked, routes->unchecked + 1);
	rcu_assign_pointer(pni->gateway, gateway);
	lnet_gateway_review(gateway);
	spin_unlock_bh(&routes->lock);
	return gateway;
}

void lnet_gateway_put(struct lnet_gateway *gateway)
{
	if (!refcount_dec_and_test(&gateway->ref))
		return;
	lnet_peer_ni_put(gateway->pni);
	kfree_rcu(gateway, rcu);
}

void lnet_gateway_remove_if_unused(struct lnet_gateway *gateway)
{
	struct lnet_routes *routes = routes_of(gateway->pni);

	lockdep_assert_held(&gateway->pni->lnet->mutex);
	if (!list_empty(&gateway->routes))
		return;
	spin_lock_bh(&routes->lock);
	RCU_INIT_POINTER(gateway->pni->gateway, NULL);
	list_del(&gateway->node);
	/* Nothing queues its check from now on. */
	gateway->removed = true;
	lnet_gateway_plan_check(gateway); /* with no route, it is no longer troubled */
	end_first_check(gateway);
	spin_unlock_bh(&routes->lock);

	cancel_delayed_work_sync(&gateway->check_work);
	lnet_gateway_put(gateway);
}

void lnet_routes_await_checks(struct lnet *lnet)
{
	struct lnet_routes *routes = lnet->routes;

	if (lnet_setting(lnet, check_routers_before_use))
		wait_event_killable(routes->checked, !READ_ONCE(routes->unchecked));
}
