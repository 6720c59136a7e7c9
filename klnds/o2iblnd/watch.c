// SPDX-License-Identifier: GPL-2.0
#include "watch.h"

#include "close.h"
#include "transmit.h"

/* How long a path without connections remembers its backoff. */
#define LINGER (10 * HZ)
/* How often an idle connection looks whether keepalives have been turned on. */
#define IDLE_CHECK_S 100U

static unsigned long later(unsigned long a, unsigned long b)
{
	return time_after(a, b) ? a : b;
}

static bool has_lasted(unsigned long since, unsigned long duration)
{
	return time_after_eq(jiffies, since + duration);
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
	       o2ib_path_has_queue(conn->path);
}

static bool is_busy(const struct o2ib_path *path)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		if (is_waiting(conn))
			return true;
	return !list_empty(&path->opening) || o2ib_path_has_queue(path);
}

/* Returns whether the queue has stood still for @timeout. */
static bool prune_queue(struct o2ib_path *path, unsigned long timeout)
{
	struct o2ib_op *op, *next;
	bool stuck = false;

	for (int i = 0; i < O2IB_CLASSES; i++)
		list_for_each_entry_safe(op, next, &path->queue[i], node)
			if (!o2ib_drop_if_stale(path, op))
				stuck |= has_lasted(later(op->since, path->started_at), timeout);
	return stuck;
}

static void watch_conn(struct o2ib_conn *conn, unsigned long timeout, bool stuck)
{
	struct o2ib_op *oldest = o2ib_first_op(&conn->ops[O2IB_STAGE_AWAIT]);
	unsigned int keepalive = READ_ONCE(o2ib_params.keepalive);
	struct o2ib_sendq *queue = &conn->sendq;
	unsigned long quiet_since = READ_ONCE(conn->heard_at);

	if (!o2ib_sendq_is_empty(queue))
		quiet_since = later(quiet_since, queue->asked_at);

	if (!o2ib_sendq_is_empty(queue) && has_lasted(queue->moved_at, timeout))
		o2ib_conn_fail(conn, O2IB_FAULT_UNREACHABLE);
	else if (stuck || (oldest && has_lasted(oldest->since, timeout)))
		o2ib_conn_fail(conn, O2IB_FAULT_NO_ANSWER);
	else if (is_waiting(conn) && has_lasted(quiet_since, O2IB_TICK))
		o2ib_sendq_knock(conn);
	else if (keepalive && has_lasted(conn->sent_at, (unsigned long)keepalive * HZ))
		o2ib_send_noop(conn);
}

/* False if the path owes no sign of life. */
static bool silent_since(struct o2ib_path *path, unsigned long *since)
{
	unsigned long heard = READ_ONCE(path->echoes.alive_until), asked = jiffies;
	struct o2ib_conn *conn;
	bool owes = false;

	list_for_each_entry(conn, &path->conns, node) {
		heard = later(heard, READ_ONCE(conn->heard_at));
		if (o2ib_sendq_is_empty(&conn->sendq) ||
		    (READ_ONCE(conn->doubted) && !o2ib_path_has_queue(path)))
			continue;
		owes = true;
		if (time_before(conn->sendq.asked_at, asked))
			asked = conn->sendq.asked_at;
	}
	conn = list_first_entry_or_null(&path->opening, struct o2ib_conn, node);
	if (conn && !o2ib_path_is_connected(path) && o2ib_path_has_queue(path)) {
		owes = true;
		asked = conn->heard_at;
	}
	*since = time_after(heard, jiffies) ? jiffies : later(asked, heard);
	return owes;
}

static void watch_silence(struct o2ib_path *path)
{
	struct lnet_silence_sample sample = { .rtt_us = path->rtt_us,
					      .limit_ms = O2IB_SILENCE_MS,
					      .tick_ms = O2IB_TICK_MS };
	u64 now = lnet_silence_now();
	unsigned long since, pause;
	enum lnet_liveness liveness;

	sample.outstanding = silent_since(path, &since);
	sample.sign_ms = now - jiffies_to_msecs(jiffies - since);
	liveness = lnet_silence_step(&path->silence, &sample, now);
	if (liveness == LNET_HOP_SILENT &&
	    lnet_silence_report(&path->silence, path->port->iface, &path->hop.nid,
				o2ib_path_is_connected(path))) {
		o2ib_close_and_back_off(path, O2IB_FAULT_ABANDONED);
		return;
	}
	/* Ever more rarely: a long silence that brings no verdict is the whole peer's. */
	pause = max(usecs_to_jiffies(path->rtt_us) / 2, (jiffies - since) / 2);
	if (sample.outstanding && has_lasted(since, O2IB_TICK) &&
	    has_lasted(path->echoes.sent_at, pause))
		o2ib_echo_send(&path->echoes, path->port, path->nid4);
}

void o2ib_watch(struct o2ib_path *path)
{
	unsigned long timeout = o2ib_timeout(path->port->iface);
	bool stuck = prune_queue(path, timeout);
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
		o2ib_spares_return(&path->spares);
	}
}

static unsigned long next_keepalive(const struct o2ib_path *path)
{
	unsigned int seconds = READ_ONCE(o2ib_params.keepalive);
	unsigned long due = jiffies + IDLE_CHECK_S * HZ;
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		if (seconds && time_before(conn->sent_at + (unsigned long)seconds * HZ, due))
			due = conn->sent_at + (unsigned long)seconds * HZ;
	return later(due, jiffies + O2IB_TICK);
}

void o2ib_watch_schedule(struct o2ib_path *path)
{
	unsigned long forgotten = path->backoff.until + LINGER;

	lockdep_assert_held(&path->lock);
	if (is_busy(path))
		timer_reduce(&path->timer, jiffies + O2IB_TICK);
	else if (!list_empty(&path->conns))
		timer_reduce(&path->timer, next_keepalive(path));
	else if (!list_empty(&path->orphans))
		return;
	else if (path->backoff.interval_ms && READ_ONCE(path->port->open) &&
		 time_before(jiffies, forgotten))
		timer_reduce(&path->timer, forgotten);
	else if (!o2ib_path_retire(path))
		o2ib_path_kick(path);
}
