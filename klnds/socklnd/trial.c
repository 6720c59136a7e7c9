// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "trial.h"
#include "watch.h"

static u64 silent_ms(const struct socklnd_conn *conn, u64 now)
{
	if (!conn->acked_ms || !READ_ONCE(socklnd_tcp(&conn->socket)->packets_out))
		return 0;
	return min(now - conn->acked_ms, jiffies64_to_msecs(socklnd_socket_quiet(&conn->socket)));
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
	struct socklnd_conn *conn;
	bool probed = false;

	if (!lnet_iface_fails_over(path->iface->core))
		return;
	look_for_proof(path);
	list_for_each_entry(conn, &path->conns, node) {
		const struct socklnd_trial_facts facts = {
			.silent_ms = silent_ms(conn, now),
			.proven_ms = path->proven_ms,
			.rtt_ms = rtt_ms,
			.reserved = conn->type == SOCKLND_RESERVED,
		};

		switch (socklnd_trial_step(&conn->trial, &facts, now)) {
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
