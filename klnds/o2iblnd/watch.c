// SPDX-License-Identifier: GPL-2.0
#include "watch.h"

#include "close.h"
#include "transmit.h"

/* How long a path without connections remembers its backoff. */
#define LINGER_MS 10000
/* How often an idle connection looks whether keepalives have been turned on. */
#define IDLE_CHECK_S 100U

static bool has_lasted(u64 since, u64 duration)
{
	return lnet_now_ms() >= since + duration;
}

static bool has_transfers(const struct o2ib_conn *conn)
{
	for (int stage = 0; stage < O2IB_STAGES; stage++)
		if (stage != O2IB_STAGE_PAUSED && !list_empty(&conn->ops[stage]))
			return true;
	return false;
}

static bool is_waiting(const struct o2ib_conn *conn)
{
	return !o2ib_sendq_is_empty(&conn->sendq) || has_transfers(conn) ||
	       o2ib_conn_has_queue(conn) || !list_empty(&conn->path->queue);
}

static bool is_busy(const struct o2ib_path *path)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		if (is_waiting(conn))
			return true;
	return !list_empty(&path->opening) || !list_empty(&path->queue);
}

/* Returns whether the queue has stood still for @timeout. */
static bool prune(struct o2ib_path *path, struct list_head *queue, u64 moved_at, u64 timeout)
{
	struct o2ib_op *op, *next;
	bool stuck = false;

	list_for_each_entry_safe(op, next, queue, node)
		if (!o2ib_drop_if_stale(path, op))
			stuck |= has_lasted(max(op->since, moved_at), timeout);
	return stuck;
}

static void watch_conn(struct o2ib_conn *conn, u64 timeout, bool stuck)
{
	struct o2ib_op *oldest = o2ib_first_op(&conn->ops[O2IB_STAGE_AWAIT]);
	unsigned int keepalive = READ_ONCE(o2ib_params.keepalive);
	struct o2ib_sendq *queue = &conn->sendq;
	u64 quiet_since = READ_ONCE(conn->heard_at);

	for (int i = 0; i < O2IB_CLASSES; i++)
		stuck |= prune(conn->path, &conn->queue[i], conn->started_at, timeout);
	if (!o2ib_sendq_is_empty(queue))
		quiet_since = max(quiet_since, queue->asked_at);

	if (!o2ib_sendq_is_empty(queue) && has_lasted(queue->moved_at, timeout))
		o2ib_conn_fail(conn, O2IB_FAULT_UNREACHABLE);
	else if (stuck || (oldest && has_lasted(oldest->since, timeout)))
		o2ib_conn_fail(conn, O2IB_FAULT_NO_ANSWER);
	else if (is_waiting(conn) && has_lasted(quiet_since, O2IB_TICK_MS))
		o2ib_sendq_probe(conn);
	else if (keepalive && has_lasted(conn->sent_at, (u64)keepalive * MSEC_PER_SEC))
		o2ib_send_noop(conn);
}

/* False if the path owes no sign of life. */
static bool silent_since(struct o2ib_path *path, u64 *since)
{
	u64 heard = READ_ONCE(path->echoes.alive_until), asked = lnet_now_ms();
	struct o2ib_conn *conn;
	bool owes = false;

	list_for_each_entry(conn, &path->conns, node) {
		heard = max(heard, READ_ONCE(conn->heard_at));
		if (o2ib_sendq_is_empty(&conn->sendq) ||
		    (READ_ONCE(conn->doubted) && list_empty(&path->queue)))
			continue;
		owes = true;
		asked = min(asked, conn->sendq.asked_at);
	}
	conn = list_first_entry_or_null(&path->opening, struct o2ib_conn, node);
	if (conn && !o2ib_path_is_connected(path) && !list_empty(&path->queue)) {
		owes = true;
		asked = conn->heard_at;
	}
	*since = min(max(asked, heard), lnet_now_ms());
	return owes;
}

static void watch_silence(struct o2ib_path *path)
{
	struct lnet_silence_sample sample = { .rtt_us = path->rtt_us,
					      .limit_ms = O2IB_SILENCE_MS,
					      .tick_ms = O2IB_TICK_MS };
	u64 now = lnet_now_ms();
	u64 since, pause;
	enum lnet_liveness liveness;

	sample.outstanding = silent_since(path, &since);
	sample.sign_ms = min(since, now);
	liveness = lnet_silence_step(&path->silence, &sample, now);
	if (liveness == LNET_HOP_SILENT &&
	    lnet_silence_report(&path->silence, path->port->iface, &path->hop.nid,
				o2ib_path_is_connected(path))) {
		o2ib_close_and_back_off(path, O2IB_FAULT_ABANDONED);
		return;
	}
	/* Ever more rarely: a long silence that brings no verdict is the whole peer's. */
	pause = max_t(u64, path->rtt_us / USEC_PER_MSEC, now - sample.sign_ms) / 2;
	if (sample.outstanding && has_lasted(since, O2IB_TICK_MS) &&
	    has_lasted(path->echoes.sent_at, pause))
		o2ib_echo_send(&path->echoes, path->port, &path->hop.nid);
}

void o2ib_watch(struct o2ib_path *path)
{
	u64 timeout = o2ib_timeout(path->port->iface);
	bool stuck = prune(path, &path->queue, 0, timeout);
	struct o2ib_conn *conn;

	lockdep_assert_held(&path->lock);
	list_for_each_entry(conn, &path->conns, node) {
		o2ib_ops_retire(conn);
		watch_conn(conn, timeout, stuck);
	}
	if (is_busy(path)) {
		watch_silence(path);
	} else {
		o2ib_echoes_cancel(&path->echoes);
		list_for_each_entry(conn, &path->conns, node)
			o2ib_spares_return(&conn->spares);
	}
}

static u64 next_keepalive(const struct o2ib_path *path, u64 now)
{
	u64 period = (u64)READ_ONCE(o2ib_params.keepalive) * MSEC_PER_SEC;
	u64 due = now + IDLE_CHECK_S * MSEC_PER_SEC;
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		if (period)
			due = min(due, conn->sent_at + period);
	return max(due, now + O2IB_TICK_MS);
}

void o2ib_watch_schedule(struct o2ib_path *path)
{
	u64 forgotten = path->backoff.until_ms + LINGER_MS, now = lnet_now_ms();

	lockdep_assert_held(&path->lock);
	if (is_busy(path))
		timer_reduce(&path->timer, jiffies + O2IB_TICK);
	else if (!list_empty(&path->conns))
		timer_reduce(&path->timer,
			     jiffies + lnet_jiffies_until(next_keepalive(path, now), now));
	else if (!list_empty(&path->orphans))
		return;
	else if (path->backoff.interval_ms && READ_ONCE(path->port->open) && now < forgotten)
		timer_reduce(&path->timer, jiffies + lnet_jiffies_until(forgotten, now));
	else if (!o2ib_path_retire(path))
		o2ib_path_kick(path);
}
