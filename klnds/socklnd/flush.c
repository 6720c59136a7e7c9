// SPDX-License-Identifier: GPL-2.0
#include <linux/wait_bit.h>

#include "flush.h"
#include "write.h"

/* An expedited transfer waits for at most this much, or for one message. */
#define BATCH_BYTES SZ_64K
/* Then receiving, and other connections, get their turn. */
#define BYTES_PER_RUN SZ_1M
#define BATCHES_PER_RUN 32

static bool outlives_writing(struct socklnd_tx *tx)
{
	return tx->cookie || (socklnd_xfer_of(tx)->flags & LNET_XFER_RECEIPT);
}

void socklnd_flush_receipts(struct socklnd_conn *conn, struct list_head *done)
{
	const struct tcp_sock *tp = socklnd_tcp(&conn->socket);
	struct socklnd_tx *tx, *next;

	lockdep_assert_held(&conn->path->lock);
	if (likely(list_empty(&conn->receipts)))
		return;
	list_for_each_entry_safe(tx, next, &conn->receipts, node) {
		u32 end_seq = conn->first_seq + tx->end;

		WRITE_ONCE(conn->receipt_seq, end_seq);
		WRITE_ONCE(conn->wants_receipt, true);
		/* Pairs with on_write_space(), which clears the bit unless it sees the request. */
		smp_mb__before_atomic();
		set_bit(SOCK_NOSPACE, &conn->socket.sock->flags);
		/* Pairs with tcp_check_space(): the hook sees the request, or we the acknowledgement. */
		smp_mb__after_atomic();
		if (before(READ_ONCE(tp->snd_una), end_seq))
			return;
		list_move_tail(&tx->node, done);
	}
	WRITE_ONCE(conn->wants_receipt, false);
}

static void take_from(struct socklnd_conn *conn, struct list_head *queue)
{
	struct socklnd_tx *tx, *next;

	list_for_each_entry_safe(tx, next, queue, node) {
		if (conn->batch_bytes >= BATCH_BYTES)
			return;
		list_move_tail(&tx->node, &conn->batch);
		conn->batch_bytes += socklnd_tx_size(tx);
	}
}

/* What has not begun can so be overtaken, or expire, while the socket is full. */
static void give_back(struct socklnd_conn *conn)
{
	struct socklnd_tx *tx, *previous;

	list_for_each_entry_safe_reverse(tx, previous, &conn->batch, node) {
		bool expedited = socklnd_xfer_of(tx)->flags & LNET_XFER_EXPEDITED;

		if (tx->sent)
			return;
		list_move(&tx->node, expedited ? &conn->expedited : &conn->ordinary);
		conn->batch_bytes -= socklnd_tx_size(tx);
	}
}

/* Leaves on @written those that have ended. */
static void settle(struct socklnd_conn *conn, struct list_head *written)
{
	struct socklnd_tx *tx, *next;

	list_for_each_entry_safe(tx, next, written, node) {
		conn->backlog -= socklnd_tx_size(tx);
		if (!outlives_writing(tx))
			continue;
		if (!tx->cookie) {
			list_move_tail(&tx->node, &conn->receipts);
		} else if (!tx->acknowledged) {
			tx->written = true;
			tx->written_ms = lnet_now_ms();
			list_del(&tx->node);
		}
	}
	socklnd_flush_receipts(conn, written);
}

static void stop_writing(struct socklnd_conn *conn, int error)
{
	lockdep_assert_held(&conn->path->lock);
	conn->writing = false;
	conn->stalled = error;
	if (unlikely(error))
		give_back(conn);
	if (unlikely(conn->path->ending)) {
		/* Pairs with the waiter's barrier. */
		smp_mb();
		wake_up_var(&conn->writing);
	}
}

/* As the writer, and before anyone else can end them. */
static void report_departures(struct socklnd_conn *conn, struct list_head *written)
{
	struct socklnd_tx *tx;

	list_for_each_entry(tx, written, node) {
		if (tx->cookie)
			socklnd_count(conn->path->iface, SOCKLND_ZERO_COPY_SENDS);
		if (outlives_writing(tx))
			lnet_tx_left(socklnd_xfer_of(tx));
	}
}

enum lnet_tx_status socklnd_flush_one(struct socklnd_conn *conn, struct socklnd_tx *tx)
{
	struct socklnd_path *path = conn->path;
	LIST_HEAD(written);
	bool finished;
	int error;

	list_add(&tx->node, &conn->batch);
	conn->batch_bytes = socklnd_tx_size(tx);
	error = socklnd_write_batch(conn, &written, false);
	finished = !error && !outlives_writing(tx);
	if (!error && !finished)
		lnet_tx_left_at_once(socklnd_xfer_of(tx));

	spin_lock(&path->lock);
	if (finished) {
		conn->backlog -= socklnd_tx_size(tx);
	} else {
		/* Only the work item may report others, so it gets back any that have ended. */
		settle(conn, &written);
		conn->contended |= !list_empty(&written);
		list_splice(&written, &conn->receipts);
	}
	stop_writing(conn, error);
	if (unlikely(error || conn->contended || conn->backlog) && !path->ending)
		socklnd_conn_kick(conn);
	conn->contended = false;
	spin_unlock(&path->lock);
	return finished ? LNET_TX_FINISHED : LNET_TX_PENDING;
}

static bool has_work(const struct socklnd_conn *conn)
{
	return conn->backlog || conn->noop_bytes || conn->asked;
}

static void answer_ask(struct socklnd_conn *conn)
{
	conn->asked = false;
	if (conn->backlog || conn->noop_bytes)
		return;
	socklnd_conn_add_noop(conn, SOCKLND_COOKIE_KEEPALIVE);
	socklnd_count(conn->path->iface, SOCKLND_PROBES);
}

/* These two are called, and return, with the path's lock held. */
static int flush_bundle(struct socklnd_conn *conn) __must_hold(&conn->path->lock)
{
	struct socklnd_bundle *bundle = &conn->bundle;
	unsigned int size = bundle->end - bundle->written;
	const u8 *bytes = bundle->buffer + bundle->written;
	int result;

	conn->writing = true;
	socklnd_path_watch(conn->path);
	if (hrtimer_is_queued(&conn->linger))
		hrtimer_try_to_cancel(&conn->linger);
	spin_unlock(&conn->path->lock);
	result = socklnd_write_noops(conn) ?: socklnd_write_bytes(conn, bytes, size);
	spin_lock(&conn->path->lock);
	if (result >= 0) {
		socklnd_bundle_advance(conn, result);
		result = result < size ? -EAGAIN : 0;
	}
	stop_writing(conn, result);
	return result;
}

static int flush_batch(struct socklnd_conn *conn, bool *corked) __must_hold(&conn->path->lock)
{
	struct socklnd_path *path = conn->path;
	LIST_HEAD(written);
	int error;

	conn->writing = true;
	if (unlikely(conn->asked))
		answer_ask(conn);
	take_from(conn, &conn->expedited);
	take_from(conn, &conn->ordinary);
	socklnd_path_watch(path);
	spin_unlock(&path->lock);

	/* The credits that several transfers return are likely to release several more. */
	*corked |= !list_empty(&conn->batch) && !list_is_singular(&conn->batch);
	error = socklnd_write_noops(conn) ?: socklnd_write_batch(conn, &written, *corked);
	report_departures(conn, &written);

	spin_lock(&path->lock);
	settle(conn, &written);
	stop_writing(conn, error);
	spin_unlock(&path->lock);
	socklnd_tx_report_all(&written);
	spin_lock(&path->lock);
	return error;
}

int socklnd_flush(struct socklnd_conn *conn)
{
	struct socklnd_path *path = conn->path;
	int batches = BATCHES_PER_RUN, result = 0;
	size_t bytes = 0;
	bool corked = false;
	LIST_HEAD(receipted);

	spin_lock(&path->lock);
	while (has_work(conn) && !path->ending && !result) {
		if (conn->writing) {
			conn->contended = true;
			break;
		}
		if (!batches-- || bytes >= BYTES_PER_RUN) {
			result = 1;
			break;
		}
		bytes += min_t(size_t, conn->backlog, BYTES_PER_RUN / 2);
		result = conn->bundle.buffer ? flush_bundle(conn) : flush_batch(conn, &corked);
	}
	WRITE_ONCE(conn->plugged, false);
	/* What the socket had no room for may have expired since. */
	conn->stalled &= has_work(conn);
	socklnd_flush_receipts(conn, &receipted);
	if (socklnd_rx_is_unfinished(&conn->rx))
		socklnd_path_watch(path);
	spin_unlock(&path->lock);

	if (corked)
		socklnd_write_push(conn);
	socklnd_tx_report_all(&receipted);
	return result == -EAGAIN ? 0 : result;
}
