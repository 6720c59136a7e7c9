// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "lnet/transfer/budget.h"

struct lnet_budget_bounds lnet_budget_bounds(const struct lnet_budget *budget)
{
	u32 fixed = READ_ONCE(budget->fixed);

	return (struct lnet_budget_bounds){
		.min = fixed ?: lnet_setting(budget->lnet, budget_min),
		.max = fixed ?: lnet_setting(budget->lnet, budget_max),
		.target_ms = lnet_setting(budget->lnet, target_delay_ms),
	};
}

static u32 hash_sender(const struct lnet_budget *budget, const struct lnet_arrival *arrival)
{
	return lnet_nid_hash(&arrival->initiator, budget->seed);
}

void lnet_budget_note(struct lnet_budget *budget, const struct lnet_arrival *arrival, u64 now)
{
	lockdep_assert_held(&budget->lock);
	lnet_budget_note_sender(&budget->state, hash_sender(budget, arrival), now);
}

static void identify(const struct lnet_budget *budget, const struct lnet_arrival *arrival,
		     struct lnet_served *served)
{
	served->sender = hash_sender(budget, arrival);
	served->report = arrival->send.msg.tag.flags & LNET_TAG_REPORT;
}

static void grant(struct lnet_arrival *arrival, u32 window, const struct lnet_budget_bounds *bounds)
{
	arrival->grant = (struct lnet_grant){
		.window = lnet_setting(arrival->send.msg.lnet, receiver_windows) ? window : 0,
		.target_ms = bounds->target_ms,
	};
}

void lnet_budget_settle(struct lnet_budget *budget, struct lnet_arrival *arrival,
			struct lnet_served *served, u64 now)
{
	struct lnet_budget_bounds bounds = lnet_budget_bounds(budget);

	lockdep_assert_held(&budget->lock);
	identify(budget, arrival, served);
	grant(arrival, lnet_budget_served(&budget->state, &bounds, served, budget->nr_clients, now),
	      &bounds);
}

void lnet_budget_charge(struct lnet_arrival *arrival)
{
	struct lnet_budget *budget = arrival->send.msg.lnet->budget;
	struct lnet_budget_bounds bounds;
	struct lnet_budget_tally *tally;
	struct lnet_served served = {};
	u32 window;

	if (!lnet_setting(arrival->send.msg.lnet, receiver_windows) &&
	    !(arrival->send.msg.tag.flags & LNET_TAG_REPORT))
		return;
	bounds = lnet_budget_bounds(budget);
	identify(budget, arrival, &served);
	local_lock(&budget->tallies->lock);
	tally = &this_cpu_ptr(budget->tallies)->tally;
	window = lnet_budget_tally_served(&budget->state, tally, &bounds, &served,
					  READ_ONCE(budget->nr_clients), lnet_now_us());
	if (likely(window)) {
		grant(arrival, window, &bounds);
	} else {
		u64 now;

		/* The budget's clock must not run backwards, so it is read again. */
		spin_lock(&budget->lock);
		now = lnet_now_us();
		lnet_budget_fold(&budget->state, tally, now);
		lnet_budget_settle(budget, arrival, &served, now);
		spin_unlock(&budget->lock);
	}
	local_unlock(&budget->tallies->lock);
}

int lnet_set_budget(struct lnet *lnet, unsigned int requests)
{
	struct lnet_budget *budget = lnet->budget;

	if (requests > LNET_BUDGET_MAX)
		return -ERANGE;
	spin_lock(&budget->lock);
	WRITE_ONCE(budget->fixed, requests);
	mod_delayed_work(lnet_wq, &budget->work, 0);
	spin_unlock(&budget->lock);
	return 0;
}
EXPORT_SYMBOL(lnet_set_budget);

int lnet_budget_create(struct lnet *lnet)
{
	struct lnet_budget *budget = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*budget));
	int cpu;

	if (!budget)
		return -ENOMEM;
	budget->tallies = lnet_alloc(lnet, GFP_KERNEL, alloc_percpu_gfp, struct lnet_cpu_tally);
	if (!budget->tallies) {
		kfree(budget);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(budget->tallies, cpu)->lock);
	budget->lnet = lnet;
	budget->seed = get_random_u32();
	spin_lock_init(&budget->lock);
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
	free_percpu(lnet->budget->tallies);
	kfree(lnet->budget);
}
