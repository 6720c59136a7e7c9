// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "flush.h"
#include "params.h"
#include "send.h"
#include "table.h"

/* Below this, waiting for a cookie always costs more than copying. */
#define SPLICE_MIN 2048U
/* More than this is not written in the sender's own time. */
#define DIRECT_MAX SZ_64K
/* Long enough for the work item to refill a socket before it runs dry. */
#define UNSENT_MS 2

static struct socklnd_conn *least_loaded_bulk(struct socklnd_path *path)
{
	struct socklnd_conn *best = NULL, *conn;

	list_for_each_entry(conn, &path->bulk_out, bulk_node)
		if (!best || conn->backlog < best->backlog)
			best = conn;
	if (READ_ONCE(socklnd_params.round_robin))
		list_move_tail(&best->bulk_node, &path->bulk_out);
	return best;
}

/* The first message to ask has it dialled, and none waits for it. */
static bool has_reserved(struct socklnd_path *path)
{
	if (!path->reserved && !path->link.wants_reserved &&
	    path->iface->core->options[SOCKLND_OPTION_RESERVED_TOS] >= 0) {
		path->link.wants_reserved = true;
		socklnd_path_kick(path);
	}
	return path->reserved;
}

static struct socklnd_conn *choose_by_kind(struct socklnd_path *path, const struct lnet_xfer *xfer)
{
	struct socklnd_conn *control = path->control, *bulk;

	lockdep_assert_held(&path->lock);
	/* Without a control connection, a stock peer has nowhere to send its response. */
	if (unlikely(!control || path->ending))
		return NULL;
	if (xfer->flags & LNET_XFER_RESERVED && has_reserved(path)) {
		socklnd_count(path->iface, SOCKLND_RESERVED_SENDS);
		return path->reserved;
	}
	if (SOCKLND_FRAME_SIZE + control->form + xfer->hdr.payload_length <
	    READ_ONCE(socklnd_params.min_bulk))
		return control;
	if (unlikely(list_empty(&path->bulk_out)))
		return path->expects_bulk ? NULL : control;
	bulk = least_loaded_bulk(path);
	/* Nothing passes what is in a socket, and that can be seconds' worth. */
	if (bulk->has_large && !bulk->backlog && !socklnd_socket_has_unacked(&bulk->socket))
		bulk->has_large = false;
	if (xfer->flags & LNET_XFER_SMALL && bulk->has_large)
		return control;
	bulk->has_large |= xfer->hdr.payload_length > LNET_SMALL_PAYLOAD;
	return bulk;
}

static struct socklnd_conn *choose(struct socklnd_path *path, const struct lnet_xfer *xfer)
{
	struct socklnd_conn *usual = choose_by_kind(path, xfer), *conn;

	if (likely(!usual || !READ_ONCE(usual->shunned)))
		return usual;
	list_for_each_entry(conn, &path->bulk_out, bulk_node)
		if (!READ_ONCE(conn->shunned))
			return conn;
	return path->control;
}

static bool should_splice(const struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	/* Stock returns cookies only on its end of such a connection. */
	return conn->type == SOCKLND_BULK_OUT && !(xfer->flags & LNET_XFER_COPY) &&
	       xfer->hdr.payload_length >=
		       max(READ_ONCE(socklnd_params.zc_min_payload), SPLICE_MIN);
}

/* A router's senders take turns in the core, so their queue must form there and not in here. */
static void limit_unsent(struct socklnd_conn *conn)
{
	unsigned long rate = READ_ONCE(conn->socket.sock->sk->sk_pacing_rate);

	WRITE_ONCE(socklnd_tcp(&conn->socket)->notsent_lowat,
		   clamp_t(unsigned long, rate / MSEC_PER_SEC * UNSENT_MS, SZ_16K, SZ_1G));
}

static bool fail_if_cancelled(struct lnet_xfer *xfer)
{
	if (likely(!lnet_tx_cancelled(xfer)))
		return false;
	lnet_xfer_fail(xfer, -ECANCELED, LNET_FAIL_ABANDONED, false);
	return true;
}

static bool takes_rider(const struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	return unlikely(conn->path->rider.since_us) &&
	       xfer->hdr.payload_length <= LNET_SMALL_PAYLOAD;
}

/* False, with the transfer failed, if the connection cannot carry its header. */
static bool assign(struct socklnd_conn *conn, struct lnet_xfer *xfer)
{
	struct socklnd_tx *tx = socklnd_tx_of(xfer);
	struct socklnd_path *path = conn->path;
	u8 *frame = tx->head;

	if (takes_rider(conn, xfer))
		frame += socklnd_rider_take(conn, frame);
	if (unlikely(!lnet_hdr_encode(&xfer->hdr, frame + SOCKLND_FRAME_SIZE, conn->form))) {
		lnet_xfer_fail(xfer, -EAFNOSUPPORT, LNET_FAIL_ABANDONED, false);
		return false;
	}
	tx->head_size = frame - tx->head + SOCKLND_FRAME_SIZE + conn->form;
	if (conn->type == SOCKLND_BULK_OUT &&
	    !lnet_nid_equal(&xfer->hdr.src.nid, &xfer->iface->nid))
		limit_unsent(conn);
	if (should_splice(conn, xfer)) {
		tx->cookie = path->next_cookie++;
		tx->conn = conn;
		tx->written = false;
		tx->acknowledged = false;
		list_add_tail(&tx->spliced_node, &path->spliced);
	}
	socklnd_frame_encode_message(tx->cookie, frame);
	conn->backlog += socklnd_tx_size(tx);
	socklnd_path_watch(path);
	return true;
}

static bool needs_writer(struct socklnd_conn *conn)
{
	return !conn->writing && !conn->stalled && !READ_ONCE(conn->plugged) &&
	       !work_pending(&conn->work);
}

/* A worker that was woken at once would preempt the sender, and find one frame. */
static void schedule_bundle(struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	unsigned int linger_us = READ_ONCE(socklnd_params.linger_us);

	if (!needs_writer(conn))
		return;
	if (!linger_us || xfer->flags & LNET_XFER_EXPEDITED)
		socklnd_conn_kick(conn);
	else if (!hrtimer_is_queued(&conn->linger))
		hrtimer_start(&conn->linger, linger_us * NSEC_PER_USEC, HRTIMER_MODE_REL);
}

static void enqueue(struct socklnd_conn *conn, struct lnet_xfer *xfer)
{
	bool expedited = xfer->flags & LNET_XFER_EXPEDITED;

	list_add_tail(&socklnd_tx_of(xfer)->node, expedited ? &conn->expedited : &conn->ordinary);
	if (needs_writer(conn))
		socklnd_conn_kick(conn);
}

/* Whoever sends again within a round trip is not waiting for answers, so more is likely. */
static bool is_streaming(struct socklnd_conn *conn)
{
	u32 linger_us = READ_ONCE(socklnd_params.linger_us);
	u32 soon_us = max(tcp_min_rtt(socklnd_tcp(&conn->socket)), linger_us);
	ktime_t now = ktime_get();
	bool streaming = now < conn->streaming_until && socklnd_socket_has_unacked(&conn->socket);

	conn->streaming_until = ktime_add_us(now, (u64)soon_us + (streaming ? linger_us : 0));
	return streaming;
}

static bool is_busy(struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	if (conn->backlog || conn->writing || conn->stalled || READ_ONCE(conn->plugged))
		return true;
	return !(xfer->flags & LNET_XFER_EXPEDITED) && is_streaming(conn);
}

/* Sets *@direct if the sender has become the writer. */
static enum lnet_tx_status give(struct socklnd_conn *conn, struct lnet_xfer *xfer, bool *direct)
{
	bool busy;

	if (fail_if_cancelled(xfer) ||
	    (xfer->flags & LNET_XFER_UNHURRIED && socklnd_rider_keep(conn, xfer)))
		return LNET_TX_FINISHED;
	busy = is_busy(conn, xfer);
	/* What arrived together is likely to be passed on together. */
	if (!busy && socklnd_is_amid_arrivals()) {
		busy = true;
		socklnd_conn_kick(conn);
	}
	if (busy && takes_rider(conn, xfer))
		socklnd_rider_join_bundle(conn);
	if (busy && socklnd_bundle_add(conn, xfer)) {
		schedule_bundle(conn, xfer);
		return LNET_TX_FINISHED;
	}
	if (!assign(conn, xfer))
		return LNET_TX_FINISHED;
	if (busy || socklnd_tx_of(xfer)->cookie || conn->backlog > DIRECT_MAX)
		enqueue(conn, xfer);
	else
		*direct = conn->writing = true;
	return LNET_TX_PENDING;
}

/* Keeps it for a connection that is yet to be made, or fails it. */
static enum lnet_tx_status hold(struct socklnd_path *path, struct lnet_xfer *xfer)
{
	if (path->ending == SOCKLND_END_STOP) {
		lnet_xfer_fail(xfer, -ESHUTDOWN, LNET_FAIL_LOCAL_ABORTED, false);
	} else if (path->id.pid & LNET_PID_USER_FLAG) {
		lnet_xfer_fail(xfer, -EHOSTUNREACH, LNET_FAIL_REMOTE_ERROR, false);
	} else if (!lnet_redial_refuses(&path->backoff, xfer)) {
		if (list_empty(&path->waiting))
			socklnd_path_kick(path);
		list_add_tail(&socklnd_tx_of(xfer)->node, &path->waiting);
		return LNET_TX_PENDING;
	}
	return LNET_TX_FINISHED;
}

enum lnet_tx_status socklnd_send(struct lnet_xfer *xfer)
{
	struct socklnd_path *path = socklnd_table_lock(xfer->iface->priv, &xfer->hop, true);
	struct socklnd_tx *tx = socklnd_tx_of(xfer);
	enum lnet_tx_status status;
	struct socklnd_conn *conn;
	bool direct = false;

	if (IS_ERR(path)) {
		lnet_xfer_fail(xfer, PTR_ERR(path), LNET_FAIL_LOCAL_ABORTED, false);
		return LNET_TX_FINISHED;
	}
	__acquire(&path->lock);
	xfer->in_doubt = false;
	tx->sent = 0;
	tx->cookie = 0;

	conn = choose(path, xfer);
	status = likely(conn) ? give(conn, xfer, &direct) : hold(path, xfer);
	spin_unlock(&path->lock);

	return direct ? socklnd_flush_one(conn, tx) : status;
}

void socklnd_send_waiting(struct socklnd_path *path)
{
	struct socklnd_tx *tx, *next;
	LIST_HEAD(failed);

	spin_lock(&path->lock);
	path->expects_bulk = socklnd_link_expects_bulk(&path->link, lnet_now_ms());
	list_for_each_entry_safe(tx, next, &path->waiting, node) {
		struct lnet_xfer *xfer = socklnd_xfer_of(tx);
		struct socklnd_conn *conn = choose(path, xfer);

		if (!conn)
			continue;
		list_del(&tx->node);
		if (!fail_if_cancelled(xfer) && assign(conn, xfer))
			enqueue(conn, xfer);
		else
			list_add_tail(&tx->node, &failed);
	}
	spin_unlock(&path->lock);
	socklnd_tx_report_all(&failed);
}

/* @conn is the queue's, if it has one. Queueing behind others is nobody's failure. */
static void expire_queue(struct list_head *queue, struct socklnd_conn *conn,
			 struct list_head *failed)
{
	struct socklnd_tx *tx, *next;

	list_for_each_entry_safe(tx, next, queue, node) {
		struct lnet_xfer *xfer = socklnd_xfer_of(tx);

		if (!fail_if_cancelled(xfer)) {
			if (lnet_now_ms() <= xfer->deadline_ms)
				continue;
			lnet_xfer_fail(xfer, -ETIMEDOUT,
				       conn ? LNET_FAIL_ABANDONED : LNET_FAIL_NETWORK_TIMEOUT,
				       false);
		}
		if (conn)
			conn->backlog -= socklnd_tx_size(tx);
		if (tx->cookie)
			list_del(&tx->spliced_node);
		list_move_tail(&tx->node, failed);
	}
}

void socklnd_send_expire(struct socklnd_path *path)
{
	struct socklnd_conn *conn;
	LIST_HEAD(failed);

	spin_lock(&path->lock);
	expire_queue(&path->waiting, NULL, &failed);
	list_for_each_entry(conn, &path->conns, node) {
		expire_queue(&conn->expedited, conn, &failed);
		expire_queue(&conn->ordinary, conn, &failed);
	}
	spin_unlock(&path->lock);
	socklnd_tx_report_all(&failed);
}

int socklnd_send_acknowledged(struct socklnd_path *path, const struct socklnd_cookies *cookies)
{
	u64 missing = cookies->count;
	struct socklnd_tx *tx, *next;
	LIST_HEAD(done);

	spin_lock(&path->lock);
	list_for_each_entry_safe(tx, next, &path->spliced, spliced_node) {
		if (tx->cookie - cookies->first >= cookies->count)
			continue;
		list_del_init(&tx->spliced_node);
		tx->acknowledged = true;
		if (tx->written)
			list_add_tail(&tx->node, &done);
		if (!--missing)
			break;
	}
	spin_unlock(&path->lock);
	socklnd_tx_report_all(&done);
	return missing ? -EPROTO : 0;
}
