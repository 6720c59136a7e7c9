// SPDX-License-Identifier: GPL-2.0
/* A request has a place in its peer's window from before its credits until it is confirmed. */
#include <lnet/logic/ping.h>

#include "lnet/congestion/window.h"
#include "lnet/msg/send.h"

#define REVIEW_INTERVAL (HZ / 10)

struct lnet_window {
	struct lnet_peer *peer; /* each message that has or awaits a place holds a reference */

	spinlock_t lock; /* guards the rest */
	struct lnet_gate gate;
	struct lnet_window_state state;
	struct list_head granted; /* by msg->queue, until they are sent on */
	bool sending; /* some thread is emptying @granted */
	bool armed;
	struct delayed_work review; /* holds references to the peer and the instance while @armed */
};

static bool keeps_window(const struct lnet_peer *peer)
{
	const u32 needed = LNET_CAN_CONFIRM | LNET_CAN_SET_WINDOWS;

	return (READ_ONCE(peer->capabilities) & needed) == needed &&
	       lnet_setting(peer->lnet, receiver_windows) && lnet_setting(peer->lnet, exactly_once);
}

static u32 size_now(const struct lnet_window *window, u64 now)
{
	lockdep_assert_held(&window->lock);
	return lnet_window_size(&window->state, lnet_setting(window->peer->lnet, default_window),
				now);
}

/* A message that is sent from here may end at once, and so come back: that must not recurse. */
static void unlock_and_send(struct lnet_window *window) __releases(&window->lock)
{
	LIST_HEAD(runnable);

	while (!window->sending && !list_empty(&window->granted)) {
		window->sending = true;
		list_splice_init(&window->granted, &runnable);
		spin_unlock(&window->lock);
		lnet_send_run(&runnable);
		spin_lock(&window->lock);
		window->sending = false;
	}
	spin_unlock(&window->lock);
}

/* Why a waiter should stop waiting, or 0. */
static int reason_to_leave(const struct lnet_msg *msg)
{
	if (READ_ONCE(msg->news) & LNET_NEWS_CANCELLED)
		return -ECANCELED;
	if (time_after(jiffies, msg->xfer.deadline))
		return -ETIMEDOUT;
	return READ_ONCE(msg->path.ni->stopping) ? -ESTALE : 0;
}

static void dismiss(struct list_head *dismissed)
{
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(msg, next, dismissed, queue) {
		int error = reason_to_leave(msg);

		lnet_peer_put(msg->window->peer);
		msg->window = NULL;
		msg->step = LNET_STEP_CHOOSE;
		if (error != -ESTALE) {
			list_del(&msg->queue);
			lnet_outcome_finish(msg, error);
		}
	}
	lnet_send_run(dismissed);
}

static void review(struct work_struct *work)
{
	struct lnet_window *window = container_of(work, struct lnet_window, review.work);
	struct lnet_peer *peer = window->peer;
	struct lnet *lnet = peer->lnet;
	struct lnet_msg *msg, *next;
	LIST_HEAD(dismissed);
	bool idle;

	spin_lock(&window->lock);
	idle = !window->gate.queued;
	window->armed = !idle;
	if (!idle)
		queue_delayed_work(lnet_wq, &window->review, REVIEW_INTERVAL);
	list_for_each_entry_safe(msg, next, &window->gate.waiting, queue) {
		if (reason_to_leave(msg)) {
			lnet_gate_withdraw(&window->gate, msg);
			list_add_tail(&msg->queue, &dismissed);
		}
	}
	lnet_gate_set_limit(&window->gate,
			    keeps_window(peer) ? size_now(window, lnet_now_us()) :
						 LNET_WINDOW_UNLIMITED,
			    &window->granted);
	unlock_and_send(window);

	dismiss(&dismissed);
	if (idle) {
		lnet_peer_put(peer);
		percpu_ref_put(&lnet->active);
	}
}

/* NULL if there is no memory: the request then goes without a window, rather than not at all. */
static struct lnet_window *window_of(struct lnet_peer *peer)
{
	struct lnet_window *window = smp_load_acquire(&peer->window); /* from the cmpxchg() below */
	struct lnet_window *rival;

	if (likely(window))
		return window;
	window =
		lnet_alloc(peer->lnet, LNET_GFP_WRITEBACK | __GFP_NOWARN, kzalloc, sizeof(*window));
	if (!window)
		return NULL;
	window->peer = peer;
	spin_lock_init(&window->lock);
	lnet_gate_init(&window->gate, 0);
	INIT_LIST_HEAD(&window->granted);
	INIT_DELAYED_WORK(&window->review, review);

	rival = cmpxchg(&peer->window, NULL, window);
	if (rival)
		kfree(window);
	return rival ?: window;
}

static void note_waiter(struct lnet_window *window, struct lnet_msg *msg)
{
	lockdep_assert_held(&window->lock);
	msg->window_waited = true;
	lnet_stat_inc(msg->lnet, LNET_STAT_WINDOW_WAITS);
	if (window->armed)
		return;
	window->armed = true;
	refcount_inc(&window->peer->ref);
	percpu_ref_get(&msg->lnet->active);
	queue_delayed_work(lnet_wq, &window->review, REVIEW_INTERVAL);
}

bool lnet_window_enter(struct lnet_msg *msg)
{
	struct lnet_window *window;
	struct lnet_peer *peer;
	bool admitted;

	if (msg->class == LNET_EXPEDITED || READ_ONCE(msg->path.dst->is_self))
		return true;
	peer = lnet_peer_get_of(msg->path.dst);
	if (!peer)
		return true;
	window = keeps_window(peer) ? window_of(peer) : NULL;
	if (!window) {
		lnet_peer_put(peer);
		return true;
	}

	msg->window = window;
	msg->departed_us = 0;
	spin_lock(&window->lock);
	/* With waiters, the next answer or review does this. */
	if (!window->gate.queued)
		lnet_gate_set_limit(&window->gate, size_now(window, lnet_now_us()), NULL);
	admitted = lnet_gate_enter(&window->gate, msg, &msg->lnet->lo->iface.nid);
	if (!admitted)
		note_waiter(window, msg);
	spin_unlock(&window->lock);
	return admitted;
}

u8 lnet_window_depart(struct lnet_msg *msg)
{
	struct lnet_window *window = msg->window;
	u8 report;

	msg->departed_us = lnet_now_us();
	spin_lock(&window->lock);
	report = lnet_window_report(&window->state, msg->window_waited);
	spin_unlock(&window->lock);
	return report;
}

void lnet_window_leave(struct lnet_msg *msg)
{
	struct lnet_window *window = msg->window;
	u64 now = lnet_now_us();

	msg->window = NULL;
	spin_lock(&window->lock);
	/* After a resend, nobody knows which copy was answered. */
	if (msg->grant.target_ms)
		lnet_window_answered(&window->state, &msg->grant,
				     msg->resends ? 0 : min_t(u64, now - msg->departed_us, U32_MAX),
				     now);
	lnet_gate_set_limit(&window->gate, size_now(window, now), &window->granted);
	lnet_gate_leave(&window->gate, LNET_ORDINARY, &window->granted);
	unlock_and_send(window);
	lnet_peer_put(window->peer);
}

void lnet_window_free(struct lnet_peer *peer)
{
	kfree(peer->window);
}

bool lnet_window_read(struct lnet_peer *peer, struct lnet_window_status *status)
{
	struct lnet_window *window = smp_load_acquire(&peer->window); /* from window_of() */

	*status = (struct lnet_window_status){ .size = lnet_setting(peer->lnet, default_window) };
	if (window) {
		spin_lock(&window->lock);
		status->size = size_now(window, lnet_now_us());
		status->in_flight = window->gate.held;
		status->waiting = window->gate.queued;
		status->round_trip_us = window->state.round_trip_us;
		status->delay_us = window->state.delay_us;
		spin_unlock(&window->lock);
	}
	return keeps_window(peer);
}
