// SPDX-License-Identifier: GPL-2.0
#include "conn.h"

#include "path.h"
#include "work.h"

struct o2ib_conn *o2ib_conn_alloc(struct o2ib_path *path, const struct o2ib_terms *terms, int cpu)
{
	struct o2ib_device *device = path->port->device;
	struct o2ib_conn *conn = lnet_charged(path->port->iface->memcg, GFP_NOIO | __GFP_NOWARN,
					      kzalloc, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->path = path;
	conn->cpu = cpu;
	INIT_LIST_HEAD(&conn->turn);
	INIT_LIST_HEAD(&conn->inbox);
	INIT_WORK(&conn->work, o2ib_conn_work);
	mutex_init(&conn->lock);
	conn->ib = device->ib;
	conn->lkey = device->pd->local_dma_lkey;
	conn->terms = *terms;
	conn->started = lnet_now_ms();
	conn->not_before = conn->started;
	conn->heard_at = conn->started;
	for (int i = 0; i < O2IB_CLASSES; i++)
		INIT_LIST_HEAD(&conn->queue[i]);
	for (int stage = 0; stage < O2IB_STAGES; stage++)
		INIT_LIST_HEAD(&conn->ops[stage]);
	INIT_LIST_HEAD(&conn->finished);
	o2ib_spares_init(&conn->spares, &device->pool);
	return conn;
}

void o2ib_conn_fail(struct o2ib_conn *conn, enum o2ib_fault fault)
{
	if (cmpxchg(&conn->fault, O2IB_FAULT_NONE, fault) == O2IB_FAULT_NONE)
		o2ib_path_ask(conn->path, O2IB_ASK_CLOSE);
}

void o2ib_conn_heard(struct o2ib_conn *conn)
{
	WRITE_ONCE(conn->heard_at, lnet_now_ms());
	if (unlikely(READ_ONCE(conn->doubted))) {
		WRITE_ONCE(conn->doubted, false);
		o2ib_path_kick(conn->path);
	}
}

static void on_qp_event(struct ib_event *event, void *context)
{
	struct o2ib_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rdma_notify(conn->id, event->event);
		break;
	case IB_EVENT_QP_FATAL:
		o2ib_conn_fail(conn, O2IB_FAULT_LOCAL);
		break;
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		o2ib_conn_fail(conn, O2IB_FAULT_REMOTE);
		break;
	default:
		break;
	}
}

/* Each queue has one entry for draining it, and a flush completes even unsignalled requests. */
static unsigned int completions(const struct o2ib_conn *conn)
{
	return conn->sendq.nr_entries + conn->recvq.count + 1;
}

/* The kernel cannot say where a vector interrupts. Drivers number them from the nearest CPU on. */
static int home_vector(const struct o2ib_conn *conn)
{
	for (int vector = 0; vector < conn->ib->num_comp_vectors; vector++)
		if (cpumask_local_spread(vector, ibdev_to_node(conn->ib)) == conn->cpu)
			return vector;
	return -1;
}

int o2ib_conn_make_queues(struct o2ib_conn *conn)
{
	struct ib_qp_init_attr attr = {
		.event_handler = on_qp_event,
		.qp_context = conn,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	int err;

	if (conn->id->device != conn->ib) {
		o2ib_device_rebind(conn->path->port->device);
		return -ENODEV;
	}
	err = o2ib_sendq_init(conn) ?: o2ib_recvq_init(conn);
	if (err)
		return err;
	cq = ib_cq_pool_get(conn->ib, completions(conn), home_vector(conn), IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	attr.cap.max_send_wr = conn->sendq.nr_entries;
	attr.cap.max_send_sge = conn->sendq.max_sges;
	attr.cap.max_recv_wr = conn->recvq.count + 1;
	attr.cap.max_recv_sge = 1;
	err = rdma_create_qp(conn->id, conn->path->port->device->pd, &attr);
	if (err)
		return err;
	conn->qp = conn->id->qp;
	o2ib_recvq_post(conn);
	return 0;
}

void o2ib_conn_shut(struct o2ib_conn *conn)
{
	if (conn->qp) {
		if (conn->state >= O2IB_CONN_ACCEPTED)
			rdma_disconnect(conn->id);
		ib_drain_qp(conn->qp);
		/* Not while the connection manager is using it to deliver an event. */
		rdma_lock_handler(conn->id);
		rdma_destroy_qp(conn->id);
		rdma_unlock_handler(conn->id);
	}
	if (conn->cq)
		ib_cq_pool_put(conn->cq, completions(conn));
	if (conn->id)
		rdma_destroy_id(conn->id);
	conn->qp = NULL;
	conn->cq = NULL;
	conn->id = NULL;
}

void o2ib_conn_free(struct o2ib_conn *conn)
{
	cancel_work_sync(&conn->work);
	o2ib_spares_return(&conn->spares);
	o2ib_recvq_destroy(conn);
	o2ib_sendq_destroy(conn);
	kfree_rcu(conn, rcu);
}
