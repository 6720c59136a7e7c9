/* SPDX-License-Identifier: GPL-2.0 */
/* A connection: one queue pair, and the transfers that have begun on it. */
#ifndef O2IB_CONN_H
#define O2IB_CONN_H

#include <rdma/rdma_cm.h>

#include "fault.h"
#include "logic/credits.h"
#include "logic/handshake.h"
#include "recvq.h"
#include "sendq.h"

struct o2ib_path;

enum o2ib_conn_state {
	O2IB_CONN_IDLE, /* to be dialled at @not_before */
	O2IB_CONN_RESOLVING_ADDRESS,
	O2IB_CONN_RESOLVING_ROUTE,
	O2IB_CONN_CONNECTING,
	O2IB_CONN_REQUESTED,
	O2IB_CONN_ACCEPTED,
	O2IB_CONN_ESTABLISHED,
};

/* A transfer that has begun is on one of these lists. */
enum o2ib_stage {
	O2IB_STAGE_PAUSED, /* by the core */
	O2IB_STAGE_ANSWER, /* its PUT_ACK, PUT_NAK or DONE is to be sent */
	O2IB_STAGE_WRITE_EXPEDITED,
	O2IB_STAGE_WRITE,
	O2IB_STAGE_INVALIDATE,
	O2IB_STAGE_AWAIT, /* the peer's answer; oldest first */
	O2IB_STAGE_POSTED, /* its last request; in the order of the send queue */
	O2IB_STAGES
};

/* The path's lock guards it, but for what handlers write. */
struct o2ib_conn {
	struct o2ib_path *path;
	struct list_head node;
	struct rdma_cm_id *id;
	struct ib_device *ib;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 lkey;
	enum o2ib_conn_state state;
	bool dialled;
	bool distrusted; /* it broke the protocol: nothing more is read */
	struct o2ib_terms terms;

	/* Until it is established. */
	u64 started, not_before;
	unsigned int redials;

	/* Written by handlers, in any context. */
	enum o2ib_fault fault; /* the first one; the path's work then closes it */
	u64 heard_at;
	bool doubted; /* the peer dialled again, and this one has shown no life since */
	unsigned long events; /* bits for the connection manager's; these two precede theirs */
	u8 reply[O2IB_HELLO_SIZE];
	u8 reply_size;
	bool stale; /* likewise: the peer's connection manager has just dropped its namesake */

	struct o2ib_credits credits;
	u64 sent_at;
	u64 last_cookie;
	struct list_head ops[O2IB_STAGES];
	struct o2ib_recvq recvq;
	struct o2ib_sendq sendq;
};

struct o2ib_conn *o2ib_conn_alloc(struct o2ib_path *path, const struct o2ib_terms *terms);
/* Makes the queue pair on conn->id, and posts its receives. */
int o2ib_conn_make_queues(struct o2ib_conn *conn);
/* Afterwards the device does nothing more for it, and no handler runs. */
void o2ib_conn_shut(struct o2ib_conn *conn);
/* After o2ib_conn_shut(), once it has no transfers. */
void o2ib_conn_free(struct o2ib_conn *conn);

/* Any context. */
void o2ib_conn_fail(struct o2ib_conn *conn, enum o2ib_fault fault);

static inline bool o2ib_conn_failed(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->fault);
}

static inline void o2ib_conn_heard(struct o2ib_conn *conn)
{
	WRITE_ONCE(conn->heard_at, lnet_now_ms());
	WRITE_ONCE(conn->doubted, false);
}

#endif
