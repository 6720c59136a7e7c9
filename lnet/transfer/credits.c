// SPDX-License-Identifier: GPL-2.0
#include "lnet/transfer/credits.h"

#define LEASE_TICK msecs_to_jiffies(LNET_LEASE_MS / 4)

void lnet_gate_serve(struct lnet_gate *gate, struct list_head *runnable)
{
	const u64 now = gate->leases ? lnet_now_ms() : 0;
	struct lnet_waiter *waiter;

	while ((waiter = lnet_gate_next(gate, now))) {
		struct lnet_send *send = container_of(waiter, struct lnet_send, waiter);

		if (waiter->demoted)
			send->class = waiter->credit;
		send->waited = true;
		list_add_tail(&send->msg.queue, runnable);
	}
}

static void publish(s32 *free, const struct lnet_gate *gate)
{
	WRITE_ONCE(*free, lnet_gate_credits(gate));
}

/* A router's senders take turns, and another node's destinations. */
static bool take_peer_credit(struct lnet_send *send)
{
	const struct lnet_hdr *hdr = &send->msg.xfer.hdr;
	struct lnet_peer_ni *hop = send->choice.hop;
	bool granted;

	send->credits = LNET_PEER_CREDIT;
	lnet_msg_ask(&send->msg, &send->waiter, send->class);
	spin_lock(&hop->lock);
	if (unlikely(!hop->gate.limit))
		lnet_gate_open(&hop->gate, send->choice.ni->iface.tunables.peer_credits);
	WRITE_ONCE(hop->queued_bytes, hop->queued_bytes + hdr->payload_length);
	if (lnet_gate_finds_it_lone(&hop->gate, send->waiter.credit))
		send->credits = LNET_LONE_CREDIT;
	granted = lnet_gate_enter(
		&hop->gate, &send->waiter,
		send->msg.kind == LNET_KIND_FORWARD ? &hdr->src.nid : &hdr->dst.nid, 0);
	publish(&hop->health.condition.credits, &hop->gate);
	spin_unlock(&hop->lock);
	return granted;
}

/* Neighbours take turns. */
static bool take_ni_credit(struct lnet_send *send)
{
	struct lnet_ni_credits *credits = lnet_credits_of(send);
	const u64 now = lnet_now_ms();
	bool granted;

	send->credits = LNET_BOTH_CREDITS;
	spin_lock(&credits->lock);
	granted = lnet_gate_enter(&credits->gate, &send->waiter, &send->choice.hop->nid, now);
	if (unlikely(!granted))
		queue_delayed_work(lnet_wq, &credits->lease_work, LEASE_TICK);
	publish(&credits->free, &credits->gate);
	spin_unlock(&credits->lock);
	return granted;
}

bool lnet_credits_take(struct lnet_send *send)
{
	if (send->credits == LNET_NO_CREDIT && !take_peer_credit(send))
		return false;
	if (send->credits == LNET_BOTH_CREDITS)
		return true;
	send->peer_credit = send->waiter.credit;
	return send->credits == LNET_LONE_CREDIT || take_ni_credit(send);
}

static void return_ni_credit(struct lnet_send *send, struct list_head *runnable)
{
	struct lnet_ni_credits *credits = lnet_credits_of(send);

	spin_lock(&credits->lock);
	lnet_gate_end_lease(&credits->gate, &send->waiter);
	if (credits->gate.queued)
		lnet_gate_serve(&credits->gate, runnable);
	publish(&credits->free, &credits->gate);
	spin_unlock(&credits->lock);
}

void lnet_credits_return(struct lnet_send *send, struct list_head *runnable)
{
	struct lnet_peer_ni *hop = send->choice.hop;

	if (send->credits == LNET_NO_CREDIT)
		return;
	if (send->credits == LNET_BOTH_CREDITS)
		return_ni_credit(send, runnable);
	send->credits = LNET_NO_CREDIT;

	spin_lock(&hop->lock);
	WRITE_ONCE(hop->queued_bytes, hop->queued_bytes - send->msg.xfer.hdr.payload_length);
	lnet_gate_leave(&hop->gate, send->peer_credit);
	if (hop->gate.queued)
		lnet_gate_serve(&hop->gate, runnable);
	publish(&hop->health.condition.credits, &hop->gate);
	spin_unlock(&hop->lock);
}

static void end_leases(struct work_struct *work)
{
	struct lnet_ni_credits *credits =
		container_of(work, struct lnet_ni_credits, lease_work.work);
	LIST_HEAD(runnable);

	spin_lock(&credits->lock);
	lnet_gate_serve(&credits->gate, &runnable);
	if (credits->gate.queued)
		queue_delayed_work(lnet_wq, &credits->lease_work, LEASE_TICK);
	publish(&credits->free, &credits->gate);
	spin_unlock(&credits->lock);
	lnet_send_run(&runnable);
}

void lnet_credits_start(struct lnet_ni *ni)
{
	const struct lnet_tunables *tunables = &ni->iface.tunables;

	for (unsigned int i = 0; i < ni->nr_credits; i++) {
		struct lnet_ni_credits *credits = &ni->credits[i];

		spin_lock_init(&credits->lock);
		INIT_DELAYED_WORK(&credits->lease_work, end_leases);
		credits->gate.leases = true;
		lnet_gate_open(&credits->gate,
			       lnet_credits_per_partition(tunables->credits, tunables->peer_credits,
							  ni->nr_credits));
		publish(&credits->free, &credits->gate);
	}
}

void lnet_credits_stop(struct lnet_ni *ni)
{
	for (unsigned int i = 0; i < ni->nr_credits; i++)
		cancel_delayed_work_sync(&ni->credits[i].lease_work);
}

void lnet_credits_resize(struct lnet_peer_ni *hop, int limit)
{
	LIST_HEAD(runnable);

	spin_lock(&hop->lock);
	if (hop->gate.limit && hop->gate.limit != limit) {
		lnet_gate_open(&hop->gate, limit);
		lnet_gate_serve(&hop->gate, &runnable);
		publish(&hop->health.condition.credits, &hop->gate);
	}
	spin_unlock(&hop->lock);
	lnet_send_run(&runnable);
}

void lnet_credits_evict(struct lnet_peer_ni *hop, const struct lnet_ni *ni)
{
	LIST_HEAD(runnable);

	spin_lock(&hop->lock);
	lnet_for_each_waiter(waiter, &hop->gate) {
		struct lnet_send *send = container_of(waiter, struct lnet_send, waiter);

		if (send->choice.ni != ni)
			continue;
		lnet_gate_withdraw(&hop->gate, waiter);
		WRITE_ONCE(hop->queued_bytes,
			   hop->queued_bytes - send->msg.xfer.hdr.payload_length);
		publish(&hop->health.condition.credits, &hop->gate);
		send->credits = LNET_NO_CREDIT;
		list_add_tail(&send->msg.queue, &runnable);
	}
	spin_unlock(&hop->lock);
	lnet_send_run(&runnable);
}
