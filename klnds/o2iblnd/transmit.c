// SPDX-License-Identifier: GPL-2.0
#include "transmit.h"

/* With this many messages unacknowledged, small ones wait to share a buffer. */
#define BUNDLE_BEHIND 2

bool o2ib_drop_if_stale(struct o2ib_path *path, struct o2ib_op *op)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);

	if (unlikely(lnet_tx_cancelled(xfer)))
		o2ib_op_set_error(op, -ECANCELED, LNET_FAIL_ABANDONED);
	else if (unlikely(lnet_now_ms() > xfer->deadline_ms))
		o2ib_op_set_error(op, -ETIMEDOUT, LNET_FAIL_LOCAL_TIMEOUT);
	else
		return false;
	o2ib_op_finish(path, op);
	return true;
}

static struct o2ib_op *next_queued(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	do {
		op = o2ib_first_op(&conn->queue[O2IB_EXPEDITED]) ?:
			     o2ib_first_op(&conn->queue[O2IB_ORDINARY]);
	} while (op && o2ib_drop_if_stale(conn->path, op));
	return op;
}

static u32 immediate_size(struct o2ib_op *op)
{
	const struct lnet_xfer *xfer = o2ib_xfer_of(op);

	return o2ib_form_for(&xfer->hop.nid) + xfer->hdr.payload_length;
}

static bool fits(struct o2ib_op *op, u32 used)
{
	return op->role == O2IB_SEND_IMMEDIATE && used + immediate_size(op) <= O2IB_MESSAGE_MAX;
}

static bool waits_for_company(struct o2ib_conn *conn)
{
	u32 used = O2IB_HEADER_SIZE;
	struct o2ib_op *op;

	if (!conn->terms.bundles || conn->terms.reserved ||
	    conn->sendq.busy_buffers < BUNDLE_BEHIND || !list_empty(&conn->queue[O2IB_EXPEDITED]))
		return false;
	list_for_each_entry(op, &conn->queue[O2IB_ORDINARY], node) {
		used += immediate_size(op);
		if (!fits(op, used))
			return false;
	}
	return true;
}

static void pack(struct o2ib_op *op, void *to)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);
	const enum lnet_hdr_form form = o2ib_form_for(&xfer->hop.nid);

	lnet_hdr_encode(&xfer->hdr, to, form);
	if (xfer->hdr.payload_length)
		lnet_xfer_read(xfer, to + form, xfer->hdr.payload_length);
}

static void send_immediates(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_message message = { .type = O2IB_IMMEDIATE, .size = O2IB_HEADER_SIZE };
	void *buffer = o2ib_sendq_buffer(conn);

	do {
		pack(op, buffer + message.size);
		message.size += immediate_size(op);
		if (o2ib_xfer_of(op)->flags & LNET_XFER_RECEIPT) {
			op->in_doubt = true;
			op->number = conn->sendq.next;
			o2ib_op_move(op, O2IB_STAGE_POSTED);
		} else {
			o2ib_op_finish(conn->path, op);
		}
	} while (conn->terms.bundles && (op = next_queued(conn)) && fits(op, message.size));
	o2ib_sendq_send(conn, &message);
}

/* Gives the sink a key and puts it in @message. */
static int expose(struct o2ib_conn *conn, struct o2ib_op *op, struct o2ib_message *message)
{
	struct o2ib_region *region =
		o2ib_region_for_sink(&conn->spares, o2ib_xfer_of(op), conn->terms.max_fragments);

	if (IS_ERR(region)) {
		if (PTR_ERR(region) != -ENOMEM)
			o2ib_op_set_error(op, PTR_ERR(region), LNET_FAIL_LOCAL_ERROR);
		return PTR_ERR(region);
	}
	op->region = region;
	message->sink = region->sink;
	o2ib_sendq_register(conn, region);
	return 0;
}

/* False if memory is short, as for the other steps: the next tick tries again. */
static bool send_request(struct o2ib_conn *conn, struct o2ib_op *op, enum o2ib_type type)
{
	struct o2ib_message message = { .type = type };

	if (type == O2IB_GET_REQ) {
		int err = expose(conn, op, &message);

		if (err == -ENOMEM)
			return false;
		if (err) {
			o2ib_op_finish(conn->path, op);
			return true;
		}
		op->in_doubt = true;
	}
	lnet_hdr_encode(&o2ib_xfer_of(op)->hdr, o2ib_sendq_buffer(conn) + O2IB_HEADER_SIZE,
			o2ib_path_form(conn->path));
	o2ib_op_await(op);
	message.cookie = op->cookie;
	o2ib_sendq_send(conn, &message);
	return true;
}

static enum o2ib_type opening_type(const struct o2ib_op *op)
{
	if (op->role == O2IB_SEND_IMMEDIATE)
		return O2IB_IMMEDIATE;
	return op->role == O2IB_PUT_SOURCE ? O2IB_PUT_REQ : O2IB_GET_REQ;
}

static void begin_queued(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	while (!READ_ONCE(conn->doubted) && (op = next_queued(conn))) {
		enum o2ib_type type = opening_type(op);

		if (!o2ib_sendq_can_send(&conn->sendq) ||
		    !o2ib_credits_allow(&conn->credits, type) || waits_for_company(conn))
			return;
		if (type == O2IB_IMMEDIATE)
			send_immediates(conn, op);
		else if (!send_request(conn, op, type))
			return;
		conn->started_at = lnet_now_ms();
	}
}

static void answer_put(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_message message = { .type = O2IB_PUT_NAK, .cookie = op->peer_cookie };
	struct lnet_xfer *xfer = o2ib_xfer_of(op);

	if (xfer->length && expose(conn, op, &message) == -ENOMEM)
		return;
	if (op->region) {
		op->length = xfer->length;
		o2ib_op_await(op);
		message.type = O2IB_PUT_ACK;
		message.sink_cookie = op->cookie;
	} else {
		message.status = xfer->error;
		o2ib_op_finish(conn->path, op);
	}
	o2ib_sendq_send(conn, &message);
}

static void send_done(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);
	struct o2ib_message message = {
		.type = op->role == O2IB_PUT_SOURCE ? O2IB_PUT_DONE : O2IB_GET_DONE,
		.cookie = op->peer_cookie,
		.status = xfer->error ?: op->length,
	};

	if (op->role == O2IB_GET_SOURCE && (xfer->flags & LNET_XFER_UNWANTED))
		message.status = -ENODATA;
	/* Its buffer is due back before the peer can use what this message frees. */
	o2ib_receive_put(conn, op->receive);
	op->receive = NULL;
	op->number = o2ib_sendq_send(conn, &message);
	if (conn->terms.revokes)
		o2ib_sendq_revoke(conn, op->target.key);
	op->in_doubt = true;
	o2ib_op_move(op, O2IB_STAGE_POSTED);
}

static void send_answers(struct o2ib_conn *conn)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &conn->ops[O2IB_STAGE_ANSWER], node) {
		if (!o2ib_sendq_can_send(&conn->sendq))
			return;
		if (op->role == O2IB_PUT_SINK)
			answer_put(conn, op);
		else
			send_done(conn, op);
	}
}

static void invalidate_keys(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	while ((op = o2ib_first_op(&conn->ops[O2IB_STAGE_INVALIDATE])) &&
	       o2ib_sendq_room(&conn->sendq)) {
		op->number = o2ib_sendq_invalidate(conn, op->region);
		o2ib_op_move(op, O2IB_STAGE_POSTED);
	}
}

/* One write: as much of one of the peer's fragments as a list of our pieces can fill. */
static void write_some(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_cursor *at = &op->cursor;
	struct o2ib_fragment fragment = o2ib_fragment_at(&op->target, at->fragment);
	u32 wanted = min3(at->left, fragment.length - at->fragment_offset,
			  READ_ONCE(conn->sendq.stride));
	struct ib_sge *sges = o2ib_sendq_sges(conn);
	u32 length = 0, count = 0;

	while (length < wanted && count < conn->sendq.max_sges) {
		u32 size = min(wanted - length, sg_dma_len(at->entry) - at->entry_offset);

		sges[count++] =
			(struct ib_sge){ sg_dma_address(at->entry) + at->entry_offset, size,
					 op->region->registered ? op->region->key : conn->lkey };
		length += size;
		at->entry_offset += size;
		if (at->entry_offset == sg_dma_len(at->entry)) {
			at->entry = sg_next(at->entry);
			at->entry_offset = 0;
		}
	}
	if (length)
		o2ib_sendq_write(conn, count, length, fragment.address + at->fragment_offset,
				 op->target.key, length == at->left);
	at->left -= length;
	at->fragment_offset += length;
	if (at->fragment_offset == fragment.length) {
		at->fragment++;
		at->fragment_offset = 0;
	}
}

static bool map_source(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_region *region = o2ib_region_for_source(&conn->spares, o2ib_xfer_of(op),
							    op->length, conn->sendq.max_sges);

	if (!IS_ERR(region)) {
		op->region = region;
		op->cursor.entry = region->registered ? &region->span : region->entries;
		if (region->registered)
			o2ib_sendq_register(conn, region);
	} else if (PTR_ERR(region) != -ENOMEM) {
		o2ib_op_set_error(op, PTR_ERR(region), LNET_FAIL_LOCAL_ERROR);
		op->cursor.left = 0;
	} else {
		return false;
	}
	return true;
}

static void write_payloads(struct o2ib_conn *conn)
{
	while (o2ib_sendq_can_write(&conn->sendq)) {
		struct o2ib_op *op = o2ib_first_op(&conn->ops[O2IB_STAGE_WRITE_EXPEDITED]) ?:
					     o2ib_first_op(&conn->ops[O2IB_STAGE_WRITE]);

		if (!op || (!op->region && !map_source(conn, op)))
			return;
		if (op->cursor.left)
			write_some(conn, op);
		if (!op->cursor.left) {
			o2ib_op_move(op, O2IB_STAGE_ANSWER);
			send_answers(conn);
		}
	}
}

void o2ib_send_noop(struct o2ib_conn *conn)
{
	struct o2ib_message message = { .type = O2IB_NOOP };

	if (!o2ib_sendq_can_send(&conn->sendq) || !o2ib_credits_allow(&conn->credits, O2IB_NOOP))
		return;
	o2ib_sendq_send(conn, &message);
}

/* Most sends need no attention when they complete: the next to come this way retires them. */
static bool needs_completions(const struct o2ib_conn *conn)
{
	if (conn->backed_up || o2ib_credits_are_due(&conn->credits))
		return true;
	for (int stage = 0; stage < O2IB_STAGES; stage++)
		if (stage != O2IB_STAGE_PAUSED && stage != O2IB_STAGE_AWAIT &&
		    !list_empty(&conn->ops[stage]))
			return true;
	return false;
}

void o2ib_transmit(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (o2ib_conn_failed(conn))
		return;
	o2ib_ops_retire(conn);
	invalidate_keys(conn);
	send_answers(conn);
	begin_queued(conn);
	WRITE_ONCE(conn->backed_up, o2ib_conn_has_queue(conn));
	write_payloads(conn);
	if (o2ib_credits_are_due(&conn->credits))
		o2ib_send_noop(conn);
	o2ib_recvq_post(conn);
	o2ib_sendq_post(conn);
	o2ib_sendq_want(conn, needs_completions(conn));
}
