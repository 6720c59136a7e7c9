// SPDX-License-Identifier: GPL-2.0
#include <linux/wait_bit.h>

#include "buffer.h"
#include "conn.h"
#include "send.h"

#define LARGE_PAYLOAD SZ_8K
#define READS_PER_RUN 8

static u8 *staged(struct socklnd_rx *rx)
{
	return (rx->buffer ?: rx->stub) + rx->start;
}

static unsigned int staged_size(const struct socklnd_rx *rx)
{
	return rx->end - rx->start;
}

static void restage(struct socklnd_rx *rx, u8 *buffer)
{
	unsigned int size = staged_size(rx);

	if (size)
		memmove(buffer ?: rx->stub, staged(rx), size);
	rx->buffer = buffer;
	rx->start = 0;
	rx->end = size;
}

static void return_buffer(struct socklnd_rx *rx)
{
	u8 *buffer = rx->buffer;

	if (!buffer || staged_size(rx) > sizeof(rx->stub))
		return;
	restage(rx, NULL);
	socklnd_buffer_return(buffer, SOCKLND_FOR_READING);
}

/* Less than a frame's head is staged. Without a buffer this is slower, but still gets on. */
static int read_ahead(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	bool far = !rx->large || rx->left;
	int got;

	restage(rx, rx->buffer ?: far ? socklnd_buffer_borrow(SOCKLND_FOR_READING) : NULL);
	got = socklnd_socket_read(&conn->socket, staged(rx) + rx->end,
				  (rx->buffer && far ? SOCKLND_BUFFER_SIZE : sizeof(rx->stub)) -
					  rx->end);
	if (got > 0)
		rx->end += got;
	return got;
}

static int read_payload(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	struct msghdr msg = { .msg_iter = rx->sink };
	int got = socklnd_socket_read_iter(&conn->socket, &msg);

	if (got > 0) {
		rx->sink = msg.msg_iter;
		rx->left -= got;
	}
	return got;
}

static int read_more(struct socklnd_conn *conn)
{
	const struct tcp_sock *tp = socklnd_tcp(&conn->socket);
	struct socklnd_rx *rx = &conn->rx;

	if (READ_ONCE(tp->rcv_nxt) == READ_ONCE(tp->copied_seq) &&
	    socklnd_socket_is_open(&conn->socket))
		return -EAGAIN;
	if (rx->xfer && rx->large && iov_iter_count(&rx->sink))
		return read_payload(conn);
	return read_ahead(conn);
}

static int take_cookies(struct socklnd_conn *conn, const struct socklnd_frame *frame)
{
	int error = 0;

	for (int i = 0; i < ARRAY_SIZE(frame->acknowledged) && !error; i++)
		if (frame->acknowledged[i].count)
			error = socklnd_send_acknowledged(conn->path, &frame->acknowledged[i]);
	return error;
}

static void open_sink(struct socklnd_rx *rx)
{
	if (rx->xfer->length)
		lnet_xfer_iter(rx->xfer, &rx->sink, ITER_DEST);
	else
		rx->sink.count = 0;
	iov_iter_truncate(&rx->sink, rx->left);
}

static int begin_message(struct socklnd_conn *conn, const u8 *wire, u64 cookie)
{
	struct socklnd_path *path = conn->path;
	struct socklnd_rx *rx = &conn->rx;
	enum lnet_rx_status status;
	struct lnet_xfer *xfer;
	struct lnet_hdr hdr __uninitialized;

	if (!lnet_hdr_decode(&hdr, wire, conn->form))
		return -EPROTO;
	if (unlikely(path->id.pid & LNET_PID_USER_FLAG))
		hdr.src = path->id;
	status = lnet_rx_begin(path->iface->core, &hdr, &path->id, 0, conn, &xfer);
	if (status == LNET_RX_REFUSED)
		return -EPROTO;

	rx->xfer = xfer;
	rx->left = hdr.payload_length;
	rx->large = hdr.payload_length >= LARGE_PAYLOAD;
	rx->cookie = cookie;
	rx->stalled = false;
	rx->paused = status == LNET_RX_PAUSED;
	if (!rx->paused)
		open_sink(rx);
	return 0;
}

/* -EAGAIN if more bytes are needed. */
static int take_head(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	unsigned int size = SOCKLND_FRAME_SIZE;
	struct socklnd_frame frame __uninitialized;
	const u8 *wire = staged(rx);
	int error;

	if (staged_size(rx) < size)
		return -EAGAIN;
	if (!socklnd_frame_decode(&frame, wire, conn->swapped))
		return -EPROTO;
	if (frame.has_message)
		size += conn->form;
	if (staged_size(rx) < size)
		return -EAGAIN;
	rx->start += size;

	error = take_cookies(conn, &frame);
	if (error || !frame.has_message)
		return error;
	return begin_message(conn, wire + SOCKLND_FRAME_SIZE, frame.request);
}

/* -EAGAIN if more bytes are needed, and -ENOBUFS if room for a NOOP is. */
static int take_payload(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	unsigned int size = min(staged_size(rx), rx->left);
	struct lnet_xfer *xfer = rx->xfer;

	if (size && iov_iter_count(&rx->sink))
		_copy_to_iter(staged(rx), min_t(size_t, size, iov_iter_count(&rx->sink)),
			      &rx->sink);
	rx->start += size;
	rx->left -= size;
	if (rx->left)
		return -EAGAIN;

	if (rx->cookie) {
		/* Its sender has given it up; within one machine, we may have read reused pages. */
		if (!socklnd_socket_is_open(&conn->socket))
			return -ECONNRESET;
		if (!socklnd_conn_has_noop_room(conn))
			return -ENOBUFS;
		socklnd_conn_add_noop(conn, rx->cookie);
	}
	rx->xfer = NULL;
	if (likely(xfer))
		lnet_rx_done(xfer);
	return 0;
}

/* The socket is empty, in the middle of a payload. */
static void check_stall(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	struct lnet_xfer *xfer = rx->xfer;
	const bool stalled = READ_ONCE(rx->overdue) &&
			     READ_ONCE(conn->seen_read) ==
				     READ_ONCE(socklnd_tcp(&conn->socket)->copied_seq);

	if (likely(!stalled && !rx->stalled))
		return;
	rx->stalled = stalled;
	if (!lnet_rx_stalled(xfer, stalled))
		return;
	rx->xfer = NULL;
	rx->sink.count = 0;
	lnet_xfer_fail(xfer, -ECANCELED, LNET_FAIL_ABANDONED, false);
	lnet_rx_done(xfer);
}

static bool take_resumption(struct socklnd_conn *conn)
{
	bool resumed;

	spin_lock(&conn->path->lock);
	resumed = conn->rx.resumed;
	conn->rx.resumed = false;
	spin_unlock(&conn->path->lock);
	return resumed;
}

static int receive(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	int reads = READS_PER_RUN, result;

	while (likely(READ_ONCE(conn->path->ending) <= SOCKLND_END_BY_PEER)) {
		if (unlikely(rx->paused)) {
			if (!take_resumption(conn))
				return socklnd_socket_is_open(&conn->socket) ? 0 : -ECONNRESET;
			rx->paused = false;
			open_sink(rx);
		}
		result = rx->xfer || rx->left ? take_payload(conn) : take_head(conn);
		if (result == -ENOBUFS)
			return 1;
		if (result == -EAGAIN) {
			if (!reads--)
				return 1;
			result = read_more(conn);
		}
		if (result == -EAGAIN && rx->xfer)
			check_stall(conn);
		if (result < 0)
			return result == -EAGAIN ? 0 : result;
	}
	return 0;
}

int socklnd_receive(struct socklnd_conn *conn)
{
	struct socklnd_rx *rx = &conn->rx;
	int result = rx->error ?: receive(conn);

	if (unlikely(result < 0))
		rx->error = result;
	return_buffer(rx);
	return result;
}

void socklnd_rx_resume(struct lnet_xfer *xfer)
{
	struct socklnd_conn *conn = xfer->cookie;
	struct socklnd_path *path = conn->path;

	spin_lock(&path->lock);
	conn->rx.resumed = true;
	if (!path->ending && !conn->halted)
		socklnd_conn_kick(conn);
	/* Pairs with the waiter's barrier. */
	smp_mb();
	wake_up_var(&conn->rx.resumed);
	spin_unlock(&path->lock);
}

void socklnd_rx_cancel(struct socklnd_conn *conn, int error, enum lnet_failure failure)
{
	struct socklnd_rx *rx = &conn->rx;

	kfree(rx->buffer);
	if (!rx->xfer)
		return;
	if (rx->paused && !take_resumption(conn)) {
		lnet_rx_abandon(rx->xfer);
		wait_var_event(&rx->resumed, take_resumption(conn));
	}
	lnet_xfer_fail(rx->xfer, error, failure, false);
	lnet_rx_done(rx->xfer);
}
