// SPDX-License-Identifier: GPL-2.0
/*
 * A router's word on its queue for a peer, for those who cannot measure it. A query that is answered
 * in time has gone round the queue, and the previous router sees no answers at all.
 */
#include "lnet/path/evidence.h"
#include "lnet/router/state.h"

/* Time spent stuck is no queue: a report of it would buy a broken path ever more time. */
static u64 moving_us(const struct lnet_peer_ni *to)
{
	u64 moving;

	rcu_read_lock();
	moving = lnet_paths_moving_us(lnet_peer_of(to));
	rcu_read_unlock();
	return moving;
}

static bool is_worth_reporting(u64 backlog_us)
{
	return LNET_QUEUE_MARGIN * backlog_us >= LNET_LEAST_PATIENCE_US;
}

static void report(const struct lnet_forward *forward, u64 delay_ms, const struct lnet_nid *to)
{
	struct lnet_backlog backlog = {
		.nid = forward->to->pni->nid,
		.us = min_t(u64, delay_ms * USEC_PER_MSEC, U32_MAX),
	};
	struct lnet_hdr hdr;

	if (!is_worth_reporting(backlog.us))
		return;
	backlog.us = min_t(u64, backlog.us, moving_us(forward->to->pni));
	if (!is_worth_reporting(backlog.us))
		return;
	lnet_backlog_encode(&backlog, &hdr);
	lnet_signal_send(forward->from->pni->lnet, &hdr, to, &forward->from->pni->nid);
}

void lnet_backlog_send(struct lnet_forward *query)
{
	const struct lnet_peer *peer;
	u64 delay_ms;

	/* The message may be for any NID of the peer. */
	rcu_read_lock();
	peer = lnet_peer_of(query->to->pni);
	delay_ms = peer ? lnet_pools_delay_ms(peer) : 0;
	rcu_read_unlock();
	report(query, delay_ms, &lnet_forward_msg(query)->xfer.hdr.src.nid);
}

static u32 forecast_ms(struct lnet_forward *forward)
{
	u64 us;

	rcu_read_lock();
	us = lnet_paths_forecast_us(lnet_peer_of(forward->to->pni),
				    lnet_forward_msg(forward)->xfer.hdr.payload_length);
	rcu_read_unlock();
	return div_u64(us, USEC_PER_MSEC);
}

void lnet_backlog_push_back(struct lnet_forward *forward)
{
	const struct lnet_peer_ni *previous = forward->from->pni;

	if (forward->pool == LNET_POOL_LARGE && lnet_peer_ni_can(previous, LNET_CAN_NOTIFY))
		report(forward, max(forward->queue_ms, forecast_ms(forward)), &previous->nid);
}

void lnet_backlog_receive(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_backlog backlog;
	struct lnet_peer_ni *pni;

	if (!lnet_backlog_decode(&backlog, &msg->xfer.hdr))
		return;
	rcu_read_lock();
	pni = lnet_peer_ni_find(msg->lnet, &backlog.nid);
	if (pni && lnet_route_through(arrival->hop, lnet_nid_net(&backlog.nid)))
		lnet_paths_held_up(pni, arrival->routed ? NULL : lnet_peer_of(arrival->hop),
				   backlog.us);
	rcu_read_unlock();
}
