/* SPDX-License-Identifier: GPL-2.0 */
/* A receiver's side of receiver-set concurrency; see docs/protocol.md. */
#ifndef LNET_TRANSFER_BUDGET_H
#define LNET_TRANSFER_BUDGET_H

#include <linux/spinlock.h>
#include <linux/xarray.h>

#include <linux/local_lock.h>

#include "lnet/transfer/arrival.h"
#include "lnet/transfer/window.h"

struct lnet_cpu_tally {
	local_lock_t lock;
	struct lnet_budget_tally tally;
};

struct lnet_budget {
	struct lnet *lnet;
	u32 seed;
	struct lnet_cpu_tally __percpu *tallies; /* of requests that took no slot */

	spinlock_t lock; /* guards the rest, the clients, and the slots of the messages here */
	u32 fixed; /* by a service; 0 if it follows the delay; read without the lock */
	struct rb_root clients; /* the senders that have requests here */
	u32 nr_clients, nr_requests; /* read without the lock */
	struct lnet_gate slots;
	struct list_head granted; /* by msg->queue: they have a slot, and are yet to be delivered */
	struct list_head held; /* likewise: the service has them; oldest first */
	struct list_head released; /* likewise: they are yet to be answered */
	struct xarray by_id; /* those held */
	u32 next_id;
	struct delayed_work work; /* delivers, answers and expires */
	struct lnet_budget_state state;
};

int lnet_budget_create(struct lnet *lnet);
/* After the last message. */
void lnet_budget_destroy(struct lnet *lnet);

/* For an incoming PUT. */
static inline bool lnet_budget_covers(const struct lnet_msg *msg)
{
	return msg->tag.flags & LNET_TAG_REPORT ||
	       (lnet_portal_has_windows(msg->lnet, msg->xfer.hdr.portal) &&
		!(msg->tag.flags & LNET_TAG_EXPEDITED));
}

/* Counts a request that took no slot, and sets its grant. */
void lnet_budget_charge(struct lnet_arrival *arrival);

struct lnet_budget_bounds lnet_budget_bounds(const struct lnet_budget *budget);
/* These two: under budget->lock. */
void lnet_budget_note(struct lnet_budget *budget, const struct lnet_arrival *arrival, u64 now);
/* Fills in the sender and its report, and sets its grant. */
void lnet_budget_settle(struct lnet_budget *budget, struct lnet_arrival *arrival,
			struct lnet_served *served, u64 now);

/*
 * Takes a PUT that has landed in a descriptor with LNET_MD_HOLD_SLOT, delivers it in its turn, and
 * answers it when its slot is released. False, with nothing done, if there is no room for it.
 */
bool lnet_slots_admit(struct lnet_arrival *arrival);
void lnet_slots_work(struct work_struct *work);

#endif
