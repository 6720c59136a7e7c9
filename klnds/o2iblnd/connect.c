// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "connect.h"

#include <net/sock.h>
#include <rdma/ib_cm.h>

#include "queue.h"

#define RESERVED_PORT_MIN 512
/* A peer may dial all of its connections again before we learn that the old ones are dead. */
#define ACCEPTED_MAX (2 * O2IB_CONNS_PER_PEER_MAX)
#define REDIALS_AT_ONCE 4
#define RETRIES_MAX 7U
/* The resolver misses an ARP reply that beats it to its own queue, and then waits this long. */
#define ADDRESS_ATTEMPT_MS 500

static u64 connect_timeout(const struct o2ib_path *path)
{
	return max_t(u64, 5 * MSEC_PER_SEC, o2ib_timeout(path->port->iface) / 4);
}

static void note_event(struct o2ib_conn *conn, const struct rdma_cm_event *event, bool with_reply)
{
	const struct rdma_conn_param *param = &event->param.conn;

	if (with_reply && param->private_data) {
		conn->reply_size = min_t(u8, param->private_data_len, sizeof(conn->reply));
		memcpy(conn->reply, param->private_data, conn->reply_size);
	}
	/* Pairs with happened(). */
	smp_mb__before_atomic();
	set_bit(event->event, &conn->events);
	o2ib_path_ask(conn->path, O2IB_ASK_CONNECT);
}

static bool happened(const struct o2ib_conn *conn, enum rdma_cm_event_type event)
{
	/* Pairs with note_event(). */
	return smp_load_acquire(&conn->events) & BIT(event);
}

static int on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_conn *conn = id->context;
	u8 size;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		note_event(conn, event, false);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		note_event(conn, event, conn->dialled);
		break;
	case RDMA_CM_EVENT_REJECTED:
		conn->stale = event->status == IB_CM_REJ_STALE_CONN;
		/* The dialler may also take its request back after we have accepted it. */
		if (conn->dialled && !happened(conn, RDMA_CM_EVENT_ESTABLISHED) &&
		    (conn->stale || rdma_consumer_reject_data(id, event, &size)))
			note_event(conn, event, true);
		else
			o2ib_conn_fail(conn, O2IB_FAULT_REFUSED);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (event->status == -ETIMEDOUT)
			note_event(conn, event, false);
		else
			o2ib_conn_fail(conn, O2IB_FAULT_UNRESOLVED);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		o2ib_conn_fail(conn, O2IB_FAULT_UNRESOLVED);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		o2ib_conn_fail(conn, O2IB_FAULT_UNREACHABLE);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		o2ib_conn_fail(conn, O2IB_FAULT_DISCONNECTED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		o2ib_conn_fail(conn, O2IB_FAULT_NO_DEVICE);
		break;
	default:
		break;
	}
	return 0;
}

static struct rdma_conn_param parameters(const struct o2ib_conn *conn, enum o2ib_type type,
					 u8 hello[O2IB_HELLO_SIZE])
{
	o2ib_encode_hello(&conn->terms, type, hello);
	return (struct rdma_conn_param){
		.private_data = hello,
		.private_data_len = O2IB_HELLO_SIZE,
		.flow_control = 1,
		.retry_count = min(READ_ONCE(o2ib_params.retry_count), RETRIES_MAX),
		.rnr_retry_count = min(READ_ONCE(o2ib_params.rnr_retry_count), RETRIES_MAX),
	};
}

/*
 * A new stamp means that the peer has restarted. With the old one, it may still have given its
 * other connections up while we could not hear it: they rest until they show that they work.
 */
static void review_siblings(struct o2ib_conn *newcomer)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &newcomer->path->conns, node) {
		if (conn->terms.ends.remote.stamp != newcomer->terms.ends.remote.stamp) {
			o2ib_conn_fail(conn, O2IB_FAULT_DISCONNECTED);
		} else if (!newcomer->dialled && !newcomer->terms.reserved) {
			WRITE_ONCE(conn->doubted, true);
			o2ib_queue_take_back(conn);
			o2ib_sendq_probe(conn);
		}
	}
}

static void establish(struct o2ib_conn *conn)
{
	struct o2ib_path *path = conn->path;
	struct lnet_iface *iface = path->port->iface;
	bool first = !conn->terms.reserved && !o2ib_path_is_connected(path);

	o2ib_credits_init(&conn->credits, conn->terms.depth, iface->tunables.peer_credits,
			  o2ib_option(iface, O2IB_OPT_HIGH_WATER));
	WRITE_ONCE(conn->state, O2IB_CONN_ESTABLISHED);
	conn->sent_at = lnet_now_ms();
	o2ib_conn_heard(conn);
	list_move(&conn->node, &path->conns);
	o2ib_queue_open(conn);
	lnet_redial_clear(&path->backoff);
	o2ib_count(iface, O2IB_CONNECTIONS_OPENED);
	if (first)
		lnet_path_up(iface, &path->hop.nid);
}

static void reject(struct o2ib_port *port, struct rdma_cm_id *id, const struct o2ib_terms *ours,
		   enum o2ib_reject why)
{
	u8 wire[O2IB_REJECT_SIZE];

	/* These are steps towards a connection: the caller dials again. */
	if (why != O2IB_REJECT_STALE && why != O2IB_REJECT_DEPTH && why != O2IB_REJECT_EARLY)
		pr_warn_ratelimited("refused a connection from %pISpc: %s\n",
				    &id->route.addr.dst_addr, o2ib_reject_text(why));
	o2ib_count(port->iface, O2IB_REQUESTS_REJECTED);
	o2ib_encode_reject(ours, why, wire);
	rdma_reject(id, wire, sizeof(wire), IB_CM_REJ_CONSUMER_DEFINED);
}

static enum o2ib_reject add_caller(struct o2ib_port *port, struct rdma_cm_id *id,
				   const struct lnet_nid *caller, const struct o2ib_terms *terms)
{
	struct o2ib_conn *conn;
	bool dead, taken;

	do {
		struct o2ib_path *path = o2ib_path_find_or_make(port, caller);

		if (IS_ERR(path))
			return O2IB_REJECT_NO_RESOURCES;
		conn = o2ib_conn_alloc(path, terms, lnet_iface_next_cpu(port->iface));
		spin_lock(&path->inbox_lock);
		dead = path->dead;
		taken = conn && !dead && path->nr_accepted < ACCEPTED_MAX;
		if (taken) {
			WRITE_ONCE(conn->state, O2IB_CONN_REQUESTED);
			conn->id = id;
			id->context = conn;
			id->event_handler = on_event;
			list_add_tail(&conn->node, &path->callers);
			path->nr_accepted++;
		}
		spin_unlock(&path->inbox_lock);
		if (!taken)
			kfree(conn);
		o2ib_path_ask(path, O2IB_ASK_CONNECT);
		o2ib_path_put(path);
	} while (dead);
	return taken ? O2IB_ACCEPT : O2IB_REJECT_NO_RESOURCES;
}

static enum o2ib_reject judge(struct o2ib_port *port, const struct lnet_nid *caller, u16 from_port,
			      const struct rdma_conn_param *request, struct o2ib_terms *terms)
{
	if (!READ_ONCE(port->open)) {
		*terms = (struct o2ib_terms){ .ends.local = port->end };
		return READ_ONCE(port->stopped) ? O2IB_REJECT_FATAL : O2IB_REJECT_EARLY;
	}
	*terms = o2ib_port_offer(port, caller);
	if (READ_ONCE(o2ib_params.require_privileged_port) && from_port >= PROT_SOCK)
		return O2IB_REJECT_FATAL;
	return o2ib_judge_request(terms, request->private_data, request->private_data_len);
}

int o2ib_on_request(struct o2ib_device *device, struct rdma_cm_id *id,
		    const struct rdma_conn_param *request)
{
	const union lnet_address *from = (union lnet_address *)&id->route.addr.dst_addr;
	enum o2ib_reject why = O2IB_REJECT_FATAL;
	struct o2ib_terms terms;
	struct o2ib_port *port;

	mutex_lock(&device->ports_lock);
	list_for_each_entry(port, &device->ports, node) {
		/* A caller's NID must be its own address, on the port's net. */
		struct lnet_nid caller = port->iface->nid;
		const u16 from_port = lnet_address_take(&caller, from);

		why = judge(port, &caller, from_port, request, &terms);
		if (why == O2IB_REJECT_FATAL && !list_is_last(&port->node, &device->ports))
			continue;
		if (why == O2IB_ACCEPT)
			why = add_caller(port, id, &caller, &terms);
		if (why != O2IB_ACCEPT)
			reject(port, id, &terms, why);
		break;
	}
	mutex_unlock(&device->ports_lock);
	return why == O2IB_ACCEPT ? 0 : -ECONNREFUSED;
}

static int accept_caller(struct o2ib_conn *conn)
{
	u8 hello[O2IB_HELLO_SIZE];
	struct rdma_conn_param param = parameters(conn, O2IB_CONNACK, hello);
	int err = o2ib_conn_make_queues(conn);

	if (err) {
		reject(conn->path->port, conn->id, &conn->terms, O2IB_REJECT_NO_RESOURCES);
		return err;
	}
	review_siblings(conn);
	WRITE_ONCE(conn->state, O2IB_CONN_ACCEPTED);
	rdma_lock_handler(conn->id);
	err = rdma_accept(conn->id, &param);
	rdma_unlock_handler(conn->id);
	return err;
}

static int bind_source(struct o2ib_conn *conn)
{
	bool privileged = READ_ONCE(o2ib_params.use_privileged_port);
	u16 port = privileged ? PROT_SOCK - 1 : 0;
	int err = rdma_set_reuseaddr(conn->id, privileged);

	if (err)
		return err;
	do {
		union lnet_address from = lnet_address_of(&conn->path->port->iface->nid, port);

		err = rdma_bind_addr(conn->id, (struct sockaddr *)&from);
	} while ((err == -EADDRINUSE || err == -EADDRNOTAVAIL) && port-- > RESERVED_PORT_MIN);
	return err;
}

static int resolve_address(struct o2ib_conn *conn)
{
	union lnet_address to = lnet_address_of(&conn->path->hop.nid, o2ib_params.service);

	clear_bit(RDMA_CM_EVENT_ADDR_ERROR, &conn->events);
	return rdma_resolve_addr(conn->id, NULL, (struct sockaddr *)&to, ADDRESS_ATTEMPT_MS);
}

static int begin_dial(struct o2ib_conn *conn)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(conn->path->port->device->ns, on_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	WRITE_ONCE(conn->state, O2IB_CONN_RESOLVING_ADDRESS);
	return bind_source(conn) ?: resolve_address(conn);
}

static int resolve_route(struct o2ib_conn *conn)
{
	const struct lnet_iface *iface = conn->path->port->iface;
	s32 tos = conn->terms.reserved ? o2ib_option(iface, O2IB_OPT_RESERVED_TOS) : -1;

	if (tos < 0)
		tos = o2ib_option(iface, O2IB_OPT_TOS);
	if (tos >= 0)
		rdma_set_service_type(conn->id, tos);
	WRITE_ONCE(conn->state, O2IB_CONN_RESOLVING_ROUTE);
	return rdma_resolve_route(conn->id, min_t(u64, connect_timeout(conn->path), INT_MAX));
}

static int request_connection(struct o2ib_conn *conn)
{
	struct sa_path_rec *route = conn->id->route.path_rec;
	u8 hello[O2IB_HELLO_SIZE];
	struct rdma_conn_param param = parameters(conn, O2IB_CONNREQ, hello);

	if (route && o2ib_params.ib_mtu)
		route->mtu = ib_mtu_int_to_enum(o2ib_params.ib_mtu);
	WRITE_ONCE(conn->state, O2IB_CONN_CONNECTING);
	return o2ib_conn_make_queues(conn) ?: rdma_connect(conn->id, &param);
}

static struct o2ib_conn *add_dial(struct o2ib_path *path, const struct o2ib_terms *terms, int cpu)
{
	struct o2ib_conn *conn = o2ib_conn_alloc(path, terms, cpu);

	if (conn) {
		o2ib_path_lock_conn(conn);
		conn->dialled = true;
		list_add_tail(&conn->node, &path->opening);
		o2ib_path_ask(path, O2IB_ASK_CONNECT);
	}
	return conn;
}

static void on_reject(struct o2ib_conn *conn)
{
	struct o2ib_path *path = conn->path;
	struct o2ib_conn *again = NULL;
	struct o2ib_terms terms = conn->terms;
	enum o2ib_reject why = O2IB_REJECT_STALE;
	enum o2ib_redial redial = O2IB_REDIAL_NOW;

	if (!conn->stale)
		redial = o2ib_judge_reject(&terms, conn->reply, conn->reply_size, &why);
	if (redial == O2IB_REDIAL_NEVER)
		pr_warn_ratelimited("%s refused to connect: %s\n", lnet_nid_text(&path->hop.nid),
				    o2ib_reject_text(why));
	else
		again = add_dial(path, &terms, conn->cpu);
	if (again) {
		again->started = conn->started;
		again->redials = conn->redials + 1;
		if (redial == O2IB_REDIAL_LATER || again->redials > REDIALS_AT_ONCE)
			again->not_before += 2 * O2IB_TICK_MS;
	}
	o2ib_conn_fail(conn, again ? O2IB_FAULT_REDUNDANT : O2IB_FAULT_REFUSED);
}

static void on_answer(struct o2ib_conn *conn)
{
	if (!o2ib_judge_answer(&conn->terms, conn->reply, conn->reply_size)) {
		pr_warn_ratelimited("%s accepted a connection on terms that were not offered\n",
				    lnet_nid_text(&conn->path->hop.nid));
		o2ib_count(conn->path->port->iface, O2IB_PROTOCOL_ERRORS);
		o2ib_conn_fail(conn, O2IB_FAULT_PROTOCOL);
		return;
	}
	review_siblings(conn);
	establish(conn);
}

static bool peer_dialled_first(const struct o2ib_conn *dial)
{
	const struct o2ib_conn *conn;

	list_for_each_entry(conn, &dial->path->conns, node)
		if (!conn->dialled && conn->terms.reserved == dial->terms.reserved)
			return true;
	return false;
}

/* Every change of state is made here or in what this calls. */
static int advance(struct o2ib_conn *conn)
{
	switch (conn->state) {
	case O2IB_CONN_IDLE:
		if (lnet_now_ms() < conn->not_before)
			return 0;
		if (!conn->redials || !peer_dialled_first(conn))
			return begin_dial(conn);
		o2ib_conn_fail(conn, O2IB_FAULT_REDUNDANT);
		return 0;
	case O2IB_CONN_RESOLVING_ADDRESS:
		if (happened(conn, RDMA_CM_EVENT_ADDR_ERROR))
			return resolve_address(conn);
		return happened(conn, RDMA_CM_EVENT_ADDR_RESOLVED) ? resolve_route(conn) : 0;
	case O2IB_CONN_RESOLVING_ROUTE:
		return happened(conn, RDMA_CM_EVENT_ROUTE_RESOLVED) ? request_connection(conn) : 0;
	case O2IB_CONN_CONNECTING:
		if (happened(conn, RDMA_CM_EVENT_REJECTED))
			on_reject(conn);
		else if (happened(conn, RDMA_CM_EVENT_ESTABLISHED))
			on_answer(conn);
		return 0;
	case O2IB_CONN_REQUESTED:
		return accept_caller(conn);
	case O2IB_CONN_ACCEPTED:
		/* The first message can overtake the event, or the event can be lost. */
		if (happened(conn, RDMA_CM_EVENT_ESTABLISHED) || !llist_empty(&conn->recvq.filled))
			establish(conn);
		return 0;
	default:
		return 0;
	}
}

void o2ib_connect_take_callers(struct o2ib_path *path)
{
	struct o2ib_conn *conn;
	LIST_HEAD(callers);

	lockdep_assert_held(&path->lock);
	spin_lock(&path->inbox_lock);
	list_splice_init(&path->callers, &callers);
	spin_unlock(&path->inbox_lock);
	list_for_each_entry(conn, &callers, node)
		o2ib_path_lock_conn(conn);
	list_splice_tail(&callers, &path->opening);
}

void o2ib_connect_advance(struct o2ib_path *path)
{
	struct o2ib_conn *conn, *next;

	o2ib_connect_take_callers(path);
	list_for_each_entry_safe(conn, next, &path->opening, node) {
		int err;

		if (o2ib_conn_failed(conn))
			continue;
		err = advance(conn);
		if (err)
			o2ib_conn_fail(conn, o2ib_fault_of_errno(err));
		else if (conn->state != O2IB_CONN_ESTABLISHED &&
			 lnet_now_ms() > conn->started + connect_timeout(path))
			o2ib_conn_fail(conn, conn->state == O2IB_CONN_RESOLVING_ADDRESS ?
						     O2IB_FAULT_UNRESOLVED :
						     O2IB_FAULT_UNREACHABLE);
	}
}

void o2ib_dial(struct o2ib_path *path)
{
	struct o2ib_port *port = path->port;
	struct o2ib_terms terms = o2ib_port_offer(port, &path->hop.nid);
	int count = max(o2ib_option(port->iface, O2IB_OPT_CONNS_PER_PEER), 1);

	o2ib_limit_dial(&terms, port->device->ib->attrs.max_qp_wr);
	/* The net device was replaced without the RDMA device, which leaves the listener deaf. */
	if (READ_ONCE(port->iface->ifindex) != port->device->ifindex)
		o2ib_device_rebind(port->device);
	if (o2ib_path_is_connected(path)) {
		WRITE_ONCE(path->reserved, O2IB_RESERVED_DIALLED);
		terms.reserved = true;
		count = !o2ib_any_conn(&path->conns, true) && !o2ib_any_conn(&path->opening, true);
	}
	while (count-- && add_dial(path, &terms, lnet_iface_next_cpu(port->iface)))
		;
}
