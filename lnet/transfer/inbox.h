/* SPDX-License-Identifier: GPL-2.0 */
/* A receiver's memory of what each sender has sent it; see docs/protocol.md. */
#ifndef LNET_TRANSFER_INBOX_H
#define LNET_TRANSFER_INBOX_H

#include <linux/rhashtable.h>

#include "lnet/transfer/arrival.h"

struct lnet_sessions {
	struct rhashtable outboxes, inboxes; /* by session */
	atomic_long_t inbox_bytes;
	struct delayed_work sweep;
};

/* What has arrived from one sender's outbox. */
struct lnet_inbox {
	struct rhash_head hash;
	u64 session;

	spinlock_t lock; /* guards the rest, and the successors of the messages in it */
	bool dead;
	unsigned int users, size;
	u64 used_ms;
	struct lnet_copies *entries; /* by their tags' indexes */
	struct rcu_head rcu;
};

int lnet_sessions_create(struct lnet *lnet);
/* After the last message and the last peer. */
void lnet_sessions_destroy(struct lnet *lnet);

/* Sets arrival->inbox, with room for its tag. False if the budget or memory is spent. */
bool lnet_inbox_join(struct lnet_arrival *arrival);
void lnet_inbox_leave(struct lnet_arrival *arrival);
/* What to tell the sender of @tag, and for an ACK the length that was accepted. */
enum lnet_signal lnet_inbox_answer(struct lnet *lnet, const struct lnet_tag *tag, u32 *length);
/* Tells the REPLY to the GET that has @tag. False if there is none. @ack may be NULL. */
bool lnet_inbox_tell_reply(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			   const struct lnet_arrival *ack);
void lnet_inbox_reply_ended(struct lnet_arrival *arrival);

#endif
