// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "receive.h"

#include "op.h"

/* Functions that return a text here return NULL, or how the peer broke the protocol. */

static void hold(struct o2ib_op *op, struct o2ib_receive *receive)
{
	op->receive = receive;
	receive->users++;
}

static void unpack(struct o2ib_op *op)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);
	struct iov_iter sink;

	if (!xfer->length)
		return;
	lnet_xfer_iter(xfer, &sink, ITER_DEST);
	if (copy_to_iter(op->receive->buffer.data + op->payload_offset, xfer->length, &sink) !=
	    xfer->length)
		o2ib_op_set_error(op, -EFAULT, LNET_FAIL_LOCAL_ERROR);
}

/* The core has said where the payload goes, or where it comes from. */
static void proceed(struct o2ib_path *path, struct o2ib_op *op)
{
	if (op->orphaned_by) {
		o2ib_op_fail(path, op, op->orphaned_by);
	} else if (op->role == O2IB_RECEIVE_IMMEDIATE) {
		struct o2ib_conn *conn = op->conn;

		unpack(op);
		o2ib_op_finish(path, op);
		/* At once: the next message may be meant for a buffer that this one's event posts. */
		o2ib_ops_report(&conn->finished);
	} else if (op->role == O2IB_PUT_SINK) {
		o2ib_op_move(op, O2IB_STAGE_ANSWER);
	} else {
		o2ib_op_start_writing(op, o2ib_xfer_of(op)->length);
	}
}

static enum o2ib_role role_of(const struct o2ib_message *message)
{
	if (message->type == O2IB_IMMEDIATE)
		return O2IB_RECEIVE_IMMEDIATE;
	return message->type == O2IB_PUT_REQ ? O2IB_PUT_SINK : O2IB_GET_SOURCE;
}

static unsigned int flags_of(enum o2ib_role role)
{
	if (role == O2IB_PUT_SINK)
		return LNET_XFER_UNCOUNTED;
	return role == O2IB_GET_SOURCE ? LNET_XFER_FETCH : 0;
}

/* Offers the core the LNet message at *@offset, and moves that past it. */
static const char *begin(struct o2ib_conn *conn, struct o2ib_receive *receive,
			 const struct o2ib_message *message, u32 *offset)
{
	const enum lnet_hdr_form form = o2ib_path_form(conn->path);
	enum o2ib_role role = role_of(message);
	struct o2ib_path *path = conn->path;
	enum lnet_rx_status status;
	struct lnet_xfer *xfer;
	struct lnet_hdr hdr;
	struct o2ib_op *op;
	const char *wrong;

	if (message->size - *offset < form ||
	    !lnet_hdr_decode(&hdr, receive->buffer.data + *offset, form))
		return "an LNet header is malformed";
	wrong = o2ib_check_carried(&hdr, message, *offset + form);
	if (wrong)
		return wrong;
	status = lnet_rx_begin(path->port->iface, &hdr, &path->hop, flags_of(role), path, &xfer);
	if (status == LNET_RX_REFUSED)
		return "LNet refused a message";

	op = o2ib_op_init(xfer, role);
	op->conn = conn;
	op->payload_offset = *offset + form;
	*offset += form + hdr.payload_length;
	if (role != O2IB_RECEIVE_IMMEDIATE)
		op->peer_cookie = message->cookie;
	if (role == O2IB_GET_SOURCE)
		op->target = message->descriptor;
	/* A PUT_REQ's buffer must be free again for the PUT_DONE. */
	if (role != O2IB_PUT_SINK)
		hold(op, receive);
	if (status == LNET_RX_PAUSED)
		o2ib_op_move(op, O2IB_STAGE_PAUSED);
	else
		proceed(path, op);
	return NULL;
}

static const char *on_request(struct o2ib_conn *conn, struct o2ib_receive *receive,
			      const struct o2ib_message *message)
{
	bool bundle = conn->terms.bundles && message->type == O2IB_IMMEDIATE;
	u32 offset = O2IB_HEADER_SIZE;
	const char *wrong;

	/* It could not be answered, and its sender knows that it has not been delivered. */
	if (message->type != O2IB_IMMEDIATE && o2ib_conn_failed(conn))
		return NULL;
	do
		wrong = begin(conn, receive, message, &offset);
	while (!wrong && bundle && offset < message->size);
	return wrong;
}

static struct o2ib_op *find_awaiting(struct o2ib_conn *conn, u64 cookie, enum o2ib_role role)
{
	struct o2ib_op *op;

	list_for_each_entry(op, &conn->ops[O2IB_STAGE_AWAIT], node)
		if (op->cookie == cookie && op->role == role)
			return op;
	return NULL;
}

static const char *on_put_answer(struct o2ib_conn *conn, struct o2ib_receive *receive,
				 const struct o2ib_message *message)
{
	struct o2ib_op *op = find_awaiting(conn, message->cookie, O2IB_PUT_SOURCE);

	if (!op)
		return "an answer names no PUT";
	if (message->type == O2IB_PUT_NAK) {
		if (message->status < 0)
			o2ib_op_set_error(op, message->status, LNET_FAIL_REMOTE_ERROR);
		o2ib_op_finish(conn->path, op);
		return NULL;
	}
	if (message->descriptor.length > o2ib_xfer_of(op)->hdr.payload_length)
		return "a sink is longer than the payload";
	hold(op, receive);
	op->target = message->descriptor;
	op->peer_cookie = message->sink_cookie;
	o2ib_op_start_writing(op, op->target.length);
	return NULL;
}

static const char *on_done(struct o2ib_conn *conn, const struct o2ib_receive *receive,
			   const struct o2ib_message *message)
{
	bool put = message->type == O2IB_PUT_DONE;
	struct o2ib_op *op =
		find_awaiting(conn, message->cookie, put ? O2IB_PUT_SINK : O2IB_GET_SINK);
	u32 room;

	if (!op)
		return "a DONE names no transfer";
	room = o2ib_xfer_of(op)->length;
	if (message->status < 0)
		o2ib_op_set_error(op, message->status, LNET_FAIL_REMOTE_ERROR);
	else if (put ? message->status != room : message->status > room)
		return "a DONE gives the wrong length";
	op->length = max(message->status, 0);
	op->settled = true;
	if (receive->revoked && receive->revoked == op->region->sink.key) {
		op->region->registered = false;
		o2ib_op_finish(conn->path, op);
	} else {
		o2ib_op_move(op, O2IB_STAGE_INVALIDATE);
	}
	return NULL;
}

static const char *handle(struct o2ib_conn *conn, struct o2ib_receive *receive)
{
	struct o2ib_message message;
	const char *wrong;

	wrong = o2ib_decode(&message, receive->buffer.data, receive->length, &conn->terms.ends) ?:
			o2ib_credits_receive(&conn->credits, &message);
	if (wrong)
		return wrong;
	receive->type = message.type;
	switch (message.type) {
	case O2IB_IMMEDIATE:
	case O2IB_PUT_REQ:
	case O2IB_GET_REQ:
		return on_request(conn, receive, &message);
	case O2IB_PUT_ACK:
	case O2IB_PUT_NAK:
		return on_put_answer(conn, receive, &message);
	case O2IB_PUT_DONE:
	case O2IB_GET_DONE:
		return on_done(conn, receive, &message);
	default:
		return NULL;
	}
}

static void on_violation(struct o2ib_conn *conn, const char *wrong)
{
	struct o2ib_path *path = conn->path;

	conn->distrusted = true;
	/* The core also refuses messages while the interface stops. */
	if (!READ_ONCE(path->port->open))
		return;
	pr_warn_ratelimited("closing a connection to %s: %s\n", lnet_nid_text(&path->hop.nid),
			    wrong);
	o2ib_count(path->port->iface, O2IB_PROTOCOL_ERRORS);
	o2ib_conn_fail(conn, O2IB_FAULT_PROTOCOL);
}

void o2ib_receive_messages(struct o2ib_conn *conn)
{
	struct llist_node *arrived = o2ib_recvq_take(&conn->recvq);
	struct o2ib_receive *receive, *next;

	lockdep_assert_held(&conn->lock);
	llist_for_each_entry_safe(receive, next, arrived, node) {
		const char *wrong;

		if (unlikely(conn->distrusted))
			return;
		o2ib_receive_open(conn, receive);
		wrong = handle(conn, receive);
		if (unlikely(wrong))
			on_violation(conn, wrong);
		o2ib_receive_put(conn, receive);
	}
}

void o2ib_receive_resumed(struct o2ib_path *path)
{
	struct o2ib_op *op, *next;

	lockdep_assert_held(&path->lock);
	if (llist_empty(&path->resumed))
		return;
	llist_for_each_entry_safe(op, next, llist_reverse_order(llist_del_all(&path->resumed)),
				  resumed)
		proceed(path, op);
}
