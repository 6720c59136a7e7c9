// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "connect.h"
#include "watch.h"
#include "send.h"
#include "table.h"

#define ARRIVALS_MAX (2 * SOCKLND_CONNS_PER_TYPE_MAX + 2)
#define PARTING_MS 1000
#define PORTS_TRIED 64

static void make_hello(struct socklnd_hello *hello, const struct socklnd_path *path, u32 version,
		       u32 type)
{
	*hello = (struct socklnd_hello){
		.src = { path->iface->core->nid, LNET_PID_LUSTRE },
		.dst = path->id,
		.incarnation = path->incarnation,
		.version = version,
		.type = type,
	};
}

/* The connection takes the greeting's socket. */
static void open_conn(struct socklnd_path *path, struct socklnd_conn *conn,
		      struct socklnd_greeting *greeting, bool dialled)
{
	bool first_control = conn->type == SOCKLND_CONTROL && !path->control;
	u64 now = lnet_now_ms();

	if (socklnd_path_is_kernel(path)) {
		struct lnet_nid far_end;

		socklnd_socket_address(&greeting->socket, true, &far_end);
		if (lnet_nid_same_address(&far_end, &path->id.nid))
			lnet_neighbour_met(path->iface->core, &path->id.nid);
		if (first_control)
			lnet_path_up(path->iface->core, &path->id.nid);
	}
	socklnd_conn_adopt(conn, greeting);
	spin_lock(&path->lock);
	socklnd_link_opened(&path->link, conn->type, &greeting->hello, dialled, now);
	lnet_redial_clear(&path->backoff);
	list_add_tail(&conn->node, &path->conns);
	if (conn->type == SOCKLND_BULK_OUT)
		list_add_tail(&conn->bulk_node, &path->bulk_out);
	if (conn->type == SOCKLND_RESERVED)
		path->reserved = conn;
	if (first_control)
		path->control = conn;
	spin_unlock(&path->lock);

	socklnd_greeting_free(greeting);
	socklnd_count(path->iface, dialled ? SOCKLND_DIALLED : SOCKLND_ACCEPTED);
	socklnd_send_waiting(path);
	socklnd_conn_start(conn);
}

static void dial_failed(struct socklnd_path *path, enum socklnd_type type, int error)
{
	socklnd_count(path->iface, SOCKLND_DIAL_FAILURES);
	if (error == -EPROTO || error == -EPROTONOSUPPORT)
		pr_notice_ratelimited("ksocklnd: %s did not answer with the hello expected of it\n",
				      lnet_nid_text(&path->id.nid));
	spin_lock(&path->lock);
	if (socklnd_link_dial_failed(&path->link, type))
		__socklnd_path_end(path, SOCKLND_END_UNREACHABLE, error, socklnd_failure_of(error));
	spin_unlock(&path->lock);
}

static u32 version_to_dial(const struct socklnd_path *path)
{
	if (path->link.version)
		return path->link.version;
	return lnet_nid_is_large(&path->id.nid) ? SOCKLND_VERSION_NID16 : SOCKLND_VERSION_NID4;
}

static int introduce(struct socklnd_path *path, struct socklnd_greeting *dial)
{
	struct socklnd_hello hello;

	make_hello(&hello, path, version_to_dial(path), dial->type);
	dial->phase = SOCKLND_READING_HELLO;
	dial->phase_ms = lnet_now_ms();
	return socklnd_greeting_say(dial, &path->id.nid, &hello);
}

/* Disposes of the dial, unless it returns an error. */
static int hear_answer(struct socklnd_path *path, struct socklnd_greeting *dial)
{
	const struct socklnd_hello *answer = &dial->hello;
	struct socklnd_conn *conn;

	if (!lnet_nid_equal(&answer->src.nid, &path->id.nid) || answer->src.pid != path->id.pid)
		return -EPROTO;
	if (answer->type == SOCKLND_REFUSED) {
		spin_lock(&path->lock);
		socklnd_link_refused(&path->link, dial->type, lnet_now_ms());
		spin_unlock(&path->lock);
		path->silence.since_ms = 0;
		socklnd_greeting_free(dial);
		return 0;
	}
	if (answer->type != socklnd_type_mirror(dial->type))
		return -EPROTO;
	if (socklnd_link_is_stale(&path->link, answer->incarnation, answer->version)) {
		socklnd_path_end(path, SOCKLND_END_BY_PEER, -ECONNRESET, LNET_FAIL_REMOTE_DROPPED);
		socklnd_greeting_free(dial);
		return 0;
	}

	conn = socklnd_conn_alloc(path, dial->type);
	if (!conn)
		return -ENOMEM;
	open_conn(path, conn, dial, true);
	return 0;
}

static bool is_to_start_over(struct socklnd_path *path, const struct socklnd_greeting *dial)
{
	const u32 rtt_us = path->control ?
				   READ_ONCE(socklnd_tcp(&path->control->socket)->srtt_us) >> 3 :
				   path->silence.rtt_us;
	bool again;

	spin_lock(&path->lock);
	again = socklnd_link_starts_over(&path->link, dial->type, dial->phase_ms,
					 rtt_us / USEC_PER_MSEC, lnet_now_ms());
	spin_unlock(&path->lock);
	return again;
}

static void advance(struct socklnd_path *path, struct socklnd_greeting *greeting)
{
	u64 age = lnet_now_ms() - greeting->phase_ms;
	int error = socklnd_greeting_advance(greeting);

	if (greeting->phase == SOCKLND_PARTING) {
		if (error != -EAGAIN || age >= PARTING_MS)
			socklnd_greeting_free(greeting);
		return;
	}

	if (!error) {
		error = greeting->phase == SOCKLND_CONNECTING ? introduce(path, greeting) :
								hear_answer(path, greeting);
	} else if (error == -EAGAIN && age >= socklnd_iface_timeout_ms(path->iface)) {
		error = -ETIMEDOUT;
	} else if (error == -EAGAIN && greeting->phase == SOCKLND_CONNECTING &&
		   is_to_start_over(path, greeting)) {
		path->ports_skipped = (path->ports_skipped + 1) % PORTS_TRIED;
		socklnd_greeting_free(greeting);
		return;
	}
	if (error && error != -EAGAIN) {
		dial_failed(path, greeting->type, error);
		socklnd_greeting_free(greeting);
	}
}

static bool is_dial(const struct socklnd_greeting *greeting, enum socklnd_type type)
{
	return greeting->phase != SOCKLND_PARTING && greeting->type == type;
}

static enum socklnd_admission judge(struct socklnd_path *path, const struct socklnd_hello *hello,
				    enum socklnd_type type)
{
	struct socklnd_arrival arrival = {
		.incarnation = hello->incarnation,
		.version = hello->version,
		.quiet_ms = path->silence.quiet_ms,
		.type = type,
		.outranked = memcmp(&path->id.nid, &path->iface->core->nid, sizeof(path->id.nid)) <
			     0,
	};
	struct socklnd_greeting *dial;

	list_for_each_entry(dial, &path->greetings, node)
		if (is_dial(dial, type) && dial->phase == SOCKLND_READING_HELLO)
			arrival.rival_ms = max(arrival.rival_ms, dial->phase_ms);
	return socklnd_link_admit(&path->link, &arrival, lnet_now_ms());
}

/* A dial that has said hello is left for the peer to refuse: it may have been admitted. */
static void yield_dials(struct socklnd_path *path, enum socklnd_type type)
{
	struct socklnd_greeting *dial, *next;

	list_for_each_entry_safe(dial, next, &path->greetings, node)
		if (is_dial(dial, type) && dial->phase == SOCKLND_CONNECTING)
			socklnd_greeting_free(dial);
}

static void refuse(struct socklnd_path *path, struct socklnd_greeting *greeting)
{
	struct socklnd_hello answer;

	make_hello(&answer, path, greeting->hello.version, SOCKLND_REFUSED);
	socklnd_greeting_say(greeting, NULL, &answer);
	greeting->phase = SOCKLND_PARTING;
	greeting->phase_ms = lnet_now_ms();
	list_move_tail(&greeting->node, &path->greetings);
	socklnd_greeting_set_owner(greeting, &path->work);
}

static void admit(struct socklnd_path *path, struct socklnd_greeting *greeting,
		  enum socklnd_type type)
{
	struct socklnd_conn *conn = socklnd_conn_alloc(path, type);
	struct socklnd_hello answer;

	make_hello(&answer, path, greeting->hello.version,
		   socklnd_type_mirror(greeting->hello.type));
	socklnd_socket_set_tos(&greeting->socket, path->iface->core, type);
	if (!conn || socklnd_greeting_say(greeting, NULL, &answer)) {
		kfree(conn);
		socklnd_greeting_free(greeting);
		return;
	}
	yield_dials(path, type);
	open_conn(path, conn, greeting, false);
}

static struct socklnd_greeting *take_arrival(struct socklnd_path *path)
{
	struct socklnd_greeting *greeting;

	spin_lock(&path->lock);
	greeting = list_first_entry_or_null(&path->arrivals, struct socklnd_greeting, node);
	if (greeting) {
		list_del_init(&greeting->node);
		path->nr_arrivals--;
	}
	spin_unlock(&path->lock);
	return greeting;
}

/* The greeting has its turn again once the old connections have closed. */
static void start_afresh(struct socklnd_path *path, struct socklnd_greeting *greeting)
{
	spin_lock(&path->lock);
	list_add(&greeting->node, &path->arrivals);
	path->nr_arrivals++;
	__socklnd_path_end(path, SOCKLND_END_BY_PEER, -ECONNRESET, LNET_FAIL_REMOTE_DROPPED);
	spin_unlock(&path->lock);
}

static void receive_arrival(struct socklnd_path *path, struct socklnd_greeting *greeting)
{
	/* Stock sends nothing on an untyped connection, so that cannot serve as the control one. */
	enum socklnd_type type = socklnd_type_mirror(greeting->hello.type);

	if (!socklnd_socket_is_open(&greeting->socket)) {
		socklnd_greeting_free(greeting);
		return;
	}
	switch (judge(path, &greeting->hello, type)) {
	case SOCKLND_ADMIT:
		admit(path, greeting, type);
		break;
	case SOCKLND_ADMIT_AFRESH:
		start_afresh(path, greeting);
		break;
	case SOCKLND_REFUSE_AND_ASK:
		spin_lock(&path->lock);
		socklnd_watch_ask(path);
		spin_unlock(&path->lock);
		fallthrough;
	case SOCKLND_REFUSE:
		refuse(path, greeting);
		break;
	}
}

static void dial(struct socklnd_path *path, enum socklnd_type type)
{
	struct socklnd_greeting *greeting;

	greeting = socklnd_greeting_dial(path->iface->core, &path->id.nid, type,
					 path->ports_skipped, &path->work);
	if (IS_ERR(greeting))
		dial_failed(path, type, PTR_ERR(greeting));
	else
		list_add_tail(&greeting->node, &path->greetings);
}

static void dial_missing(struct socklnd_path *path)
{
	struct socklnd_demand demand = {
		.conns_per_peer = socklnd_iface_conns_per_peer(path->iface),
		.to_itself = lnet_nid_equal(&path->id.nid, &path->iface->core->nid),
		.unanswered = path->unanswered,
	};
	struct socklnd_greeting *greeting;
	u16 dials[SOCKLND_TYPES];

	list_for_each_entry(greeting, &path->greetings, node)
		if (greeting->phase != SOCKLND_PARTING)
			demand.dialling[greeting->type]++;
	spin_lock(&path->lock);
	demand.waiting = !list_empty(&path->waiting);
	socklnd_link_plan(&path->link, &demand, lnet_now_ms(), dials);
	spin_unlock(&path->lock);

	for (enum socklnd_type type = SOCKLND_CONTROL; type < SOCKLND_TYPES; type++)
		while (dials[type]--)
			dial(path, type);
}

void socklnd_connect_run(struct socklnd_path *path)
{
	struct socklnd_greeting *greeting, *next;

	list_for_each_entry_safe(greeting, next, &path->greetings, node)
		if (!READ_ONCE(path->ending))
			advance(path, greeting);
	while (!READ_ONCE(path->ending) && (greeting = take_arrival(path)))
		receive_arrival(path, greeting);
	if (READ_ONCE(path->ending))
		return;
	dial_missing(path);
	socklnd_send_waiting(path);
}

void socklnd_connect_hang_up(struct socklnd_path *path)
{
	struct socklnd_greeting *greeting, *next;

	list_for_each_entry_safe(greeting, next, &path->greetings, node)
		socklnd_greeting_free(greeting);
}

void socklnd_connect_turn_away(struct socklnd_path *path)
{
	struct socklnd_greeting *greeting;

	while ((greeting = take_arrival(path)))
		socklnd_greeting_free(greeting);
}

bool socklnd_connect_arrive(struct socklnd_iface *iface, struct socklnd_greeting *greeting)
{
	struct socklnd_path *path;
	bool room;

	socklnd_greeting_set_owner(greeting, NULL);
	path = socklnd_table_lock(iface, &greeting->hello.src, true);
	if (IS_ERR(path))
		return false;
	__acquire(&path->lock);
	room = path->nr_arrivals < ARRIVALS_MAX;
	if (room) {
		list_move_tail(&greeting->node, &path->arrivals);
		path->nr_arrivals++;
		socklnd_path_kick(path);
	}
	spin_unlock(&path->lock);
	return room;
}
