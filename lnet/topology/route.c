// SPDX-License-Identifier: GPL-2.0
/* Looking routes up. */
#include "lnet/topology/route.h"

bool lnet_route_exists(struct lnet *lnet, u32 net)
{
	return xa_load(&lnet->routes->nets, net);
}

bool lnet_route_alive(struct lnet *lnet, u32 net)
{
	const struct lnet_remote_net *remote = xa_load(&lnet->routes->nets, net);

	return remote && READ_ONCE(remote->usable);
}

bool lnet_routes_visit(struct lnet *lnet, u32 net,
		       void (*visit)(void *context, struct lnet_peer_ni *gateway,
				     struct udsp_route *route),
		       void *context)
{
	struct lnet_routes *routes = lnet->routes;
	const struct lnet_remote_net *remote = xa_load(&routes->nets, net);
	const struct lnet_route *route;

	if (!remote)
		return false;
	spin_lock_bh(&routes->lock);
	list_for_each_entry(route, &remote->routes, net_node)
		if (lnet_route_is_usable(route))
			visit(context, route->gateway->pni,
			      &(struct udsp_route){
				      .net = net,
				      .priority = route->priority,
				      .hops = route->hops,
				      .last_resort = route->state != LNET_ROUTE_UP,
			      });
	spin_unlock_bh(&routes->lock);
	return true;
}

static struct lnet_route *route_named_by(const struct lnet_peer_ni *pni, u32 net)
{
	struct lnet_gateway *gateway = rcu_dereference(pni->gateway);

	return gateway ? xa_load(&gateway->by_net, net) : NULL;
}

struct lnet_route *lnet_route_through(const struct lnet_peer_ni *pni, u32 net)
{
	struct lnet_route *route = route_named_by(pni, net);
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	unsigned int i;

	if (route)
		return route;
	peer = lnet_peer_of(pni);
	if (!peer)
		return NULL;
	nis = lnet_peer_nis(peer);
	for (i = 0; i < nis->count && !route; i++)
		route = route_named_by(nis->ni[i], net);
	return route;
}

bool lnet_gateway_answers(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer = lnet_peer_of(pni);
	const struct lnet_peer_nis *nis = peer ? lnet_peer_nis(peer) : NULL;

	for (unsigned int i = 0; nis && i < nis->count; i++) {
		const struct lnet_gateway *gateway = rcu_dereference(nis->ni[i]->gateway);

		if (gateway)
			return READ_ONCE(gateway->contact) <= LNET_CONTACT_MADE;
	}
	return false;
}

void lnet_gateways_changed(struct lnet *lnet)
{
	lnet_outdate_routes(lnet);
	queue_work(lnet_wq, &lnet->routes->review_work);
}
