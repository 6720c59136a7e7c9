// SPDX-License-Identifier: GPL-2.0
/* A forwarded message's way through the router: a buffer, its payload, then the next hop. */
#include "lnet/routing/forward.h"
#include "lnet/routing/state.h"

static void release(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_forward *forward = msg->forward;

	lnet_buffer_release(&forward->buffer);
	lnet_pools_leave(msg, settled);
	lnet_peer_ni_put(forward->from->pni);
	lnet_peer_ni_put(forward->to->pni);
}

/* Acts on the pools' verdict. */
static void receive_or_discard(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_forward *forward = msg->forward;

	if (forward->stage == LNET_FORWARD_ADMITTED &&
	    !lnet_buffer_attach(&msg->lnet->routing->buffers, &forward->buffer, &msg->xfer))
		return;
	lnet_stat_inc(msg->lnet, LNET_STAT_BUFFER_DROPS);
	release(msg, settled);
	lnet_receive_discard(msg);
}

void lnet_forward_settle(struct lnet *lnet, struct list_head *settled)
{
	while (!list_empty(settled)) {
		struct lnet_msg *msg = list_first_entry(settled, struct lnet_msg, queue);

		list_del_init(&msg->queue);
		receive_or_discard(msg, settled);
		lnet_receive_unpause(msg);
	}
}

/* A loop has a router that the message reaches from a side where its source is not. */
static bool came_the_wrong_way(const struct lnet_msg *msg)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	const struct lnet_peer_ni *hop = msg->path.hop;
	bool wrong;

	if (lnet_nid_equal(&hdr->src.nid, &hop->nid))
		return false;
	rcu_read_lock();
	wrong = !lnet_route_through(hop, lnet_nid_net(&hdr->src.nid)) ||
		lnet_route_through(hop, lnet_nid_net(&hdr->dst.nid));
	rcu_read_unlock();
	return wrong;
}

static bool is_looping(const struct lnet_msg *msg)
{
	struct lnet_routing *routing = msg->lnet->routing;
	bool looping;

	if (!came_the_wrong_way(msg))
		return false;
	spin_lock(&routing->loops_lock);
	looping = lnet_loop_lap(routing->loops, &msg->xfer.hdr, lnet_now());
	spin_unlock(&routing->loops_lock);
	if (looping) {
		lnet_stat_inc(msg->lnet, LNET_STAT_LOOP_DROPS);
		pr_warn_ratelimited("lnet: routing loop towards %s, by way of %s\n",
				    lnet_nid_text(&msg->xfer.hdr.dst.nid),
				    lnet_nid_text(&msg->path.hop->nid));
	}
	return looping;
}

static struct lnet_forward *new_forward(struct lnet_msg *msg, bool transit)
{
	struct lnet_peer_ni *dst = lnet_peer_ni_learn(msg->lnet, &msg->xfer.hdr.dst.nid);
	struct lnet_forward *forward = (struct lnet_forward *)msg->forward_room;

	static_assert(sizeof(*forward) <= sizeof(msg->forward_room));
	if (IS_ERR(dst))
		return NULL;
	*forward = (struct lnet_forward){
		.from = lnet_peer_routing(msg->path.hop, GFP_NOIO),
		.to = lnet_peer_routing(dst, GFP_NOIO),
		.pool = lnet_pool_for(msg->xfer.hdr.payload_length),
		.transit = transit,
		.credit_node = LIST_HEAD_INIT(forward->credit_node),
	};
	if (!forward->from || !forward->to) {
		lnet_peer_ni_put(dst);
		return NULL;
	}
	lnet_peer_ni_get(msg->path.hop);
	return forward;
}

static bool has_way_onward(struct lnet_msg *msg, bool *transit)
{
	const struct lnet_nid *dst = &msg->xfer.hdr.dst.nid;
	bool alive;

	if (lnet_nid_is_lo(dst) || !lnet_nid_is_valid(dst))
		return false;
	rcu_read_lock();
	*transit = !lnet_ni_first_on_net(msg->lnet, lnet_nid_net(dst));
	alive = !*transit || lnet_route_alive(msg->lnet, lnet_nid_net(dst));
	if (!alive)
		lnet_route_needed(msg->lnet, lnet_nid_net(dst));
	rcu_read_unlock();
	return alive && !(*transit && is_looping(msg));
}

enum lnet_rx_status lnet_forward_begin(struct lnet_msg *msg)
{
	struct lnet *lnet = msg->lnet;
	bool transit, decided;
	LIST_HEAD(settled);

	if (!has_way_onward(msg, &transit)) {
		lnet_nack_send(msg, &msg->xfer.hdr.dst.nid, &msg->path.hop->nid, false);
		lnet_receive_discard(msg);
		return LNET_RX_READY;
	}
	msg->forward = new_forward(msg, transit);
	if (!msg->forward) {
		lnet_stat_inc(msg->lnet, LNET_STAT_BUFFER_DROPS);
		lnet_receive_discard(msg);
		return LNET_RX_READY;
	}
	decided = lnet_pools_enter(msg, &settled);
	if (decided)
		receive_or_discard(msg, &settled);
	lnet_forward_settle(lnet, &settled);
	return decided ? LNET_RX_READY : LNET_RX_PAUSED;
}

void lnet_forward_abandon(struct lnet_msg *msg)
{
	struct lnet *lnet = msg->lnet;
	LIST_HEAD(settled);

	lnet_pools_withdraw(msg, &settled);
	lnet_forward_settle(lnet, &settled);
}

static void finish(struct lnet_msg *msg)
{
	LIST_HEAD(settled);

	release(msg, &settled);
	lnet_forward_settle(msg->lnet, &settled);
}

void lnet_forward_received(struct lnet_msg *msg)
{
	struct lnet_forward *forward = msg->forward;

	if (msg->xfer.error) {
		finish(msg);
		lnet_msg_put(msg);
		return;
	}
	if (!lnet_hdr_is_exact(&msg->xfer.hdr))
		lnet_adverts_note_use(forward->from, forward->to, forward->transit);
	lnet_steer(msg);
}

void lnet_forward_left(struct lnet_msg *msg)
{
	LIST_HEAD(settled);

	lnet_pools_return_credit(msg, &settled);
	lnet_forward_settle(msg->lnet, &settled);
}

void lnet_forward_done(struct lnet_msg *msg, int error)
{
	struct lnet_forward *forward = msg->forward;
	struct lnet_peer_routing *to = forward->to;

	if (error)
		lnet_nack_send(msg, &to->pni->nid, &forward->from->pni->nid, !forward->transit);
	if (!error && !lnet_nid_equal(&msg->xfer.hdr.dst.nid, &to->pni->nid))
		lnet_steer_count_redirect(msg);
	else if (READ_ONCE(to->undeliverable) != !!error)
		WRITE_ONCE(to->undeliverable, !!error);
	finish(msg);
}
