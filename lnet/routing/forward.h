/* SPDX-License-Identifier: GPL-2.0 */
/* A message that this node forwards, from its header's arrival until it has been sent on. */
#ifndef LNET_ROUTING_FORWARD_H
#define LNET_ROUTING_FORWARD_H

#include "lnet/msg/msg.h"
#include "lnet/routing/buffer.h"

enum lnet_forward_stage {
	LNET_FORWARD_AWAITS_CREDIT,
	LNET_FORWARD_AWAITS_BUFFER,
	LNET_FORWARD_ADMITTED,
	LNET_FORWARD_REFUSED,
};

struct lnet_forward {
	/* The neighbour that it came from, and the NI that it names. Their NIs are referenced. */
	struct lnet_peer_routing *from, *to;
	u8 pool; /* enum lnet_pool_kind */
	bool transit; /* its next hop is another router */
	struct lnet_buffer buffer;

	u8 stage; /* under pools->lock, once it has had to wait */
	/* Under its sender's lock. */
	u8 credit_class;
	struct list_head credit_node; /* empty unless it holds one of its sender's credits */
	u64 since; /* when it took that credit */
};

/* Resumes the paused messages on @settled, which the pools have admitted or refused. */
void lnet_forward_settle(struct lnet *lnet, struct list_head *settled);

/* Tells the originator that @msg is undelivered, if it can be told. */
void lnet_nack_send(struct lnet_msg *msg, const struct lnet_nid *dst, const struct lnet_nid *via,
		    bool blames_nid);
void lnet_nack_receive(struct lnet_msg *msg);

#endif
