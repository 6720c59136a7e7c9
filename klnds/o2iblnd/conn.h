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

enum o2ib_class {
	O2IB_EXPEDITED,
	O2IB_ORDINARY,
	O2IB_CLASSES
};

struct o2ib_conn {
	struct rcu_head rcu; /* a sender may still be leaving @lock */
	struct o2ib_path *path;
	struct list_head node; /* under the path's lock */
	struct list_head turn, inbox; /* under its inbox_lock */
	struct work_struct work;
	int cpu; /* its home */
	bool spread; /* it has siblings, and keeps to its home; the path's work writes this */

	struct mutex lock; /* guards the rest and the transfers, but for what handlers write */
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
	struct list_head queue[O2IB_CLASSES]; /* transfers that have not begun */
	bool backed_up; /* some are left there; senders read this without the lock */
	u64 started_at; /* when one last left it */
	struct list_head ops[O2IB_STAGES];
	struct list_head finished;
	struct o2ib_spares spares;
	struct o2ib_recvq recvq;
	struct o2ib_sendq sendq;
};

struct o2ib_conn *o2ib_conn_alloc(struct o2ib_path *path, const struct o2ib_terms *terms, int cpu);
/* Makes the queue pair on conn->id, and posts its receives. */
int o2ib_conn_make_queues(struct o2ib_conn *conn);
/* Afterwards the device does nothing more for it, and no handler runs. */
void o2ib_conn_shut(struct o2ib_conn *conn);
/* After o2ib_conn_shut(), once it has no transfers, and with no connection's lock held. */
void o2ib_conn_free(struct o2ib_conn *conn);

/* Any context. */
void o2ib_conn_fail(struct o2ib_conn *conn, enum o2ib_fault fault);
void o2ib_conn_heard(struct o2ib_conn *conn);

static inline bool o2ib_conn_failed(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->fault);
}

static inline bool o2ib_conn_has_queue(const struct o2ib_conn *conn)
{
	return !list_empty(&conn->queue[O2IB_EXPEDITED]) ||
	       !list_empty(&conn->queue[O2IB_ORDINARY]);
}

#endif
