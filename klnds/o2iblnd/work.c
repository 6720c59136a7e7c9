// SPDX-License-Identifier: GPL-2.0
#include "work.h"

#include <linux/sched/mm.h>

#include "close.h"
#include "connect.h"
#include "queue.h"
#include "receive.h"
#include "transmit.h"
#include "watch.h"

/* Reporting transfers brings new ones; after this many rounds other connections get a turn. */
#define ROUNDS_MAX 8

static void probe(struct o2ib_path *path)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		o2ib_sendq_probe(conn);
}

static void move_transfers(struct o2ib_conn *conn)
{
	int rounds = ROUNDS_MAX;

	o2ib_ops_retire(conn);
	o2ib_receive_messages(conn);
	o2ib_ops_report(&conn->finished);
	do {
		o2ib_queue_admit(conn);
		o2ib_transmit(conn);
	} while (o2ib_ops_report(&conn->finished) && --rounds);
	if (!rounds)
		o2ib_conn_kick(conn);
}

void o2ib_conn_work(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn, work);
	unsigned int noio = memalloc_noio_save();

	mutex_lock(&conn->lock);
	if (unlikely(conn->state != O2IB_CONN_ESTABLISHED)) {
		o2ib_path_ask(conn->path, O2IB_ASK_CONNECT);
	} else if (likely(!o2ib_conn_failed(conn))) {
		move_transfers(conn);
		timer_reduce(&conn->path->timer, jiffies + O2IB_TICK);
	}
	mutex_unlock(&conn->lock);
	memalloc_noio_restore(noio);
}

static void for_each_conn(struct o2ib_path *path, void (*act)(struct o2ib_conn *conn))
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &path->opening, node)
		act(conn);
	list_for_each_entry(conn, &path->conns, node)
		act(conn);
}

static void unlock_conn(struct o2ib_conn *conn)
{
	mutex_unlock(&conn->lock);
}

static void serve(struct o2ib_path *path)
{
	unsigned long asked = xchg(&path->asked, 0);
	struct o2ib_conn *conn;

	if (asked & (BIT(O2IB_ASK_CONNECT) | BIT(O2IB_ASK_TICK)))
		o2ib_connect_advance(path);
	o2ib_receive_resumed(path);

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

	o2ib_queue_deal(path);
	if (unlikely(o2ib_should_dial(path)))
		o2ib_dial(path);
	o2ib_ops_report(&path->finished);
	list_for_each_entry(conn, &path->conns, node)
		move_transfers(conn);
	o2ib_watch_schedule(path);
}

void o2ib_path_work(struct work_struct *work)
{
	struct o2ib_path *path = container_of(work, struct o2ib_path, work);
	unsigned int noio = memalloc_noio_save();
	struct o2ib_conn *conn, *next;

	mutex_lock(&path->lock);
	for_each_conn(path, o2ib_path_lock_conn);
	if (!path->dead)
		serve(path);
	for_each_conn(path, unlock_conn);
	list_for_each_entry_safe(conn, next, &path->closed, node)
		o2ib_conn_free(conn);
	INIT_LIST_HEAD(&path->closed);
	mutex_unlock(&path->lock);
	memalloc_noio_restore(noio);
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
		taken = o2ib_queue_add(path, op, &status);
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
