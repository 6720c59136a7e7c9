/* SPDX-License-Identifier: GPL-2.0 */
/* A pool of credits and the messages that wait for one. Its owner's lock guards it. */
#ifndef LNET_MSG_GATE_H
#define LNET_MSG_GATE_H

#include <linux/list.h>
#include <linux/rbtree_types.h>

struct lnet_msg;
struct lnet_nid;

enum lnet_class {
	LNET_ORDINARY,
	LNET_EXPEDITED,
	LNET_CLASSES
};

/*
 * The waiters of one class and sender are a flow: first in, first out. Flows take turns, and
 * expedited ones go first. docs/congestion.md has the reserve and the caps.
 */
struct lnet_gate {
	struct list_head waiting; /* all of them, by msg->queue */
	struct list_head turns[LNET_CLASSES]; /* the first of each flow */
	struct rb_root flows; /* the same, by class and sender */
	int limit;
	int held, queued;
	int expedited; /* of those held */
	int min_credits; /* the low-water mark */
	unsigned int overtaken; /* grants in a row that an ordinary waiter could have had */
};

/* A message's place at a gate. The first of a flow stands for it, so waiting allocates nothing. */
struct lnet_waiter {
	u8 class; /* of the credit that it was last granted, which is to be returned as that */
	bool first;
	bool demoted; /* its flow takes ordinary turns */
	u8 streak; /* grants since its flow was last empty */
	const struct lnet_nid *sender;
	struct list_head flow, turn;
	struct rb_node node;
};

void lnet_gate_init(struct lnet_gate *gate, int limit);
bool lnet_gate_is_open(const struct lnet_gate *gate, enum lnet_class class);
/* True if @msg now holds a credit; otherwise it waits, and *@sender must last as long. */
bool lnet_gate_enter(struct lnet_gate *gate, struct lnet_msg *msg, const struct lnet_nid *sender);
/* Returns a credit. Waiters that now hold one move to @granted. */
void lnet_gate_leave(struct lnet_gate *gate, enum lnet_class class, struct list_head *granted);
void lnet_gate_set_limit(struct lnet_gate *gate, int limit, struct list_head *granted);
/* Takes a waiter out, with no credit. */
void lnet_gate_withdraw(struct lnet_gate *gate, struct lnet_msg *msg);

static inline int lnet_gate_credits(const struct lnet_gate *gate)
{
	return READ_ONCE(gate->limit) - READ_ONCE(gate->held) - READ_ONCE(gate->queued);
}

#endif
