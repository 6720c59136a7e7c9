// SPDX-License-Identifier: GPL-2.0
#include "op.h"

#include "path.h"

void o2ib_op_await(struct o2ib_op *op)
{
	op->cookie = ++op->conn->last_cookie;
	op->since = lnet_now_ms();
	o2ib_op_move(op, O2IB_STAGE_AWAIT);
}

void o2ib_op_start_writing(struct o2ib_op *op, u32 length)
{
	op->length = length;
	op->cursor.left = length;
	if (!length)
		o2ib_op_move(op, O2IB_STAGE_ANSWER);
	else if (o2ib_xfer_of(op)->flags & LNET_XFER_EXPEDITED)
		o2ib_op_move(op, O2IB_STAGE_WRITE_EXPEDITED);
	else
		o2ib_op_move(op, O2IB_STAGE_WRITE);
}

void o2ib_op_set_error(struct o2ib_op *op, int error, enum lnet_failure failure)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);

	if (!xfer->error)
		lnet_xfer_fail(xfer, error, failure, op->in_doubt);
}

static void let_go(struct o2ib_op *op)
{
	if (op->region)
		o2ib_region_put(&op->conn->spares, op->region);
	if (op->receive)
		o2ib_receive_put(op->conn, op->receive);
	op->region = NULL;
	op->receive = NULL;
	op->conn = NULL;
}

void o2ib_op_finish(struct o2ib_path *path, struct o2ib_op *op)
{
	struct o2ib_conn *conn = op->conn;

	lockdep_assert_held(conn ? &conn->lock : &path->lock);
	let_go(op);
	op->finished = true;
	list_move_tail(&op->node, conn ? &conn->finished : &path->finished);
}

void o2ib_op_fail(struct o2ib_path *path, struct o2ib_op *op, enum o2ib_fault fault)
{
	o2ib_op_set_error(op, o2ib_outcomes[fault].error, o2ib_outcomes[fault].failure);
	o2ib_op_finish(path, op);
}

void o2ib_ops_retire(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	o2ib_sendq_retire(conn);
	while ((op = o2ib_first_op(&conn->ops[O2IB_STAGE_POSTED])) &&
	       o2ib_sendq_has_retired(&conn->sendq, op->number)) {
		if (op->region)
			op->region->registered = false;
		o2ib_op_finish(conn->path, op);
	}
}

/* The core keeps a paused transfer until it resumes it, so the path must stay for that. */
static void orphan(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_path *path = conn->path;

	let_go(op);
	op->orphaned_by = conn->fault;
	list_move_tail(&op->node, &path->orphans);
	lnet_rx_abandon(o2ib_xfer_of(op));
}

void o2ib_ops_abort(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	o2ib_ops_retire(conn);
	/* Backwards, so that the oldest are reported first. */
	for (int stage = O2IB_STAGES - 1; stage >= 0; stage--) {
		while ((op = o2ib_first_op(&conn->ops[stage]))) {
			if (stage == O2IB_STAGE_PAUSED)
				orphan(conn, op);
			else if (op->settled)
				o2ib_op_finish(conn->path, op);
			else
				o2ib_op_fail(conn->path, op, conn->fault);
		}
	}
}

bool o2ib_ops_report(struct list_head *finished)
{
	bool any = !list_empty(finished);
	struct o2ib_op *op;

	while ((op = o2ib_first_op(finished))) {
		struct lnet_xfer *xfer = o2ib_xfer_of(op);

		list_del(&op->node);
		if (op->role >= O2IB_RECEIVE_IMMEDIATE)
			lnet_rx_done(xfer);
		else if (op->role == O2IB_GET_SINK && !xfer->error)
			lnet_tx_fetched(xfer, op->length);
		else
			lnet_tx_done(xfer);
	}
	return any;
}
