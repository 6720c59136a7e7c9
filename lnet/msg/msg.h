/* SPDX-License-Identifier: GPL-2.0 */
/* A message, from the moment it is accepted or its header arrives until its last event. */
#ifndef LNET_MSG_MSG_H
#define LNET_MSG_MSG_H

#include <lnet/api.h>
#include <lnet/driver.h>
#include <lnet/logic/tag.h>
#include <lnet/logic/window.h>

#include "lnet/msg/cache.h"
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
	LNET_STEP_AWAIT, /* an answer */
	LNET_STEP_PAUSE, /* before a resend */
	LNET_STEP_DISCOVERY,
	LNET_STEP_IDENTITY, /* until a NID on its path has said whose it is */
};

/* What other threads tell a message. They stay set, but for LNET_NEWS_PASSING. */
enum lnet_news {
	LNET_NEWS_ACKED = BIT(0),
	LNET_NEWS_REPLIED = BIT(1),
	LNET_NEWS_TAKEN = BIT(2), /* it arrived, and no response will follow */
	LNET_NEWS_LOST = BIT(3), /* this attempt may never arrive */
	LNET_NEWS_EXPIRED = BIT(4),
	LNET_NEWS_CANCELLED = BIT(5),
	LNET_NEWS_REBOOTED = BIT(6), /* another incarnation knows nothing of it */
	LNET_NEWS_DUE = BIT(7), /* msg->due has come */
	LNET_NEWS_UNSEEN = BIT(8), /* its receiver has not got it yet */
	LNET_NEWS_RIVAL = BIT(9), /* incoming: a later copy waits */
	LNET_NEWS_MISDIRECTED = BIT(10), /* another incarnation has refused its only copy */
	LNET_NEWS_STRANDED = BIT(11), /* its path has fallen, and it is worth a copy by another */
	LNET_NEWS_SEEN = BIT(12), /* its receiver is busy with it */

	LNET_NEWS_ARRIVED = LNET_NEWS_ACKED | LNET_NEWS_REPLIED | LNET_NEWS_TAKEN,
	LNET_NEWS_PASSING = LNET_NEWS_LOST | LNET_NEWS_DUE | LNET_NEWS_UNSEEN | LNET_NEWS_RIVAL |
			    LNET_NEWS_REBOOTED | LNET_NEWS_MISDIRECTED | LNET_NEWS_STRANDED |
			    LNET_NEWS_SEEN,
};

/* How far the copies of one reliable message have got at its receiver. */
struct lnet_arrival {
	struct lnet_msg *msg; /* the copy that holds the descriptor, or a GET's REPLY */
	struct lnet_arrival_record record;
};

/* An incoming request's place in the budget of a service that holds slots. */
struct lnet_slot {
	struct lnet_client *client;
	u64 arrived_us, let_in_us;
	u32 id; /* 0 until the service has it */
	u8 window_class; /* of its credit at its sender's gate */
	bool excess; /* it had to wait for that */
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
	u8 peer_credit_class;
	u8 resends;
	u8 doubts; /* of those, the ones made with no proof that it was lost */
	u8 refusals; /* by an incarnation that it was not meant for */
	u8 reserve; /* enum lnet_reserve */
	bool incoming : 1;
	bool forwarded : 1; /* routing is told how it ends */
	bool signal : 1; /* of our extensions, or a path's probe: not counted as stock counts */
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
	bool routed : 1; /* incoming: its sender is not its source */
	bool dropped : 1; /* incoming */
	bool condemned : 1; /* incoming: a fault rule drops it */
	bool duplicate : 1; /* incoming: another copy counts instead */
	bool refused : 1; /* incoming: there was no memory to remember it by */
	bool injected : 1; /* a fault rule failed this attempt */
	bool watched : 1; /* on path.hop->watch */
	bool insistent : 1; /* the next attempt dials despite any backoff */
	bool waited : 1; /* at some gate */
	bool window_waited : 1;
	bool owes_ack : 1; /* incoming: its sender is to get an ACK */
	bool looped; /* incoming, from this node */
	bool succeeding; /* incoming: it has been another's successor */
	u8 chases; /* times that it was overdue; under path.hop->lock */
	bool doubted; /* its path fell into doubt while it waited; likewise */
	struct list_head queue;
	unsigned long due; /* jiffies, for whoever holds it */

	/* An incoming message has only path.ni and path.hop. */
	struct lnet_choice path;
	u64 confirmations; /* the peers', just before the path was chosen */
	/* The way that its first confirmation came; only compared. Under the lock of its box. */
	const struct lnet_ni *answered_on;
	const struct lnet_peer_ni *answered_by;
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
	struct lnet_arrival reply; /* a GET's; under reply_lock */
	struct lnet_forward *forward; /* routing's */
	struct lnet_window *window; /* in which it has or awaits a place */
	struct lnet_grant grant; /* in the answer to a PUT; at its sender, under the outbox's lock */

	unsigned long born, response_deadline; /* jiffies */
	unsigned long left_at; /* jiffies; like @due, under path.hop->lock while it is watched */
	struct list_head awaiting_node; /* under path.hop->lock, or the lock of @discovering */
	struct lnet_portal *parked_on; /* under that portal's lock */

	bool resting; /* under @lock */
	unsigned int news; /* likewise */

	/* Not zeroed from here on. */
	spinlock_t lock, reply_lock;
	struct work_struct work;
	union {
		struct {
			struct lnet_nid target, source, sender, initiator;
			unsigned int length;
		} ack;
		u64 forward_room[11]; /* what @forward points to */
	};
	struct lnet_waiter waiter;
	struct lnet_peer *discovering; /* referenced, in LNET_STEP_DISCOVERY */
	int discovery_error; /* under its lock */
	union {
		u64 departed_us; /* with @window */
		struct lnet_slot slot;
	};
	struct lnet_nid target; /* as the caller named it */
	struct lnet_path_request route;
	struct lnet_xfer xfer;
};

static inline struct lnet_msg *lnet_msg_of(const struct lnet_xfer *xfer)
{
	return container_of((struct lnet_xfer *)xfer, struct lnet_msg, xfer);
}

static inline void lnet_msg_note_answer(struct lnet_msg *msg, const struct lnet_msg *ack)
{
	if (READ_ONCE(msg->news) & LNET_NEWS_ARRIVED)
		return;
	msg->answered_on = ack->path.ni;
	msg->answered_by = ack->path.hop;
}

/*
 * With a reserve, it sleeps until there is memory. NULL once the instance is stopping, or
 * at a container's limit.
 */
struct lnet_msg *lnet_msg_alloc(struct lnet *lnet, enum lnet_reserve reserve);
void lnet_msg_put(struct lnet_msg *msg);
/* Beyond max_messages, what peers can make this node keep is refused. */
bool lnet_has_too_many_msgs(struct lnet *lnet);
/* As its header and descriptor say; a rule may expedite it too. */
enum lnet_class lnet_msg_class(const struct lnet_msg *msg);
/* In the counters of the node and of msg->path. */
void lnet_msg_count(struct lnet_msg *msg, enum lnet_fate fate);

/* True if @msg was resting: the caller now owns it, and must lnet_msg_settle() it. */
bool lnet_msg_tell(struct lnet_msg *msg, unsigned int news);
/* For its owner. Clears LNET_NEWS_PASSING. */
unsigned int lnet_msg_take_news(struct lnet_msg *msg);
/* Gives up ownership, unless there is news beyond @known. */
bool lnet_msg_rest(struct lnet_msg *msg, unsigned int known);
/* Acts on the news of a message that was resting. */
void lnet_msg_settle(struct lnet_msg *msg);
/* Tells it, and has a work item settle it. Does not sleep. */
void lnet_msg_notify(struct lnet_msg *msg, unsigned int news);

/*
 * Sends @msg to msg->target as msg->route says, and consumes the reference. The header is
 * complete but for its destination NID and, unless it is forwarded, its source.
 */
void lnet_send(struct lnet_msg *msg);
void lnet_send_resume(struct lnet_msg *msg);

/* An expedited ACK with @hdr's body, which nobody waits for. @source and @via may be NULL. */
void lnet_send_signal(struct lnet *lnet, const struct lnet_hdr *hdr, const struct lnet_nid *target,
		      const struct lnet_nid *source, const struct lnet_nid *via);

/* lnet_rx_begin() without its checks, for loopback too. */
enum lnet_rx_status lnet_receive_begin(struct lnet_ni *ni, const struct lnet_hdr *hdr,
				       const struct lnet_processid *hop, unsigned int flags,
				       void *cookie, struct lnet_xfer **xfer, bool looped);
/* After a fault rule's delay. */
void lnet_receive_resume(struct lnet_msg *msg);
/* Finds an incoming PUT, GET or REPLY its buffer, once it is known to be no duplicate. */
enum lnet_rx_status lnet_receive_match(struct lnet_msg *msg);
/* Points msg->xfer at its part of msg->md, or at msg->buffer. */
void lnet_msg_map(struct lnet_msg *msg);
/* Marks an incoming message as dropped. Its payload is still to be read past. */
void lnet_receive_discard(struct lnet_msg *msg);
/* Confirms a PUT whose event has been delivered, if its sender wants that. Consumes the reference. */
void lnet_receive_answer_put(struct lnet_msg *msg);
/* Lets the driver go on with a paused message. */
void lnet_receive_unpause(struct lnet_msg *msg);

/*
 * A router could not deliver the message of type @type that @handle names: it is resent at once if
 * that is safe, and otherwise ended. False if no such message awaits an answer.
 */
bool lnet_delivery_refused(struct lnet *lnet, const struct lnet_wire_handle *handle,
			   enum lnet_msg_type type);

#endif
