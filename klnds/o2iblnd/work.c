// SPDX-License-Identifier: GPL-2.0
#include "work.h"

#include <linux/sched/mm.h>

#include "close.h"
#include "connect.h"
#include "receive.h"
#include "transmit.h"
#include "watch.h"

/* Reporting transfers brings new ones; after this many rounds other paths get a turn. */
#define ROUNDS_MAX 8

static enum o2ib_class classify(struct o2ib_path *path, const struct lnet_xfer *xfer)
{
	if (!(xfer->flags & LNET_XFER_RESERVED))
		return xfer->flags & LNET_XFER_EXPEDITED ? O2IB_EXPEDITED : O2IB_ORDINARY;
	if (!o2ib_any_conn(&path->conns, true)) {
		path->reserved_wanted = o2ib_option(path->port->iface, O2IB_OPT_RESERVED_TOS) >= 0;
		return O2IB_EXPEDITED;
	}
	o2ib_count(path->port->iface, O2IB_RESERVED_SENDS);
	return O2IB_RESERVED;
}

static void admit_one(struct o2ib_path *path, struct o2ib_op *op)
{
	struct lnet_xfer *xfer = o2ib_xfer_of(op);

	if (unlikely(!READ_ONCE(path->port->open))) {
		o2ib_op_fail(path, op, o2ib_port_fault(path->port));
	} else if (unlikely(lnet_redial_refuses(&path->backoff, xfer))) {
		o2ib_op_finish(path, op);
	} else {
		op->since = lnet_now_ms();
		list_move_tail(&op->node, &path->queue[classify(path, xfer)]);
	}
}

static void admit(struct o2ib_path *path)
{
	struct o2ib_op *op;
	LIST_HEAD(arrived);

	/* Whoever adds to it later also wakes the work. */
	if (list_empty(&path->inbox))
		return;
	spin_lock(&path->inbox_lock);
	list_splice_init(&path->inbox, &arrived);
	spin_unlock(&path->inbox_lock);
	while ((op = o2ib_first_op(&arrived)))
		admit_one(path, op);
}

static void probe(struct o2ib_path *path)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		o2ib_sendq_probe(conn);
}

static void serve(struct o2ib_path *path)
{
	unsigned long asked = xchg(&path->asked, 0);
	struct o2ib_conn *conn;
	int rounds = ROUNDS_MAX;

	if (asked & (BIT(O2IB_ASK_CONNECT) | BIT(O2IB_ASK_TICK)))
		o2ib_connect_advance(path);
	list_for_each_entry(conn, &path->conns, node) {
		o2ib_ops_retire(conn);
		o2ib_receive_messages(conn);
	}
	o2ib_receive_resumed(path);
	o2ib_ops_report(path);

	if (unlikely(!READ_ONCE(path->port->open)))
		o2ib_close_all(path, o2ib_port_fault(path->port));
	else if (unlikely(asked & BIT(O2IB_ASK_RESET)))
		o2ib_close_all(path, O2IB_FAULT_ABANDONED);
	else if (asked & BIT(O2IB_ASK_TICK))
		o2ib_watch(path);
	/* Even one that has only just failed: the core must hear of it before another is used. */
	if (unlikely((asked | READ_ONCE(path->asked)) & BIT(O2IB_ASK_CLOSE)))
		o2ib_close_failed(path);
	if (unlikely(asked & BIT(O2IB_ASK_PROBE)))
		probe(path);

	do {
		admit(path);
		if (unlikely(o2ib_should_dial(path)))
			o2ib_dial(path);
		o2ib_transmit(path);
	} while (o2ib_ops_report(path) && --rounds);
	if (!rounds)
		o2ib_path_kick(path);
	o2ib_watch_schedule(path);
}

void o2ib_path_work(struct work_struct *work)
{
	struct o2ib_path *path = container_of(work, struct o2ib_path, work);
	unsigned int noio = memalloc_noio_save();

	mutex_lock(&path->lock);
	if (!path->dead)
		serve(path);
	mutex_unlock(&path->lock);
	memalloc_noio_restore(noio);
}

static enum lnet_tx_status send_directly(struct o2ib_path *path, struct o2ib_op *op)
{
	enum lnet_tx_status status = LNET_TX_PENDING;

	admit(path);
	admit_one(path, op);
	o2ib_transmit(path);
	if (op->finished) {
		list_del(&op->node);
		status = LNET_TX_FINISHED;
	}
	if (!o2ib_path_is_connected(path) || o2ib_should_dial(path) || !list_empty(&path->finished))
		o2ib_path_kick(path);
	else
		timer_reduce(&path->timer, jiffies + O2IB_TICK);
	return status;
}

/* False if the path is dead. */
static bool hand_over(struct o2ib_path *path, struct o2ib_op *op, enum lnet_tx_status *status)
{
	bool in_work = current_work() == &path->work, live;

	if (!in_work && mutex_trylock(&path->lock)) {
		live = !path->dead;
		if (live)
			*status = send_directly(path, op);
		mutex_unlock(&path->lock);
		return live;
	}
	spin_lock(&path->inbox_lock);
	live = !path->dead;
	if (live)
		list_add_tail(&op->node, &path->inbox);
	spin_unlock(&path->inbox_lock);
	if (!in_work)
		o2ib_path_kick(path);
	return live;
}

/*
 * Stock reports success but omits its last write when an optimised GET's data ends inside a
 * fragment of the sink, as the answer to a ping always does.
 */
static bool is_worth_fetching(const struct lnet_xfer *xfer, u32 immediate_max)
{
	return xfer->length > immediate_max && xfer->hdr.portal != LNET_RESERVED_PORTAL;
}

static enum o2ib_role role_of(const struct lnet_xfer *xfer)
{
	const u32 most = O2IB_MESSAGE_MAX - O2IB_HEADER_SIZE - o2ib_form_for(&xfer->hop.nid);

	if (xfer->flags & LNET_XFER_FETCH)
		return is_worth_fetching(xfer, most) ? O2IB_GET_SINK : O2IB_SEND_IMMEDIATE;
	return xfer->hdr.payload_length > most ? O2IB_PUT_SOURCE : O2IB_SEND_IMMEDIATE;
}

/* An IPv4 connection has stock's header, which holds no IPv6 NID. */
static bool suits_family(const struct lnet_xfer *xfer)
{
	return xfer->hop.nid.size == xfer->iface->nid.size &&
	       (lnet_nid_is_large(&xfer->hop.nid) ||
		!(lnet_nid_is_large(&xfer->hdr.dst.nid) || lnet_nid_is_large(&xfer->hdr.src.nid)));
}

enum lnet_tx_status o2ib_send(struct lnet_xfer *xfer)
{
	struct o2ib_op *op = o2ib_op_init(xfer, role_of(xfer));
	enum lnet_tx_status status = LNET_TX_PENDING;
	struct o2ib_port *port = xfer->iface->priv;
	bool taken;

	if (unlikely(!suits_family(xfer))) {
		lnet_xfer_fail(xfer, -EAFNOSUPPORT, LNET_FAIL_LOCAL_NO_ROUTE, false);
		return LNET_TX_FINISHED;
	}
	do {
		struct o2ib_path *path = o2ib_path_find_or_make(port, &xfer->hop.nid);

		if (IS_ERR(path)) {
			enum o2ib_fault fault = PTR_ERR(path) == -ENETDOWN ? o2ib_port_fault(port) :
									     O2IB_FAULT_NO_MEMORY;

			lnet_xfer_fail(xfer, o2ib_outcomes[fault].error,
				       o2ib_outcomes[fault].failure, false);
			return LNET_TX_FINISHED;
		}
		taken = hand_over(path, op, &status);
		o2ib_path_put(path);
	} while (!taken);
	return status;
}

void o2ib_rx_resume(struct lnet_xfer *xfer)
{
	struct o2ib_path *path = xfer->cookie;

	/* The paused transfer keeps the path only until the work has seen this. */
	refcount_inc(&path->ref);
	llist_add(&o2ib_op_of(xfer)->resumed, &path->resumed);
	o2ib_path_kick(path);
	o2ib_path_put(path);
}

static void ask(struct lnet_iface *iface, const struct lnet_nid *hop, enum o2ib_ask what)
{
	struct o2ib_path *path = o2ib_path_find(iface->priv, hop);

	if (!path)
		return;
	o2ib_path_ask(path, what);
	o2ib_path_put(path);
}

void o2ib_probe(struct lnet_iface *iface, const struct lnet_nid *hop)
{
	ask(iface, hop, O2IB_ASK_PROBE);
}

void o2ib_reset(struct lnet_iface *iface, const struct lnet_nid *hop)
{
	ask(iface, hop, O2IB_ASK_RESET);
}
