// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <lnet/logic/ping.h>

#include "lnet/path/evidence.h"
#include "lnet/transfer/inbox.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/window.h"

#define FIRST_SIZE 4U

struct lnet_outbox_entry {
	struct lnet_request_msg *request;
	u32 sequence;
	u32 next_free;
};

struct lnet_outbox {
	struct rhash_head hash;
	u64 session;

	spinlock_t lock; /* guards the rest; nests outside msg->lock */
	bool orphaned; /* it goes with its last request */
	unsigned int size, used;
	unsigned int first_free; /* @size if none is; last in, first out, to keep inboxes small */
	struct lnet_outbox_entry *entries;
	struct rcu_head rcu;
};

/* The sessions in this table are our own random numbers. */
static u32 hash_session(const void *key, u32 length, u32 seed)
{
	return hash_64(*(const u64 *)key + seed, 32);
}

static int compare_session(struct rhashtable_compare_arg *arg, const void *object)
{
	return ((const struct lnet_outbox *)object)->session != *(const u64 *)arg->key;
}

static const struct rhashtable_params outbox_table = {
	.head_offset = offsetof(struct lnet_outbox, hash),
	.key_offset = offsetof(struct lnet_outbox, session),
	.key_len = sizeof(u64),
	.hashfn = hash_session,
	.obj_cmpfn = compare_session,
	.automatic_shrinking = true,
};

int lnet_outboxes_init(struct lnet_sessions *sessions)
{
	return rhashtable_init(&sessions->outboxes, &outbox_table);
}

static void outbox_free(struct lnet *lnet, struct lnet_outbox *outbox)
{
	rhashtable_remove_fast(&lnet->sessions->outboxes, &outbox->hash, outbox_table);
	kvfree(outbox->entries);
	kfree_rcu(outbox, rcu);
}

void lnet_outbox_orphan(struct lnet_peer *peer)
{
	struct lnet_outbox *outbox;
	bool empty;

	spin_lock(&peer->lock);
	outbox = peer->outbox;
	WRITE_ONCE(peer->outbox, NULL);
	spin_unlock(&peer->lock);
	if (!outbox)
		return;

	spin_lock(&outbox->lock);
	outbox->orphaned = true;
	empty = !outbox->used;
	spin_unlock(&outbox->lock);
	if (empty)
		outbox_free(peer->lnet, outbox);
}

static int outbox_create(struct lnet_peer *peer)
{
	struct lnet_outbox *outbox =
		lnet_alloc(peer->lnet, LNET_GFP_WRITEBACK, kzalloc, sizeof(*outbox));
	struct lnet *lnet = peer->lnet;
	int error;

	if (!outbox)
		return -ENOMEM;
	spin_lock_init(&outbox->lock);
	do {
		outbox->session = (get_random_u64() & LNET_TAG_SESSION_MASK) |
				  LNET_TAG_SESSION_MARK;
		error = rhashtable_lookup_insert_fast(&lnet->sessions->outboxes, &outbox->hash,
						      outbox_table);
	} while (error == -EEXIST);
	if (error) {
		kfree(outbox);
		return -ENOMEM;
	}

	spin_lock(&peer->lock);
	if (!peer->outbox && !lnet_peer_is(peer, LNET_PEER_DEAD)) {
		smp_store_release(&peer->outbox, outbox); /* lnet_outbox_tag() takes no peer lock */
		outbox = NULL;
	}
	spin_unlock(&peer->lock);
	if (outbox)
		outbox_free(lnet, outbox);
	return 0;
}

/* Under RCU, which alone keeps the outbox of a dying peer in being. */
static void outbox_adopt_entries(struct lnet_outbox *outbox, struct lnet_outbox_entry **entries,
				 unsigned int size)
{
	spin_lock(&outbox->lock);
	if (!outbox->orphaned && outbox->size < size && outbox->used == outbox->size) {
		for (unsigned int i = 0; i < size; i++)
			(*entries)[i] = i < outbox->size ?
						outbox->entries[i] :
						(struct lnet_outbox_entry){ .next_free = i + 1 };
		swap(outbox->entries, *entries);
		outbox->first_free = outbox->size;
		WRITE_ONCE(outbox->size, size);
	}
	spin_unlock(&outbox->lock);
}

static int outbox_grow(struct lnet_peer *peer, unsigned int size)
{
	unsigned int flags = memalloc_noio_save();
	struct lnet_outbox_entry *entries = lnet_alloc(peer->lnet, GFP_KERNEL | __GFP_HIGH,
						       kvmalloc_array, size, sizeof(*entries));
	struct lnet_outbox *outbox;

	memalloc_noio_restore(flags);
	if (!entries)
		return -ENOMEM;
	rcu_read_lock();
	outbox = READ_ONCE(peer->outbox);
	if (outbox)
		outbox_adopt_entries(outbox, &entries, size);
	rcu_read_unlock();
	kvfree(entries);
	return 0;
}

static int make_room(struct lnet_peer_ni *dst, unsigned int full_size)
{
	struct lnet_peer *peer;
	int error = 0;

	if (full_size == LNET_TAG_INDEXES) {
		lnet_stat_inc(dst->lnet, LNET_STAT_LIMIT_REFUSALS);
		return -ENOBUFS;
	}
	peer = lnet_peer_get_of(dst);
	if (!peer)
		return -ESTALE;
	if (!READ_ONCE(peer->outbox))
		error = outbox_create(peer);
	if (!error)
		error = outbox_grow(peer, max(2 * full_size, FIRST_SIZE));
	lnet_peer_put(peer);
	return error;
}

static bool take_entry(struct lnet_outbox *outbox, struct lnet_request_msg *request)
{
	struct lnet_msg *msg = &request->send.msg;
	bool taken;

	spin_lock(&outbox->lock);
	taken = !outbox->orphaned && outbox->used < outbox->size;
	if (taken) {
		struct lnet_outbox_entry *entry = &outbox->entries[outbox->first_free];

		request->outbox = outbox;
		msg->tag.session = outbox->session;
		msg->tag.index = outbox->first_free;
		msg->tag.sequence = ++entry->sequence;
		entry->request = request;
		outbox->first_free = entry->next_free;
		outbox->used++;
	}
	spin_unlock(&outbox->lock);
	return taken;
}

static enum lnet_delivery delivery_for(const struct lnet_request_msg *request,
				       const struct lnet_peer *peer)
{
	const struct lnet_send *send = &request->send;

	if (!lnet_send_is_callers(send))
		return request->wants_response ? LNET_DELIVERY_PING : LNET_DELIVERY_UNANSWERED;
	if (lnet_peer_confirms(peer) && !READ_ONCE(send->choice.dst->is_self))
		return LNET_DELIVERY_RELIABLE;
	if (request->wants_response)
		return LNET_DELIVERY_ANSWERED;
	return lnet_send_is_routed(send) && lnet_setting(peer->lnet, ack_routed_puts) ?
		       LNET_DELIVERY_CHECKED :
		       LNET_DELIVERY_UNANSWERED;
}

/* False if nothing will come back for it. */
static bool plan_delivery(struct lnet_request_msg *request, const struct lnet_peer *peer)
{
	const enum lnet_delivery delivery = delivery_for(request, peer);
	struct lnet_send *send = &request->send;
	struct lnet_tag *tag = &send->msg.tag;

	send->life.delivery = delivery;
	tag->incarnation = READ_ONCE(peer->incarnation);
	tag->flags = (delivery == LNET_DELIVERY_RELIABLE ? LNET_TAG_RELIABLE : 0) |
		     (request->wants_response || delivery == LNET_DELIVERY_CHECKED ?
			      LNET_TAG_WANTS_ACK :
			      0) |
		     (send->class == LNET_EXPEDITED ? LNET_TAG_EXPEDITED : 0);
	return delivery != LNET_DELIVERY_UNANSWERED;
}

int lnet_outbox_tag(struct lnet_request_msg *request)
{
	struct lnet_msg *msg = &request->send.msg;

	while (!request->outbox) {
		struct lnet_outbox *outbox = NULL;
		unsigned int full_size = 0;
		struct lnet_peer *peer;
		int error;

		rcu_read_lock();
		peer = lnet_peer_of(request->send.choice.dst);
		if (peer && !plan_delivery(request, peer)) {
			rcu_read_unlock();
			return 0;
		}
		if (peer)
			outbox = smp_load_acquire(&peer->outbox); /* from outbox_create() */
		if (outbox && !take_entry(outbox, request))
			full_size = READ_ONCE(outbox->size);
		rcu_read_unlock();

		if (request->outbox) {
			if (request->send.window[LNET_REQUEST_WINDOW])
				msg->tag.flags |= lnet_window_depart(request);
			lnet_tag_encode(&msg->tag, &msg->xfer.hdr.handle);
			lnet_stat_add(msg->lnet, LNET_STAT_RST_ALLOC, (s64)request->tracked);
		} else if ((error = make_room(request->send.choice.dst, full_size))) {
			return error;
		}
	}
	return 0;
}

void lnet_outbox_release(struct lnet_request_msg *request)
{
	struct lnet_msg *msg = &request->send.msg;
	struct lnet_outbox *outbox = request->outbox;
	struct lnet_outbox_entry *entry;
	bool last;

	spin_lock(&outbox->lock);
	entry = &outbox->entries[msg->tag.index];
	entry->request = NULL;
	entry->next_free = outbox->first_free;
	outbox->first_free = msg->tag.index;
	last = !--outbox->used && outbox->orphaned;
	spin_unlock(&outbox->lock);

	request->outbox = NULL;
	lnet_stat_add(msg->lnet, LNET_STAT_RST_ALLOC, -(s64)request->tracked);
	if (last)
		outbox_free(msg->lnet, outbox);
}

void lnet_outbox_untag(struct lnet_request_msg *request)
{
	struct lnet_msg *msg = &request->send.msg;

	lnet_outbox_release(request);
	msg->tag = (struct lnet_tag){};
	msg->xfer.hdr.handle = (struct lnet_wire_handle){ { ~0ULL, ~0ULL } };
}

bool lnet_outbox_outlived(const struct lnet_request_msg *request)
{
	const struct lnet_msg *msg = &request->send.msg;
	const struct lnet_peer *peer;
	bool outlived;

	rcu_read_lock();
	peer = lnet_peer_of(request->send.choice.dst);
	outlived = peer && request->outbox && msg->tag.flags & LNET_TAG_RESENT &&
		   READ_ONCE(peer->incarnation) != msg->tag.incarnation;
	rcu_read_unlock();
	return outlived;
}

struct lnet_request_msg *lnet_outbox_lock(struct lnet *lnet, const struct lnet_tag *tag)
{
	struct lnet_request_msg *request = NULL;
	struct lnet_outbox *outbox;

	rcu_read_lock();
	outbox = rhashtable_lookup(&lnet->sessions->outboxes, &tag->session, outbox_table);
	if (outbox) {
		spin_lock(&outbox->lock);
		if (outbox->used && tag->index < outbox->size &&
		    outbox->entries[tag->index].sequence == tag->sequence)
			request = outbox->entries[tag->index].request;
		if (!request)
			spin_unlock(&outbox->lock);
		else
			__release(&outbox->lock); /* sparse cannot follow a conditional lock */
	}
	rcu_read_unlock();
	return request;
}

void lnet_outbox_unlock(struct lnet_request_msg *request)
{
	__acquire(&request->outbox->lock);
	spin_unlock(&request->outbox->lock);
}
