/* SPDX-License-Identifier: GPL-2.0 */
/* Who may have a router's buffers: credits for each sender, and a share for each destination. */
#ifndef LNET_ROUTING_POOL_H
#define LNET_ROUTING_POOL_H

#include <linux/workqueue.h>
#include <lnet/logic/forward.h>

#include "lnet/msg/gate.h"

struct lnet;
struct lnet_peer_routing;

struct lnet_pool {
	u32 buffers; /* as configured */
	u32 limit; /* the same, or what memory allows */
	u32 held, queued; /* spare buffers count as held */
	int min_credits;
	u64 moved_at; /* when a buffer was last taken or returned */
	struct list_head blocked; /* shares with waiters, in turn */
	struct list_head tenants; /* shares that may keep spare buffers; none while any waits */
};

struct lnet_pools {
	spinlock_t lock; /* guards the pools and their shares; nests outside a sender's lock */
	struct lnet_pool pool[LNET_POOLS];
	struct list_head stalled; /* senders that may have waiters */
	bool stopped;
	struct delayed_work watch_work; /* runs while anything waits */
};

struct lnet_sender {
	spinlock_t lock; /* guards the next two; while any waits, it needs pools->lock as well */
	struct lnet_gate credits; /* each message brings its limit up to date */
	struct list_head holders; /* the oldest first */
	struct list_head stalled_node; /* under pools->lock */
};

/* What one destination has of one pool. */
struct lnet_share {
	spinlock_t lock; /* guards the next three while it is a tenant; nests inside a sender's */
	struct lnet_peer_ni *tenant; /* its own NI, referenced; or NULL */
	u32 spare; /* buffers that it has finished with, and may take again unasked */
	u32 held;
	u64 moved_at;
	struct list_head waiting; /* by msg->queue: the expedited ones first, each class in order */
	struct list_head *last_expedited; /* or the head */
	struct list_head blocked_node, tenant_node;
};

void lnet_pools_init(struct lnet *lnet);
/* Refuses whatever waits, now or later. */
void lnet_pools_stop(struct lnet *lnet);
/* Takes spare buffers back, too. */
bool lnet_pools_idle(struct lnet_pools *pools);
void lnet_pools_init_peer(struct lnet_peer_routing *state);

/* Each of these adds to @settled the messages whose wait it has ended, for lnet_forward_settle(). */

/* False if @msg has to wait; otherwise its stage is the verdict. */
bool lnet_pools_enter(struct lnet_msg *msg, struct list_head *settled);
void lnet_pools_withdraw(struct lnet_msg *msg, struct list_head *settled);
void lnet_pools_return_credit(struct lnet_msg *msg, struct list_head *settled);
/* Returns all that it holds, and clears msg->forward. */
void lnet_pools_leave(struct lnet_msg *msg, struct list_head *settled);

#endif
