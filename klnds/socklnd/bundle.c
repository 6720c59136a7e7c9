// SPDX-License-Identifier: GPL-2.0
#include "buffer.h"
#include "conn.h"

/* Beyond this, a second copy costs more than a place in the queue. */
#define PAYLOAD_MAX SZ_1K

u8 *socklnd_bundle_reserve(struct socklnd_conn *conn, unsigned int size)
{
	struct socklnd_bundle *bundle = &conn->bundle;

	lockdep_assert_held(&conn->path->lock);
	if (conn->stalled || conn->backlog != bundle->end - bundle->written ||
	    bundle->end + size > SOCKLND_BUFFER_SIZE)
		return NULL;
	if (!bundle->buffer)
		bundle->buffer = socklnd_buffer_borrow(SOCKLND_FOR_WRITING);
	return likely(bundle->buffer) ? bundle->buffer + bundle->end : NULL;
}

void socklnd_bundle_commit(struct socklnd_conn *conn, unsigned int size)
{
	conn->bundle.end += size;
	conn->backlog += size;
}

bool socklnd_bundle_add(struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	unsigned int head = SOCKLND_FRAME_SIZE + conn->form, payload = xfer->hdr.payload_length;
	u8 *frame;

	if (payload > PAYLOAD_MAX || xfer->flags & LNET_XFER_RECEIPT)
		return false;
	frame = socklnd_bundle_reserve(conn, head + payload);
	if (!frame)
		return false;
	if (unlikely(!lnet_hdr_encode(&xfer->hdr, frame + SOCKLND_FRAME_SIZE, conn->form))) {
		socklnd_bundle_advance(conn, 0);
		return false;
	}
	socklnd_frame_encode_message(0, frame);
	if (payload)
		lnet_xfer_read(xfer, frame + head, payload);
	socklnd_bundle_commit(conn, head + payload);
	return true;
}

void socklnd_bundle_advance(struct socklnd_conn *conn, unsigned int bytes)
{
	struct socklnd_bundle *bundle = &conn->bundle;

	lockdep_assert_held(&conn->path->lock);
	conn->backlog -= bytes;
	bundle->written += bytes;
	if (bundle->written < bundle->end)
		return;
	socklnd_buffer_return(bundle->buffer, SOCKLND_FOR_WRITING);
	*bundle = (struct socklnd_bundle){};
}
