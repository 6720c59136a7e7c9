// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>
#include <linux/random.h>

#include "lnet/congestion/budget.h"

struct lnet_budget_bounds lnet_budget_bounds(const struct lnet_budget *budget)
{
	lockdep_assert_held(&budget->lock);
	return (struct lnet_budget_bounds){
		.min = budget->fixed ?: lnet_setting(budget->lnet, budget_min),
		.max = budget->fixed ?: lnet_setting(budget->lnet, budget_max),
		.target_ms = lnet_setting(budget->lnet, target_delay_ms),
	};
}

static u32 hash_sender(const struct lnet_budget *budget, const struct lnet_msg *msg)
{
	return jhash(&msg->initiator, sizeof(msg->initiator), budget->seed);
}

void lnet_budget_note(struct lnet_budget *budget, const struct lnet_msg *msg, u64 now)
{
	lockdep_assert_held(&budget->lock);
	lnet_budget_note_sender(&budget->state, hash_sender(budget, msg), now);
}

void lnet_budget_settle(struct lnet_budget *budget, struct lnet_msg *msg,
			struct lnet_served *served, u64 now)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);
	u32 window;

	served->sender = hash_sender(budget, msg);
	served->report = msg->tag.flags & LNET_TAG_REPORT;
	window = lnet_budget_served(&budget->state, &bounds, served, budget->nr_clients, now);
	msg->grant = (struct lnet_grant){
		.window = lnet_setting(budget->lnet, receiver_windows) ? window : 0,
		.target_ms = bounds.target_ms,
	};
}

void lnet_budget_charge(struct lnet_msg *msg)
{
	struct lnet_budget *budget = msg->lnet->budget;

	if (!lnet_setting(msg->lnet, receiver_windows) && !(msg->tag.flags & LNET_TAG_REPORT))
		return;
	spin_lock(&budget->lock);
	lnet_budget_settle(budget, msg, &(struct lnet_served){}, lnet_now_us());
	spin_unlock(&budget->lock);
}

int lnet_set_budget(struct lnet *lnet, unsigned int requests)
{
	struct lnet_budget *budget = lnet->budget;

	if (requests > LNET_BUDGET_MAX)
		return -ERANGE;
	spin_lock(&budget->lock);
	budget->fixed = requests;
	mod_delayed_work(lnet_wq, &budget->work, 0);
	spin_unlock(&budget->lock);
	return 0;
}
EXPORT_SYMBOL(lnet_set_budget);

int lnet_budget_create(struct lnet *lnet)
{
	struct lnet_budget *budget = kzalloc(sizeof(*budget), GFP_KERNEL);

	if (!budget)
		return -ENOMEM;
	budget->lnet = lnet;
	budget->seed = get_random_u32();
	spin_lock_init(&budget->lock);
	lnet_gate_init(&budget->slots, 0);
	INIT_LIST_HEAD(&budget->granted);
	INIT_LIST_HEAD(&budget->held);
	INIT_LIST_HEAD(&budget->released);
	xa_init_flags(&budget->by_id, XA_FLAGS_ALLOC1);
	INIT_DELAYED_WORK(&budget->work, lnet_slots_work);
	lnet->budget = budget;
	return 0;
}

void lnet_budget_destroy(struct lnet *lnet)
{
	if (!lnet->budget)
		return;
	cancel_delayed_work_sync(&lnet->budget->work);
	xa_destroy(&lnet->budget->by_id);
	kfree(lnet->budget);
}
