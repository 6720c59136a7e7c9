/* SPDX-License-Identifier: GPL-2.0 */
/* Matching responses to requests, and delivering each message once; see docs/protocol.md. */
#ifndef LNET_DELIVERY_DELIVERY_H
#define LNET_DELIVERY_DELIVERY_H

#include <linux/rhashtable.h>

#include "lnet/msg/msg.h"

/* A receiver remembers a sender for twice as long as that sender may send a copy. */
#define LNET_RESEND_WINDOW (300 * HZ)
#define LNET_INBOX_LIFETIME (2 * LNET_RESEND_WINDOW)

struct lnet_sessions {
	struct rhashtable outboxes, inboxes; /* by session */
	atomic_long_t inbox_bytes;
	struct delayed_work sweep;
};

/* What has arrived from one sender's outbox. */
struct lnet_inbox {
	struct rhash_head hash;
	u64 session;

	spinlock_t lock; /* guards the rest, and msg->successor of the messages in it */
	bool dead;
	unsigned int users, size;
	unsigned long used_at; /* jiffies */
	struct lnet_arrival *slots;
	struct rcu_head rcu;
};

int lnet_sessions_create(struct lnet *lnet);
/* After the last message and the last peer. */
void lnet_sessions_destroy(struct lnet *lnet);

int lnet_outboxes_init(struct lnet_sessions *sessions);
/* Gives a request the tag that its response or confirmation will bear, if it is to have one. */
int lnet_outbox_tag(struct lnet_msg *msg);
void lnet_outbox_release(struct lnet_msg *msg);
/* No copy of it has arrived, so it can go as a new message. */
void lnet_outbox_untag(struct lnet_msg *msg);
/* Whether its tag names another incarnation than its peer now has. */
bool lnet_outbox_outlived(const struct lnet_msg *msg);
/* Its peer has gone, and no longer points to it. */
void lnet_outbox_orphan(struct lnet *lnet, struct lnet_outbox *outbox);
/* The request that has @tag, which cannot end until lnet_outbox_unlock(); or NULL. */
struct lnet_msg *lnet_outbox_lock(struct lnet *lnet, const struct lnet_tag *tag);
void lnet_outbox_unlock(struct lnet_msg *request);

/* Sets msg->inbox, with room for msg->tag. False if the budget or memory is spent. */
bool lnet_inbox_join(struct lnet_msg *msg);
void lnet_inbox_leave(struct lnet_msg *msg);
/* What to tell the sender of @tag, and for an ACK the length that was accepted. */
enum lnet_signal lnet_inbox_answer(struct lnet *lnet, const struct lnet_tag *tag, u32 *length);
/* Tells the REPLY to the GET that has @tag. False if there is none. */
bool lnet_inbox_tell_reply(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			   const struct lnet_msg *ack);
void lnet_inbox_reply_ended(struct lnet_msg *msg);

/* An incoming REPLY, or a reliable PUT or GET: only one copy gets to its descriptor. */
enum lnet_rx_status lnet_arrival_begin(struct lnet_msg *msg);
/* This copy is whole, and counts. An ANSWERING one stays in its inbox. */
void lnet_arrival_complete(struct lnet_msg *msg, enum lnet_arrival_state state);
/* This copy broke off. Consumes the reference. */
void lnet_arrival_fail(struct lnet_msg *msg);
void lnet_arrival_settle(struct lnet_msg *msg);
/* Drops @msg if it waits for an earlier copy. */
void lnet_arrival_abandon(struct lnet_msg *msg);
void lnet_arrival_leave(struct lnet_msg *msg);

/* An ACK of any meaning has arrived for this node. These four consume the reference. */
void lnet_signal_received(struct lnet_msg *msg);
/* Tells the sender of a reliable PUT or GET, or of a query, how far that message has got. */
void lnet_signal_answer(struct lnet_msg *msg);
/* The same for a REPLY. */
void lnet_signal_answer_reply(struct lnet_msg *msg);
void lnet_signal_send_back(struct lnet_msg *msg, enum lnet_signal signal);
/* @msg may show that its sender is another incarnation than msg->tag was meant for. */
void lnet_signal_check_incarnation(struct lnet_msg *msg);

void lnet_watch_init(struct lnet_watch *watch);
/* Until it is removed, @msg is told when its path breaks, it is overdue, or @pause has passed. */
void lnet_watch_add(struct lnet_msg *msg, unsigned long pause);
void lnet_watch_remove(struct lnet_msg *msg);
/* Tests the path of an overdue message, and asks its receiver after it. */
void lnet_watch_chase(struct lnet_msg *msg);
/* Looks at the messages now, rather than at the next tick. */
void lnet_watch_review(struct lnet_peer_ni *hop);

#endif
