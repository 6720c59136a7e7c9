// SPDX-License-Identifier: GPL-2.0
/* A receiver's memory of each sender's slots, and the table of sessions. */
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "lnet/delivery/delivery.h"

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
		inbox->used_at = jiffies;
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

static bool inbox_grow(struct lnet *lnet, struct lnet_inbox *inbox, unsigned int slot)
{
	struct lnet_sessions *sessions = lnet->sessions;
	unsigned int size = roundup_pow_of_two(max(slot + 1, 4U)), flags;
	struct lnet_arrival *slots;
	bool grown;

	if (!budget_take(sessions, size * sizeof(*slots)))
		return false;
	flags = memalloc_noio_save();
	slots = lnet_alloc(lnet, GFP_KERNEL | __GFP_HIGH | __GFP_NOWARN, kvcalloc, size,
			   sizeof(*slots));
	memalloc_noio_restore(flags);
	grown = slots;

	spin_lock(&inbox->lock);
	if (slots && inbox->size < size) {
		if (inbox->size)
			memcpy(slots, inbox->slots, inbox->size * sizeof(*slots));
		swap(inbox->slots, slots);
		swap(inbox->size, size);
	}
	spin_unlock(&inbox->lock);

	kvfree(slots);
	atomic_long_sub(size * sizeof(*slots), &sessions->inbox_bytes);
	return grown;
}

bool lnet_inbox_join(struct lnet_msg *msg)
{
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
				inbox->used_at = jiffies;
				fits = msg->tag.slot < inbox->size;
				msg->inbox = inbox;
			}
			spin_unlock(&inbox->lock);
		}
		rcu_read_unlock();
	} while (!msg->inbox && inbox_create(msg->lnet, msg->tag.session));

	if (!msg->inbox)
		return false;
	if (fits || inbox_grow(msg->lnet, inbox, msg->tag.slot))
		return true;
	lnet_inbox_leave(msg);
	return false;
}

void lnet_inbox_leave(struct lnet_msg *msg)
{
	spin_lock(&msg->inbox->lock);
	msg->inbox->users--;
	spin_unlock(&msg->inbox->lock);
	msg->inbox = NULL;
}

enum lnet_signal lnet_inbox_answer(struct lnet *lnet, const struct lnet_tag *tag, u32 *length)
{
	struct lnet_arrival_record record = {};
	struct lnet_inbox *inbox;

	rcu_read_lock();
	inbox = inbox_find(lnet->sessions, tag->session);
	if (inbox) {
		spin_lock(&inbox->lock);
		if (!inbox->dead && tag->slot < inbox->size)
			record = inbox->slots[tag->slot].record;
		spin_unlock(&inbox->lock);
	}
	rcu_read_unlock();
	*length = record.length;
	return lnet_arrival_answer(&record, tag, lnet->incarnation);
}

bool lnet_inbox_tell_reply(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			   const struct lnet_msg *ack)
{
	struct lnet_msg *reply = NULL;
	struct lnet_inbox *inbox;
	bool claimed = false;

	rcu_read_lock();
	inbox = inbox_find(lnet->sessions, tag->session);
	if (inbox) {
		spin_lock(&inbox->lock);
		if (!inbox->dead && tag->slot < inbox->size) {
			const struct lnet_arrival *arrival = &inbox->slots[tag->slot];

			if (arrival->record.state == LNET_ARRIVAL_ANSWERING &&
			    arrival->record.sequence == tag->sequence)
				reply = arrival->msg;
		}
		if (reply && ack)
			lnet_msg_note_answer(reply, ack);
		claimed = reply && lnet_msg_tell(reply, news);
		spin_unlock(&inbox->lock);
	}
	rcu_read_unlock();
	if (claimed)
		lnet_msg_settle(reply);
	return reply;
}

void lnet_inbox_reply_ended(struct lnet_msg *msg)
{
	struct lnet_inbox *inbox = msg->inbox;
	struct lnet_arrival *arrival;

	spin_lock(&inbox->lock);
	arrival = &inbox->slots[msg->tag.slot];
	if (arrival->msg == msg) {
		arrival->msg = NULL;
		arrival->record.state = LNET_ARRIVAL_TAKEN;
	}
	inbox->users--;
	spin_unlock(&inbox->lock);
	msg->inbox = NULL;
}

/* Under RCU. Returns what the caller must kvfree(). */
static struct lnet_arrival *inbox_expire(struct lnet_sessions *sessions, struct lnet_inbox *inbox)
{
	bool expired;

	spin_lock(&inbox->lock);
	expired = !inbox->dead && !inbox->users &&
		  time_after(jiffies, inbox->used_at + LNET_INBOX_LIFETIME);
	if (expired) {
		inbox->dead = true;
		rhashtable_remove_fast(&sessions->inboxes, &inbox->hash, inbox_table);
	}
	spin_unlock(&inbox->lock);
	if (!expired)
		return NULL;
	atomic_long_sub(sizeof(*inbox) + inbox->size * sizeof(*inbox->slots),
			&sessions->inbox_bytes);
	kfree_rcu(inbox, rcu);
	return inbox->slots;
}

static void sweep(struct work_struct *work)
{
	struct lnet_sessions *sessions = container_of(work, struct lnet_sessions, sweep.work);
	struct rhashtable_iter walk;
	struct lnet_inbox *inbox;

	rhashtable_walk_enter(&sessions->inboxes, &walk);
	do {
		struct lnet_arrival *slots = NULL;

		rhashtable_walk_start(&walk);
		inbox = rhashtable_walk_next(&walk);
		if (!IS_ERR_OR_NULL(inbox))
			slots = inbox_expire(sessions, inbox);
		rhashtable_walk_stop(&walk);
		kvfree(slots);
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

	kvfree(inbox->slots);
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
