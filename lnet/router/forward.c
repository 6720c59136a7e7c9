// SPDX-License-Identifier: GPL-2.0
/* A forwarded message's way through the router: a buffer, its payload, then the next hop. */
#include "lnet/monitor/gateway.h"
#include "lnet/router/state.h"

static void release(struct lnet_forward *forward, struct list_head *settled)
{
	lnet_buffer_release(&lnet_pools_of(forward)->memory, &forward->buffer);
	lnet_pools_leave(forward, settled);
	lnet_peer_ni_put(forward->from->pni);
	lnet_peer_ni_put(forward->to->pni);
}

/* Acts on the pools' verdict. */
static void receive_or_discard(struct lnet_forward *forward, struct list_head *settled)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	const bool postponed = forward->ticket.admission == LNET_BUFFER_POSTPONED;

	if (forward->ticket.admission == LNET_BUFFER_GRANTED &&
	    !lnet_buffer_attach(&lnet_pools_of(forward)->memory, &forward->buffer, &msg->xfer))
		return;
	lnet_stat_inc(msg->lnet, postponed ? LNET_STAT_FORWARDS_POSTPONED : LNET_STAT_BUFFER_DROPS);
	if (postponed)
		lnet_nack_send(
			msg, &(struct lnet_nack){ .nid = forward->to->pni->nid, .postponed = true },
			&forward->from->pni->nid);
	release(forward, settled);
	lnet_receive_discard(&forward->arrival, LNET_UNWANTED);
}

void lnet_forward_settle(struct list_head *settled)
{
	while (!list_empty(settled)) {
		struct lnet_forward *forward =
			list_first_entry(settled, struct lnet_forward, arrival.send.msg.queue);

		list_del(settled->next);
		receive_or_discard(forward, settled);
		lnet_receive_unpause(&forward->arrival);
	}
}

/* A loop has a router that the message reaches from a side where its source is not. */
static bool came_the_wrong_way(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	const struct lnet_peer_ni *hop = arrival->hop;
	bool wrong;

	if (lnet_nid_equal(&hdr->src.nid, &hop->nid))
		return false;
	rcu_read_lock();
	wrong = !lnet_route_through(hop, lnet_nid_net(&hdr->src.nid)) ||
		lnet_route_through(hop, lnet_nid_net(&hdr->dst.nid));
	rcu_read_unlock();
	return wrong;
}

static bool is_looping(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_routing *routing = msg->lnet->routing;
	bool looping;

	if (!came_the_wrong_way(arrival))
		return false;
	spin_lock(&routing->loops_lock);
	looping = lnet_loop_lap(routing->loops, &msg->xfer.hdr, lnet_now_ms());
	spin_unlock(&routing->loops_lock);
	if (looping) {
		lnet_stat_inc(msg->lnet, LNET_STAT_LOOP_DROPS);
		pr_warn_ratelimited("lnet: routing loop towards %s, by way of %s\n",
				    lnet_nid_text(&msg->xfer.hdr.dst.nid),
				    lnet_nid_text(&arrival->hop->nid));
	}
	return looping;
}

static bool has_way_onward(const struct lnet_arrival *arrival, bool *transit)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_nid *dst = &msg->xfer.hdr.dst.nid;
	bool alive;

	if (lnet_nid_is_lo(dst) || !lnet_nid_is_valid(dst))
		return false;
	rcu_read_lock();
	*transit = !lnet_ni_first_on_net(msg->lnet, lnet_nid_net(dst));
	alive = !*transit || lnet_route_alive(msg->lnet, lnet_nid_net(dst));
	if (!alive) {
		lnet_route_needed(msg->lnet, lnet_nid_net(dst));
		alive = lnet_steer_can_retrace(msg);
	}
	rcu_read_unlock();
	return alive && !(*transit && is_looping(arrival));
}

/* One that is not a neighbour may have to be asked, which is worth it once memory is at stake. */
static bool origin_can_postpone(struct lnet_forward *forward)
{
	const struct lnet_msg *msg = lnet_forward_msg(forward);
	const struct lnet_nid *origin = &msg->xfer.hdr.src.nid;
	const struct lnet_peer_ni *pni;
	bool can;

	if (forward->pool != LNET_POOL_LARGE || !(msg->tag.flags & LNET_TAG_RELIABLE) ||
	    !lnet_setting(msg->lnet, router_nacks))
		return false;
	rcu_read_lock();
	pni = forward->arrival.routed ? lnet_peer_ni_find(msg->lnet, origin) : forward->arrival.hop;
	can = pni && lnet_peer_ni_can(pni, LNET_CAN_POSTPONE);
	rcu_read_unlock();
	if (!can && forward->arrival.routed && READ_ONCE(forward->ticket.share->held))
		lnet_steer_ask(msg->lnet, origin);
	return can;
}

static bool prepare(struct lnet_forward *forward, bool transit)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	struct lnet_peer_ni *dst = lnet_peer_ni_learn(msg->lnet, &msg->xfer.hdr.dst.nid);

	if (IS_ERR(dst))
		return false;
	forward->from = lnet_peer_routing(forward->arrival.hop, GFP_NOIO);
	forward->to = lnet_peer_routing(dst, GFP_NOIO);
	if (!forward->from || !forward->to) {
		lnet_peer_ni_put(dst);
		return false;
	}
	lnet_peer_ni_get(forward->arrival.hop);
	forward->pool = lnet_pool_for(msg->xfer.hdr.payload_length);
	forward->buffer = (struct lnet_buffer){};
	forward->queue_ms = 0;
	forward->ticket = (struct lnet_ticket){
		.share = &forward->to->share[forward->from->sender.set][forward->pool],
		.origin = &msg->xfer.hdr.src.nid,
		.transit = transit,
		.arriving = true,
	};
	forward->ticket.postponable = origin_can_postpone(forward);
	return true;
}

enum lnet_rx_status lnet_forward_begin(struct lnet_arrival *arrival)
{
	struct lnet_forward *forward = lnet_forward_of(arrival);
	struct lnet_msg *msg = &arrival->send.msg;
	bool transit, decided;
	LIST_HEAD(settled);

	if (!has_way_onward(arrival, &transit)) {
		lnet_nack_send(msg, &(struct lnet_nack){ .nid = msg->xfer.hdr.dst.nid },
			       &arrival->hop->nid);
		lnet_receive_discard(arrival, LNET_UNWANTED);
		return LNET_RX_READY;
	}
	if (!prepare(forward, transit)) {
		lnet_stat_inc(msg->lnet, LNET_STAT_BUFFER_DROPS);
		lnet_receive_discard(arrival, LNET_UNWANTED);
		return LNET_RX_READY;
	}

	decided = lnet_pools_enter(forward, &settled);
	if (decided)
		receive_or_discard(forward, &settled);
	lnet_forward_settle(&settled);
	return decided ? LNET_RX_READY : LNET_RX_PAUSED;
}

void lnet_forward_abandon(struct lnet_arrival *arrival)
{
	LIST_HEAD(settled);

	lnet_pools_withdraw(lnet_forward_of(arrival), &settled);
	lnet_forward_settle(&settled);
}

static void finish(struct lnet_forward *forward)
{
	LIST_HEAD(settled);

	release(forward, &settled);
	lnet_forward_settle(&settled);
}

void lnet_forward_received(struct lnet_arrival *arrival)
{
	struct lnet_forward *forward = lnet_forward_of(arrival);
	const struct lnet_msg *msg = &arrival->send.msg;

	if (msg->xfer.error) {
		finish(forward);
		lnet_arrival_put(arrival);
		return;
	}
	WRITE_ONCE(forward->ticket.arriving, false);
	if (unlikely(lnet_hdr_is_query(&msg->xfer.hdr)) && msg->tag.session)
		lnet_backlog_send(forward);
	else if (arrival->routed)
		lnet_backlog_push_back(forward);
	if (unlikely(msg->tag.flags & LNET_TAG_RESENT))
		lnet_steer_note_way(arrival);
	if (arrival->routed && lnet_msg_is_own(msg))
		lnet_steer_note_ping(arrival);
	if (!lnet_hdr_is_exact(&msg->xfer.hdr))
		lnet_adverts_note_use(forward->from, forward->to, forward->ticket.transit,
				      forward->ticket.since);
	lnet_arrival_detach(arrival);
	lnet_arrival_turn(arrival);
	lnet_steer(forward);
}

void lnet_forward_left(struct lnet_arrival *arrival)
{
	LIST_HEAD(settled);

	lnet_pools_return_credit(lnet_forward_of(arrival), &settled);
	lnet_forward_settle(&settled);
}

void lnet_forward_done(struct lnet_arrival *arrival, int error)
{
	struct lnet_forward *forward = lnet_forward_of(arrival);
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_peer_routing *to = forward->to;

	if (error)
		lnet_nack_send(msg,
			       &(struct lnet_nack){ .nid = to->pni->nid,
						    .blames_nid = !forward->ticket.transit },
			       &forward->from->pni->nid);
	if (!error && !lnet_nid_equal(&msg->xfer.hdr.dst.nid, &to->pni->nid))
		lnet_steer_count_redirect(forward);
	else if (READ_ONCE(to->undeliverable) != !!error)
		WRITE_ONCE(to->undeliverable, !!error);
	forward->buffer.abandoned = error || lnet_life_resends(&arrival->send.life);
	finish(forward);
}
