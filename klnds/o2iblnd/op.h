/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's record of a transfer, which lives in the transfer itself. */
#ifndef O2IB_OP_H
#define O2IB_OP_H

#include "conn.h"

enum o2ib_role {
	O2IB_SEND_IMMEDIATE,
	O2IB_PUT_SOURCE,
	O2IB_GET_SINK,
	O2IB_RECEIVE_IMMEDIATE, /* this and the rest are incoming */
	O2IB_PUT_SINK,
	O2IB_GET_SOURCE,
};

/* How far a source has got in its own pages and in the peer's. */
struct o2ib_cursor {
	struct scatterlist *entry;
	u32 entry_offset, fragment, fragment_offset, left;
};

struct o2ib_op {
	struct llist_node
		resumed; /* any context; its connection's or else its path's lock guards the rest */
	struct_group(state, struct list_head node;
		     struct o2ib_conn * conn; /* NULL while it has none */
		     struct o2ib_receive * receive; /* holds its payload or its target */
		     struct o2ib_region * region; struct o2ib_descriptor target;
		     struct o2ib_cursor cursor; u64 cookie, peer_cookie;
		     u64 since; /* when it began to wait for its turn, or for an answer */
		     u32 number; /* of its last work request */
		     u32 length; /* to move by RDMA */
		     u16 payload_offset; u8 role;
		     u8 orphaned_by; /* the fault that closed its connection while it was paused */
		     bool in_doubt; /* all that the peer needs has been posted */
		     bool settled; /* the outcome is known, and only its key is left to invalidate */
		     bool finished;);
};
static_assert(sizeof(struct o2ib_op) <= sizeof_field(struct lnet_xfer, priv));

static inline struct o2ib_op *o2ib_op_of(struct lnet_xfer *xfer)
{
	return (struct o2ib_op *)xfer->priv;
}

static inline struct lnet_xfer *o2ib_xfer_of(struct o2ib_op *op)
{
	return container_of((void *)op, struct lnet_xfer, priv);
}

static inline struct o2ib_op *o2ib_first_op(struct list_head *ops)
{
	return list_first_entry_or_null(ops, struct o2ib_op, node);
}

static inline struct o2ib_op *o2ib_op_init(struct lnet_xfer *xfer, enum o2ib_role role)
{
	struct o2ib_op *op = o2ib_op_of(xfer);

	memset(&op->state, 0, sizeof(op->state));
	INIT_LIST_HEAD(&op->node);
	op->role = role;
	return op;
}

static inline void o2ib_op_move(struct o2ib_op *op, enum o2ib_stage stage)
{
	list_move_tail(&op->node, &op->conn->ops[stage]);
}

/* Gives it a cookie, and waits for the message that returns it. */
void o2ib_op_await(struct o2ib_op *op);
void o2ib_op_start_writing(struct o2ib_op *op, u32 length);
/* Records an error, unless it has one. */
void o2ib_op_set_error(struct o2ib_op *op, int error, enum lnet_failure failure);

/* These free what it holds and queue its report. No work request may still use its pages. */
void o2ib_op_finish(struct o2ib_path *path, struct o2ib_op *op);
void o2ib_op_fail(struct o2ib_path *path, struct o2ib_op *op, enum o2ib_fault fault);

/* Finishes the transfers whose last request has completed. */
void o2ib_ops_retire(struct o2ib_conn *conn);
/* Ends every transfer of a connection that has been shut. */
void o2ib_ops_abort(struct o2ib_conn *conn);
/* Hands finished transfers back to the core; false if there were none. For work items only. */
bool o2ib_ops_report(struct list_head *finished);

#endif
