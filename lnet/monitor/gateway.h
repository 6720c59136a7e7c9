/* SPDX-License-Identifier: GPL-2.0 */
/* Whether routes are alive: what changes that, and the checks of their gateways. */
#ifndef LNET_MONITOR_GATEWAY_H
#define LNET_MONITOR_GATEWAY_H

#include "lnet/topology/ni.h"
#include "lnet/topology/route.h"

/* A reply or push from the peer that has @pni, already applied to it; NULL if discovery failed. */
void lnet_gateway_described(struct lnet_peer_ni *pni, const struct lnet_ping_info *info);
/* The driver's word on a neighbour. pni->down is already set. */
void lnet_gateway_connected(struct lnet_peer_ni *pni, bool up);
/* Does not sleep, and nor do the next three. */
void lnet_gateway_health_changed(struct lnet_peer_ni *pni);
/* A message from a remote net has come through @hop. False drops it. */
bool lnet_route_admits(struct lnet_ni *ni, struct lnet_peer_ni *hop, const struct lnet_hdr *hdr);
/* Under RCU. A message has found no live route to @net, or to @peer: its gateways are checked. */
void lnet_route_needed(struct lnet *lnet, u32 net);
void lnet_routes_needed(const struct lnet_peer *peer);

/* Under lnet->mutex. The first gives the gateway of @pni, made if need be; or NULL. */
struct lnet_gateway *lnet_gateway_obtain(struct lnet_peer_ni *pni);
void lnet_gateway_remove_if_unused(struct lnet_gateway *gateway);
void lnet_gateway_put(struct lnet_gateway *gateway);
void lnet_gateways_review(struct work_struct *work);
/* Every gateway of the peer that has @pni is to be checked by then. */
void lnet_gateway_check_within(struct lnet_peer_ni *pni, unsigned int delay_ms);

/* The rest are called under routes->lock. */

/* Brings the stored state of one route, or of all through a gateway, up to date. */
void lnet_route_review(struct lnet_route *route);
void lnet_gateway_review(struct lnet_gateway *gateway);
/* The gateway's own word, or if @info is NULL its silence. */
void lnet_gateway_apply(struct lnet_gateway *gateway, const struct lnet_ping_info *info);

void lnet_gateway_check_work(struct work_struct *work);
void lnet_gateway_check_soon(struct lnet_gateway *gateway, unsigned int delay_ms);
/* Sets the time of the next check by how its routes stand. */
void lnet_gateway_plan_check(struct lnet_gateway *gateway);

#endif
