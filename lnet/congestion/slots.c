// SPDX-License-Identifier: GPL-2.0
/*
 * Requests for a service that holds slots. One passes its sender's gate, which is as wide as that
 * sender's window, and then the gate of all slots. It waits with its payload already in the
 * service's buffer, so that nothing else on its connection waits with it.
 */
#include <linux/rbtree.h>

#include "lnet/congestion/budget.h"
#include "lnet/delivery/delivery.h"
#include "lnet/msg/event.h"
#include "lnet/portal/md.h"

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

static void seek_slot(struct lnet_budget *budget, struct lnet_msg *msg, u64 now)
{
	msg->slot.window_class = msg->waiter.class;
	msg->slot.let_in_us = now;
	/* A sender that exceeds its window gains nothing by expediting. */
	if (msg->slot.excess)
		msg->class = LNET_ORDINARY;
	if (lnet_gate_enter(&budget->slots, msg, &msg->initiator))
		list_add_tail(&msg->queue, &budget->granted);
}

static void seek_slots(struct lnet_budget *budget, struct list_head *let_in, u64 now)
{
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(msg, next, let_in, queue) {
		list_del(&msg->queue);
		seek_slot(budget, msg, now);
	}
}

static void resize_slots(struct lnet_budget *budget)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);

	lnet_gate_set_limit(&budget->slots, lnet_budget_size(&budget->state, &bounds),
			    &budget->granted);
}

static void resize_window(struct lnet_budget *budget, struct lnet_client *client, u64 now)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);
	LIST_HEAD(let_in);

	lnet_gate_set_limit(&client->window,
			    lnet_budget_share(&budget->state, &bounds, budget->nr_clients),
			    &let_in);
	seek_slots(budget, &let_in, now);
}

static void join(struct lnet_budget *budget, struct lnet_msg *msg, struct lnet_client **spare)
{
	struct lnet_client *client = find_client(budget, spare);
	u64 now = lnet_now_us();

	lockdep_assert_held(&budget->lock);
	msg->slot = (struct lnet_slot){ .client = client, .arrived_us = now };
	lnet_budget_note(budget, msg, now);
	resize_slots(budget);
	resize_window(budget, client, now);
	msg->slot.excess = !lnet_gate_enter(&client->window, msg, &client->nid);
	if (msg->slot.excess)
		lnet_stat_inc(budget->lnet, LNET_STAT_WINDOW_EXCESSES);
	else
		seek_slot(budget, msg, now);
	if (!list_empty(&budget->granted))
		mod_delayed_work(lnet_wq, &budget->work, 0);
}

bool lnet_slots_admit(struct lnet_msg *msg)
{
	struct lnet_budget *budget = msg->lnet->budget;
	struct lnet_client *spare = NULL;

	if (READ_ONCE(budget->nr_requests) < REQUESTS_MAX)
		spare = kmalloc(sizeof(*spare), GFP_NOIO | __GFP_NOWARN);
	if (!spare) {
		lnet_stat_inc(msg->lnet, LNET_STAT_SLOT_REFUSALS);
		return false;
	}
	spare->nid = msg->initiator;
	lnet_gate_init(&spare->window, 0);

	msg->class = msg->tag.flags & LNET_TAG_EXPEDITED ? LNET_EXPEDITED : LNET_ORDINARY;
	/* Meanwhile a copy is known for one, its sender hears "busy", and its NI can be deleted. */
	if (msg->reliable)
		lnet_arrival_complete(msg, LNET_ARRIVAL_ANSWERING);
	lnet_choice_release(&msg->path);

	spin_lock(&budget->lock);
	WRITE_ONCE(budget->nr_requests, budget->nr_requests + 1);
	join(budget, msg, &spare);
	spin_unlock(&budget->lock);
	kfree(spare);
	return true;
}

static void release(struct lnet_budget *budget, struct lnet_msg *msg)
{
	struct lnet_client *client = msg->slot.client;
	u64 now = lnet_now_us();
	struct lnet_served served = {
		.slot_us = clamp_t(u64, now - msg->slot.let_in_us, 1, U32_MAX),
		.excess = msg->slot.excess,
	};
	LIST_HEAD(let_in);

	lockdep_assert_held(&budget->lock);
	if (msg->slot.id)
		xa_erase(&budget->by_id, msg->slot.id);
	list_move_tail(&msg->queue, &budget->released);
	WRITE_ONCE(budget->nr_requests, budget->nr_requests - 1);
	lnet_budget_settle(budget, msg, &served, now);
	msg->grant.held_us = min_t(u64, now - msg->slot.arrived_us, U32_MAX);

	resize_slots(budget);
	lnet_gate_leave(&budget->slots, msg->waiter.class, &budget->granted);
	resize_window(budget, client, now);
	lnet_gate_leave(&client->window, msg->slot.window_class, &let_in);
	seek_slots(budget, &let_in, now);
	if (!client->window.held) {
		rb_erase(&client->node, &budget->clients);
		WRITE_ONCE(budget->nr_clients, budget->nr_clients - 1);
		kfree(client);
	}
}

void lnet_slot_release(struct lnet *lnet, unsigned long slot)
{
	struct lnet_budget *budget = lnet->budget;
	struct lnet_msg *msg;

	spin_lock(&budget->lock);
	msg = xa_load(&budget->by_id, slot);
	if (msg) {
		release(budget, msg);
		mod_delayed_work(lnet_wq, &budget->work, 0);
	}
	spin_unlock(&budget->lock);
}
EXPORT_SYMBOL(lnet_slot_release);

static void expire(struct lnet_budget *budget)
{
	bool stopping = percpu_ref_is_dying(&budget->lnet->active);
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &budget->held, queue) {
		if (!stopping && time_before(jiffies, msg->due))
			break;
		lnet_stat_inc(budget->lnet, LNET_STAT_SLOTS_EXPIRED);
		release(budget, msg);
	}
}

/* Without an ID, or a service to release it, a slot is given back at once. */
static void hand_to_service(struct lnet_budget *budget, struct lnet_msg *msg)
{
	msg->due = jiffies + lnet_setting(budget->lnet, slot_timeout) * HZ;
	list_move_tail(&msg->queue, &budget->held);
	if (READ_ONCE(msg->md->aborted) ||
	    xa_alloc_cyclic(&budget->by_id, &msg->slot.id, msg, xa_limit_32b, &budget->next_id,
			    GFP_NOWAIT | __GFP_NOWARN) < 0)
		release(budget, msg);
}

/* Only this work item answers, so a request outlasts its event however soon it is released. */
void lnet_slots_work(struct work_struct *work)
{
	struct lnet_budget *budget = container_of(work, struct lnet_budget, work.work);

	spin_lock(&budget->lock);
	resize_slots(budget);
	expire(budget);
	while (!list_empty(&budget->released) || !list_empty(&budget->granted)) {
		struct lnet_msg *msg;

		if (!list_empty(&budget->released)) {
			msg = list_first_entry(&budget->released, struct lnet_msg, queue);
			list_del(&msg->queue);
			spin_unlock(&budget->lock);
			lnet_receive_answer_put(msg);
		} else {
			msg = list_first_entry(&budget->granted, struct lnet_msg, queue);
			hand_to_service(budget, msg);
			spin_unlock(&budget->lock);
			lnet_event_holding_slot(msg);
		}
		cond_resched();
		spin_lock(&budget->lock);
	}
	if (!list_empty(&budget->held))
		queue_delayed_work(lnet_wq, &budget->work, EXPIRY_INTERVAL);
	spin_unlock(&budget->lock);
}
