// SPDX-License-Identifier: GPL-2.0
/* Adding, changing, deleting and describing routes. */
#include <linux/slab.h>

#include "lnet/monitor/gateway.h"
#include "lnet/monitor/routes.h"

int lnet_routes_create(struct lnet *lnet)
{
	struct lnet_routes *routes = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*routes));

	if (!routes)
		return -ENOMEM;
	spin_lock_init(&routes->lock);
	xa_init(&routes->nets);
	xa_init_flags(&routes->by_age, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&routes->gateways);
	init_waitqueue_head(&routes->checked);
	INIT_WORK(&routes->review_work, lnet_gateways_review);
	lnet->routes = routes;
	return 0;
}

void lnet_routes_destroy(struct lnet *lnet)
{
	if (lnet->routes)
		cancel_work_sync(&lnet->routes->review_work);
	kfree(lnet->routes);
}

static struct lnet_route *find_route(struct lnet *lnet, u32 net, const struct lnet_nid *gateway)
{
	struct lnet_route *route = NULL;
	struct lnet_peer_ni *pni;

	lockdep_assert_held(&lnet->mutex);
	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, gateway);
	if (pni)
		route = lnet_route_through(pni, net);
	rcu_read_unlock();
	return route;
}

static int check_hops(int hops, struct netlink_ext_ack *extack)
{
	if (hops == LNET_HOPS_UNSET || (hops >= 1 && hops <= LNET_HOPS_MAX))
		return 0;
	NL_SET_ERR_MSG(extack, "invalid hop count must be between 1 and 255");
	return -EINVAL;
}

static bool is_repeat(struct lnet *lnet, const struct lnet_route_spec *spec)
{
	const struct lnet_route *route = find_route(lnet, spec->net, &spec->gateway);

	return route &&
	       (!spec->by_nid || lnet_nid_equal(&route->gateway->pni->nid, &spec->gateway));
}

static int check_new_route(struct lnet *lnet, const struct lnet_route_spec *spec,
			   struct netlink_ext_ack *extack)
{
	u32 type = spec->net >> 16;

	if (!type || type >= LNET_TYPE_ANY || type == LNET_TYPE_LO ||
	    !lnet_nid_is_valid(&spec->gateway) || lnet_nid_is_lo(&spec->gateway)) {
		NL_SET_ERR_MSG(extack, "A route needs a real net and a real gateway");
		return -EINVAL;
	}
	if (lnet_ni_first_on_net(lnet, spec->net) || is_repeat(lnet, spec)) {
		NL_SET_ERR_MSG(extack, "Route already exists or the specified network is local");
		return -EEXIST;
	}
	if (!lnet_ni_first_on_net(lnet, lnet_nid_net(&spec->gateway))) {
		NL_SET_ERR_MSG(extack, "No interface configured on the same net as gateway");
		return -EHOSTUNREACH;
	}
	if (lnet->routes->count >= LNET_ROUTES_MAX) {
		NL_SET_ERR_MSG(extack, "There are already 65536 routes");
		return -ENOSPC;
	}
	return check_hops(spec->hops, extack);
}

static struct lnet_remote_net *obtain_net(struct lnet *lnet, u32 net)
{
	struct xarray *nets = &lnet->routes->nets;
	struct lnet_remote_net *remote = xa_load(nets, net);

	if (remote)
		return remote;
	remote = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*remote));
	if (!remote)
		return NULL;
	remote->net = net;
	INIT_LIST_HEAD(&remote->routes);
	if (xa_insert(nets, net, remote, GFP_KERNEL)) {
		kfree(remote);
		return NULL;
	}
	lnet_outdate_tables(lnet);
	return remote;
}

static void remove_net_if_unused(struct lnet *lnet, struct lnet_remote_net *remote)
{
	if (!list_empty(&remote->routes))
		return;
	xa_erase(&lnet->routes->nets, remote->net);
	kfree_rcu(remote, rcu);
	lnet_outdate_tables(lnet);
}

/* Makes room for @route in both indexes, so that publishing it cannot fail. */
static int reserve_places(struct lnet_routes *routes, struct lnet_route *route)
{
	int error;

	error = xa_alloc_cyclic(&routes->by_age, &route->id, route, xa_limit_31b, &routes->next_id,
				GFP_KERNEL);
	if (error < 0)
		return error;
	error = xa_reserve(&route->gateway->by_net, route->net->net, GFP_KERNEL);
	if (error)
		xa_erase(&routes->by_age, route->id);
	return error;
}

static void publish(struct lnet_routes *routes, struct lnet_route *route)
{
	spin_lock_bh(&routes->lock);
	list_add_tail(&route->net_node, &route->net->routes);
	route->net->count++;
	list_add_tail(&route->gateway_node, &route->gateway->routes);
	lnet_route_review(route);
	lnet_gateway_check_soon(route->gateway, 0);
	spin_unlock_bh(&routes->lock);
	xa_store(&route->gateway->by_net, route->net->net, route, GFP_KERNEL);
	routes->count++;
}

int lnet_route_add(struct lnet *lnet, const struct lnet_route_spec *spec,
		   struct netlink_ext_ack *extack)
{
	struct lnet_routes *routes = lnet->routes;
	struct lnet_peer_ni *pni;
	struct lnet_route *route;
	int error;

	lockdep_assert_held(&lnet->mutex);
	error = check_new_route(lnet, spec, extack);
	if (error)
		return error;

	route = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*route));
	if (!route)
		return -ENOMEM;
	route->hops = spec->hops;
	route->priority = spec->priority;
	route->state = LNET_ROUTE_UNCHECKED;

	pni = lnet_gateway_claim(lnet, &spec->gateway);
	if (IS_ERR(pni)) {
		NL_SET_ERR_MSG(extack, "The gateway cannot be added as a peer");
		error = PTR_ERR(pni);
		goto free_route;
	}
	error = -ENOMEM;
	route->gateway = lnet_gateway_obtain(pni);
	if (!route->gateway)
		goto release_peer;
	route->net = obtain_net(lnet, spec->net);
	if (!route->net)
		goto remove_gateway;
	error = reserve_places(routes, route);
	if (error)
		goto remove_net;
	publish(routes, route);
	return 0;

remove_net:
	remove_net_if_unused(lnet, route->net);
remove_gateway:
	lnet_gateway_remove_if_unused(route->gateway);
release_peer:
	lnet_gateway_release(pni);
free_route:
	kfree(route);
	return error;
}

static void remove_route(struct lnet *lnet, struct lnet_route *route)
{
	struct lnet_routes *routes = lnet->routes;
	struct lnet_peer_ni *pni = route->gateway->pni;
	struct lnet_remote_net *remote = route->net;

	lockdep_assert_held(&lnet->mutex);
	xa_erase(&route->gateway->by_net, remote->net);
	xa_erase(&routes->by_age, route->id);
	routes->count--;

	spin_lock_bh(&routes->lock);
	list_del(&route->net_node);
	list_del(&route->gateway_node);
	WRITE_ONCE(remote->usable, remote->usable - lnet_route_is_usable(route));
	remote->count--;
	lnet_outdate_routes(lnet);
	spin_unlock_bh(&routes->lock);

	remove_net_if_unused(lnet, remote);
	lnet_gateway_remove_if_unused(route->gateway);
	lnet_gateway_release(pni);
	kfree_rcu(route, rcu);
}

int lnet_route_del(struct lnet *lnet, u32 net, const struct lnet_nid *gateway)
{
	struct lnet_route *route = find_route(lnet, net, gateway);

	if (!route)
		return -ENOENT;
	remove_route(lnet, route);
	return 0;
}

int lnet_route_set(struct lnet *lnet, const struct lnet_route_spec *spec,
		   struct netlink_ext_ack *extack)
{
	struct lnet_route *route = find_route(lnet, spec->net, &spec->gateway);
	struct lnet_routes *routes = lnet->routes;
	int error = check_hops(spec->hops, extack);

	if (error)
		return error;
	if (!route) {
		NL_SET_ERR_MSG(extack, "There is no such route");
		return -ENOENT;
	}
	spin_lock_bh(&routes->lock);
	route->hops = spec->hops;
	route->priority = spec->priority;
	lnet_outdate_routes(lnet);
	lnet_route_review(route);
	spin_unlock_bh(&routes->lock);
	return 0;
}

void lnet_routes_clear(struct lnet *lnet)
{
	struct lnet_route *route;
	unsigned long id;

	xa_for_each(&lnet->routes->by_age, id, route) {
		remove_route(lnet, route);
		cond_resched();
	}
}

void lnet_routes_nets_changed(struct lnet *lnet)
{
	struct lnet_route *route;
	unsigned long id;

	xa_for_each(&lnet->routes->by_age, id, route)
		if (!lnet_ni_first_on_net(lnet, lnet_nid_net(&route->gateway->pni->nid)))
			remove_route(lnet, route);
	lnet_gateways_changed(lnet);
}

static void describe(const struct lnet_route *route, struct lnet_route_info *info)
{
	info->spec.net = route->net->net;
	info->spec.gateway = route->gateway->pni->nid;
	info->spec.hops = route->hops;
	info->spec.priority = route->priority;
	info->state = route->state;
	info->single_hop = lnet_route_single_hop(&route->report, route->hops);
	info->since = route->since;
}

static void describe_locking(struct lnet *lnet, const struct lnet_route *route,
			     struct lnet_route_info *info)
{
	spin_lock_bh(&lnet->routes->lock);
	describe(route, info);
	spin_unlock_bh(&lnet->routes->lock);
}

int lnet_route_get(struct lnet *lnet, u32 net, const struct lnet_nid *gateway,
		   struct lnet_route_info *info)
{
	const struct lnet_route *route = find_route(lnet, net, gateway);

	if (!route)
		return -ENOENT;
	describe_locking(lnet, route, info);
	return 0;
}

bool lnet_route_next(struct lnet *lnet, unsigned long *cursor, struct lnet_route_info *info)
{
	const struct lnet_route *route;

	lockdep_assert_held(&lnet->mutex);
	route = xa_find(&lnet->routes->by_age, cursor, ULONG_MAX, XA_PRESENT);
	if (route)
		describe_locking(lnet, route, info);
	return route;
}

static u64 rank_of(const struct lnet_route *route)
{
	return (u64)(route->state != LNET_ROUTE_UP) << 40 | (u64)route->priority << 8 |
	       max(route->hops, 1);
}

bool lnet_route_best(struct lnet *lnet, u32 net, struct lnet_route_info *info)
{
	struct lnet_routes *routes = lnet->routes;
	const struct lnet_route *route, *best = NULL;
	const struct lnet_remote_net *remote;

	rcu_read_lock();
	remote = xa_load(&routes->nets, net);
	if (!remote)
		goto out;
	spin_lock_bh(&routes->lock);
	list_for_each_entry(route, &remote->routes, net_node)
		if (!best || rank_of(route) < rank_of(best))
			best = route;
	if (best)
		describe(best, info);
	spin_unlock_bh(&routes->lock);
out:
	rcu_read_unlock();
	return best;
}
