/* SPDX-License-Identifier: GPL-2.0 */
/* A message, from the moment it is accepted or its header arrives until its last event. */
#ifndef LNET_MSG_MSG_H
#define LNET_MSG_MSG_H

#include <lnet/api.h>
#include <lnet/driver.h>
#include <lnet/logic/tag.h>

#include "lnet/net/ni.h"
#include "lnet/peer/peer.h"
#include "lnet/select/select.h"

/* What the thread that owns an outgoing message does next. */
enum lnet_send_step {
	LNET_STEP_CHOOSE,
	LNET_STEP_PEER_CREDIT,
	LNET_STEP_NI_CREDIT,
	LNET_STEP_TRANSMIT,
	LNET_STEP_DRIVER,
};

/* What other threads tell a message. They stay set, but for LNET_NEWS_LOST. */
enum lnet_news {
	LNET_NEWS_ACKED = BIT(0),
	LNET_NEWS_REPLIED = BIT(1),
	LNET_NEWS_TAKEN = BIT(2), /* it arrived, and no response will follow */
	LNET_NEWS_LOST = BIT(3), /* this attempt may never arrive */
	LNET_NEWS_EXPIRED = BIT(4),
	LNET_NEWS_CANCELLED = BIT(5),
	LNET_NEWS_REBOOTED = BIT(6),
};

/* How far the copies of one reliable message have got at its receiver. */
struct lnet_arrival {
	struct lnet_msg *msg; /* the copy that holds the descriptor, or a GET's REPLY */
	u32 sequence;
	u32 length : 24; /* accepted */
	u32 state : 8;
};

/*
 * One thread at a time owns a message, and only it touches the unmarked fields. A queue, a driver
 * and a fault rule each own what they hold. While it is @resting nobody does, and whoever clears
 * that flag becomes the owner.
 */
struct lnet_msg {
	struct lnet *lnet;
	refcount_t ref;
	u8 step;
	u8 class; /* enum lnet_class */
	u8 resends, resend_limit;
	bool incoming : 1;
	bool forwarded : 1; /* routing is told how it ends */
	bool signal : 1; /* an ACK of our extensions: not counted as stock counts */
	bool reliable : 1; /* held until its receiver confirms it */
	bool wants_response : 1; /* an ACK or a REPLY, for the caller */
	bool checked : 1; /* asks for an ACK that the caller will not see */
	bool tracked : 1; /* a missing response unlinks its descriptor */
	bool probe : 1;
	bool needs_discovery : 1;
	bool has_credits : 1;
	bool in_doubt : 1; /* some attempt may have arrived */
	bool reported : 1; /* its event has been delivered */
	bool counted : 1;
	struct list_head queue;
	unsigned long due; /* jiffies, for whoever holds it */
	struct work_struct work;

	/* An incoming message has only path.ni and path.hop. */
	struct lnet_path path;
	int hop_breaks, dst_breaks; /* as they stood when the path was chosen */
	struct lnet_nid initiator;

	struct lnet_libmd *md;
	struct list_head md_node; /* under md->lock */
	unsigned int md_offset, md_length;
	void *buffer; /* in place of a descriptor; freed with the message */
	struct bio_vec buffer_vec;

	struct lnet_tag tag;
	struct lnet_outbox *outbox;
	struct lnet_inbox *inbox;
	struct lnet_msg *request; /* an incoming REPLY's GET */
	struct lnet_msg *successor; /* a later copy that waits for this one; under the box's lock */
	struct lnet_arrival reply; /* a GET's; under outbox->lock */
	struct lnet_forward *forward; /* routing's */

	unsigned long response_deadline; /* jiffies */
	unsigned long left_at, query_at; /* jiffies; under path.hop->lock while it awaits */
	struct list_head awaiting_node; /* under path.hop->lock */
	struct lnet_portal *parked_on; /* under that portal's lock */

	spinlock_t lock; /* guards the next three */
	bool resting;
	unsigned int news;
	struct {
		struct lnet_nid source, sender;
		unsigned int length;
	} ack;

	/* Not zeroed from here on. */
	struct lnet_nid target; /* as the caller named it */
	struct lnet_path_request route;
	struct lnet_xfer xfer;
};

static inline struct lnet_msg *lnet_msg_of(const struct lnet_xfer *xfer)
{
	return container_of((struct lnet_xfer *)xfer, struct lnet_msg, xfer);
}

/* Sleeps until there is memory. NULL once the instance is stopping. */
struct lnet_msg *lnet_msg_alloc(struct lnet *lnet);
void lnet_msg_put(struct lnet_msg *msg);
void lnet_path_release(struct lnet_path *path);

/*
 * Sends @msg to msg->target as msg->route says, and consumes the reference. The header is
 * complete but for its destination NID and, unless it is forwarded, its source.
 */
void lnet_send(struct lnet_msg *msg);
void lnet_send_resume(struct lnet_msg *msg);

/* An expedited ACK with @hdr's body, which nobody waits for. @source and @via may be NULL. */
void lnet_send_signal(struct lnet *lnet, const struct lnet_hdr *hdr, const struct lnet_nid *target,
		      const struct lnet_nid *source, const struct lnet_nid *via);

/* After a fault rule's delay. */
void lnet_receive_resume(struct lnet_msg *msg);
/* Marks an incoming message as dropped. Its payload is still to be read past. */
void lnet_receive_discard(struct lnet_msg *msg);
/* Lets the driver go on with a paused message. */
void lnet_receive_unpause(struct lnet_msg *msg);

/*
 * A router could not deliver the message of type @type that @handle names: it is resent at once if
 * that is safe, and otherwise ended. False if no such message awaits an answer.
 */
bool lnet_delivery_refused(struct lnet *lnet, const struct lnet_wire_handle *handle,
			   enum lnet_msg_type type);

#endif
