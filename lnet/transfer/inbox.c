// SPDX-License-Identifier: GPL-2.0
/* A receiver's memory of each sender's latest messages, and the table of sessions. */
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "lnet/transfer/inbox.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/signal.h"

#define SWEEP_INTERVAL (60 * HZ)

static const struct rhashtable_params inbox_table = {
	.head_offset = offsetof(struct lnet_inbox, hash),
	.key_offset = offsetof(struct lnet_inbox, session),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

static bool budget_take(struct lnet_sessions *sessions, long bytes)
{
	long budget = max_t(long, totalram_pages() / 8 * PAGE_SIZE, SZ_128M);

	if (atomic_long_add_return(bytes, &sessions->inbox_bytes) <= budget)
		return true;
	atomic_long_sub(bytes, &sessions->inbox_bytes);
	return false;
}

static struct lnet_inbox *inbox_find(struct lnet_sessions *sessions, u64 session)
{
	return rhashtable_lookup(&sessions->inboxes, &session, inbox_table);
}

static bool inbox_create(struct lnet *lnet, u64 session)
{
	struct lnet_sessions *sessions = lnet->sessions;
	struct lnet_inbox *inbox;
	int error = -ENOMEM;

	if (!budget_take(sessions, sizeof(*inbox)))
		return false;
	inbox = lnet_alloc(lnet, LNET_GFP_WRITEBACK | __GFP_NOWARN, kzalloc, sizeof(*inbox));
	if (inbox) {
		inbox->session = session;
		inbox->used_ms = lnet_now_ms();
		spin_lock_init(&inbox->lock);
		error = rhashtable_lookup_insert_fast(&sessions->inboxes, &inbox->hash,
						      inbox_table);
	}
	if (error) {
		kfree(inbox);
		atomic_long_sub(sizeof(*inbox), &sessions->inbox_bytes);
	}
	queue_delayed_work(lnet_wq, &sessions->sweep, SWEEP_INTERVAL);
	return !error || error == -EEXIST;
}

static bool inbox_grow(struct lnet *lnet, struct lnet_inbox *inbox, unsigned int index)
{
	struct lnet_sessions *sessions = lnet->sessions;
	unsigned int size = roundup_pow_of_two(max(index + 1, 4U)), flags;
	struct lnet_copies *entries;
	bool grown;

	if (!budget_take(sessions, size * sizeof(*entries)))
		return false;
	flags = memalloc_noio_save();
	entries = lnet_alloc(lnet, GFP_KERNEL | __GFP_HIGH | __GFP_NOWARN, kvcalloc, size,
			     sizeof(*entries));
	memalloc_noio_restore(flags);
	grown = entries;

	spin_lock(&inbox->lock);
	if (entries && inbox->size < size) {
		if (inbox->size)
			memcpy(entries, inbox->entries, inbox->size * sizeof(*entries));
		swap(inbox->entries, entries);
		swap(inbox->size, size);
	}
	spin_unlock(&inbox->lock);

	kvfree(entries);
	atomic_long_sub(size * sizeof(*entries), &sessions->inbox_bytes);
	return grown;
}

bool lnet_inbox_join(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_sessions *sessions = msg->lnet->sessions;
	struct lnet_inbox *inbox;
	bool fits = false;

	do {
		rcu_read_lock();
		inbox = inbox_find(sessions, msg->tag.session);
		if (inbox) {
			spin_lock(&inbox->lock);
			if (!inbox->dead) {
				inbox->users++;
				inbox->used_ms = lnet_now_ms();
				fits = msg->tag.index < inbox->size;
				arrival->inbox = inbox;
			}
			spin_unlock(&inbox->lock);
		}
		rcu_read_unlock();
	} while (!arrival->inbox && inbox_create(msg->lnet, msg->tag.session));

	if (!arrival->inbox)
		return false;
	if (fits || inbox_grow(msg->lnet, inbox, msg->tag.index))
		return true;
	lnet_inbox_leave(arrival);
	return false;
}

void lnet_inbox_leave(struct lnet_arrival *arrival)
{
	spin_lock(&arrival->inbox->lock);
	arrival->inbox->users--;
	spin_unlock(&arrival->inbox->lock);
	arrival->inbox = NULL;
}

enum lnet_signal lnet_inbox_answer(struct lnet *lnet, const struct lnet_tag *tag, u32 *length)
{
	struct lnet_arrival_record record = {};
	struct lnet_inbox *inbox;

	rcu_read_lock();
	inbox = inbox_find(lnet->sessions, tag->session);
	if (inbox) {
		spin_lock(&inbox->lock);
		if (!inbox->dead && tag->index < inbox->size)
			record = inbox->entries[tag->index].record;
		spin_unlock(&inbox->lock);
	}
	rcu_read_unlock();
	*length = record.length;
	return lnet_arrival_answer(&record, tag, lnet->incarnation);
}

bool lnet_inbox_tell_reply(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			   const struct lnet_arrival *ack)
{
	struct lnet_send *reply = NULL;
	struct lnet_inbox *inbox;
	bool claimed = false;

	rcu_read_lock();
	inbox = inbox_find(lnet->sessions, tag->session);
	if (inbox) {
		spin_lock(&inbox->lock);
		if (!inbox->dead && tag->index < inbox->size) {
			const struct lnet_copies *copies = &inbox->entries[tag->index];

			if (copies->record.state == LNET_ARRIVAL_ANSWERING &&
			    copies->record.sequence == tag->sequence)
				reply = &copies->first->send;
		}
		if (reply && ack)
			lnet_signal_note(reply, news, ack);
		else if (reply && lnet_signal_is_outdated(&reply->msg, tag))
			reply = NULL;
		claimed = reply && lnet_msg_tell(&reply->msg, news);
		spin_unlock(&inbox->lock);
	}
	rcu_read_unlock();
	if (claimed)
		lnet_msg_settle(&reply->msg);
	return reply;
}

void lnet_inbox_reply_ended(struct lnet_arrival *arrival)
{
	struct lnet_inbox *inbox = arrival->inbox;
	struct lnet_copies *copies;

	spin_lock(&inbox->lock);
	copies = &inbox->entries[arrival->send.msg.tag.index];
	if (copies->first == arrival) {
		copies->first = NULL;
		copies->record.state = LNET_ARRIVAL_TAKEN;
	}
	inbox->users--;
	spin_unlock(&inbox->lock);
	arrival->inbox = NULL;
}

/* Under RCU. Returns what the caller must kvfree(). */
static struct lnet_copies *inbox_expire(struct lnet_sessions *sessions, struct lnet_inbox *inbox)
{
	bool expired;

	spin_lock(&inbox->lock);
	expired = !inbox->dead && !inbox->users &&
		  lnet_now_ms() > inbox->used_ms + 2 * LNET_RESEND_WINDOW_MS;
	if (expired) {
		inbox->dead = true;
		rhashtable_remove_fast(&sessions->inboxes, &inbox->hash, inbox_table);
	}
	spin_unlock(&inbox->lock);
	if (!expired)
		return NULL;
	atomic_long_sub(sizeof(*inbox) + inbox->size * sizeof(*inbox->entries),
			&sessions->inbox_bytes);
	kfree_rcu(inbox, rcu);
	return inbox->entries;
}

static void sweep(struct work_struct *work)
{
	struct lnet_sessions *sessions = container_of(work, struct lnet_sessions, sweep.work);
	struct rhashtable_iter walk;
	struct lnet_inbox *inbox;

	rhashtable_walk_enter(&sessions->inboxes, &walk);
	do {
		struct lnet_copies *entries = NULL;

		rhashtable_walk_start(&walk);
		inbox = rhashtable_walk_next(&walk);
		if (!IS_ERR_OR_NULL(inbox))
			entries = inbox_expire(sessions, inbox);
		rhashtable_walk_stop(&walk);
		kvfree(entries);
		cond_resched();
	} while (inbox);
	rhashtable_walk_exit(&walk);

	if (atomic_read(&sessions->inboxes.nelems))
		queue_delayed_work(lnet_wq, &sessions->sweep, SWEEP_INTERVAL);
}

int lnet_sessions_create(struct lnet *lnet)
{
	struct lnet_sessions *sessions = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*sessions));

	if (!sessions)
		return -ENOMEM;
	if (lnet_outboxes_init(sessions))
		goto free;
	if (rhashtable_init(&sessions->inboxes, &inbox_table))
		goto destroy_outboxes;
	INIT_DELAYED_WORK(&sessions->sweep, sweep);
	lnet->sessions = sessions;
	return 0;

destroy_outboxes:
	rhashtable_destroy(&sessions->outboxes);
free:
	kfree(sessions);
	return -ENOMEM;
}

static void inbox_free(void *object, void *unused)
{
	struct lnet_inbox *inbox = object;

	kvfree(inbox->entries);
	kfree(inbox);
}

void lnet_sessions_destroy(struct lnet *lnet)
{
	struct lnet_sessions *sessions = lnet->sessions;

	if (!sessions)
		return;
	cancel_delayed_work_sync(&sessions->sweep);
	rhashtable_free_and_destroy(&sessions->inboxes, inbox_free, NULL);
	WARN_ON(atomic_read(&sessions->outboxes.nelems));
	rhashtable_destroy(&sessions->outboxes);
	kfree(sessions);
}
