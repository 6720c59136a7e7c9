// SPDX-License-Identifier: GPL-2.0
/*
 * A router's word on its queue for a peer. A query that it passes on cannot bring this news: if
 * that is answered in time, it has gone round the queue.
 */
#include "lnet/path/evidence.h"
#include "lnet/router/state.h"

/* Under RCU. The message may be for any NID of the peer. What is stuck is no queue, though. */
static u64 backlog_ms(const struct lnet_peer *peer)
{
	const u64 longest = peer ? lnet_pools_delay_ms(peer) : 0;

	return longest && !lnet_paths_are_in_doubt(peer) ? longest : 0;
}

void lnet_backlog_send(struct lnet_forward *query)
{
	const struct lnet_msg *msg = lnet_forward_msg(query);
	struct lnet_backlog backlog = { .nid = query->to->pni->nid };
	struct lnet_hdr hdr;

	rcu_read_lock();
	backlog.us = min_t(u64, backlog_ms(lnet_peer_of(query->to->pni)) * USEC_PER_MSEC, U32_MAX);
	rcu_read_unlock();
	if (LNET_QUEUE_MARGIN * (u64)backlog.us < LNET_LEAST_PATIENCE_US)
		return;
	lnet_backlog_encode(&backlog, &hdr);
	lnet_signal_send(msg->lnet, &hdr, &msg->xfer.hdr.src.nid, &query->from->pni->nid);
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
		lnet_paths_held_up(lnet_peer_of(pni), backlog.us);
	rcu_read_unlock();
}
