/* SPDX-License-Identifier: GPL-2.0 */
/* A message that this node forwards, from its header's arrival until it has been sent on. */
#ifndef LNET_ROUTER_FORWARD_H
#define LNET_ROUTER_FORWARD_H

#include <lnet/logic/advert.h>
#include <lnet/logic/pool.h>

#include "lnet/router/buffer.h"
#include "lnet/transfer/arrival.h"

struct lnet_forward {
	struct lnet_arrival arrival;
	/* The neighbour that it came from, and the NI that it names. Their NIs are referenced. */
	struct lnet_peer_routing *from, *to;
	u8 pool; /* enum lnet_pool_kind */
	struct lnet_buffer buffer;
	u32 queue_ms; /* the age of the queue that it joined, if it got a buffer at once */
	struct lnet_ticket ticket; /* under pools->lock while it waits or holds a buffer */
};

static inline struct lnet_forward *lnet_forward_of(struct lnet_arrival *arrival)
{
	return container_of(arrival, struct lnet_forward, arrival);
}

static inline struct lnet_msg *lnet_forward_msg(struct lnet_forward *forward)
{
	return &forward->arrival.send.msg;
}

/* Resumes the paused messages on @settled, whose tickets have their verdict. */
void lnet_forward_settle(struct list_head *settled);

/* Tells the originator that @msg is undelivered, if it can be told. @nack has the NID and why. */
void lnet_nack_send(const struct lnet_msg *msg, struct lnet_nack *nack, const struct lnet_nid *via);
void lnet_nack_receive(struct lnet_arrival *arrival);
/* Tells the sender of @query how long its message may be queueing here. */
void lnet_backlog_send(struct lnet_forward *query);
/* Tells the router from which @forward came of the queue that it has joined. */
void lnet_backlog_push_back(struct lnet_forward *forward);
void lnet_backlog_receive(struct lnet_arrival *arrival);

#endif
