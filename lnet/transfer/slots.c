// SPDX-License-Identifier: GPL-2.0
/*
 * Requests for a service that holds slots. One passes its sender's gate, which is as wide as that
 * sender's window, and then the gate of all slots. It waits with its payload already in the
 * service's buffer, so that nothing else on its connection waits with it.
 */
#include <linux/rbtree.h>

#include "lnet/transfer/budget.h"
#include "lnet/transfer/event.h"

/* The service's buffers bound them too, unless they are empty messages. */
#define REQUESTS_MAX 1048576
#define EXPIRY_INTERVAL (HZ / 10)

struct lnet_client {
	struct rb_node node;
	struct lnet_nid nid;
	struct lnet_gate window;
};

#define client_of(rb) rb_entry(rb, struct lnet_client, node)

static int compare_clients(struct rb_node *a, const struct rb_node *b)
{
	return memcmp(&client_of(a)->nid, &client_of(b)->nid, sizeof(struct lnet_nid));
}

/* Uses up *@spare for a new client. */
static struct lnet_client *find_client(struct lnet_budget *budget, struct lnet_client **spare)
{
	struct rb_node *known = rb_find_add(&(*spare)->node, &budget->clients, compare_clients);

	if (known)
		return client_of(known);
	WRITE_ONCE(budget->nr_clients, budget->nr_clients + 1);
	return xchg(spare, NULL);
}

static struct lnet_arrival *next_at(struct lnet_gate *gate)
{
	struct lnet_waiter *waiter = lnet_gate_next(gate, 0);

	return waiter ? container_of(waiter, struct lnet_arrival, waiter) : NULL;
}

static void seek_slot(struct lnet_budget *budget, struct lnet_arrival *arrival, u64 now)
{
	arrival->slot.window_credit = arrival->waiter.credit;
	arrival->slot.let_in_us = now;
	/* A sender that exceeds its window gains nothing by expediting. */
	if (arrival->slot.excess)
		arrival->waiter.credit = LNET_ORDINARY;
	if (lnet_gate_enter(&budget->slots, &arrival->waiter, &arrival->initiator, 0))
		list_add_tail(&arrival->send.msg.queue, &budget->granted);
}

static void resize_slots(struct lnet_budget *budget)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);
	struct lnet_arrival *arrival;

	budget->slots.limit = lnet_budget_size(&budget->state, &bounds);
	while ((arrival = next_at(&budget->slots)))
		list_add_tail(&arrival->send.msg.queue, &budget->granted);
}

static void resize_window(struct lnet_budget *budget, struct lnet_client *client, u64 now)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);
	struct lnet_arrival *arrival;

	client->window.limit = lnet_budget_share(&budget->state, &bounds, budget->nr_clients);
	while ((arrival = next_at(&client->window)))
		seek_slot(budget, arrival, now);
}

static void join(struct lnet_budget *budget, struct lnet_arrival *arrival,
		 struct lnet_client **spare)
{
	struct lnet_client *client = find_client(budget, spare);
	u64 now = lnet_now_us();

	lockdep_assert_held(&budget->lock);
	arrival->slot = (struct lnet_slot){ .client = client, .arrived_us = now };
	lnet_budget_note(budget, arrival, now);
	resize_slots(budget);
	resize_window(budget, client, now);
	arrival->slot.excess = !lnet_gate_enter(&client->window, &arrival->waiter, &client->nid, 0);
	if (arrival->slot.excess)
		lnet_stat_inc(budget->lnet, LNET_STAT_WINDOW_EXCESSES);
	else
		seek_slot(budget, arrival, now);
	if (!list_empty(&budget->granted))
		mod_delayed_work(lnet_wq, &budget->work, 0);
}

bool lnet_slots_admit(struct lnet_arrival *arrival)
{
	struct lnet_budget *budget = arrival->send.msg.lnet->budget;
	struct lnet_client *spare = NULL;

	if (READ_ONCE(budget->nr_requests) < REQUESTS_MAX)
		spare = kmalloc(sizeof(*spare), GFP_NOIO | __GFP_NOWARN);
	if (!spare) {
		lnet_stat_inc(arrival->send.msg.lnet, LNET_STAT_SLOT_REFUSALS);
		return false;
	}
	*spare = (struct lnet_client){ .nid = arrival->initiator };
	lnet_msg_ask(&arrival->send.msg, &arrival->waiter,
		     arrival->send.msg.tag.flags & LNET_TAG_EXPEDITED ? LNET_EXPEDITED :
									LNET_ORDINARY);
	arrival->waiter.plain = LNET_ORDINARY;
	/* Meanwhile a copy is known for one, its sender hears "busy", and its NI can be deleted. */
	if (arrival->reliable)
		lnet_copy_complete(arrival, LNET_ARRIVAL_ANSWERING);
	lnet_arrival_detach(arrival);

	spin_lock(&budget->lock);
	WRITE_ONCE(budget->nr_requests, budget->nr_requests + 1);
	join(budget, arrival, &spare);
	spin_unlock(&budget->lock);
	kfree(spare);
	return true;
}

static void release(struct lnet_budget *budget, struct lnet_arrival *arrival)
{
	struct lnet_client *client = arrival->slot.client;
	u64 now = lnet_now_us();
	struct lnet_served served = {
		.slot_us = clamp_t(u64, now - arrival->slot.let_in_us, 1, U32_MAX),
		.excess = arrival->slot.excess,
	};

	lockdep_assert_held(&budget->lock);
	if (arrival->slot.id)
		xa_erase(&budget->by_id, arrival->slot.id);
	list_move_tail(&arrival->send.msg.queue, &budget->released);
	WRITE_ONCE(budget->nr_requests, budget->nr_requests - 1);
	lnet_budget_settle(budget, arrival, &served, now);
	arrival->grant.held_us = min_t(u64, now - arrival->slot.arrived_us, U32_MAX);

	lnet_gate_leave(&budget->slots, arrival->waiter.credit);
	resize_slots(budget);
	lnet_gate_leave(&client->window, arrival->slot.window_credit);
	resize_window(budget, client, now);
	if (!client->window.held) {
		rb_erase(&client->node, &budget->clients);
		WRITE_ONCE(budget->nr_clients, budget->nr_clients - 1);
		kfree(client);
	}
}

void lnet_slot_release(struct lnet *lnet, unsigned long slot)
{
	struct lnet_budget *budget = lnet->budget;
	struct lnet_arrival *arrival;

	spin_lock(&budget->lock);
	arrival = xa_load(&budget->by_id, slot);
	if (arrival) {
		release(budget, arrival);
		mod_delayed_work(lnet_wq, &budget->work, 0);
	}
	spin_unlock(&budget->lock);
}
EXPORT_SYMBOL(lnet_slot_release);

static void expire(struct lnet_budget *budget)
{
	bool stopping = percpu_ref_is_dying(&budget->lnet->active);
	struct lnet_arrival *arrival, *next;

	list_for_each_entry_safe(arrival, next, &budget->held, send.msg.queue) {
		if (!stopping && lnet_now_ms() < arrival->send.msg.due_ms)
			break;
		lnet_stat_inc(budget->lnet, LNET_STAT_SLOTS_EXPIRED);
		release(budget, arrival);
	}
}

/* Without an ID, or a service to release it, a slot is given back at once. */
static void hand_to_service(struct lnet_budget *budget, struct lnet_arrival *arrival)
{
	arrival->send.msg.due_ms =
		lnet_now_ms() + lnet_setting(budget->lnet, slot_timeout) * MSEC_PER_SEC;
	list_move_tail(&arrival->send.msg.queue, &budget->held);
	if (READ_ONCE(arrival->send.msg.op.md->aborted) ||
	    xa_alloc_cyclic(&budget->by_id, &arrival->slot.id, arrival, xa_limit_32b,
			    &budget->next_id, GFP_NOWAIT | __GFP_NOWARN) < 0)
		release(budget, arrival);
}

/* Only this work item answers, so a request outlasts its event however soon it is released. */
void lnet_slots_work(struct work_struct *work)
{
	struct lnet_budget *budget = container_of(work, struct lnet_budget, work.work);

	spin_lock(&budget->lock);
	resize_slots(budget);
	expire(budget);
	while (!list_empty(&budget->released) || !list_empty(&budget->granted)) {
		struct lnet_arrival *arrival;

		if (!list_empty(&budget->released)) {
			arrival = list_first_entry(&budget->released, struct lnet_arrival,
						   send.msg.queue);
			list_del(&arrival->send.msg.queue);
			spin_unlock(&budget->lock);
			lnet_arrival_answer_put(arrival);
		} else {
			arrival = list_first_entry(&budget->granted, struct lnet_arrival,
						   send.msg.queue);
			hand_to_service(budget, arrival);
			spin_unlock(&budget->lock);
			lnet_event_holding_slot(arrival);
		}
		cond_resched();
		spin_lock(&budget->lock);
	}
	if (!list_empty(&budget->held))
		queue_delayed_work(lnet_wq, &budget->work, EXPIRY_INTERVAL);
	spin_unlock(&budget->lock);
}
