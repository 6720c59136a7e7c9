// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "conn.h"
#include "flush.h"

static void fail(struct socklnd_conn *conn, int error)
{
	struct socklnd_path *path = conn->path;

	/* The core refuses messages for a stopping interface, too. */
	if (error == -EPROTO && !READ_ONCE(path->ending)) {
		socklnd_count(path->iface, SOCKLND_PROTOCOL_ERRORS);
		pr_notice_ratelimited("ksocklnd: closing the connections to %s: message refused\n",
				      lnet_nid_text(&path->id.nid));
	}
	socklnd_path_end(path, error == -EPROTO ? SOCKLND_END_BROKEN : SOCKLND_END_BY_PEER, error,
			 socklnd_failure_of(error));
}

static void conn_work(struct work_struct *work)
{
	struct socklnd_conn *conn = container_of(work, struct socklnd_conn, work);
	unsigned int scope;
	int rx, tx;

	if (READ_ONCE(conn->path->ending))
		return;
	scope = memalloc_noio_save();
	WRITE_ONCE(conn->plugged, true);
	rx = socklnd_receive(conn);
	tx = rx < 0 ? rx : socklnd_flush(conn);
	if (tx < 0)
		fail(conn, tx);
	else if (tx || (rx && socklnd_conn_has_noop_room(conn)))
		socklnd_conn_kick(conn);
	memalloc_noio_restore(scope);
}

bool socklnd_is_amid_arrivals(void)
{
	struct work_struct *work = current_work();
	const struct socklnd_rx *rx;

	if (!work || work->func != conn_work)
		return false;
	rx = &container_of(work, struct socklnd_conn, work)->rx;
	return rx->start != rx->end;
}

static void on_news(struct sock *sk)
{
	socklnd_conn_kick(sk->sk_user_data);
}

/* TCP calls this for every acknowledgement while SOCK_NOSPACE is set. */
static void on_write_space(struct sock *sk)
{
	struct socklnd_conn *conn = sk->sk_user_data;
	bool wants_receipt;

	clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	/* Pairs with socklnd_flush_receipts(): we see its request, or it sets the bit after us. */
	smp_mb__after_atomic();
	wants_receipt = READ_ONCE(conn->wants_receipt);
	if (conn->wants_space && sk_stream_is_writeable(sk)) {
		conn->wants_space = false;
		socklnd_conn_kick(conn);
	} else if (wants_receipt && !before(tcp_sk(sk)->snd_una, READ_ONCE(conn->receipt_seq))) {
		wants_receipt = false;
		socklnd_conn_kick(conn);
	}
	if (conn->wants_space || wants_receipt)
		set_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
}

static const struct socklnd_hooks hooks = {
	.data_ready = on_news,
	.write_space = on_write_space,
	.state_change = on_news,
};

static enum hrtimer_restart end_linger(struct hrtimer *timer)
{
	socklnd_conn_kick(container_of(timer, struct socklnd_conn, linger));
	return HRTIMER_NORESTART;
}

struct socklnd_conn *socklnd_conn_alloc(struct socklnd_path *path, enum socklnd_type type)
{
	/* Those that receive its bulk get different homes, as do the rest. */
	int *cpu = &path->last_cpu[type != SOCKLND_BULK_IN];
	struct socklnd_conn *conn =
		lnet_charged(path->iface->core->memcg, GFP_NOIO, kzalloc, sizeof(*conn));

	if (!conn)
		return NULL;
	conn->path = path;
	conn->type = type;
	conn->cpu = *cpu = lnet_iface_cpu_after(path->iface->core, *cpu);
	INIT_WORK(&conn->work, conn_work);
	hrtimer_setup(&conn->linger, end_linger, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	INIT_LIST_HEAD(&conn->expedited);
	INIT_LIST_HEAD(&conn->ordinary);
	INIT_LIST_HEAD(&conn->receipts);
	INIT_LIST_HEAD(&conn->batch);
	return conn;
}

void socklnd_conn_adopt(struct socklnd_conn *conn, struct socklnd_greeting *greeting)
{
	socklnd_socket_unhook(&greeting->socket);
	conn->socket = greeting->socket;
	greeting->socket.sock = NULL;
	conn->form = greeting->hello.version == SOCKLND_VERSION_NID16 ? LNET_HDR_NID16 :
									LNET_HDR_NID4;
	conn->swapped = greeting->hello.swapped;
	conn->first_seq = READ_ONCE(socklnd_tcp(&conn->socket)->write_seq);
	/* What waits in our queue can be overtaken; what waits in the socket cannot. */
	if (conn->type == SOCKLND_CONTROL)
		WRITE_ONCE(socklnd_tcp(&conn->socket)->notsent_lowat, SZ_32K);
	socklnd_count(conn->path->iface, SOCKLND_CONNECTIONS);
}

void socklnd_conn_start(struct socklnd_conn *conn)
{
	socklnd_socket_hook(&conn->socket, &hooks, conn);
	socklnd_conn_kick(conn);
}

static bool has_no_writer(struct socklnd_conn *conn)
{
	bool writing;

	spin_lock(&conn->path->lock);
	writing = conn->writing;
	spin_unlock(&conn->path->lock);
	return !writing;
}

void socklnd_conn_halt(struct socklnd_conn *conn)
{
	LIST_HEAD(receipted);

	socklnd_socket_abort(&conn->socket);
	hrtimer_cancel(&conn->linger);
	cancel_work_sync(&conn->work);
	wait_var_event(&conn->writing, has_no_writer(conn));

	/* The peer closed another connection; it counts what TCP took on this one as received. */
	do
		conn->noop_bytes = 0;
	while (socklnd_receive(conn) > 0);

	spin_lock(&conn->path->lock);
	socklnd_flush_receipts(conn, &receipted);
	spin_unlock(&conn->path->lock);
	socklnd_tx_report_all(&receipted);
}

void socklnd_conn_take_transfers(struct socklnd_conn *conn, struct list_head *list)
{
	u64 transmitted = conn->written - socklnd_socket_unsent(&conn->socket);
	struct socklnd_tx *tx, *next;

	lockdep_assert_held(&conn->path->lock);
	conn->halted = true;
	list_for_each_entry_safe(tx, next, &conn->path->spliced, spliced_node) {
		if (tx->conn != conn)
			continue;
		list_del(&tx->spliced_node);
		if (tx->written)
			list_add_tail(&tx->node, &conn->receipts);
	}
	list_for_each_entry(tx, &conn->receipts, node)
		socklnd_xfer_of(tx)->in_doubt = tx->end <= transmitted;
	list_splice_tail_init(&conn->receipts, list);
	list_splice_tail_init(&conn->batch, list);
	list_splice_tail_init(&conn->expedited, list);
	list_splice_tail_init(&conn->ordinary, list);
}

void socklnd_conn_destroy(struct socklnd_conn *conn, int error, enum lnet_failure failure)
{
	socklnd_socket_close(&conn->socket);
	socklnd_rx_cancel(conn, error, failure);
	atomic_long_dec(&conn->path->iface->core->counters[SOCKLND_CONNECTIONS]);
	kfree(conn->bundle.buffer);
	kfree(conn);
}
