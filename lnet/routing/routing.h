/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the core asks of routing, and tells it. Unless noted, a call may sleep. */
#ifndef LNET_ROUTING_ROUTING_H
#define LNET_ROUTING_ROUTING_H

#include <lnet/logic/ping.h>

#include "lnet/msg/msg.h"

/* Sets lnet->routing, before the first NI. */
int lnet_routing_create(struct lnet *lnet);
/* Deletes the routes and stops all timers, before the NIs go. Under lnet->mutex. */
void lnet_routing_stop(struct lnet *lnet);
/* After the last message and the last peer. */
void lnet_routing_destroy(struct lnet *lnet);

/* Under RCU: is there a route, dead or alive? Does not sleep. */
bool lnet_route_exists(struct lnet *lnet, u32 net);
/* Under RCU: is any of them alive? Does not sleep. */
bool lnet_route_alive(struct lnet *lnet, u32 net);
/* Under RCU, and with routing's lock held, visits the usable routes. False if there is none at all. */
bool lnet_routes_visit(struct lnet *lnet, u32 net,
		       void (*visit)(void *context, struct lnet_peer_ni *gateway,
				     struct udsp_route *route),
		       void *context);
/* Under RCU: is the peer that has @pni a gateway that has not fallen silent? */
bool lnet_gateway_answers(const struct lnet_peer_ni *pni);
/* Under RCU. A message has found no live route to @net, or to @peer: its gateways are checked. */
void lnet_route_needed(struct lnet *lnet, u32 net);
void lnet_routes_needed(const struct lnet_peer *peer);

/* None of these sleeps. */
bool lnet_routing_forwards(struct lnet *lnet);
bool lnet_routing_advertised(struct lnet *lnet);
/* A message from a remote net has come through msg->path.hop. False drops it. */
bool lnet_routing_admit(struct lnet_msg *msg);
/* A ping has arrived on @ni from @source. Writes what rides on the reply, and returns its size. */
size_t lnet_routing_pinged(struct lnet_ni *ni, const struct lnet_nid *source, void *extra,
			   size_t room);
void lnet_routing_health_changed(struct lnet_peer_ni *pni, int from, int to);
/* A gateway's NIDs, flags or identity have changed, or a setting that routes depend on. */
void lnet_routing_gateway_changed(struct lnet *lnet);
/* Its last reference has gone: free pni->routing. */
void lnet_routing_peer_ni_freed(struct lnet_peer_ni *pni);

/* A reply or push from the peer that has @pni, already applied to it; NULL if discovery failed. */
void lnet_routing_peer_info(struct lnet_peer_ni *pni, const struct lnet_ping_info *info);
/* The driver's word on a neighbour. pni->down is already set. */
void lnet_routing_neighbour(struct lnet_peer_ni *pni, bool up);
/* A local net has come or gone. Under lnet->mutex. */
void lnet_routing_nets_changed(struct lnet *lnet);
/* An ACK for this node whose signal is LNET_SIGNAL_ROUTING or above. */
void lnet_routing_signal(struct lnet_msg *msg);

/*
 * A header for another node has arrived, and forwarding is on. Either point msg->xfer at a buffer
 * or call lnet_receive_discard(); and return LNET_RX_READY, or else LNET_RX_PAUSED and later do
 * so and call lnet_receive_unpause().
 */
enum lnet_rx_status lnet_forward_begin(struct lnet_msg *msg);
/* Unpause it soon, if it is still paused: its connection has closed. */
void lnet_forward_abandon(struct lnet_msg *msg);
/*
 * The payload of one that was not discarded has arrived, or xfer.error is set. Routing now owns
 * the reference: it puts it, or sets msg->target and msg->route and calls lnet_send(). That
 * releases msg->path, and resends within the usual rules.
 */
void lnet_forward_received(struct lnet_msg *msg);
/* It has left this node, at least once and before lnet_forward_done(), unless it failed. */
void lnet_forward_left(struct lnet_msg *msg);
/* It was sent on, or finally failed. The caller puts the message. */
void lnet_forward_done(struct lnet_msg *msg, int error);

#endif
