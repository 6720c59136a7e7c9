// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "watch.h"
#include "params.h"
#include "send.h"
#include "table.h"
#include "trial.h"

/* How often a path looks at its parameters when keepalives are off. */
#define IDLE_MS 60000

static bool ask_conn(struct socklnd_conn *conn)
{
	if (conn->path->ending || conn->backlog || socklnd_socket_unsent(&conn->socket))
		return false;
	conn->asked = true;
	socklnd_conn_kick(conn);
	socklnd_path_watch(conn->path);
	return true;
}

/* Behind a lost packet, a NOOP draws an acknowledgement at once; behind unsent ones, none. */
void socklnd_watch_ask(struct socklnd_path *path)
{
	struct socklnd_conn *conn;

	lockdep_assert_held(&path->lock);
	list_for_each_entry(conn, &path->conns, node)
		ask_conn(conn);
}

/*
 * Those on which the peer sends take turns, since one may die alone. While a question is open,
 * another would only add to the queue that it is in.
 */
static void ask_once(struct socklnd_path *path)
{
	struct socklnd_conn *conn, *quietest = NULL;

	lockdep_assert_held(&path->lock);
	list_for_each_entry(conn, &path->conns, node)
		if ((conn->type == SOCKLND_BULK_IN || conn == path->control) && !conn->backlog &&
		    !socklnd_socket_has_unacked(&conn->socket) &&
		    (!quietest ||
		     socklnd_socket_quiet(&conn->socket) > socklnd_socket_quiet(&quietest->socket)))
			quietest = conn;
	if (quietest)
		ask_conn(quietest);
}

static void sample_socket(struct lnet_silence_sample *sample, const struct socklnd_socket *socket,
			  u64 now)
{
	const struct tcp_sock *tp = socklnd_tcp(socket);
	const u64 quiet_ms = jiffies64_to_msecs(socklnd_socket_quiet(socket));
	const u32 rtt_us = min(READ_ONCE(tp->srtt_us) >> 3, READ_ONCE(tp->rack.rtt_us));

	sample->sign_ms = max(sample->sign_ms, now - min(quiet_ms, now));
	if (READ_ONCE(tp->srtt_us))
		sample->rtt_us = min_not_zero(sample->rtt_us, max(tcp_min_rtt(tp), 1U));
	/* Queues drain, which TCP learns only from its next samples. */
	sample->queued_rtt_us =
		max_t(s64, sample->queued_rtt_us, rtt_us - (s64)quiet_ms * USEC_PER_MSEC / 2);
}

static bool is_sending(const struct socklnd_conn *conn)
{
	return conn->backlog || conn->writing || conn->stalled || conn->asked ||
	       socklnd_socket_has_unacked(&conn->socket);
}

/* The peer has closed its window, and answers TCP's probes, which are ever further apart. */
static bool is_held_back(const struct socklnd_conn *conn)
{
	const struct tcp_sock *tp = socklnd_tcp(&conn->socket);

	/* One probe may go unanswered: the answers are rate limited. */
	return socklnd_socket_unsent(&conn->socket) && !READ_ONCE(tp->packets_out) &&
	       READ_ONCE(tp->snd_wnd) < READ_ONCE(tp->mss_cache) &&
	       READ_ONCE(tp->inet_conn.icsk_probes_out) < 2;
}

static void sample_path(struct lnet_silence_sample *sample, struct socklnd_path *path, u64 now)
{
	bool all_held_back = !list_empty(&path->conns);
	struct socklnd_greeting *dial;
	struct socklnd_conn *conn;

	sample->dialling = list_empty(&path->conns);
	sample->outstanding = !list_empty(&path->spliced);
	list_for_each_entry(conn, &path->conns, node) {
		sample_socket(sample, &conn->socket, now);
		sample->outstanding |= is_sending(conn) || socklnd_rx_is_unfinished(&conn->rx);
		all_held_back &= is_held_back(conn);
	}
	if (all_held_back)
		sample->sign_ms = now;

	list_for_each_entry(dial, &path->greetings, node) {
		if (dial->phase == SOCKLND_PARTING)
			continue;
		if (dial->phase != SOCKLND_CONNECTING)
			sample_socket(sample, &dial->socket, now);
		sample->outstanding |= !path->control || !list_empty(&path->waiting);
	}
}

/* How long a stream that should be moving has stood at @position. */
static u64 standstill_ms(bool should_move, u32 position, u32 *seen, u64 *since_ms, u64 now)
{
	if (!should_move) {
		*since_ms = 0;
		return 0;
	}
	if (!*since_ms || position != *seen) {
		*since_ms = now;
		WRITE_ONCE(*seen, position);
	}
	return now - *since_ms;
}

static bool has_timed_out(struct socklnd_path *path, u64 now)
{
	unsigned int limit_ms = socklnd_iface_timeout_ms(path->iface);
	struct socklnd_conn *conn;
	struct socklnd_tx *oldest;

	list_for_each_entry(conn, &path->conns, node) {
		const struct tcp_sock *tp = socklnd_tcp(&conn->socket);

		if (standstill_ms(is_sending(conn), READ_ONCE(tp->snd_una), &conn->seen_acked,
				  &conn->acked_ms, now) >= limit_ms ||
		    standstill_ms(socklnd_rx_is_unfinished(&conn->rx), READ_ONCE(tp->copied_seq),
				  &conn->seen_read, &conn->read_ms, now) >= limit_ms)
			return true;
	}
	oldest = list_first_entry_or_null(&path->spliced, struct socklnd_tx, spliced_node);
	if (oldest && oldest->written && now > oldest->written_ms + limit_ms)
		return true;
	return path->link.attempt_ms && now - path->link.attempt_ms >= limit_ms;
}

static void time_out(struct socklnd_path *path)
{
	bool answers = path->silence.quiet_ms < LNET_SILENCE_MS;

	socklnd_count(path->iface, SOCKLND_TIMEOUTS);
	__socklnd_path_end(path, path->control ? SOCKLND_END_BROKEN : SOCKLND_END_UNREACHABLE,
			   -ETIMEDOUT,
			   answers ? LNET_FAIL_REMOTE_TIMEOUT : LNET_FAIL_NETWORK_TIMEOUT);
}

static void retry_stalled(struct socklnd_path *path)
{
	struct socklnd_conn *conn;

	list_for_each_entry(conn, &path->conns, node) {
		socklnd_socket_limit_backoff(&conn->socket);
		/* A write that failed for lack of memory gets no call from the socket. */
		if (conn->stalled && sk_stream_is_writeable(conn->socket.sock->sk))
			socklnd_conn_kick(conn);
	}
}

/* Only a connection's work item may touch the message that it is receiving. */
static void flag_overdue_payloads(struct socklnd_path *path, u64 now)
{
	struct socklnd_conn *conn;

	list_for_each_entry(conn, &path->conns, node) {
		const bool overdue = conn->read_ms && now - conn->read_ms >= LNET_RX_STALL_MS;

		WRITE_ONCE(conn->rx.overdue, overdue);
		if (overdue)
			socklnd_conn_kick(conn);
	}
}

static u64 keep_alive(struct socklnd_path *path, u64 sign_ms, u64 now)
{
	u64 period_ms = READ_ONCE(socklnd_params.keepalive) * MSEC_PER_SEC;

	if (!period_ms)
		return now + IDLE_MS;
	if (now < sign_ms + period_ms)
		return sign_ms + period_ms;
	ask_once(path);
	return now + period_ms;
}

static u64 next_run_ms(struct socklnd_path *path, const struct lnet_silence_sample *sample, u64 now)
{
	u64 wake_ms = 0;

	path->watched = sample->outstanding || !list_empty(&path->waiting) ||
			!list_empty(&path->greetings);
	if (path->watched)
		wake_ms = sample->outstanding ? path->silence.next_ms : now + LNET_SILENCE_TICK_MS;
	else if (!list_empty(&path->conns))
		wake_ms = keep_alive(path, sample->sign_ms, now);
	/* One that fell due since the dials were planned must not be slept through. */
	if (wake_ms && path->link.redial_ms + LNET_SILENCE_TICK_MS > now)
		wake_ms = min(wake_ms, max(path->link.redial_ms, now + 1));
	return wake_ms;
}

/* One timeout of TCP's may be mere congestion, but then its retransmission is soon answered. */
static bool retransmits_in_vain(const struct socklnd_conn *conn, u64 still_ms)
{
	const struct tcp_sock *tp = socklnd_tcp(&conn->socket);
	const u8 timeouts = READ_ONCE(tp->inet_conn.icsk_retransmits);
	const u64 first_timeout_ms = jiffies_to_msecs(READ_ONCE(tp->inet_conn.icsk_rto)) / 2;
	const u64 rtt_ms = (READ_ONCE(tp->srtt_us) >> 3) / USEC_PER_MSEC;

	/* What this node's own device refuses is never counted as sent, or as retransmitted. */
	if (!READ_ONCE(tp->packets_out))
		return still_ms > 2 * first_timeout_ms + rtt_ms + LNET_SILENCE_MS &&
		       socklnd_socket_unsent(&conn->socket);
	return timeouts > 1 || (timeouts && still_ms > first_timeout_ms + rtt_ms + LNET_SILENCE_MS);
}

/* For how long a connection has stood still, or 0. */
static u64 stalled_ms(struct socklnd_path *path, u64 now)
{
	struct socklnd_conn *conn;
	u64 longest = 0;

	list_for_each_entry(conn, &path->conns, node)
		if (conn->acked_ms && retransmits_in_vain(conn, now - conn->acked_ms) &&
		    !is_held_back(conn))
			longest = max(longest, now - conn->acked_ms);
	return longest;
}

static void report(struct socklnd_path *path, bool silent, u64 stalled_ms)
{
	struct lnet_iface *core = path->iface->core;
	bool condemned;

	if (silent)
		condemned = lnet_silence_report(&path->silence, core, &path->id.nid,
						!list_empty(&path->conns));
	else
		condemned = lnet_path_silent(core, &path->id.nid, LNET_CAUSE_STALLED,
					     stalled_ms * USEC_PER_MSEC);
	if (!condemned)
		return;
	socklnd_count(path->iface, SOCKLND_PATHS_ABANDONED);
	socklnd_path_end(path, SOCKLND_END_SILENT, -EHOSTUNREACH, LNET_FAIL_ABANDONED);
}

u64 socklnd_watch_run(struct socklnd_path *path)
{
	struct lnet_silence_sample sample = {
		.limit_ms = LNET_SILENCE_MS,
		.tick_ms = LNET_SILENCE_TICK_MS,
	};
	enum lnet_liveness liveness;
	u64 now, wake_ms, stalled;
	bool silent;

	socklnd_send_expire(path);
	now = lnet_now_ms();

	spin_lock(&path->lock);
	if (path->ending) {
		spin_unlock(&path->lock);
		return now + LNET_SILENCE_TICK_MS;
	}
	socklnd_rider_send_alone(path);
	sample_path(&sample, path, now);
	liveness = lnet_silence_step(&path->silence, &sample, now);
	path->unanswered = liveness >= LNET_HOP_QUIET;
	/* Ever more rarely: the silence may be a queue, and questions would add to it. */
	if (!path->unanswered && !path->silence.quiet_ms) {
		path->asked_after_ms = 0;
	} else if (path->unanswered && path->silence.quiet_ms > 3 * path->asked_after_ms / 2) {
		path->asked_after_ms = path->silence.quiet_ms;
		socklnd_watch_ask(path);
	}
	retry_stalled(path);
	if (has_timed_out(path, now))
		time_out(path);
	else
		flag_overdue_payloads(path, now);
	stalled = stalled_ms(path, now);
	wake_ms = next_run_ms(path, &sample, now);
	spin_unlock(&path->lock);

	socklnd_trials_run(path, sample.queued_rtt_us / USEC_PER_MSEC, now);
	/* Beside a stalled connection, the others are silent whenever an acknowledgement is delayed. */
	silent = liveness == LNET_HOP_SILENT && stalled <= 2 * (now - path->silence.since_ms);
	if ((silent || stalled) && socklnd_path_is_kernel(path))
		report(path, silent, stalled);
	return wake_ms;
}

static void visit(struct lnet_iface *core, const struct lnet_nid *hop,
		  void (*action)(struct socklnd_path *path, void *context), void *context)
{
	struct lnet_processid id = { *hop, LNET_PID_LUSTRE };
	struct socklnd_path *path = socklnd_table_lock(core->priv, &id, false);

	if (IS_ERR(path))
		return;
	__acquire(&path->lock);
	action(path, context);
	spin_unlock(&path->lock);
}

/* Many responses are overdue at once, and one NOOP serves them all. */
static void probe(struct socklnd_path *path, void *unused)
{
	u64 now = lnet_now_ms();

	if (now - path->probed_ms < LNET_SILENCE_TICK_MS)
		return;
	path->probed_ms = now;
	ask_once(path);
}

void socklnd_probe(struct lnet_iface *core, const struct lnet_nid *hop)
{
	visit(core, hop, probe, NULL);
}

static void reset(struct socklnd_path *path, void *unused)
{
	__socklnd_path_end(path, SOCKLND_END_RESET, -ECONNABORTED, LNET_FAIL_ABANDONED);
}

void socklnd_reset(struct lnet_iface *core, const struct lnet_nid *hop)
{
	visit(core, hop, reset, NULL);
}

static void count_packets(struct socklnd_path *path, void *context)
{
	struct lnet_packets *packets = context;
	const struct socklnd_conn *conn;

	list_for_each_entry(conn, &path->conns, node) {
		const struct tcp_sock *tp = socklnd_tcp(&conn->socket);

		packets->size = max_t(u32, packets->size,
				      READ_ONCE(tp->mss_cache) + tp->tcp_header_len +
					      tp->inet_conn.icsk_af_ops->net_header_len);
		if (tcp_min_rtt(tp) != U32_MAX)
			packets->least_us = min_not_zero(packets->least_us, tcp_min_rtt(tp));
		packets->sent += READ_ONCE(tp->data_segs_out);
		packets->resent += READ_ONCE(tp->total_retrans);
	}
}

void socklnd_count_packets(struct lnet_iface *core, const struct lnet_nid *hop,
			   struct lnet_packets *packets)
{
	visit(core, hop, count_packets, packets);
}
