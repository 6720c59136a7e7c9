// SPDX-License-Identifier: GPL-2.0
#include "conn.h"

/* A second one takes the first along, so a stream of requests is never held up. */
bool socklnd_rider_keep(struct socklnd_conn *conn, const struct lnet_xfer *xfer)
{
	struct socklnd_path *path = conn->path;

	lockdep_assert_held(&path->lock);
	if (path->rider.since_us || conn != path->control || conn->backlog)
		return false;
	path->rider.since_us = lnet_now_us();
	path->rider.hdr = xfer->hdr;
	path->rider.due = jiffies + LNET_COMPANY_MS * HZ / MSEC_PER_SEC;
	timer_reduce(&path->timer, path->rider.due);
	return true;
}

unsigned int socklnd_rider_take(struct socklnd_conn *conn, u8 *wire)
{
	struct socklnd_rider *rider = &conn->path->rider;

	lockdep_assert_held(&conn->path->lock);
	lnet_ack_waited(&rider->hdr, lnet_now_us() - rider->since_us);
	rider->since_us = 0;
	socklnd_frame_encode_message(0, wire);
	return lnet_hdr_encode(&rider->hdr, wire + SOCKLND_FRAME_SIZE, conn->form) ?
		       SOCKLND_FRAME_SIZE + conn->form :
		       0;
}

bool socklnd_rider_join_bundle(struct socklnd_conn *conn)
{
	u8 *wire = socklnd_bundle_reserve(conn, SOCKLND_HEAD_MAX);

	if (!wire)
		return false;
	socklnd_bundle_commit(conn, socklnd_rider_take(conn, wire));
	socklnd_bundle_advance(conn, 0);
	return true;
}

void socklnd_rider_send_alone(struct socklnd_path *path)
{
	lockdep_assert_held(&path->lock);
	if (!path->rider.since_us)
		return;
	if (time_after_eq(jiffies, path->rider.due) && socklnd_rider_join_bundle(path->control))
		socklnd_conn_kick(path->control);
	else
		timer_reduce(&path->timer,
			     time_after(path->rider.due, jiffies) ? path->rider.due : jiffies + 1);
}
