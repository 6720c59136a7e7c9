// SPDX-License-Identifier: GPL-2.0
/* The requests to one peer that await a response or a confirmation, each in a numbered slot. */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <lnet/logic/ping.h>

#include "lnet/congestion/window.h"
#include "lnet/delivery/delivery.h"
#include "lnet/msg/send.h"

#define FIRST_SIZE 4U

struct lnet_outbox_slot {
	struct lnet_msg *msg;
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
	struct lnet_outbox_slot *slots;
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
	kvfree(outbox->slots);
	kfree_rcu(outbox, rcu);
}

void lnet_outbox_orphan(struct lnet *lnet, struct lnet_outbox *outbox)
{
	bool empty;

	spin_lock(&outbox->lock);
	outbox->orphaned = true;
	empty = !outbox->used;
	spin_unlock(&outbox->lock);
	if (empty)
		outbox_free(lnet, outbox);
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
static void outbox_adopt_slots(struct lnet_outbox *outbox, struct lnet_outbox_slot **slots,
			       unsigned int size)
{
	spin_lock(&outbox->lock);
	if (!outbox->orphaned && outbox->size < size && outbox->used == outbox->size) {
		for (unsigned int i = 0; i < size; i++)
			(*slots)[i] = i < outbox->size ?
					      outbox->slots[i] :
					      (struct lnet_outbox_slot){ .next_free = i + 1 };
		swap(outbox->slots, *slots);
		outbox->first_free = outbox->size;
		WRITE_ONCE(outbox->size, size);
	}
	spin_unlock(&outbox->lock);
}

static int outbox_grow(struct lnet_peer *peer, unsigned int size)
{
	unsigned int flags = memalloc_noio_save();
	struct lnet_outbox_slot *slots = lnet_alloc(peer->lnet, GFP_KERNEL | __GFP_HIGH,
						    kvmalloc_array, size, sizeof(*slots));
	struct lnet_outbox *outbox;

	memalloc_noio_restore(flags);
	if (!slots)
		return -ENOMEM;
	rcu_read_lock();
	outbox = READ_ONCE(peer->outbox);
	if (outbox)
		outbox_adopt_slots(outbox, &slots, size);
	rcu_read_unlock();
	kvfree(slots);
	return 0;
}

static int make_room(struct lnet_msg *msg, unsigned int full_size)
{
	struct lnet_peer *peer;
	int error = 0;

	if (full_size == LNET_TAG_SLOTS) {
		lnet_stat_inc(msg->lnet, LNET_STAT_LIMIT_REFUSALS);
		return -ENOBUFS;
	}
	peer = lnet_peer_get_of(msg->path.dst);
	if (!peer)
		return -ESTALE;
	if (!READ_ONCE(peer->outbox))
		error = outbox_create(peer);
	if (!error)
		error = outbox_grow(peer, max(2 * full_size, FIRST_SIZE));
	lnet_peer_put(peer);
	return error;
}

static bool take_slot(struct lnet_outbox *outbox, struct lnet_msg *msg)
{
	bool taken;

	spin_lock(&outbox->lock);
	taken = !outbox->orphaned && outbox->used < outbox->size;
	if (taken) {
		struct lnet_outbox_slot *slot = &outbox->slots[outbox->first_free];

		msg->outbox = outbox;
		msg->tag.session = outbox->session;
		msg->tag.slot = outbox->first_free;
		msg->tag.sequence = ++slot->sequence;
		slot->msg = msg;
		outbox->first_free = slot->next_free;
		outbox->used++;
	}
	spin_unlock(&outbox->lock);
	return taken;
}

/* False if nothing will come back for @msg. */
static bool plan_delivery(struct lnet_msg *msg, const struct lnet_peer *peer)
{
	msg->reliable = READ_ONCE(peer->capabilities) & LNET_CAN_CONFIRM && !lnet_msg_is_own(msg) &&
			!READ_ONCE(msg->path.dst->is_self) && lnet_setting(msg->lnet, exactly_once);
	msg->checked = !msg->reliable && !msg->wants_response && lnet_msg_is_routed(msg) &&
		       lnet_setting(msg->lnet, ack_routed_puts);

	msg->tag.incarnation = READ_ONCE(peer->incarnation);
	msg->tag.flags = (msg->reliable ? LNET_TAG_RELIABLE : 0) |
			 (msg->wants_response || msg->checked ? LNET_TAG_WANTS_ACK : 0) |
			 (msg->class == LNET_EXPEDITED ? LNET_TAG_EXPEDITED : 0);
	return msg->reliable || msg->wants_response || msg->checked;
}

int lnet_outbox_tag(struct lnet_msg *msg)
{
	while (!msg->outbox) {
		struct lnet_outbox *outbox = NULL;
		unsigned int full_size = 0;
		struct lnet_peer *peer;
		int error;

		rcu_read_lock();
		peer = lnet_peer_of(msg->path.dst);
		if (peer && !plan_delivery(msg, peer)) {
			rcu_read_unlock();
			return 0;
		}
		if (peer)
			outbox = smp_load_acquire(&peer->outbox); /* from outbox_create() */
		if (outbox && !take_slot(outbox, msg))
			full_size = READ_ONCE(outbox->size);
		rcu_read_unlock();

		if (msg->outbox) {
			if (msg->window)
				msg->tag.flags |= lnet_window_depart(msg);
			lnet_tag_encode(&msg->tag, &msg->xfer.hdr.handle);
			lnet_stat_add(msg->lnet, LNET_STAT_RST_ALLOC, (s64)msg->tracked);
		} else if ((error = make_room(msg, full_size))) {
			return error;
		}
	}
	return 0;
}

void lnet_outbox_release(struct lnet_msg *msg)
{
	struct lnet_outbox *outbox = msg->outbox;
	struct lnet_outbox_slot *slot;
	bool last;

	spin_lock(&outbox->lock);
	slot = &outbox->slots[msg->tag.slot];
	slot->msg = NULL;
	slot->next_free = outbox->first_free;
	outbox->first_free = msg->tag.slot;
	last = !--outbox->used && outbox->orphaned;
	spin_unlock(&outbox->lock);

	msg->outbox = NULL;
	lnet_stat_add(msg->lnet, LNET_STAT_RST_ALLOC, -(s64)msg->tracked);
	if (last)
		outbox_free(msg->lnet, outbox);
}

void lnet_outbox_untag(struct lnet_msg *msg)
{
	lnet_outbox_release(msg);
	msg->tag = (struct lnet_tag){};
	msg->xfer.hdr.handle = (struct lnet_wire_handle){ { ~0ULL, ~0ULL } };
}

bool lnet_outbox_outlived(const struct lnet_msg *msg)
{
	const struct lnet_peer *peer;
	bool outlived;

	rcu_read_lock();
	peer = lnet_peer_of(msg->path.dst);
	outlived = peer && msg->outbox && msg->tag.flags & LNET_TAG_RESENT &&
		   READ_ONCE(peer->incarnation) != msg->tag.incarnation;
	rcu_read_unlock();
	return outlived;
}

struct lnet_msg *lnet_outbox_lock(struct lnet *lnet, const struct lnet_tag *tag)
{
	struct lnet_msg *request = NULL;
	struct lnet_outbox *outbox;

	rcu_read_lock();
	outbox = rhashtable_lookup(&lnet->sessions->outboxes, &tag->session, outbox_table);
	if (outbox) {
		spin_lock(&outbox->lock);
		if (outbox->used && tag->slot < outbox->size &&
		    outbox->slots[tag->slot].sequence == tag->sequence)
			request = outbox->slots[tag->slot].msg;
		if (!request)
			spin_unlock(&outbox->lock);
		else
			__release(&outbox->lock); /* sparse cannot follow a conditional lock */
	}
	rcu_read_unlock();
	return request;
}

void lnet_outbox_unlock(struct lnet_msg *request)
{
	__acquire(&request->outbox->lock);
	spin_unlock(&request->outbox->lock);
}
