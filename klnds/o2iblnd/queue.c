// SPDX-License-Identifier: GPL-2.0
#include "queue.h"

#include "transmit.h"

/* They take turns, but one that is short of credits misses its own. */
static struct o2ib_conn *next_of_kind(struct o2ib_path *path, bool reserved)
{
	struct o2ib_conn *conn, *found = NULL;

	lockdep_assert_held(&path->inbox_lock);
	list_for_each_entry(conn, &path->turns, turn) {
		if (conn->terms.reserved != reserved || o2ib_conn_failed(conn) ||
		    READ_ONCE(conn->doubted))
			continue;
		if (!READ_ONCE(conn->backed_up)) {
			found = conn;
			break;
		}
		found = found ?: conn;
	}
	if (found && !list_is_last(&found->turn, &path->turns))
		list_move_tail(&found->turn, &path->turns);
	return found;
}

static bool wants_reserved(struct o2ib_op *op)
{
	return o2ib_xfer_of(op)->flags & LNET_XFER_RESERVED;
}

static struct o2ib_conn *choose_conn(struct o2ib_path *path, struct o2ib_op *op)
{
	struct o2ib_conn *conn = wants_reserved(op) ? next_of_kind(path, true) : NULL;

	if (!conn)
		return next_of_kind(path, false);
	o2ib_count(path->port->iface, O2IB_RESERVED_SENDS);
	return conn;
}

static bool calls_for_reserved_dial(const struct o2ib_path *path, struct o2ib_op *op)
{
	return wants_reserved(op) && READ_ONCE(path->reserved) != O2IB_RESERVED_DIALLED &&
	       o2ib_option(path->port->iface, O2IB_OPT_RESERVED_TOS) >= 0;
}

static void enqueue(struct o2ib_conn *conn, struct o2ib_op *op)
{
	const bool urgent = o2ib_xfer_of(op)->flags & LNET_XFER_EXPEDITED;

	lockdep_assert_held(&conn->lock);
	op->conn = conn;
	list_move_tail(&op->node, &conn->queue[urgent ? O2IB_EXPEDITED : O2IB_ORDINARY]);
}

static void take_inbox(struct o2ib_path *path, struct list_head *inbox, struct list_head *arrived)
{
	spin_lock(&path->inbox_lock);
	list_splice_init(inbox, arrived);
	spin_unlock(&path->inbox_lock);
}

void o2ib_queue_admit(struct o2ib_conn *conn)
{
	struct o2ib_op *op;
	LIST_HEAD(arrived);

	/* Whoever adds to it later also wakes the work. */
	if (list_empty(&conn->inbox))
		return;
	take_inbox(conn->path, &conn->inbox, &arrived);
	while ((op = o2ib_first_op(&arrived)))
		enqueue(conn, op);
}

static enum lnet_tx_status send_and_unlock(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum lnet_tx_status status = LNET_TX_PENDING;

	o2ib_queue_admit(conn);
	enqueue(conn, op);
	o2ib_transmit(conn);
	if (op->finished) {
		list_del(&op->node);
		status = LNET_TX_FINISHED;
	}
	if (!list_empty(&conn->finished))
		o2ib_conn_kick(conn);
	else
		timer_reduce(&conn->path->timer, jiffies + O2IB_TICK);
	rcu_read_lock();
	mutex_unlock(&conn->lock);
	rcu_read_unlock();
	return status;
}

bool o2ib_queue_add(struct o2ib_path *path, struct o2ib_op *op, enum lnet_tx_status *status)
{
	struct o2ib_conn *conn = NULL;
	bool live, direct = false;

	op->since = lnet_now_ms();
	spin_lock(&path->inbox_lock);
	live = !path->dead;
	if (likely(READ_ONCE(path->port->open) && !calls_for_reserved_dial(path, op)))
		conn = choose_conn(path, op);
	if (conn && current_work() == &conn->work) {
		list_add_tail(&op->node, &conn->inbox);
	} else if (conn && mutex_trylock(&conn->lock)) {
		direct = true;
	} else if (conn) {
		list_add_tail(&op->node, &conn->inbox);
		o2ib_conn_kick(conn);
	} else if (live) {
		list_add_tail(&op->node, &path->inbox);
		o2ib_path_kick(path);
	}
	spin_unlock(&path->inbox_lock);
	if (direct)
		*status = send_and_unlock(conn, op);
	return live;
}

void o2ib_queue_deal(struct o2ib_path *path)
{
	struct o2ib_op *op, *next;
	LIST_HEAD(arrived);

	lockdep_assert_held(&path->lock);
	take_inbox(path, &path->inbox, &arrived);
	while ((op = o2ib_first_op(&arrived))) {
		if (calls_for_reserved_dial(path, op))
			WRITE_ONCE(path->reserved, O2IB_RESERVED_WANTED);
		if (unlikely(!READ_ONCE(path->port->open)))
			o2ib_op_fail(path, op, o2ib_port_fault(path->port));
		else if (unlikely(lnet_redial_refuses(&path->backoff, o2ib_xfer_of(op))))
			o2ib_op_finish(path, op);
		else
			list_move_tail(&op->node, &path->queue);
	}
	spin_lock(&path->inbox_lock);
	list_for_each_entry_safe(op, next, &path->queue, node) {
		struct o2ib_conn *conn = choose_conn(path, op);

		if (conn)
			enqueue(conn, op);
	}
	spin_unlock(&path->inbox_lock);
}

/* A lone connection is served wherever its interrupt falls, which is quicker. */
static void review_homes(struct o2ib_path *path)
{
	unsigned int ordinary = 0;
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		ordinary += !conn->terms.reserved;
	list_for_each_entry(conn, &path->conns, node)
		WRITE_ONCE(conn->spread, ordinary > 1 && !conn->terms.reserved);
}

void o2ib_queue_open(struct o2ib_conn *conn)
{
	struct o2ib_path *path = conn->path;

	spin_lock(&path->inbox_lock);
	list_add(&conn->turn, &path->turns);
	spin_unlock(&path->inbox_lock);
	review_homes(path);
}

void o2ib_queue_take_back(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	lockdep_assert_held(&conn->path->lock);
	o2ib_queue_admit(conn);
	for (int i = 0; i < O2IB_CLASSES; i++) {
		while ((op = o2ib_first_op(&conn->queue[i]))) {
			op->conn = NULL;
			list_move_tail(&op->node, &conn->path->queue);
		}
	}
}

void o2ib_queue_close(struct o2ib_conn *conn)
{
	struct o2ib_path *path = conn->path;

	spin_lock(&path->inbox_lock);
	list_del(&conn->turn);
	spin_unlock(&path->inbox_lock);
	o2ib_queue_take_back(conn);
	review_homes(path);
}
