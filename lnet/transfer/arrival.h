/* SPDX-License-Identifier: GPL-2.0 */
/* A message that comes in. Its answer reuses it, so answering needs no memory. */
#ifndef LNET_TRANSFER_ARRIVAL_H
#define LNET_TRANSFER_ARRIVAL_H

#include "lnet/portal/portal.h"
#include "lnet/transfer/request.h"

/* A request's place in the budget of a service that holds slots. */
struct lnet_slot {
	struct lnet_client *client;
	u64 arrived_us, let_in_us;
	u32 id; /* 0 until the service has it */
	u8 window_credit; /* the class of that, at its sender's gate */
	bool excess; /* it had to wait for that */
};

struct lnet_arrival {
	struct lnet_send send; /* only its msg is in use until lnet_arrival_turn() */
	u8 reception; /* enum lnet_reception */
	u8 stage; /* a forward's, under its router's lock */
	bool looped; /* it is from this node */
	bool routed; /* its sender is not its source */
	bool reliable; /* its sender holds it until it is confirmed */
	bool barred; /* a fault rule or a check of its source drops it */
	bool owes_ack;
	bool in_dialogue; /* this node is likely to send to its sender next */
	bool succeeding; /* it has been another's successor */
	bool suspended; /* it broke off, and keeps its descriptor for another copy */
	struct lnet_inbox *inbox;
	struct lnet_request_msg *request; /* a REPLY's GET */
	struct lnet_arrival
		*successor; /* a later copy that waits for this one; under its box's lock */
	struct lnet_grant grant; /* for its answer */

	/* Not zeroed from here on. These two are referenced, or NULL once it no longer needs them. */
	struct lnet_ni *ni;
	struct lnet_peer_ni *hop;
	struct lnet_nid initiator;
	struct lnet_matching matching;
	struct lnet_waiter waiter; /* for a slot, or for a router's credit */
	struct lnet_slot slot;
	struct delayed_work expiry; /* while it is @suspended; holds a reference while pending */
};

static inline struct lnet_arrival *lnet_arrival_of(const struct lnet_msg *msg)
{
	return container_of((struct lnet_msg *)msg, struct lnet_arrival, send.msg);
}

/* lnet_rx_begin() without its checks, for loopback too. */
enum lnet_rx_status lnet_receive_begin(struct lnet_ni *ni, const struct lnet_hdr *hdr,
				       const struct lnet_processid *hop, unsigned int flags,
				       void *cookie, struct lnet_xfer **xfer, bool looped);
/* After a fault rule's delay. */
void lnet_receive_resume(struct lnet_arrival *arrival);
/* Finds a PUT, GET or REPLY its buffer, once it is known to be no duplicate. */
enum lnet_rx_status lnet_receive_match(struct lnet_arrival *arrival);
void lnet_receive_unparked(struct lnet_matching *matching);
/* It is not LNET_WANTED after all. Its payload is still to be read past. */
void lnet_receive_discard(struct lnet_arrival *arrival, enum lnet_reception why);
/* Lets the driver go on with a paused message. */
void lnet_receive_unpause(struct lnet_arrival *arrival);

/* Lets go of its NI and its neighbour. The second also puts it. */
void lnet_arrival_detach(struct lnet_arrival *arrival);
void lnet_arrival_put(struct lnet_arrival *arrival);
/* The path that retraces it. @far is its source, or NULL. */
struct udsp_way lnet_arrival_way(const struct lnet_arrival *arrival,
				 const struct lnet_peer_ni *far);
/* Readies its send. It keeps any news that comes from now on. */
void lnet_arrival_turn(struct lnet_arrival *arrival);
/* Readies it to be sent back as the @type that answers it; and sends it, consuming the reference. */
void lnet_arrival_turn_round(struct lnet_arrival *arrival, enum lnet_msg_type type);
void lnet_arrival_send_back(struct lnet_arrival *arrival);
/* Confirms a PUT whose event has been delivered, if its sender wants that. Consumes the reference. */
void lnet_arrival_answer_put(struct lnet_arrival *arrival);

/* A REPLY, or a reliable PUT or GET: only one copy gets to its descriptor. */
enum lnet_rx_status lnet_copy_begin(struct lnet_arrival *arrival);
/* This copy is whole, and counts. An ANSWERING one stays in its inbox. */
void lnet_copy_complete(struct lnet_arrival *arrival, enum lnet_arrival_state state);
/* This copy broke off. Consumes the reference. */
void lnet_copy_fail(struct lnet_arrival *arrival);
void lnet_copy_settle(struct lnet_arrival *arrival);
/* Drops it if it waits for an earlier copy. */
void lnet_copy_abandon(struct lnet_arrival *arrival);
void lnet_copy_leave(struct lnet_arrival *arrival);

#endif
