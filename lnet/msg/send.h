/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of sending. One message's end can let many others go on, so these never do that
 * themselves: they add them to @runnable, which the outermost caller gives to lnet_send_run().
 */
#ifndef LNET_MSG_SEND_H
#define LNET_MSG_SEND_H

#include <linux/sizes.h>

#include "lnet/msg/msg.h"

/* Keeps any deadline within what jiffies can compare. */
#define LNET_DEADLINE_MAX_S 1000000U

/* In seconds. */
static inline unsigned long lnet_transaction_timeout(const struct lnet *lnet)
{
	return min(lnet_setting(lnet, transaction_timeout), LNET_DEADLINE_MAX_S);
}

/* Takes each message on from its step, until the list is empty. */
void lnet_send_run(struct list_head *runnable);
/* Turns an incoming message round, to be sent as the @type that answers it. */
void lnet_send_turn_round(struct lnet_msg *msg, enum lnet_msg_type type);
/* A signal with @hdr's body, free to take any path; or NULL. */
struct lnet_msg *lnet_signal_alloc(struct lnet *lnet, const struct lnet_hdr *hdr,
				   const struct lnet_nid *target);
void lnet_send_soon(struct lnet_msg *msg);
/* Gives an ACK one of our meanings. */
void lnet_send_as_signal(struct lnet_msg *msg, enum lnet_signal signal);

/* True once @msg holds both its credits; otherwise a gate has it. */
bool lnet_credits_take(struct lnet_msg *msg);
void lnet_credits_return(struct lnet_msg *msg, struct list_head *runnable);
/* @hop's net has come back, perhaps with another peer_credits. */
void lnet_credits_resize(struct lnet_peer_ni *hop, int limit);
/* Has those that wait for a credit of @hop's, to go by @ni, choose again. */
void lnet_credits_evict(struct lnet_peer_ni *hop, const struct lnet_ni *ni);

/* The driver, or a fault rule, has finished with this attempt. */
void lnet_outcome_of_attempt(struct lnet_msg *msg, struct list_head *runnable);
void lnet_outcome_settle(struct lnet_msg *msg, struct list_head *runnable);
/* lnet_identity_obstacle() has stopped it. It holds no credit. */
void lnet_outcome_await_identity(struct lnet_msg *msg, struct list_head *runnable);
/* Delivers its last events, and puts it. It holds no credit. */
void lnet_outcome_finish(struct lnet_msg *msg, int error);

static inline bool lnet_msg_is_request(const struct lnet_msg *msg)
{
	return msg->xfer.hdr.type == LNET_MSG_PUT || msg->xfer.hdr.type == LNET_MSG_GET;
}

/* A needless copy of it costs little. */
static inline bool lnet_msg_is_small(const struct lnet_msg *msg)
{
	return msg->xfer.hdr.payload_length <= SZ_64K;
}

/* A ping, a push or a probe. */
static inline bool lnet_msg_is_own(const struct lnet_msg *msg)
{
	return lnet_msg_is_request(msg) && msg->xfer.hdr.portal == LNET_RESERVED_PORTAL;
}

static inline bool lnet_msg_is_routed(const struct lnet_msg *msg)
{
	return msg->path.dst != msg->path.hop;
}

#endif
