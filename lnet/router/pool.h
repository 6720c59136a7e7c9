/* SPDX-License-Identifier: GPL-2.0 */
/* A forwarded message takes a credit of its sender's, and then a buffer of its destination's share. */
#ifndef LNET_ROUTER_POOL_H
#define LNET_ROUTER_POOL_H

#include "lnet/router/forward.h"

/* More would leave each too few of the default buffers. */
#define LNET_POOL_SETS_MAX 4U

/* The buffers are divided among sets, one for each CPU partition. A sender always uses the same. */
struct lnet_pools {
	struct lnet *lnet;
	struct lnet_buffers memory;

	spinlock_t lock; /* guards the rest, and its senders, shares and tickets */
	struct {
		struct lnet_pool state;
		u32 buffers; /* its part of those configured, which memory may not allow */
		int min_credits;
	} pool[LNET_POOLS];
	struct list_head stalled; /* senders that may have waiters */
	bool stopped;
	struct delayed_work tick; /* runs while anything waits */
} ____cacheline_aligned;

struct lnet_sender {
	unsigned int set;
	struct lnet_gate credits; /* each message brings its limit up to date */
	struct list_head stalled_node;
	const struct lnet_peer *last_to; /* only compared */
	u64 mixed_ms; /* when it last turned to another destination */
};

void lnet_pools_init(struct lnet *lnet);
/* Refuses whatever waits, now or later. */
void lnet_pools_stop(struct lnet *lnet);
bool lnet_pools_idle(struct lnet *lnet);
/* Frees the memory that has not been used for so long. */
void lnet_pools_trim(struct lnet *lnet, unsigned int idle_ms);
/* Under RCU. How long the oldest message for @peer has been here. */
u64 lnet_pools_delay_ms(const struct lnet_peer *peer);

/* Each of these adds to @settled the messages whose wait it has ended, for lnet_forward_settle(). */

/* False if it has to wait; otherwise its ticket has the verdict. */
bool lnet_pools_enter(struct lnet_forward *forward, struct list_head *settled);
/* For one that may be waiting, or may not even have entered. */
void lnet_pools_withdraw(struct lnet_forward *forward, struct list_head *settled);
void lnet_pools_return_credit(struct lnet_forward *forward, struct list_head *settled);
/* Returns all that it holds. */
void lnet_pools_leave(struct lnet_forward *forward, struct list_head *settled);

#endif
