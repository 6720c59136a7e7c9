/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who may have a router's buffers; docs/protocol.md has the rules. A message that waits for one
 * stops its whole connection. Times are milliseconds, and all three structures start zeroed.
 */
#ifndef LNET_LOGIC_POOL_H
#define LNET_LOGIC_POOL_H

#include <lnet/logic/gate.h>

/* After this, a destination that has taken nothing, or a silent neighbour, holds nobody up. */
#define LNET_STUCK_MS 5000

enum lnet_admission {
	LNET_BUFFER_UNASKED,
	LNET_BUFFER_AWAITED,
	LNET_BUFFER_GRANTED,
	LNET_BUFFER_DENIED, /* the message is dropped */
	LNET_BUFFER_POSTPONED, /* the same, and its origin is to keep it until there is room */
};

struct lnet_ticket_link {
	struct lnet_ticket *next, *previous;
};

/* A message's request for a buffer. */
struct lnet_ticket {
	/* Its owner sets these six before it enters. */
	struct lnet_share *share;
	const struct lnet_nid *origin;
	bool urgent; /* its class goes before that of most in its pool */
	bool transit; /* its next hop is another router */
	bool postponable; /* its origin can send it again, and it may be in other messages' way */
	bool arriving; /* its owner clears this, without a lock, when the whole payload is here */

	uint8_t admission;
	uint64_t since; /* it has had that admission */
	struct lnet_ticket_link link;
};

struct lnet_share_link {
	struct lnet_share *next, *previous;
};

/* What one destination has of a pool. */
struct lnet_share {
	uint32_t held;
	uint8_t passed; /* urgent messages in a row that have had a buffer while another waited */
	uint64_t moved_at;
	struct lnet_ticket *holders; /* the oldest first */
	struct lnet_ticket *waiting[2]; /* by urgency */
	struct lnet_share_link link;
};

struct lnet_pool {
	uint32_t limit, held, queued;
	uint32_t in_transit; /* of those that are held */
	bool closed;
	uint64_t moved_at;
	struct lnet_share *blocked; /* those that have waiters, in turn */
};

LNET_C_BEGIN

/* These two set its admission. The second is for a ticket at any stage. */
void lnet_pool_enter(struct lnet_pool *pool, struct lnet_ticket *ticket, uint64_t now);
void lnet_pool_leave(struct lnet_pool *pool, struct lnet_ticket *ticket, uint64_t now);
/* A waiter that now has a buffer, or NULL. Call it until then, after leaving or a new limit. */
struct lnet_ticket *lnet_pool_next(struct lnet_pool *pool, uint64_t now);
/* Ends the waits that have no prospect. Returns those tickets, chained by link.next. */
struct lnet_ticket *lnet_pool_turn_away(struct lnet_pool *pool, uint64_t now);
/* How long a message for the destination may be held up here, in its connection too. */
uint64_t lnet_share_backlog(const struct lnet_share *share, uint64_t now);

LNET_C_END

/*
 * How long the destination's oldest message has been here. One that is still arriving waits for its
 * sender, and says nothing of the destination.
 */
static inline uint64_t lnet_share_delay(const struct lnet_share *share, uint64_t now)
{
	const volatile struct lnet_ticket *holder = share->holders;

	for (uint32_t left = share->held; left && now > holder->since; left--) {
		if (!holder->arriving)
			return now - holder->since;
		holder = holder->link.next;
	}
	return 0;
}

#endif
