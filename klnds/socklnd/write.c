// SPDX-License-Identifier: GPL-2.0

#include "write.h"

#define CHUNK_PIECES 34

/* What one call hands to TCP. */
struct chunk {
	unsigned int count, bytes;
	bool splice;
	struct bio_vec pieces[CHUNK_PIECES];
};

static bool add_piece(struct chunk *chunk, struct page *page, unsigned int offset,
		      unsigned int length)
{
	if (chunk->count == CHUNK_PIECES)
		return false;
	chunk->pieces[chunk->count++] =
		(struct bio_vec){ .bv_page = page, .bv_len = length, .bv_offset = offset };
	chunk->bytes += length;
	return true;
}

static bool add_bytes(struct chunk *chunk, const u8 *bytes, unsigned int length)
{
	return add_piece(chunk, virt_to_page(bytes), offset_in_page(bytes), length);
}

/* False if some of it is left over. */
static bool add_payload(struct chunk *chunk, struct socklnd_tx *tx)
{
	const struct lnet_xfer *xfer = socklnd_xfer_of(tx);
	unsigned int done = max_t(u32, tx->sent, tx->head_size) - tx->head_size;
	unsigned int left = xfer->hdr.payload_length - done, skip = xfer->offset + done;
	const struct bio_vec *bvec = xfer->bvec;

	while (left) {
		unsigned int offset, length;
		struct page *page;

		while (skip >= bvec->bv_len)
			skip -= bvec++->bv_len;
		page = bvec->bv_page + ((bvec->bv_offset + skip) >> PAGE_SHIFT);
		offset = offset_in_page(bvec->bv_offset + skip);
		length = min(left, bvec->bv_len - skip);
		if (tx->cookie) {
			length = min_t(unsigned int, length, PAGE_SIZE - offset);
			chunk->splice &= sendpage_ok(page);
		}
		if (!add_piece(chunk, page, offset, length))
			return false;
		skip += length;
		left -= length;
	}
	return true;
}

/* Either pages of one transfer to splice, or as much as can be copied. */
static void gather(struct chunk *chunk, struct socklnd_conn *conn)
{
	struct socklnd_tx *tx = list_first_entry(&conn->batch, struct socklnd_tx, node);

	chunk->count = 0;
	chunk->bytes = 0;
	chunk->splice = tx->cookie && tx->sent >= tx->head_size;
	if (chunk->splice) {
		add_payload(chunk, tx);
		return;
	}
	list_for_each_entry_from(tx, &conn->batch, node) {
		if (tx->sent < tx->head_size &&
		    !add_bytes(chunk, tx->head + tx->sent, tx->head_size - tx->sent))
			return;
		if (tx->cookie || !add_payload(chunk, tx))
			return;
	}
}

/* Returns the bytes that TCP took, or an error. */
static int send_chunk(struct socklnd_conn *conn, const struct chunk *chunk, bool more)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | (more ? MSG_MORE : 0) };
	struct sock *sk = conn->socket.sock->sk;
	int sent;

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, chunk->pieces, chunk->count, chunk->bytes);
	lock_sock(sk);
	/*
	 * Sharing the task's page spares each socket one of its own. But a page fault, or reclaim,
	 * can bring a task here from the middle of another socket's use of that page.
	 */
	lnet_sk_use_task_frag(sk, (current->flags & (PF_KTHREAD | PF_MEMALLOC)) == PF_KTHREAD);
	sent = chunk->splice ? lnet_tcp_splice_locked(sk, &msg, chunk->bytes) :
			       tcp_sendmsg_locked(sk, &msg, chunk->bytes);
	conn->wants_space = sent != chunk->bytes;
	/* TCP has set it too, but may have called on_write_space() since. */
	if (unlikely(conn->wants_space))
		set_bit(SOCK_NOSPACE, &conn->socket.sock->flags);
	release_sock(sk);
	return sent;
}

static void advance(struct socklnd_conn *conn, unsigned int bytes, struct list_head *written)
{
	conn->batch_bytes -= bytes;
	while (bytes) {
		struct socklnd_tx *tx = list_first_entry(&conn->batch, struct socklnd_tx, node);
		unsigned int part = min(bytes, socklnd_tx_size(tx) - tx->sent);

		bytes -= part;
		tx->sent += part;
		conn->written += part;
		if (tx->sent == socklnd_tx_size(tx)) {
			tx->end = conn->written;
			list_move_tail(&tx->node, written);
		}
	}
}

int socklnd_write_batch(struct socklnd_conn *conn, struct list_head *written, bool cork)
{
	struct chunk chunk __uninitialized;

	while (conn->batch_bytes) {
		int sent;

		gather(&chunk, conn);
		sent = send_chunk(conn, &chunk, cork || chunk.bytes < conn->batch_bytes);
		if (sent < 0)
			return sent;
		advance(conn, sent, written);
		if (sent < chunk.bytes)
			return -EAGAIN;
	}
	return 0;
}

int socklnd_write_bytes(struct socklnd_conn *conn, const u8 *bytes, unsigned int size)
{
	struct chunk chunk __uninitialized;
	int sent;

	chunk.count = 0;
	chunk.bytes = 0;
	chunk.splice = false;
	add_bytes(&chunk, bytes, size);
	sent = send_chunk(conn, &chunk, false);
	if (sent > 0)
		conn->written += sent;
	return sent;
}

int socklnd_write_noops(struct socklnd_conn *conn)
{
	struct socklnd_tx *first = list_first_entry_or_null(&conn->batch, struct socklnd_tx, node);
	int sent;

	if (!conn->noop_bytes || (first && first->sent) || conn->bundle.written)
		return 0;
	sent = socklnd_write_bytes(conn, conn->noops, conn->noop_bytes);
	if (sent < 0)
		return sent;
	conn->noop_bytes -= sent;
	memmove(conn->noops, conn->noops + sent, conn->noop_bytes);
	return conn->noop_bytes ? -EAGAIN : 0;
}

void socklnd_write_push(struct socklnd_conn *conn)
{
	tcp_sock_set_cork(conn->socket.sock->sk, false);
}
