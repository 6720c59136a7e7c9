// SPDX-License-Identifier: GPL-2.0
/*
 * The copies of one message at its receiver. The first holds the descriptor. If it breaks off, it
 * keeps it, so that a later copy can take over although the threshold is spent. A later copy that
 * comes sooner waits, as the first's successor, until the first's driver can no longer write, or
 * gives way because the first has stalled. Only the first's owner hands over.
 */
#include "lnet/path/evidence.h"
#include "lnet/transfer/event.h"
#include "lnet/transfer/inbox.h"
#include "lnet/transfer/outbox.h"

static spinlock_t *lock_of(struct lnet_arrival *copy)
{
	return copy->inbox ? &copy->inbox->lock : &copy->request->reply_lock;
}

static struct lnet_copies *copies_of(struct lnet_arrival *copy)
{
	lockdep_assert_held(lock_of(copy));
	return copy->inbox ? &copy->inbox->entries[copy->send.msg.tag.index] :
			     &copy->request->reply;
}

static bool find_request(struct lnet_arrival *reply)
{
	struct lnet_msg *msg = &reply->send.msg, *get;
	struct lnet_request_msg *request =
		msg->tag.session ? lnet_outbox_lock(msg->lnet, &msg->tag) : NULL;

	if (!request)
		return false;
	get = &request->send.msg;
	if (get->xfer.hdr.type == LNET_MSG_GET) {
		refcount_inc(&get->ref);
		refcount_inc(&get->op.md->ref);
		reply->request = request;
		msg->signal = get->signal;
	}
	lnet_outbox_unlock(request);
	return reply->request;
}

void lnet_copy_leave(struct lnet_arrival *copy)
{
	if (copy->inbox)
		lnet_inbox_leave(copy);
	if (copy->request) {
		lnet_md_put(copy->request->send.msg.op.md);
		lnet_msg_put(&copy->request->send.msg);
		copy->request = NULL;
	}
}

static void dismiss(struct lnet_arrival *waiting)
{
	if (!waiting)
		return;
	lnet_receive_discard(waiting, LNET_DUPLICATE);
	lnet_receive_unpause(waiting);
}

/* A newer message with its index shows that its sender is done with the older one. */
static void become_first(struct lnet_copies *copies, struct lnet_arrival *copy)
{
	if (copies->first)
		lnet_msg_notify(&copies->first->send.msg,
				copies->record.state == LNET_ARRIVAL_ANSWERING ?
					LNET_NEWS(ARRIVED) :
					LNET_NEWS(CANCELLED));
	copies->first = copy;
	copies->record = (struct lnet_arrival_record){
		.sequence = copy->send.msg.tag.sequence,
		.state = LNET_ARRIVAL_RECEIVING,
	};
}

/* What is left to do about the first copy once the lock is dropped. */
struct takeover {
	struct lnet_arrival *displaced;
	struct lnet_ni *ni;
	struct lnet_nid hop;
	bool given_up;
	bool cheap; /* it may have been repeated on suspicion, so its connection gets a while yet */
};

static void become_successor(struct lnet_copies *copies, struct lnet_arrival *copy,
			     struct takeover *takeover)
{
	struct lnet_arrival *first = copies->first;

	takeover->displaced = first->successor;
	first->successor = copy;
	smp_store_release(&copy->succeeding, true); /* for lnet_copy_abandon() */
	if (copies->record.interrupted) {
		lnet_msg_notify(&first->send.msg, LNET_NEWS(DUE));
		return;
	}
	if (first->looped || !lnet_ni_tryget(first->ni))
		return;
	takeover->ni = first->ni;
	takeover->hop = first->hop->nid;
	takeover->cheap = copy->send.msg.xfer.hdr.payload_length <= LNET_CHEAP_PAYLOAD;
	/* A neighbour resends by another path only when the first one is overdue. */
	takeover->given_up = (first->ni != copy->ni || first->hop != copy->hop) && !copy->routed &&
			     !first->routed && lnet_nid_equal(&first->initiator, &copy->initiator);
}

static void give_up_path(struct lnet_ni *ni, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *hop;
	struct lnet_path *path;

	rcu_read_lock();
	hop = lnet_peer_ni_find(ni->lnet, nid);
	path = hop ? lnet_path_obtain(&ni->iface.nid, hop, hop) : NULL;
	rcu_read_unlock();
	if (path)
		lnet_path_given_up(path);
	lnet_path_put(path);
}

static void hurry_first(const struct takeover *takeover)
{
	struct lnet_ni *ni = takeover->ni;

	dismiss(takeover->displaced);
	if (!ni)
		return;
	if (takeover->given_up && !takeover->cheap)
		ni->driver->reset(&ni->iface, &takeover->hop);
	else
		ni->driver->probe(&ni->iface, &takeover->hop);
	if (takeover->given_up && takeover->cheap)
		give_up_path(ni, &takeover->hop);
	lnet_ni_put(ni);
}

enum lnet_rx_status lnet_copy_begin(struct lnet_arrival *copy)
{
	const struct lnet_msg *msg = &copy->send.msg;
	bool is_reply = msg->xfer.hdr.type == LNET_MSG_REPLY;
	u16 incarnation = is_reply ? msg->tag.incarnation : msg->lnet->incarnation;
	struct takeover takeover = {};
	struct lnet_copies *copies;
	enum lnet_copy_kind kind;
	spinlock_t *lock;

	if (!(is_reply ? find_request(copy) : lnet_inbox_join(copy))) {
		lnet_receive_discard(copy, is_reply ? LNET_UNWANTED : LNET_UNRECORDED);
		return LNET_RX_READY;
	}

	lock = lock_of(copy);
	spin_lock(lock);
	copies = copies_of(copy);
	kind = lnet_arrival_judge(&copies->record, &msg->tag, incarnation);
	if (kind == LNET_COPY_FIRST)
		become_first(copies, copy);
	else if (kind == LNET_COPY_RIVAL)
		become_successor(copies, copy, &takeover);
	spin_unlock(lock);

	if (kind == LNET_COPY_FIRST)
		return lnet_receive_match(copy);
	if (kind == LNET_COPY_RIVAL) {
		hurry_first(&takeover);
		return LNET_RX_PAUSED;
	}
	lnet_receive_discard(copy, LNET_DUPLICATE);
	return LNET_RX_READY;
}

bool lnet_rx_stalled(struct lnet_xfer *xfer, bool stalled)
{
	struct lnet_arrival *copy = lnet_arrival_of(lnet_msg_of(xfer));
	struct lnet_copies *copies;
	bool replaced = false;
	spinlock_t *lock;

	if (!copy->reliable || !(copy->inbox || copy->request))
		return false;
	lock = lock_of(copy);
	spin_lock(lock);
	copies = copies_of(copy);
	if (copies->first == copy) {
		copies->record.stalled = stalled;
		replaced = stalled && copy->successor;
	}
	spin_unlock(lock);
	return replaced;
}
EXPORT_SYMBOL(lnet_rx_stalled);

void lnet_copy_abandon(struct lnet_arrival *copy)
{
	struct lnet_arrival *first;
	spinlock_t *lock;
	bool waiting;

	if (!smp_load_acquire(&copy->succeeding)) /* only then is its entry sure to exist */
		return;
	lock = lock_of(copy);
	spin_lock(lock);
	first = copies_of(copy)->first;
	waiting = first && first->successor == copy;
	if (waiting)
		first->successor = NULL;
	spin_unlock(lock);
	if (waiting)
		dismiss(copy);
}

void lnet_copy_complete(struct lnet_arrival *copy, enum lnet_arrival_state state)
{
	spinlock_t *lock = lock_of(copy);
	struct lnet_arrival *successor;
	struct lnet_copies *copies;
	bool answering = false;

	spin_lock(lock);
	successor = copy->successor;
	copy->successor = NULL;
	copies = copies_of(copy);
	if (copies->first == copy) {
		answering = state == LNET_ARRIVAL_ANSWERING;
		copies->first = answering ? copy : NULL;
		copies->record.state = state;
		copies->record.length = copy->send.msg.op.length;
	}
	if (copy->inbox && !answering) {
		copy->inbox->users--;
		copy->inbox = NULL;
	}
	spin_unlock(lock);
	dismiss(successor);
}

static void give_up(struct lnet_arrival *copy)
{
	struct lnet_msg *get = copy->request ? &copy->request->send.msg : NULL;

	if (!copy->send.msg.op.md)
		return;
	if (get && lnet_msg_tell(get, LNET_NEWS_REPLIED))
		lnet_msg_settle(get);
	lnet_event_received(copy, copy->send.msg.xfer.error);
}

static void hand_over(struct lnet_arrival *first, struct lnet_arrival *next)
{
	struct lnet_msg *from = &first->send.msg, *to = &next->send.msg;

	if (from->op.md && from->xfer.hdr.type == to->xfer.hdr.type &&
	    from->xfer.hdr.payload_length == to->xfer.hdr.payload_length) {
		lnet_stat_inc(from->lnet, LNET_STAT_TAKEOVERS);
		to->op = from->op;
		lnet_msg_map(to);
	} else {
		give_up(first);
		if (lnet_receive_match(next) == LNET_RX_PAUSED)
			return;
	}
	lnet_receive_unpause(next);
}

static void expire(struct work_struct *work)
{
	struct lnet_msg *msg = &container_of(work, struct lnet_arrival, expiry.work)->send.msg;

	if (lnet_msg_tell(msg, LNET_NEWS(EXPIRED)))
		lnet_msg_settle(msg);
	lnet_msg_put(msg);
}

static void suspend(struct lnet_arrival *copy)
{
	struct lnet_msg *msg = &copy->send.msg;

	lnet_arrival_detach(copy);
	copy->suspended = true;
	refcount_inc(&msg->ref);
	INIT_DELAYED_WORK(&copy->expiry, expire);
	queue_delayed_work(lnet_wq, &copy->expiry,
			   lnet_jiffies_until(lnet_transaction_timeout_ms(msg->lnet), 0));
	lnet_md_enlist(&msg->op);
}

static void end_suspension(struct lnet_arrival *copy)
{
	struct lnet_msg *msg = &copy->send.msg;

	if (cancel_delayed_work(&copy->expiry))
		lnet_msg_put(msg);
	lnet_md_delist(msg->op.md, &msg->op);
	lnet_md_put(msg->op.md);
}

/* False if it is to keep its descriptor, for a copy that has not come yet. */
static bool conclude_failed(struct lnet_arrival *copy, bool may_wait)
{
	spinlock_t *lock = lock_of(copy);
	struct lnet_arrival *successor;
	struct lnet_copies *copies;
	bool first, waits;

	spin_lock(lock);
	successor = copy->successor;
	copy->successor = NULL;
	copies = copies_of(copy);
	first = copies->first == copy;
	waits = first && may_wait && !successor;
	if (first) {
		copies->record.interrupted = waits;
		copies->record.stalled = false;
		if (!waits)
			copies->first = successor;
		if (!copies->first)
			copies->record.state = LNET_ARRIVAL_OPEN;
	}
	spin_unlock(lock);
	if (waits)
		return false;

	if (copy->suspended)
		end_suspension(copy);
	if (first && successor) {
		hand_over(copy, successor);
	} else {
		dismiss(successor);
		give_up(copy);
	}
	lnet_copy_leave(copy);
	lnet_arrival_put(copy);
	return true;
}

void lnet_copy_settle(struct lnet_arrival *copy)
{
	enum lnet_life_event event;

	do {
		event = lnet_msg_next_news(&copy->send.msg);
	} while (event != LNET_NO_EVENT && !conclude_failed(copy, event == LNET_ON_DUE));
}

void lnet_copy_fail(struct lnet_arrival *copy)
{
	if (conclude_failed(copy, copy->send.msg.op.md && copy->reliable))
		return;
	suspend(copy);
	lnet_copy_settle(copy);
}
