// SPDX-License-Identifier: GPL-2.0
#include "close.h"

#include "connect.h"
#include "op.h"
#include "queue.h"
#include "receive.h"

/* A failed dial may only mean that the peer is starting; a silent path takes longer to mend. */
#define BACKOFF_MIN_MS 100
#define BACKOFF_SILENT_MS 1000
#define BACKOFF_MAX_MS 4000

/*
 * The queue pair is gone before any transfer ends, and each key is destroyed before its pages are
 * handed back, so a peer that still has a descriptor can do nothing with it.
 */
static void close_conn(struct o2ib_conn *conn)
{
	struct o2ib_path *path = conn->path;

	list_move(&conn->node, &path->closed);
	o2ib_queue_close(conn);
	o2ib_conn_shut(conn);
	if (conn->state == O2IB_CONN_ESTABLISHED) {
		/* The peer was told that these had arrived. */
		o2ib_receive_messages(conn);
		o2ib_ops_abort(conn);
		list_splice_tail(&conn->finished, &path->finished);
		o2ib_count(path->port->iface, O2IB_CONNECTIONS_CLOSED);
	}
	if (!conn->dialled) {
		spin_lock(&path->inbox_lock);
		path->nr_accepted--;
		spin_unlock(&path->inbox_lock);
	}
	mutex_unlock(&conn->lock);
}

static void close_each(struct list_head *conns, enum o2ib_fault fault)
{
	struct o2ib_conn *conn, *next;

	list_for_each_entry_safe(conn, next, conns, node) {
		WRITE_ONCE(conn->fault, fault);
		close_conn(conn);
	}
}

static void fail_queue(struct o2ib_path *path, enum o2ib_fault fault)
{
	struct o2ib_op *op;

	while ((op = o2ib_first_op(&path->queue)))
		o2ib_op_fail(path, op, fault);
}

static void report_break(struct o2ib_path *path, enum o2ib_fault fault)
{
	struct lnet_iface *iface = path->port->iface;

	if (!o2ib_path_is_connected(path)) {
		fail_queue(path, fault);
		WRITE_ONCE(path->reserved, O2IB_RESERVED_UNWANTED);
	}
	o2ib_ops_report(&path->finished);
	lnet_path_broken(iface, &path->hop.nid);
	if (o2ib_path_is_connected(path))
		lnet_path_up(iface, &path->hop.nid);
}

static void back_off(struct o2ib_path *path, enum o2ib_fault fault)
{
	lnet_redial_extend(&path->backoff,
			   fault == O2IB_FAULT_ABANDONED ? BACKOFF_SILENT_MS : BACKOFF_MIN_MS,
			   BACKOFF_MAX_MS, o2ib_outcomes[fault].error,
			   o2ib_outcomes[fault].failure);
}

/* The peer had already given it up and dialled again, and nothing here was waiting on it. */
static bool is_leftover(const struct o2ib_conn *conn)
{
	if (!READ_ONCE(conn->doubted) || conn->fault != O2IB_FAULT_UNREACHABLE ||
	    list_is_singular(&conn->path->conns))
		return false;
	for (int stage = 0; stage < O2IB_STAGES; stage++)
		if (!list_empty(&conn->ops[stage]))
			return false;
	return true;
}

void o2ib_close_failed(struct o2ib_path *path)
{
	enum o2ib_fault broken = O2IB_FAULT_NONE, undialled = O2IB_FAULT_NONE;
	struct o2ib_conn *conn, *next;

	lockdep_assert_held(&path->lock);
	list_for_each_entry_safe(conn, next, &path->conns, node) {
		if (!o2ib_conn_failed(conn))
			continue;
		if (!is_leftover(conn))
			broken = conn->fault;
		close_conn(conn);
	}
	list_for_each_entry_safe(conn, next, &path->opening, node) {
		if (!o2ib_conn_failed(conn))
			continue;
		if (conn->dialled && !conn->terms.reserved && conn->fault != O2IB_FAULT_REDUNDANT) {
			undialled = conn->fault;
			o2ib_count(path->port->iface, O2IB_DIALS_FAILED);
		}
		close_conn(conn);
	}

	if (undialled && !o2ib_path_is_connected(path) && !o2ib_any_conn(&path->opening, false)) {
		back_off(path, undialled);
		broken = undialled;
	}
	if (broken && !o2ib_path_is_connected(path))
		close_each(&path->conns, broken);
	if (broken)
		report_break(path, broken);
}

void o2ib_close_all(struct o2ib_path *path, enum o2ib_fault fault)
{
	bool active;

	lockdep_assert_held(&path->lock);
	o2ib_connect_take_callers(path);
	active = !list_empty(&path->conns) || !list_empty(&path->opening) ||
		 !list_empty(&path->queue);
	close_each(&path->opening, fault);
	close_each(&path->conns, fault);
	if (active)
		report_break(path, fault);
}

void o2ib_close_and_back_off(struct o2ib_path *path, enum o2ib_fault fault)
{
	back_off(path, fault);
	o2ib_close_all(path, fault);
}
