/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A message that leaves this node. One's end can let many others go on, so no step does that itself:
 * it adds them to @runnable, which the outermost caller gives to lnet_send_run().
 */
#ifndef LNET_TRANSFER_SEND_H
#define LNET_TRANSFER_SEND_H

#include "lnet/path/choice.h"
#include "lnet/transfer/msg.h"

enum lnet_credits {
	LNET_NO_CREDIT,
	LNET_PEER_CREDIT, /* it has this, or waits for it */
	LNET_BOTH_CREDITS, /* likewise its NI's, after that */
	LNET_LONE_CREDIT, /* as the first, but it needs no other */
};

struct lnet_send {
	struct lnet_msg msg;
	struct lnet_life life;
	u8 class;
	u8 credits; /* enum lnet_credits */
	u8 peer_credit; /* the class of that */
	bool waited; /* at some gate */
	bool injected; /* a fault rule failed this attempt */
	bool awaited; /* it is in choice.hop->awaited */
	bool answered_again; /* its first confirmation was drawn by a query, or is a copy */
	bool unhurried; /* as LNET_XFER_UNHURRIED says */
	bool is_probe; /* it tests one path */
	struct lnet_choice choice;
	struct lnet_peer_ni *named; /* referenced: the one that has @target, if that is at hand */
	struct lnet_peer *discovering; /* referenced, while it is on that peer's list */
	struct lnet_window *window[LNET_WINDOWS]; /* in which it has or awaits a place */
	/* The way that its first confirmation came; only compared. Under the lock of its box. */
	const struct lnet_ni *answered_on;
	const struct lnet_peer_ni *answered_by;
	u32 kept_us; /* how long that confirmation was kept back; likewise */
	u64 unseen_ms; /* when its receiver said that it had not got it, or 0; written likewise */

	/* Not zeroed from here on. */
	int error; /* that came with its latest event; for discovery's, under that peer's lock */
	u64 born_ms, expires_ms;
	u64 confirmations; /* the peers', just before its path was chosen */
	struct lnet_wait wait; /* under choice.hop->lock while it is @awaited */
	struct list_head node; /* in that list, or its peer's */
	struct list_head *runnable; /* its owner's, while it is in its driver's send() */
	struct lnet_waiter waiter;
	struct lnet_nid target; /* as the caller named it */
	struct lnet_path_spec spec;
};

static inline struct lnet_send *lnet_send_of(const struct lnet_msg *msg)
{
	return container_of((struct lnet_msg *)msg, struct lnet_send, msg);
}

static inline void lnet_send_init(struct lnet_send *send)
{
	lnet_zero(send, life, error);
	send->msg.outgoing = true;
}

static inline bool lnet_send_is_routed(const struct lnet_send *send)
{
	return send->choice.dst != send->choice.hop;
}

static inline bool lnet_send_is_reliable(const struct lnet_send *send)
{
	return send->life.delivery == LNET_DELIVERY_RELIABLE;
}

static inline enum lnet_life_event lnet_send_unsendable(struct lnet_send *send, int error)
{
	send->error = error;
	return LNET_ON_UNSENDABLE;
}

static inline u64 lnet_transaction_timeout_ms(const struct lnet *lnet)
{
	return (u64)lnet_setting(lnet, transaction_timeout) * MSEC_PER_SEC;
}

/*
 * Sends it to send->target as send->spec says, and consumes the reference. The header is complete
 * but for its destination NID and, unless it is forwarded, its source.
 */
void lnet_send(struct lnet_send *send);
/* After a fault rule's delay. */
void lnet_send_resume(struct lnet_send *send);
/* For its owner: leads it from @event on, for as long as it is that. */
void lnet_send_follow(struct lnet_send *send, enum lnet_life_event event);
/* Takes each message on from the wait that it was in, until the list is empty. */
void lnet_send_run(struct list_head *runnable);

/* The steps of that. Each returns the next event, or LNET_NO_EVENT. */
enum lnet_life_event lnet_send_choose(struct lnet_send *send);
enum lnet_life_event lnet_send_queue(struct lnet_send *send, struct list_head *runnable);
enum lnet_life_event lnet_send_granted(struct lnet_send *send, struct list_head *runnable);
enum lnet_life_event lnet_send_transmit(struct lnet_send *send, struct list_head *runnable);
enum lnet_life_event lnet_send_to_driver(struct lnet_send *send, struct list_head *runnable);
/* The driver, or a fault rule, has finished with this attempt. */
enum lnet_life_event lnet_send_attempted(struct lnet_send *send, struct list_head *runnable);
/* Delivers its last events, and puts it. It holds no credit, and was in the state @from. */
void lnet_send_end(struct lnet_send *send, enum lnet_life_end end, enum lnet_life_state from);

#endif
