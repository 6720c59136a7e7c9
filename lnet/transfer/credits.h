/* SPDX-License-Identifier: GPL-2.0 */
/* A send holds one credit of its next hop, and then one of its NI, until it has left. */
#ifndef LNET_TRANSFER_CREDITS_H
#define LNET_TRANSFER_CREDITS_H

#include "lnet/transfer/send.h"

/* Before the NI is listed; and when its last message has ended. */
void lnet_credits_start(struct lnet_ni *ni);
void lnet_credits_stop(struct lnet_ni *ni);
/* Of the NI's credits, those that its next hop draws on. */
static inline struct lnet_ni_credits *lnet_credits_of(const struct lnet_send *send)
{
	return lnet_ni_credits_for(send->choice.ni, &send->choice.hop->nid);
}

/* Takes those that it lacks. False if it now waits at a gate. */
bool lnet_credits_take(struct lnet_send *send);
void lnet_credits_return(struct lnet_send *send, struct list_head *runnable);
/* @hop's net has come back, perhaps with another peer_credits. */
void lnet_credits_resize(struct lnet_peer_ni *hop, int limit);
/* Has those that wait for a credit of @hop's, to go by @ni, choose again. */
void lnet_credits_evict(struct lnet_peer_ni *hop, const struct lnet_ni *ni);

/* Under the gate's lock: moves the sends that can now have a credit to @runnable. */
void lnet_gate_serve(struct lnet_gate *gate, struct list_head *runnable);

/* The body may withdraw the one that it has been given. */
#define lnet_for_each_waiter(waiter, gate)                                             \
	for (struct lnet_waiter *waiter = (gate)->waiting,                             \
				*last_ = waiter ? waiter->all.previous : NULL, *next_; \
	     waiter && (next_ = waiter == last_ ? NULL : waiter->all.next, true); waiter = next_)

#endif
