// SPDX-License-Identifier: GPL-2.0
/* Pinging gateways: regularly while their routes are up, and with backoff while any is down. */
#include <linux/random.h>

#include "lnet/monitor/gateway.h"
#include "lnet/monitor/prober.h"

#define SHARED_NETS_MAX 8
/* How often a needed route's gateway is checked: so often, and less so the more there are. */
#define NEEDED_GAP_MS 1000U
#define NEEDED_GAP_EACH_MS 20U

static spinlock_t *lock_of(const struct lnet_gateway *gateway)
{
	return &gateway->pni->lnet->routes->lock;
}

void lnet_gateway_check_soon(struct lnet_gateway *gateway, unsigned int delay_ms)
{
	struct delayed_work *work = &gateway->check_work;
	unsigned long delay = msecs_to_jiffies(delay_ms);

	lockdep_assert_held(lock_of(gateway));
	if (gateway->removed)
		return;
	if (gateway->checking)
		gateway->check_again |= !delay_ms;
	else if (!queue_delayed_work(lnet_wq, work, delay) && timer_pending(&work->timer) &&
		 time_before(jiffies + delay, READ_ONCE(work->timer.expires)))
		mod_delayed_work(lnet_wq, work, delay);
}

void lnet_route_needed(struct lnet *lnet, u32 net)
{
	struct lnet_routes *routes = lnet->routes;
	struct lnet_remote_net *remote = xa_load(&routes->nets, net);
	const struct lnet_route *route;
	unsigned int delay_ms = 0;
	u64 now = lnet_now_ms();

	if (!remote || READ_ONCE(remote->usable) || now < READ_ONCE(remote->needed_at))
		return;
	spin_lock_bh(&routes->lock);
	WRITE_ONCE(remote->needed_at, now + max(NEEDED_GAP_MS, remote->count * NEEDED_GAP_EACH_MS));
	list_for_each_entry(route, &remote->routes, net_node) {
		lnet_gateway_check_soon(route->gateway, delay_ms);
		delay_ms += NEEDED_GAP_EACH_MS;
	}
	spin_unlock_bh(&routes->lock);
}

void lnet_routes_needed(const struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

	for (unsigned int i = 0; i < nis->count; i++)
		lnet_route_needed(peer->lnet, lnet_nid_net(&nis->ni[i]->nid));
}

static bool has_route_down(const struct lnet_gateway *gateway)
{
	const struct lnet_route *route;

	list_for_each_entry(route, &gateway->routes, gateway_node)
		if (route->state != LNET_ROUTE_UP)
			return true;
	return false;
}

void lnet_gateway_plan_check(struct lnet_gateway *gateway)
{
	s32 interval = lnet_setting(gateway->pni->lnet, alive_router_check_interval);
	struct lnet_routes *routes = gateway->pni->lnet->routes;
	bool troubled = has_route_down(gateway);
	u32 delay_ms;

	lockdep_assert_held(&routes->lock);
	routes->troubled += troubled - !!gateway->backoffs;
	gateway->backoffs = troubled ? max(gateway->backoffs, 1U) : 0;
	delay_ms = lnet_gateway_check_delay(interval, gateway->backoffs, routes->troubled,
					    get_random_u32());
	if (delay_ms)
		lnet_gateway_check_soon(gateway, delay_ms);
}

static void check_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_gateway *gateway = context;
	bool again;

	spin_lock_bh(lock_of(gateway));
	/* A ping that was lost says nothing against a gateway that has spoken since. */
	if (info || gateway->contact != LNET_CONTACT_MADE ||
	    gateway->heard_at <= gateway->check_began)
		lnet_gateway_apply(gateway, info);
	gateway->checking = false;
	again = gateway->check_again && gateway->contact == LNET_CONTACT_MADE;
	if (again)
		lnet_gateway_check_soon(gateway, 0);
	lnet_gateway_plan_check(gateway);
	if (gateway->backoffs && !again)
		gateway->backoffs++;
	spin_unlock_bh(lock_of(gateway));
	lnet_gateway_put(gateway);
}

/* The gateway may be new or have rebooted, and then does not know our other NIDs. */
static void introduction_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_gateway *gateway = context;

	if (info && !READ_ONCE(gateway->removed))
		lnet_discover_soon(gateway->pni, true);
	check_done(context, error, info);
}

static void ignore_answer(void *context, int error, const struct lnet_ping_info *info)
{
}

/* The gateway's healthiest NID on each net that we share with it. */
static unsigned int shared_nids(struct lnet_peer_ni *named, struct lnet_nid *nids)
{
	const struct lnet_peer_ni *best[SHARED_NETS_MAX];
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	unsigned int count = 0, i, j;

	rcu_read_lock();
	peer = lnet_peer_of(named);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (i = 0; nis && i < nis->count; i++) {
		const struct lnet_peer_ni *pni = nis->ni[i];
		u32 net = lnet_nid_net(&pni->nid);

		if (!lnet_ni_first_on_net(named->lnet, net))
			continue;
		for (j = 0; j < count && lnet_nid_net(&nids[j]) != net; j++)
			;
		if (j == SHARED_NETS_MAX)
			continue;
		if (j == count)
			count++;
		else if (lnet_health_value(&pni->health) <= lnet_health_value(&best[j]->health))
			continue;
		best[j] = pni;
		nids[j] = pni->nid;
	}
	rcu_read_unlock();
	return count;
}

static void describe_check(struct lnet_gateway *gateway, struct lnet_probe_ping *ping)
{
	spin_lock_bh(lock_of(gateway));
	gateway->check_again = false;
	gateway->check_began = lnet_now_ms();
	ping->spec.target = gateway->pni->nid;
	ping->spec.learn = true;
	ping->spec.probe = gateway->contact > LNET_CONTACT_MADE;
	ping->done = gateway->contact == LNET_CONTACT_MADE ? check_done : introduction_done;
	ping->context = gateway;
	spin_unlock_bh(lock_of(gateway));
}

/* A router withdraws its NIs from a net on which nobody pings it, so each gets a ping first. */
static bool begin_probe(struct lnet_probe *probe, struct lnet_probe_ping *ping)
{
	struct lnet_gateway *gateway = container_of(probe, struct lnet_gateway, probe);
	struct lnet *lnet = gateway->pni->lnet;
	struct lnet_nid nids[SHARED_NETS_MAX];
	const unsigned int count = shared_nids(gateway->pni, nids);

	if (READ_ONCE(gateway->removed)) {
		lnet_gateway_put(gateway);
		return false;
	}
	ping->spec.timeout_ms = clamp(lnet_setting(lnet, router_ping_timeout), 1U, 3600U) * 1000;
	if (count > 1 && gateway->nets_pinged < count &&
	    lnet_probe_ask(lnet, probe, LNET_PROBE_GATEWAY)) {
		ping->spec.target = nids[gateway->nets_pinged++];
		ping->spec.strict_target = true;
		ping->done = ignore_answer;
	} else {
		describe_check(gateway, ping);
	}
	return true;
}

void lnet_gateway_check_work(struct work_struct *work)
{
	struct lnet_gateway *gateway = container_of(work, struct lnet_gateway, check_work.work);
	bool begins;

	spin_lock_bh(lock_of(gateway));
	begins = !gateway->checking && !gateway->removed;
	if (begins) {
		gateway->checking = true;
		refcount_inc(&gateway->ref);
	}
	spin_unlock_bh(lock_of(gateway));
	if (!begins)
		return;

	gateway->nets_pinged = 0;
	gateway->probe.begin = begin_probe;
	if (!lnet_probe_ask(gateway->pni->lnet, &gateway->probe, LNET_PROBE_GATEWAY))
		lnet_gateway_put(gateway);
}
