/* SPDX-License-Identifier: GPL-2.0 */
/* Routes, their gateways, and the nets that they lead to. All are freed after a grace period. */
#ifndef LNET_TOPOLOGY_ROUTE_H
#define LNET_TOPOLOGY_ROUTE_H

#include <linux/wait.h>
#include <lnet/logic/route.h>
#include <udsp/table.h>

#include "lnet/topology/peer.h"

struct lnet_routes {
	/* Guards all that is not marked otherwise. Membership changes under lnet->mutex too. */
	spinlock_t lock;
	struct xarray nets; /* struct lnet_remote_net; RCU, written under lnet->mutex */
	struct xarray by_age; /* struct lnet_route; under lnet->mutex */
	u32 next_id, count; /* likewise */
	struct list_head gateways;
	unsigned int unchecked; /* gateways whose first check has not ended */
	unsigned int troubled; /* gateways whose checks are backing off */
	wait_queue_head_t checked;
	struct work_struct review_work;
};

/* The NID by which routes name a gateway. A peer has one of these for each such NID. */
struct lnet_gateway {
	refcount_t ref; /* one for its routes, one for each ping */
	struct lnet_peer_ni *pni;
	struct list_head node;
	struct list_head routes;
	struct xarray by_net; /* the same; RCU, written under lnet->mutex */
	u8 contact; /* enum lnet_contact; may be read without the lock */
	int health;
	bool ailing; /* its health has fallen too low since its last word or check */
	u64 heard_at, check_began;
	unsigned int backoffs;
	bool checked, checking, check_again, removed;
	struct delayed_work check_work;
	struct lnet_probe probe; /* these two: for the check that is under way */
	unsigned int nets_pinged;
	struct rcu_head rcu;
};

struct lnet_route {
	struct lnet_remote_net *net;
	struct lnet_gateway *gateway;
	struct list_head net_node, gateway_node;
	u32 id;
	int hops;
	u32 priority;
	struct lnet_route_report report;
	u8 state; /* enum lnet_route_state; may be read without the lock */
	u64 since;
	struct rcu_head rcu;
};

struct lnet_remote_net {
	u32 net;
	struct list_head routes;
	unsigned int usable; /* may be read without the lock */
	unsigned int count;
	u64 needed_at; /* when a message that finds none usable next has them checked; may be read without the lock */
	struct rcu_head rcu;
};

static inline bool lnet_route_is_usable(const struct lnet_route *route)
{
	return route->state <= LNET_ROUTE_DISCONNECTED;
}

/* The next five: under RCU. The route to @net through the peer that has @pni, dead or alive. */
struct lnet_route *lnet_route_through(const struct lnet_peer_ni *pni, u32 net);
/* Is there a route, dead or alive? */
bool lnet_route_exists(struct lnet *lnet, u32 net);
bool lnet_route_alive(struct lnet *lnet, u32 net);
/* Visits the usable routes, with the routes' lock held. False if there is none at all. */
bool lnet_routes_visit(struct lnet *lnet, u32 net,
		       void (*visit)(void *context, struct lnet_peer_ni *gateway,
				     struct udsp_route *route),
		       void *context);
/* Is the peer that has @pni a gateway that has not fallen silent? */
bool lnet_gateway_answers(const struct lnet_peer_ni *pni);

/* A gateway's NIDs, flags or identity have changed, or a setting that routes depend on. Any context. */
void lnet_gateways_changed(struct lnet *lnet);

#endif
