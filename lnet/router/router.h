/* SPDX-License-Identifier: GPL-2.0 */
/* What the layers above ask of the router, and what those below tell it through their hooks. */
#ifndef LNET_ROUTER_ROUTER_H
#define LNET_ROUTER_ROUTER_H

#include "lnet/transfer/arrival.h"

/* Sets lnet->routing, before the first NI. */
int lnet_routing_create(struct lnet *lnet);
/* Stops all timers, before the NIs go. Under lnet->mutex, as are the next four. */
void lnet_routing_stop(struct lnet *lnet);
/* A local net has come or gone. */
void lnet_router_nets_changed(struct lnet *lnet);

/* Turning it off begins to drain. */
void lnet_router_enable(struct lnet *lnet, bool enable);
/* 0 is the default. */
void lnet_router_set_buffers(struct lnet *lnet, enum lnet_pool_kind kind, u32 count);

struct lnet_router_info {
	enum lnet_router_state state;
	bool turned_off; /* at any time so far */
	struct {
		u32 buffers;
		int credits, min_credits;
		u64 bytes; /* allocated now */
	} pool[LNET_POOLS];
};

void lnet_router_read(struct lnet *lnet, struct lnet_router_info *info);

/* A neighbour's buffer credits on this router, and their low-water mark. Needs no lock. */
void lnet_router_credits(struct lnet_peer_ni *pni, int *credits, int *min_credits);

/* After the last message and the last peer. */
void lnet_routing_destroy(struct lnet *lnet);
/* Its last reference has gone: free pni->routing. */
void lnet_routing_peer_ni_freed(struct lnet_peer_ni *pni);

/* A ping has arrived on @ni from @source. Writes what rides on the reply, and returns its size. */
size_t lnet_routing_pinged(struct lnet_ni *ni, const struct lnet_nid *source, void *extra,
			   size_t room);
/* An ACK for this node whose signal is LNET_SIGNAL_ROUTING or above. */
void lnet_routing_signal(struct lnet_arrival *arrival);

/*
 * A header for another node has arrived, and forwarding is on. The message gets a buffer or is
 * discarded: now, or after LNET_RX_PAUSED before lnet_receive_unpause().
 */
enum lnet_rx_status lnet_forward_begin(struct lnet_arrival *arrival);
/* Unpauses it soon, if it is still paused: its connection has closed. */
void lnet_forward_abandon(struct lnet_arrival *arrival);
/* The payload of one that was not discarded has arrived, or failed to. Consumes the reference. */
void lnet_forward_received(struct lnet_arrival *arrival);
/* It has left this node, though its driver is not done with it. */
void lnet_forward_left(struct lnet_arrival *arrival);
/* It was sent on, or finally failed. The caller puts the message. */
void lnet_forward_done(struct lnet_arrival *arrival, int error);

#endif
