// SPDX-License-Identifier: GPL-2.0
/* A send holds one credit of its next hop, and then one of its NI, until it has left. */
#include "lnet/msg/send.h"

static void publish(struct lnet_health *health, const struct lnet_gate *gate)
{
	WRITE_ONCE(health->vitals.credits, lnet_gate_credits(gate));
}

static bool take_peer_credit(struct lnet_msg *msg)
{
	struct lnet_peer_ni *hop = msg->path.hop;
	bool granted;

	msg->step = LNET_STEP_NI_CREDIT;
	spin_lock(&hop->lock);
	if (unlikely(!hop->gate.limit))
		lnet_gate_init(&hop->gate, msg->path.ni->iface.tunables.peer_credits);
	WRITE_ONCE(hop->queued_bytes, hop->queued_bytes + msg->xfer.hdr.payload_length);
	granted = lnet_gate_enter(&hop->gate, msg, &msg->xfer.hdr.src.nid);
	publish(&hop->health, &hop->gate);
	spin_unlock(&hop->lock);
	return granted;
}

static bool take_ni_credit(struct lnet_msg *msg)
{
	struct lnet_ni *ni = msg->path.ni;
	bool granted;

	msg->step = LNET_STEP_TRANSMIT;
	msg->has_credits = true;
	msg->peer_credit_class = msg->waiter.class;
	spin_lock(&ni->lock);
	granted = lnet_gate_enter(&ni->gate, msg, &msg->xfer.hdr.src.nid);
	publish(&ni->health, &ni->gate);
	spin_unlock(&ni->lock);
	return granted;
}

bool lnet_credits_take(struct lnet_msg *msg)
{
	if (msg->step == LNET_STEP_PEER_CREDIT && !take_peer_credit(msg))
		return false;
	return take_ni_credit(msg);
}

void lnet_credits_return(struct lnet_msg *msg, struct list_head *runnable)
{
	struct lnet_peer_ni *hop = msg->path.hop;
	struct lnet_ni *ni = msg->path.ni;

	if (!msg->has_credits)
		return;
	msg->has_credits = false;

	spin_lock(&ni->lock);
	lnet_gate_leave(&ni->gate, msg->waiter.class, runnable);
	publish(&ni->health, &ni->gate);
	spin_unlock(&ni->lock);

	spin_lock(&hop->lock);
	WRITE_ONCE(hop->queued_bytes, hop->queued_bytes - msg->xfer.hdr.payload_length);
	lnet_gate_leave(&hop->gate, msg->peer_credit_class, runnable);
	publish(&hop->health, &hop->gate);
	spin_unlock(&hop->lock);
}

void lnet_credits_resize(struct lnet_peer_ni *hop, int limit)
{
	LIST_HEAD(runnable);

	spin_lock(&hop->lock);
	if (hop->gate.limit && hop->gate.limit != limit) {
		lnet_gate_set_limit(&hop->gate, limit, &runnable);
		WRITE_ONCE(hop->gate.min_credits, lnet_gate_credits(&hop->gate));
		publish(&hop->health, &hop->gate);
	}
	spin_unlock(&hop->lock);
	lnet_send_run(&runnable);
}

void lnet_credits_evict(struct lnet_peer_ni *hop, const struct lnet_ni *ni)
{
	struct lnet_msg *msg, *next;
	LIST_HEAD(runnable);

	spin_lock(&hop->lock);
	list_for_each_entry_safe(msg, next, &hop->gate.waiting, queue) {
		if (msg->path.ni != ni)
			continue;
		lnet_gate_withdraw(&hop->gate, msg);
		WRITE_ONCE(hop->queued_bytes, hop->queued_bytes - msg->xfer.hdr.payload_length);
		publish(&hop->health, &hop->gate);
		msg->step = LNET_STEP_CHOOSE;
		list_add_tail(&msg->queue, &runnable);
	}
	spin_unlock(&hop->lock);
	lnet_send_run(&runnable);
}
