// SPDX-License-Identifier: GPL-2.0
#include <linux/rbtree.h>

#include "lnet/msg/msg.h"

/* Credits beyond the limit, for expedited messages alone. */
#define RESERVE 2
/* Expedited messages that may pass an ordinary one which could have had the credit. */
#define OVERTAKE_MAX 8
/* After this many with no break, a sender's expedited messages no longer pass other senders'. */
#define STREAK_MAX 4

#define waiter_of(rb) rb_entry(rb, struct lnet_waiter, node)

void lnet_gate_init(struct lnet_gate *gate, int limit)
{
	*gate = (struct lnet_gate){ .limit = limit, .min_credits = limit };
	INIT_LIST_HEAD(&gate->waiting);
	INIT_LIST_HEAD(&gate->turns[LNET_ORDINARY]);
	INIT_LIST_HEAD(&gate->turns[LNET_EXPEDITED]);
}

static bool has_common_credit(const struct lnet_gate *gate)
{
	return gate->held - min(gate->expedited, RESERVE) < gate->limit;
}

static bool has_room(const struct lnet_gate *gate, enum lnet_class class)
{
	if (class == LNET_ORDINARY)
		return has_common_credit(gate);
	return gate->expedited < gate->limit &&
	       (gate->expedited < RESERVE || has_common_credit(gate));
}

static void hold(struct lnet_gate *gate, enum lnet_class class, int count)
{
	WRITE_ONCE(gate->held, gate->held + count);
	if (class == LNET_EXPEDITED)
		gate->expedited += count;
}

static int compare_flows(struct rb_node *a, const struct rb_node *b)
{
	const struct lnet_waiter *x = waiter_of(a), *y = waiter_of(b);

	return x->class - y->class ?: memcmp(x->sender, y->sender, sizeof(*x->sender));
}

static noinline void enqueue(struct lnet_gate *gate, struct lnet_msg *msg,
			     const struct lnet_nid *sender)
{
	struct lnet_waiter *waiter = &msg->waiter;
	struct rb_node *first;

	waiter->sender = sender;
	first = rb_find_add(&waiter->node, &gate->flows, compare_flows);
	waiter->first = !first;
	if (first) {
		list_add_tail(&waiter->flow, &waiter_of(first)->flow);
	} else {
		waiter->demoted = false;
		waiter->streak = 0;
		INIT_LIST_HEAD(&waiter->flow);
		list_add_tail(&waiter->turn, &gate->turns[waiter->class]);
	}
	list_add_tail(&msg->queue, &gate->waiting);
	WRITE_ONCE(gate->queued, gate->queued + 1);
	msg->waited = true;
}

bool lnet_gate_is_open(const struct lnet_gate *gate, enum lnet_class class)
{
	return list_empty(&gate->turns[class]) && has_room(gate, class);
}

bool lnet_gate_enter(struct lnet_gate *gate, struct lnet_msg *msg, const struct lnet_nid *sender)
{
	enum lnet_class class = msg->class;
	bool granted;

	if (class == LNET_EXPEDITED && !lnet_setting(msg->lnet, overtaking))
		class = LNET_ORDINARY;
	msg->waiter.class = class;
	granted = likely(!gate->queued && gate->held < gate->limit) ||
		  lnet_gate_is_open(gate, class);
	if (granted)
		hold(gate, class, 1);
	else
		enqueue(gate, msg, sender);
	gate->min_credits = min(gate->min_credits, lnet_gate_credits(gate));
	return granted;
}

/* Returns the waiter that now stands for the flow in its place, if there is one. */
static struct lnet_waiter *dequeue(struct lnet_gate *gate, struct lnet_msg *msg)
{
	struct lnet_waiter *waiter = &msg->waiter, *next = list_next_entry(waiter, flow);

	list_del(&msg->queue);
	list_del(&waiter->flow);
	WRITE_ONCE(gate->queued, gate->queued - 1);
	if (!waiter->first)
		return NULL;
	if (next == waiter) {
		rb_erase(&waiter->node, &gate->flows);
		list_del(&waiter->turn);
		return NULL;
	}
	next->first = true;
	next->demoted = waiter->demoted;
	next->streak = waiter->streak;
	rb_replace_node(&waiter->node, &next->node, &gate->flows);
	list_replace(&waiter->turn, &next->turn);
	return next;
}

void lnet_gate_withdraw(struct lnet_gate *gate, struct lnet_msg *msg)
{
	dequeue(gate, msg);
}

/* A sender has two flows at most, so this looks at no more than three. */
static bool others_wait(const struct lnet_gate *gate, const struct lnet_nid *sender)
{
	const struct lnet_waiter *waiter;

	for (int i = 0; i < LNET_CLASSES; i++)
		list_for_each_entry(waiter, &gate->turns[i], turn)
			if (!lnet_nid_equal(waiter->sender, sender))
				return true;
	return false;
}

static void grant(struct lnet_gate *gate, struct lnet_msg *msg, struct list_head *granted)
{
	struct lnet_waiter *next = dequeue(gate, msg);

	if (msg->waiter.demoted)
		msg->class = msg->waiter.class = LNET_ORDINARY;
	hold(gate, msg->waiter.class, 1);
	list_add_tail(&msg->queue, granted);
	if (!next)
		return;

	/* An ACK is as cheap as a message can be, and its receiver asked for it. */
	if (next->class == LNET_EXPEDITED && msg->xfer.hdr.type != LNET_MSG_ACK) {
		next->streak = min(next->streak + 1, STREAK_MAX);
		next->demoted = next->streak == STREAK_MAX && others_wait(gate, next->sender);
	}
	list_move_tail(&next->turn, &gate->turns[next->demoted ? LNET_ORDINARY : next->class]);
}

/* NULL if nobody may go now. */
static struct list_head *next_turns(struct lnet_gate *gate)
{
	struct list_head *ordinary = &gate->turns[LNET_ORDINARY];
	struct list_head *expedited = &gate->turns[LNET_EXPEDITED];
	bool ordinary_may = !list_empty(ordinary) && has_room(gate, LNET_ORDINARY);

	if (!list_empty(expedited) && has_room(gate, LNET_EXPEDITED) &&
	    (!ordinary_may || gate->expedited < RESERVE || gate->overtaken++ < OVERTAKE_MAX))
		return expedited;
	if (!ordinary_may)
		return NULL;
	gate->overtaken = 0;
	return ordinary;
}

static void serve(struct lnet_gate *gate, struct list_head *granted)
{
	struct list_head *turns;

	while (gate->queued && (turns = next_turns(gate)))
		grant(gate, list_first_entry(turns, struct lnet_msg, waiter.turn), granted);
}

void lnet_gate_leave(struct lnet_gate *gate, enum lnet_class class, struct list_head *granted)
{
	hold(gate, class, -1);
	if (gate->queued)
		serve(gate, granted);
}

void lnet_gate_set_limit(struct lnet_gate *gate, int limit, struct list_head *granted)
{
	WRITE_ONCE(gate->limit, limit);
	serve(gate, granted);
}
