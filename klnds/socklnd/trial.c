// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "trial.h"
#include "watch.h"

static u64 stuck_ms(const struct socklnd_conn *conn, u64 now)
{
	if (!conn->acked_ms || !READ_ONCE(socklnd_tcp(&conn->socket)->packets_out))
		return 0;
	return now - conn->acked_ms;
}

/* The reserved connection may be in a queue that the others pass. */
static bool needs_care(const struct socklnd_conn *conn)
{
	return conn->type == SOCKLND_RESERVED ||
	       !lnet_neighbour_confirms(conn->path->iface->core, &conn->path->id.nid);
}

/* What left after a probe has met the same queues, unless it has another type of service. */
static void look_for_proof(struct socklnd_path *path)
{
	struct socklnd_conn *conn;

	list_for_each_entry(conn, &path->conns, node)
		if (conn->type != SOCKLND_RESERVED && conn->marked &&
		    after(READ_ONCE(socklnd_tcp(&conn->socket)->snd_una), conn->marked_seq))
			path->proven_ms = path->marked_ms;
}

static void ask_for_proof(struct socklnd_path *path, u64 now)
{
	struct socklnd_conn *conn;

	path->marked_ms = now;
	spin_lock(&path->lock);
	list_for_each_entry(conn, &path->conns, node) {
		conn->marked = true;
		conn->marked_seq = READ_ONCE(socklnd_tcp(&conn->socket)->write_seq);
	}
	socklnd_watch_ask(path);
	spin_unlock(&path->lock);
}

void socklnd_trials_run(struct socklnd_path *path, u32 rtt_ms, u64 now)
{
	const bool enabled = lnet_iface_fails_over(path->iface->core);
	struct socklnd_conn *conn;
	bool probed = false;

	look_for_proof(path);
	list_for_each_entry(conn, &path->conns, node) {
		const struct socklnd_trial_facts facts = {
			.stuck_ms = enabled ? stuck_ms(conn, now) : 0,
			.quiet_ms = jiffies64_to_msecs(socklnd_socket_quiet(&conn->socket)),
			.proven_ms = path->proven_ms,
			.rtt_ms = rtt_ms,
			.careful = conn->trial.probes && needs_care(conn),
		};
		const enum socklnd_verdict verdict = socklnd_trial_step(&conn->trial, &facts, now);

		WRITE_ONCE(conn->shunned, conn->trial.shunned_ms);
		switch (verdict) {
		case SOCKLND_TRIAL_WAIT:
			break;
		case SOCKLND_TRIAL_PROBE:
			socklnd_socket_probe(&conn->socket);
			probed = true;
			break;
		case SOCKLND_TRIAL_DEAD:
			socklnd_count(path->iface, SOCKLND_PATHS_ABANDONED);
			socklnd_path_end(path, SOCKLND_END_BROKEN, -ECONNABORTED,
					 LNET_FAIL_ABANDONED);
			return;
		}
	}
	if (probed)
		ask_for_proof(path, now);
}
