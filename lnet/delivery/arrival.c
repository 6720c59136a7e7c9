// SPDX-License-Identifier: GPL-2.0
/*
 * The copies of one message at its receiver. The first holds the descriptor. If it breaks off, it
 * keeps it, so that a later copy can take over although the threshold is spent. A later copy that
 * comes sooner waits, as the first's successor, until the first's driver can no longer write.
 * Only the first's owner hands over.
 */
#include "lnet/delivery/delivery.h"
#include "lnet/msg/event.h"
#include "lnet/msg/send.h"
#include "lnet/path/evidence.h"
#include "lnet/portal/md.h"

static spinlock_t *arrival_lock_of(struct lnet_msg *msg)
{
	return msg->inbox ? &msg->inbox->lock : &msg->request->reply_lock;
}

static struct lnet_arrival *arrival_of(struct lnet_msg *msg)
{
	lockdep_assert_held(arrival_lock_of(msg));
	return msg->inbox ? &msg->inbox->slots[msg->tag.slot] : &msg->request->reply;
}

static bool find_request(struct lnet_msg *msg)
{
	struct lnet_msg *request = msg->tag.session ? lnet_outbox_lock(msg->lnet, &msg->tag) : NULL;

	if (!request)
		return false;
	if (request->xfer.hdr.type == LNET_MSG_GET) {
		refcount_inc(&request->ref);
		refcount_inc(&request->md->ref);
		msg->request = request;
		msg->signal = request->signal;
	}
	lnet_outbox_unlock(request);
	return msg->request;
}

void lnet_arrival_leave(struct lnet_msg *msg)
{
	if (msg->inbox)
		lnet_inbox_leave(msg);
	if (msg->request) {
		lnet_md_put(msg->request->md);
		lnet_msg_put(msg->request);
		msg->request = NULL;
	}
}

static void mark_duplicate(struct lnet_msg *msg)
{
	msg->duplicate = true;
	lnet_receive_discard(msg);
}

static void dismiss(struct lnet_msg *waiting)
{
	if (!waiting)
		return;
	mark_duplicate(waiting);
	lnet_receive_unpause(waiting);
}

/* A newer message in a slot shows that its sender is done with the older one. */
static void become_first(struct lnet_arrival *arrival, struct lnet_msg *msg)
{
	if (arrival->msg)
		lnet_msg_notify(arrival->msg, arrival->record.state == LNET_ARRIVAL_ANSWERING ?
						      LNET_NEWS_TAKEN :
						      LNET_NEWS_CANCELLED);
	arrival->msg = msg;
	arrival->record = (struct lnet_arrival_record){
		.sequence = msg->tag.sequence,
		.state = LNET_ARRIVAL_RECEIVING,
	};
}

/* What is left to do about the first copy once the lock is dropped. */
struct rivalry {
	struct lnet_msg *displaced;
	struct lnet_ni *ni;
	struct lnet_nid hop;
	bool given_up;
	bool small; /* it may have been repeated on suspicion, so its connection gets a while yet */
};

static void become_successor(struct lnet_arrival *arrival, struct lnet_msg *msg,
			     struct rivalry *rivalry)
{
	struct lnet_msg *first = arrival->msg;

	rivalry->displaced = first->successor;
	first->successor = msg;
	smp_store_release(&msg->succeeding, true); /* for lnet_arrival_abandon() */
	if (arrival->record.interrupted) {
		lnet_msg_notify(first, LNET_NEWS_RIVAL);
		return;
	}
	if (first->looped || !lnet_ni_tryget(first->path.ni))
		return;
	rivalry->ni = first->path.ni;
	rivalry->hop = first->path.hop->nid;
	rivalry->small = lnet_msg_is_small(msg);
	/* A neighbour resends by another path only when the first one is overdue. */
	rivalry->given_up = (first->path.ni != msg->path.ni || first->path.hop != msg->path.hop) &&
			    lnet_nid_equal(&msg->xfer.hdr.src.nid, &msg->path.hop->nid) &&
			    lnet_nid_equal(&first->initiator, &msg->initiator) && !first->routed;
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

static void hurry_first(const struct rivalry *rivalry)
{
	struct lnet_ni *ni = rivalry->ni;

	dismiss(rivalry->displaced);
	if (!ni)
		return;
	if (rivalry->given_up && !rivalry->small)
		ni->driver->reset(&ni->iface, &rivalry->hop);
	else
		ni->driver->probe(&ni->iface, &rivalry->hop);
	if (rivalry->given_up && rivalry->small)
		give_up_path(ni, &rivalry->hop);
	lnet_ni_put(ni);
}

enum lnet_rx_status lnet_arrival_begin(struct lnet_msg *msg)
{
	bool is_reply = msg->xfer.hdr.type == LNET_MSG_REPLY;
	u16 incarnation = is_reply ? msg->tag.incarnation : msg->lnet->incarnation;
	struct rivalry rivalry = {};
	struct lnet_arrival *arrival;
	enum lnet_copy_kind kind;
	spinlock_t *lock;

	if (!(is_reply ? find_request(msg) : lnet_inbox_join(msg))) {
		msg->refused = !is_reply;
		lnet_receive_discard(msg);
		return LNET_RX_READY;
	}

	lock = arrival_lock_of(msg);
	spin_lock(lock);
	arrival = arrival_of(msg);
	kind = lnet_arrival_judge(&arrival->record, &msg->tag, incarnation);
	if (kind == LNET_COPY_FIRST)
		become_first(arrival, msg);
	else if (kind == LNET_COPY_RIVAL)
		become_successor(arrival, msg, &rivalry);
	spin_unlock(lock);

	if (kind == LNET_COPY_FIRST)
		return lnet_receive_match(msg);
	if (kind == LNET_COPY_RIVAL) {
		hurry_first(&rivalry);
		return LNET_RX_PAUSED;
	}
	mark_duplicate(msg);
	return LNET_RX_READY;
}

void lnet_arrival_abandon(struct lnet_msg *msg)
{
	struct lnet_msg *first;
	spinlock_t *lock;
	bool waiting;

	if (!smp_load_acquire(&msg->succeeding)) /* only then is its slot sure to exist */
		return;
	lock = arrival_lock_of(msg);
	spin_lock(lock);
	first = arrival_of(msg)->msg;
	waiting = first && first->successor == msg;
	if (waiting)
		first->successor = NULL;
	spin_unlock(lock);
	if (waiting)
		dismiss(msg);
}

void lnet_arrival_complete(struct lnet_msg *msg, enum lnet_arrival_state state)
{
	spinlock_t *lock = arrival_lock_of(msg);
	struct lnet_arrival *arrival;
	struct lnet_msg *successor;
	bool answering = false;

	spin_lock(lock);
	successor = msg->successor;
	msg->successor = NULL;
	arrival = arrival_of(msg);
	if (arrival->msg == msg) {
		answering = state == LNET_ARRIVAL_ANSWERING;
		arrival->msg = answering ? msg : NULL;
		arrival->record.state = state;
		arrival->record.length = msg->md_length;
	}
	if (msg->inbox && !answering) {
		msg->inbox->users--;
		msg->inbox = NULL;
	}
	spin_unlock(lock);
	dismiss(successor);
}

static void give_up(struct lnet_msg *msg)
{
	if (msg->md && msg->request && lnet_msg_tell(msg->request, LNET_NEWS_REPLIED))
		lnet_msg_settle(msg->request);
	if (msg->md)
		lnet_event_received(msg, msg->xfer.error);
}

static void hand_over(struct lnet_msg *first, struct lnet_msg *next)
{
	const struct lnet_hdr *had = &first->xfer.hdr, *has = &next->xfer.hdr;

	if (first->md && had->type == has->type && had->payload_length == has->payload_length) {
		lnet_stat_inc(first->lnet, LNET_STAT_TAKEOVERS);
		next->md = first->md;
		next->md_offset = first->md_offset;
		next->md_length = first->md_length;
		lnet_msg_map(next);
	} else {
		give_up(first);
		if (lnet_receive_match(next) == LNET_RX_PAUSED)
			return;
	}
	lnet_receive_unpause(next);
}

static void suspend(struct lnet_msg *msg)
{
	lnet_ni_put(msg->path.ni);
	msg->path.ni = NULL;
	msg->response_deadline = jiffies + lnet_transaction_timeout(msg->lnet) * HZ;
	lnet_watch_add(msg, 0);
	lnet_md_enlist(msg);
}

/* False if @msg is to keep its descriptor, for a copy that has not come yet. */
static bool conclude_failed(struct lnet_msg *msg, bool may_wait)
{
	spinlock_t *lock = arrival_lock_of(msg);
	struct lnet_arrival *arrival;
	struct lnet_msg *successor;
	bool first, waits;

	spin_lock(lock);
	successor = msg->successor;
	msg->successor = NULL;
	arrival = arrival_of(msg);
	first = arrival->msg == msg;
	waits = first && may_wait && !successor;
	if (first) {
		arrival->record.interrupted = waits;
		if (!waits)
			arrival->msg = successor;
		if (!arrival->msg)
			arrival->record.state = LNET_ARRIVAL_OPEN;
	}
	spin_unlock(lock);
	if (waits)
		return false;

	if (msg->watched) {
		lnet_watch_remove(msg);
		lnet_md_delist(msg);
		lnet_md_put(msg->md);
	}
	if (first && successor) {
		hand_over(msg, successor);
	} else {
		dismiss(successor);
		give_up(msg);
	}
	lnet_arrival_leave(msg);
	lnet_msg_put(msg);
	return true;
}

void lnet_arrival_settle(struct lnet_msg *msg)
{
	unsigned int news;

	do {
		news = lnet_msg_take_news(msg);
		if (conclude_failed(msg, !(news & (LNET_NEWS_CANCELLED | LNET_NEWS_EXPIRED))))
			return;
	} while (!lnet_msg_rest(msg, news));
}

void lnet_arrival_fail(struct lnet_msg *msg)
{
	/* Its driver's cancelling it is no reason not to wait for another copy. */
	spin_lock(&msg->lock);
	WRITE_ONCE(msg->news, 0);
	spin_unlock(&msg->lock);

	if (conclude_failed(msg, msg->md && msg->reliable))
		return;
	suspend(msg);
	lnet_arrival_settle(msg);
}
