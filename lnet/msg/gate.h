/* SPDX-License-Identifier: GPL-2.0 */
/* A pool of credits and the messages that wait for one. Its owner's lock guards it. */
#ifndef LNET_MSG_GATE_H
#define LNET_MSG_GATE_H

#include <linux/list.h>

struct lnet_msg;

enum lnet_class { LNET_ORDINARY, LNET_EXPEDITED, LNET_CLASSES };

/*
 * A waiter's class and sender are msg->class and msg->xfer.hdr.src. Each class is first in, first
 * out. Expedited messages go first, and may borrow a few credits beyond the limit.
 */
struct lnet_gate {
	struct list_head waiting[LNET_CLASSES]; /* by msg->queue */
	int limit;
	int held, queued;
	int min_credits; /* the low-water mark */
	unsigned int overtaken; /* grants in a row that passed an ordinary waiter */
};

void lnet_gate_init(struct lnet_gate *gate, int limit);
/* True if @msg now holds a credit; otherwise it waits. */
bool lnet_gate_enter(struct lnet_gate *gate, struct lnet_msg *msg);
/* Returns a credit. Waiters that now hold one move to @granted. */
void lnet_gate_leave(struct lnet_gate *gate, struct list_head *granted);
/* Takes a waiter out, with no credit. */
void lnet_gate_withdraw(struct lnet_gate *gate, struct lnet_msg *msg);

static inline int lnet_gate_credits(const struct lnet_gate *gate)
{
	return READ_ONCE(gate->limit) - READ_ONCE(gate->held) - READ_ONCE(gate->queued);
}

#endif
