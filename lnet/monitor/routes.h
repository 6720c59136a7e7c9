/* SPDX-License-Identifier: GPL-2.0 */
/* What an administrator may set and see of routes. Unless noted, the caller holds lnet->mutex. */
#ifndef LNET_MONITOR_ROUTES_H
#define LNET_MONITOR_ROUTES_H

#include <lnet/logic/route.h>

struct lnet;
struct netlink_ext_ack;

#define LNET_ROUTES_MAX 65536

struct lnet_route_spec {
	u32 net;
	struct lnet_nid gateway;
	int hops; /* 1 to 255, or LNET_HOPS_UNSET */
	u32 priority;
	bool by_nid; /* adding: a route through another NID of the gateway is no repeat */
};

/* -EEXIST for a local net or a repeat; -EHOSTUNREACH for a gateway on no local net. */
int lnet_route_add(struct lnet *lnet, const struct lnet_route_spec *spec,
		   struct netlink_ext_ack *extack);
/* Any NID of a gateway names it. -ENOENT if there is no such route. */
int lnet_route_del(struct lnet *lnet, u32 net, const struct lnet_nid *gateway);
/* Gives an existing route @spec's hops and priority. */
int lnet_route_set(struct lnet *lnet, const struct lnet_route_spec *spec,
		   struct netlink_ext_ack *extack);
/* With check_routers_before_use, waits until every gateway has answered or failed to. */
void lnet_routes_await_checks(struct lnet *lnet);

struct lnet_route_info {
	struct lnet_route_spec spec;
	enum lnet_route_state state;
	bool single_hop;
	u64 since; /* lnet_now_ms() when it last went up or down */
};

int lnet_route_get(struct lnet *lnet, u32 net, const struct lnet_nid *gateway,
		   struct lnet_route_info *info);
/* The oldest route from *@cursor on, which starts at 0. Add one to it to go on. */
bool lnet_route_next(struct lnet *lnet, unsigned long *cursor, struct lnet_route_info *info);
/* The best route to @net, a live one if there is any. Needs no lock. */
bool lnet_route_best(struct lnet *lnet, u32 net, struct lnet_route_info *info);

/* A local net has come or gone. */
void lnet_routes_nets_changed(struct lnet *lnet);
void lnet_routes_clear(struct lnet *lnet);

/* These two need no lock. Before the first NI, and after the last peer. */
int lnet_routes_create(struct lnet *lnet);
void lnet_routes_destroy(struct lnet *lnet);

#endif
