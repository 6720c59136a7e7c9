// SPDX-License-Identifier: GPL-2.0
/* A message keeps its place in a window until it is confirmed. */
#include <lnet/logic/ping.h>

#include "lnet/transfer/credits.h"
#include "lnet/transfer/window.h"

#define REVIEW_INTERVAL (HZ / 10)
#define REVIEWED_AT_ONCE 32

struct lnet_window {
	struct lnet_peer *peer; /* each message that has or awaits a place holds a reference */
	enum lnet_window_kind kind;

	spinlock_t lock; /* guards the rest */
	struct lnet_gate gate;
	union {
		struct lnet_window_state state;
		struct lnet_room room;
	};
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

static u32 size_now(struct lnet_window *window, u64 now)
{
	const struct lnet_peer *peer = window->peer;

	lockdep_assert_held(&window->lock);
	if (window->kind == LNET_ROUTER_WINDOW)
		return lnet_room_size(&window->room, window->gate.held, now);
	if (!keeps_window(peer))
		return LNET_WINDOW_UNLIMITED;
	return lnet_window_size(&window->state, lnet_setting(peer->lnet, default_window), now);
}

/* A message that is sent from here may end at once, and so come back: that must not recurse. */
static void unlock_and_send(struct lnet_window *window, u64 now) __releases(&window->lock)
{
	LIST_HEAD(runnable);

	window->gate.limit = size_now(window, now);
	lnet_gate_serve(&window->gate, &window->granted);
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

static bool should_stop_waiting(const struct lnet_send *send, u64 now_ms)
{
	return READ_ONCE(send->msg.news) & LNET_NEWS_FINAL || now_ms > send->msg.xfer.deadline_ms ||
	       READ_ONCE(send->choice.ni->stopping);
}

/* Senders need the lock too, and thousands may be waiting. */
static void review_waiters(struct lnet_window *window)
{
	const u64 now_ms = lnet_now_ms();
	struct lnet_waiter *waiter;

	lockdep_assert_held(&window->lock);
	for (int left = window->gate.queued; left && (waiter = lnet_gate_visit(&window->gate));) {
		struct lnet_send *send = container_of(waiter, struct lnet_send, waiter);

		if (should_stop_waiting(send, now_ms)) {
			lnet_gate_withdraw(&window->gate, waiter);
			send->window[window->kind] = NULL;
			lnet_peer_put(window->peer);
			list_add_tail(&send->msg.queue, &window->granted);
		}
		if (--left % REVIEWED_AT_ONCE == 0) {
			spin_unlock(&window->lock);
			spin_lock(&window->lock);
		}
	}
}

static void review(struct work_struct *work)
{
	struct lnet_window *window = container_of(work, struct lnet_window, review.work);
	struct lnet_peer *peer = window->peer;
	struct lnet *lnet = peer->lnet;
	bool idle;

	spin_lock(&window->lock);
	idle = !window->gate.queued;
	window->armed = !idle;
	if (!idle)
		queue_delayed_work(lnet_wq, &window->review, REVIEW_INTERVAL);
	review_waiters(window);
	unlock_and_send(window, lnet_now_us());
	if (idle) {
		lnet_peer_put(peer);
		percpu_ref_put(&lnet->active);
	}
}

/* NULL if there is no memory: the message then goes without a window, rather than not at all. */
static struct lnet_window *window_of(struct lnet_peer *peer, enum lnet_window_kind kind)
{
	struct lnet_window *window = smp_load_acquire(&peer->window[kind]); /* from below */
	struct lnet_window *rival;

	if (likely(window))
		return window;
	window =
		lnet_alloc(peer->lnet, LNET_GFP_WRITEBACK | __GFP_NOWARN, kzalloc, sizeof(*window));
	if (!window)
		return NULL;
	window->peer = peer;
	window->kind = kind;
	spin_lock_init(&window->lock);
	INIT_LIST_HEAD(&window->granted);
	INIT_DELAYED_WORK(&window->review, review);

	rival = cmpxchg(&peer->window[kind], NULL, window);
	if (rival)
		kfree(window);
	return rival ?: window;
}

static void note_waiter(struct lnet_window *window, struct lnet_send *send)
{
	lockdep_assert_held(&window->lock);
	if (window->kind == LNET_REQUEST_WINDOW)
		lnet_send_as_request(send)->window_waited = true;
	lnet_stat_inc(send->msg.lnet, LNET_STAT_WINDOW_WAITS);
	if (window->armed)
		return;
	window->armed = true;
	refcount_inc(&window->peer->ref);
	percpu_ref_get(&send->msg.lnet->active);
	queue_delayed_work(lnet_wq, &window->review, REVIEW_INTERVAL);
}

/* Only a waiter needs the send's own place at a gate, which may be holding an NI's credit. */
static bool enter(struct lnet_send *send, enum lnet_window_kind kind, bool waits)
{
	struct lnet_peer_ni *dst = send->choice.dst;
	struct lnet_peer *peer = READ_ONCE(dst->is_self) ? NULL : lnet_peer_get_of(dst);
	struct lnet_waiter passing __uninitialized, *waiter = waits ? &send->waiter : &passing;
	struct lnet_window *window = NULL;
	bool admitted = true, entered = false;

	if (peer && (kind == LNET_ROUTER_WINDOW || keeps_window(peer)))
		window = window_of(peer, kind);
	if (window) {
		lnet_msg_ask(&send->msg, waiter, LNET_ORDINARY);
		spin_lock(&window->lock);
		/* With waiters, the next answer or review does this. */
		if (!window->gate.queued)
			window->gate.limit = size_now(window, lnet_now_ms() * USEC_PER_MSEC);
		entered = waits || lnet_gate_is_open(&window->gate, LNET_ORDINARY);
		admitted = entered &&
			   lnet_gate_enter(&window->gate, waiter, &peer->lnet->lo->iface.nid, 0);
		if (entered)
			send->window[kind] = window;
		if (entered && !admitted)
			note_waiter(window, send);
		spin_unlock(&window->lock);
	}
	if (peer && !entered)
		lnet_peer_put(peer);
	return admitted;
}

bool lnet_window_try(struct lnet_send *send, enum lnet_window_kind kind)
{
	return enter(send, kind, false);
}

bool lnet_window_enter(struct lnet_send *send, enum lnet_window_kind kind)
{
	return enter(send, kind, true);
}

u8 lnet_window_depart(struct lnet_request_msg *request)
{
	struct lnet_window *window = request->send.window[LNET_REQUEST_WINDOW];
	u8 report;

	request->departed_us = lnet_now_us();
	spin_lock(&window->lock);
	report = lnet_window_report(&window->state, request->window_waited);
	spin_unlock(&window->lock);
	return report;
}

/* After a resend, nobody knows which copy was answered. */
static void take_grant(struct lnet_window *window, const struct lnet_request_msg *request, u64 now)
{
	const u64 took_us = lnet_life_resends(&request->send.life) ? 0 : now - request->departed_us;

	if (request->grant.target_ms)
		lnet_window_answered(&window->state, &request->grant, min_t(u64, took_us, U32_MAX),
				     now);
}

static void leave(struct lnet_send *send, enum lnet_window_kind kind, bool postponed)
{
	struct lnet_window *window = send->window[kind];
	u64 now;

	if (!window)
		return;
	now = lnet_now_us();
	send->window[kind] = NULL;
	spin_lock(&window->lock);
	lnet_gate_leave(&window->gate, LNET_ORDINARY);
	if (kind == LNET_REQUEST_WINDOW)
		take_grant(window, lnet_send_as_request(send), now);
	else if (postponed)
		lnet_room_exceeded(&window->room, window->gate.held, now);
	else if (lnet_msg_has(&send->msg, LNET_NEWS(ARRIVED)))
		lnet_room_confirmed(&window->room, now);
	unlock_and_send(window, now);
	lnet_peer_put(window->peer);
}

void lnet_window_narrow(struct lnet_send *send)
{
	leave(send, LNET_ROUTER_WINDOW, true);
}

void lnet_windows_leave(struct lnet_send *send)
{
	for (int kind = 0; kind < LNET_WINDOWS; kind++)
		leave(send, kind, false);
}

void lnet_windows_free(struct lnet_peer *peer)
{
	for (int kind = 0; kind < LNET_WINDOWS; kind++)
		kfree(peer->window[kind]);
}

bool lnet_window_read(struct lnet_peer *peer, struct lnet_window_status *status)
{
	/* From window_of(). */
	struct lnet_window *window = smp_load_acquire(&peer->window[LNET_REQUEST_WINDOW]);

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
