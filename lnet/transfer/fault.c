// SPDX-License-Identifier: GPL-2.0
/* Drop and delay rules: two kinds of action on the policy framework. */
#include "lnet/transfer/fault.h"

#include <linux/random.h>
#include <linux/slab.h>
#include <udsp/fault.h>

#include "lnet/transfer/arrival.h"
#include "udsp/store.h"

DEFINE_STATIC_KEY_FALSE(lnet_faults_armed);

struct lnet_faults {
	struct udsp_store drops, delays;
	spinlock_t lock; /* guards the two lists, and every rule's state */
	struct list_head holding; /* the delay rules that hold a message */
	struct list_head released; /* messages that wait no longer */
	struct delayed_work work;
};

struct fault_state {
	struct udsp_schedule schedule;
	struct list_head node; /* in faults->holding, while @held is not empty */
	struct list_head held; /* soonest due first, since all wait equally long */
	bool retired;
};

static struct fault_state *state_of(const struct udsp_rule *rule)
{
	return (struct fault_state *)udsp_entry_of(rule)->state;
}

static struct lnet_ni *ni_of(const struct lnet_msg *msg)
{
	return lnet_ni_of(msg->xfer.iface);
}

static struct udsp_subject subject_of(const struct lnet_msg *msg, bool receiving)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	const bool request = hdr->type == LNET_MSG_PUT || hdr->type == LNET_MSG_GET;

	return (struct udsp_subject){
		.nid[UDSP_SRC] = &hdr->src.nid,
		.nid[UDSP_DST] = &hdr->dst.nid,
		.nid[UDSP_LOCAL] = receiving ? &ni_of(msg)->iface.nid : NULL,
		.portal = request ? hdr->portal : LNET_PORTALS,
		.type = hdr->type,
	};
}

static bool fires(struct lnet_faults *faults, const struct udsp_rule *rule, u32 type)
{
	struct fault_state *state = state_of(rule);

	lockdep_assert_held(&faults->lock);
	udsp_count(rule, UDSP_MATCHED);
	if (state->retired || !udsp_schedule_fires(&state->schedule, rule, lnet_now_ms()))
		return false;
	udsp_count(rule, UDSP_APPLIED);
	udsp_count(rule, UDSP_APPLIED_TO + type);
	return true;
}

static int error_of(enum lnet_failure failure)
{
	switch (failure) {
	case LNET_FAIL_LOCAL_TIMEOUT:
	case LNET_FAIL_REMOTE_TIMEOUT:
	case LNET_FAIL_NETWORK_TIMEOUT:
		return -ETIMEDOUT;
	default:
		return -EIO;
	}
}

/* A rule with a health error fails a send; one without loses what is received. */
static bool drops(struct lnet_faults *faults, struct lnet_msg *msg, bool receiving)
{
	const struct udsp_subject subject = subject_of(msg, receiving);
	enum lnet_failure failure = LNET_FAIL_NONE;
	const struct udsp_rules *rules;
	bool dropped = false;

	rcu_read_lock();
	rules = &udsp_store_list(&faults->drops)->rules;
	for (u32 i = 0; i < rules->count && !dropped; i++) {
		const struct udsp_rule *rule = rules->rule[i];

		if (!rule->argument[UDSP_DROP_ALL] && receiving != !rule->argument[UDSP_FAILURES])
			continue;
		if (!udsp_rule_matches(rule, &subject))
			continue;
		spin_lock(&faults->lock);
		dropped = fires(faults, rule, subject.type);
		if (dropped)
			failure = udsp_schedule_failure(&state_of(rule)->schedule, rule);
		spin_unlock(&faults->lock);
	}
	rcu_read_unlock();
	if (dropped && !receiving)
		lnet_xfer_fail(&msg->xfer, error_of(failure), failure, false);
	return dropped;
}

static void hold(struct lnet_faults *faults, const struct udsp_rule *rule, struct lnet_msg *msg)
{
	struct fault_state *state = state_of(rule);

	lockdep_assert_held(&faults->lock);
	msg->due_ms =
		DIV_ROUND_UP_ULL(lnet_now_us(), USEC_PER_MSEC) + rule->argument[UDSP_LATENCY_MS];
	if (list_empty(&state->held)) {
		list_add_tail(&state->node, &faults->holding);
		mod_delayed_work(lnet_wq, &faults->work, 0);
	}
	list_add_tail(&msg->queue, &state->held);
}

static bool delays(struct lnet_faults *faults, struct lnet_msg *msg, bool receiving)
{
	const struct udsp_subject subject = subject_of(msg, receiving);
	const struct udsp_rules *rules;
	bool held = false;

	rcu_read_lock();
	rules = &udsp_store_list(&faults->delays)->rules;
	for (u32 i = 0; i < rules->count && !held; i++) {
		const struct udsp_rule *rule = rules->rule[i];

		if (!udsp_rule_matches(rule, &subject))
			continue;
		spin_lock(&faults->lock);
		/* Its NI's flush may be over. */
		held = !READ_ONCE(ni_of(msg)->stopping) && fires(faults, rule, subject.type);
		if (held)
			hold(faults, rule, msg);
		spin_unlock(&faults->lock);
	}
	rcu_read_unlock();
	return held;
}

enum lnet_fault_verdict lnet_fault_on_send(struct lnet_msg *msg)
{
	struct lnet_faults *faults = msg->lnet->faults;

	if (delays(faults, msg, false))
		return LNET_FAULT_DELAY;
	return drops(faults, msg, false) ? LNET_FAULT_DROP : LNET_FAULT_PASS;
}

enum lnet_fault_verdict lnet_fault_on_receive(struct lnet_msg *msg)
{
	struct lnet_faults *faults = msg->lnet->faults;

	if (drops(faults, msg, true))
		return LNET_FAULT_DROP;
	return delays(faults, msg, true) ? LNET_FAULT_DELAY : LNET_FAULT_PASS;
}

static void release(struct lnet_faults *faults, struct fault_state *state, struct lnet_msg *msg)
{
	lockdep_assert_held(&faults->lock);
	list_move_tail(&msg->queue, &faults->released);
	if (list_empty(&state->held))
		list_del(&state->node);
}

/* Moves the messages whose time has come to @due, and sets the timer for the next. */
static void collect(struct lnet_faults *faults, struct list_head *due)
{
	const u64 now = div_u64(lnet_now_us(), USEC_PER_MSEC);
	struct fault_state *state, *next_state;
	unsigned long wait = ULONG_MAX;
	struct lnet_msg *msg, *next;

	spin_lock(&faults->lock);
	list_for_each_entry_safe(state, next_state, &faults->holding, node) {
		list_for_each_entry_safe(msg, next, &state->held, queue) {
			if (now < msg->due_ms) {
				wait = min(wait, lnet_jiffies_until(msg->due_ms, now));
				break;
			}
			release(faults, state, msg);
		}
	}
	list_splice_init(&faults->released, due);
	/* The timer wheel is late by up to an eighth of the wait, so aim short and come again. */
	if (wait != ULONG_MAX)
		mod_delayed_work(lnet_wq, &faults->work, wait - wait / 8);
	spin_unlock(&faults->lock);
}

static void resume_due(struct work_struct *work)
{
	struct lnet_faults *faults = container_of(to_delayed_work(work), struct lnet_faults, work);
	struct lnet_msg *msg, *next;
	LIST_HEAD(due);

	collect(faults, &due);
	list_for_each_entry_safe(msg, next, &due, queue) {
		list_del_init(&msg->queue);
		if (!msg->outgoing) {
			lnet_receive_resume(lnet_arrival_of(msg));
		} else {
			drops(faults, msg, false);
			lnet_send_resume(lnet_send_of(msg));
		}
	}
}

void lnet_faults_flush(struct lnet *lnet)
{
	struct lnet_faults *faults = lnet->faults;
	struct fault_state *state, *next_state;
	struct lnet_msg *msg, *next;

	lockdep_assert_held(&lnet->mutex);
	spin_lock(&faults->lock);
	list_for_each_entry_safe(state, next_state, &faults->holding, node) {
		list_for_each_entry_safe(msg, next, &state->held, queue) {
			if (READ_ONCE(ni_of(msg)->stopping))
				release(faults, state, msg);
		}
	}
	if (!list_empty(&faults->released))
		mod_delayed_work(lnet_wq, &faults->work, 0);
	spin_unlock(&faults->lock);
}

static void start(struct lnet_faults *faults, struct udsp_entry *entry)
{
	struct fault_state *state = state_of(&entry->rule);
	const u32 entropy = get_random_u32();

	spin_lock(&faults->lock);
	if (!state->held.next)
		INIT_LIST_HEAD(&state->held);
	udsp_schedule_start(&state->schedule, &entry->rule, entropy, lnet_now_ms());
	spin_unlock(&faults->lock);
}

static void start_drop(struct udsp_store *store, struct udsp_entry *entry)
{
	start(container_of(store, struct lnet_faults, drops), entry);
}

static void start_delay(struct udsp_store *store, struct udsp_entry *entry)
{
	start(container_of(store, struct lnet_faults, delays), entry);
}

static void retire_delay(struct udsp_store *store, struct udsp_entry *entry)
{
	struct lnet_faults *faults = container_of(store, struct lnet_faults, delays);
	struct fault_state *state = state_of(&entry->rule);
	struct lnet_msg *msg, *next;

	spin_lock(&faults->lock);
	state->retired = true;
	list_for_each_entry_safe(msg, next, &state->held, queue)
		release(faults, state, msg);
	mod_delayed_work(lnet_wq, &faults->work, 0);
	spin_unlock(&faults->lock);
}

static void set_armed(bool armed)
{
	if (armed)
		static_branch_inc(&lnet_faults_armed);
	else
		static_branch_dec(&lnet_faults_armed);
}

static const struct udsp_kind drop_kind = {
	.complete = udsp_drop_complete,
	.newest_first = true,
	.state_size = sizeof(struct fault_state),
	.start = start_drop,
	.set_active = set_armed,
};

static const struct udsp_kind delay_kind = {
	.complete = udsp_delay_complete,
	.newest_first = true,
	.state_size = sizeof(struct fault_state),
	.start = start_delay,
	.retire = retire_delay,
	.set_active = set_armed,
};

struct udsp_store *lnet_drop_rules(struct lnet *lnet)
{
	return &lnet->faults->drops;
}

struct udsp_store *lnet_delay_rules(struct lnet *lnet)
{
	return &lnet->faults->delays;
}

int lnet_faults_create(struct lnet *lnet)
{
	struct lnet_faults *faults = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*faults));

	if (!faults)
		return -ENOMEM;
	spin_lock_init(&faults->lock);
	INIT_LIST_HEAD(&faults->holding);
	INIT_LIST_HEAD(&faults->released);
	INIT_DELAYED_WORK(&faults->work, resume_due);
	lnet->faults = faults;
	return udsp_store_init(&faults->drops, &drop_kind, &lnet->mutex) ?:
		       udsp_store_init(&faults->delays, &delay_kind, &lnet->mutex);
}

void lnet_faults_destroy(struct lnet *lnet)
{
	struct lnet_faults *faults = lnet->faults;

	if (!faults)
		return;
	cancel_delayed_work_sync(&faults->work);
	udsp_store_destroy(&faults->drops);
	udsp_store_destroy(&faults->delays);
	kfree(faults);
	lnet->faults = NULL;
}
