/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every message has. Each kind contains the one before, and all share one allocation:
 *
 *   lnet_msg < lnet_send < lnet_request_msg              a caller's PUT or GET
 *                        < lnet_arrival < lnet_forward   its send is the answer, or the way on
 *
 * One thread at a time owns a message, and only it touches the unmarked fields. A queue, a driver
 * and a fault rule each own what they hold. While it is @resting nobody does, and whoever brings it
 * news becomes the owner.
 */
#ifndef LNET_TRANSFER_MSG_H
#define LNET_TRANSFER_MSG_H

#include <lnet/logic/life.h>
#include <lnet/logic/tag.h>

#include "lnet/portal/md.h"
#include "lnet/topology/ni.h"
#include "lnet/topology/peer.h"

enum lnet_msg_kind {
	LNET_KIND_SIGNAL, /* a send, and no more */
	LNET_KIND_REQUEST,
	LNET_KIND_ARRIVAL,
	LNET_KIND_FORWARD,
};

/* Callers' messages wait for answers, so they must not use up what those answers need. */
enum lnet_reserve {
	LNET_RESERVE_CALLERS,
	LNET_RESERVE_OWN, /* what arrives, and pings */
	LNET_RESERVE_NONE,
};

/* A set of enum lnet_life_event. The last two say how it arrived. */
#define LNET_NEWS(event) (1U << LNET_ON_##event)
#define LNET_NEWS_ACKED (LNET_NEWS(ARRIVED) | BIT(30))
#define LNET_NEWS_REPLIED (LNET_NEWS(ARRIVED) | BIT(31))
/* These stay; the rest pass. */
#define LNET_NEWS_FINAL (LNET_NEWS_ACKED | LNET_NEWS_REPLIED | LNET_NEWS(CANCELLED))

struct lnet_msg {
	struct lnet *lnet;
	refcount_t ref;
	u8 kind, reserve;
	bool outgoing; /* its send has begun */
	bool signal; /* of our extensions, or a path's probe: not counted as stock counts */
	bool counted;
	bool resting; /* under @lock */
	unsigned int news; /* likewise */
	void *buffer; /* its payload, if that is not in a descriptor; freed with it */
	struct lnet_tag tag;
	struct lnet_operation op;

	/* Not zeroed from here on. */
	spinlock_t lock;
	struct list_head queue; /* these two are for whoever holds it */
	u64 due_ms;
	struct work_struct work;
	struct bio_vec buffer_vec;
	struct lnet_xfer xfer;
};

/* Zeroes the fields of *@object from @first up to @end. */
#define lnet_zero(object, first, end)                                  \
	memset((u8 *)(object) + offsetof(typeof(*(object)), first), 0, \
	       offsetof(typeof(*(object)), end) - offsetof(typeof(*(object)), first))

static inline struct lnet_msg *lnet_msg_of(const struct lnet_xfer *xfer)
{
	return container_of((struct lnet_xfer *)xfer, struct lnet_msg, xfer);
}

static inline bool lnet_msg_has(const struct lnet_msg *msg, unsigned int news)
{
	return (READ_ONCE(msg->news) & news) == news;
}

static inline bool lnet_msg_is_put_or_get(const struct lnet_msg *msg)
{
	return msg->xfer.hdr.type == LNET_MSG_PUT || msg->xfer.hdr.type == LNET_MSG_GET;
}

/* A ping, a push or a probe. */
static inline bool lnet_msg_is_own(const struct lnet_msg *msg)
{
	return lnet_msg_is_put_or_get(msg) && msg->xfer.hdr.portal == LNET_RESERVED_PORTAL;
}

static inline enum lnet_class lnet_msg_size_class(const struct lnet_msg *msg)
{
	return msg->xfer.hdr.payload_length <= LNET_SMALL_PAYLOAD ? LNET_SMALL : LNET_ORDINARY;
}

/* As its header and descriptor say; a rule may expedite it too. */
static inline enum lnet_class lnet_msg_class(const struct lnet_msg *msg)
{
	if (msg->xfer.hdr.type == LNET_MSG_ACK || lnet_msg_is_own(msg) ||
	    msg->tag.flags & LNET_TAG_EXPEDITED ||
	    (msg->op.md && msg->op.md->options & LNET_MD_EXPEDITE))
		return LNET_EXPEDITED;
	return lnet_msg_size_class(msg);
}

/* Readies @waiter to ask for a credit of @class for @msg. */
static inline void lnet_msg_ask(const struct lnet_msg *msg, struct lnet_waiter *waiter, u8 class)
{
	const bool overtaking = lnet_setting(msg->lnet, overtaking);

	waiter->credit = overtaking ? class : LNET_ORDINARY;
	waiter->plain = lnet_msg_size_class(msg);
	waiter->is_ack = msg->xfer.hdr.type == LNET_MSG_ACK;
}

/* @size is that of the largest kind. */
int lnet_msg_cache_init(size_t size);
void lnet_msg_cache_exit(void);
/* As many as fill an eighth of memory. */
s64 lnet_msgs_affordable(void);
bool lnet_reserve_is_spent(enum lnet_reserve reserve);

/*
 * With a reserve, it sleeps until there is memory. NULL once the instance is stopping, or at a
 * container's limit. The rest of its kind is for the caller to initialise.
 */
struct lnet_msg *lnet_msg_alloc(struct lnet *lnet, enum lnet_msg_kind kind,
				enum lnet_reserve reserve);
void lnet_msg_put(struct lnet_msg *msg);

/* Points msg->xfer at msg->buffer, or else at its part of its descriptor. */
void lnet_msg_map(struct lnet_msg *msg);
/* In the counters of the node, and of @ni and @hop unless @ni is NULL. */
void lnet_msg_count(struct lnet_msg *msg, struct lnet_ni *ni, struct lnet_peer_ni *hop,
		    enum lnet_fate fate);

/* True if @msg was resting: the caller now owns it, and must lnet_msg_settle() it. */
bool lnet_msg_tell(struct lnet_msg *msg, unsigned int news);
/* Acts on the news of a message that was resting. */
void lnet_msg_settle(struct lnet_msg *msg);
/* Tells it, and has a work item settle it. Does not sleep. */
void lnet_msg_notify(struct lnet_msg *msg, unsigned int news);
void lnet_msg_unlinked(struct lnet_operation *op);

/* What an owner's step gives once the message has ended, rests, or has passed to another. */
#define LNET_NO_EVENT LNET_LIFE_EVENTS

/* For its owner: the most pressing news. With none, it now rests. */
enum lnet_life_event lnet_msg_next_news(struct lnet_msg *msg);
/* Likewise: forgets all but the news that is in @kept. */
void lnet_msg_keep_news(struct lnet_msg *msg, unsigned int kept);

#endif
