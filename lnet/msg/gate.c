// SPDX-License-Identifier: GPL-2.0
#include "lnet/msg/msg.h"

/* Credits beyond the limit, for expedited messages alone. */
#define RESERVE 2
/* Expedited messages that may pass an ordinary one which could have had the credit. */
#define OVERTAKE_MAX 8

void lnet_gate_init(struct lnet_gate *gate, int limit)
{
	*gate = (struct lnet_gate){ .limit = limit, .min_credits = limit };
	for (int class = 0; class < LNET_CLASSES; class ++)
		INIT_LIST_HEAD(&gate->waiting[class]);
}

static bool has_room(const struct lnet_gate *gate, enum lnet_class class)
{
	return gate->held < gate->limit + (class == LNET_EXPEDITED ? RESERVE : 0);
}

bool lnet_gate_enter(struct lnet_gate *gate, struct lnet_msg *msg)
{
	bool granted = list_empty(&gate->waiting[msg->class]) && has_room(gate, msg->class);

	if (granted) {
		WRITE_ONCE(gate->held, gate->held + 1);
	} else {
		list_add_tail(&msg->queue, &gate->waiting[msg->class]);
		WRITE_ONCE(gate->queued, gate->queued + 1);
	}
	gate->min_credits = min(gate->min_credits, lnet_gate_credits(gate));
	return granted;
}

/* NULL if nobody may go now. */
static struct list_head *next_queue(struct lnet_gate *gate)
{
	struct list_head *ordinary = &gate->waiting[LNET_ORDINARY];
	struct list_head *expedited = &gate->waiting[LNET_EXPEDITED];
	bool passing = !list_empty(ordinary);

	if (!list_empty(expedited) && has_room(gate, LNET_EXPEDITED)) {
		gate->overtaken = passing ? gate->overtaken + 1 : 0;
		if (gate->overtaken <= OVERTAKE_MAX)
			return expedited;
	} else if (!passing || !has_room(gate, LNET_ORDINARY)) {
		return NULL;
	}
	gate->overtaken = 0;
	return ordinary;
}

void lnet_gate_leave(struct lnet_gate *gate, struct list_head *granted)
{
	struct list_head *queue;

	WRITE_ONCE(gate->held, gate->held - 1);
	while (gate->queued && (queue = next_queue(gate))) {
		list_move_tail(queue->next, granted);
		WRITE_ONCE(gate->queued, gate->queued - 1);
		WRITE_ONCE(gate->held, gate->held + 1);
	}
}

void lnet_gate_withdraw(struct lnet_gate *gate, struct lnet_msg *msg)
{
	list_del(&msg->queue);
	WRITE_ONCE(gate->queued, gate->queued - 1);
}
