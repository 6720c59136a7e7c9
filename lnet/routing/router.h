/* SPDX-License-Identifier: GPL-2.0 */
/* Whether this node forwards, and on which nets it says that it does. */
#ifndef LNET_ROUTING_ROUTER_H
#define LNET_ROUTING_ROUTER_H

#include <linux/workqueue.h>

struct lnet;

struct lnet_router {
	spinlock_t lock; /* guards these, and writes to each NI's withdrawn */
	u8 state; /* enum lnet_router_state; may be read without the lock */
	bool turned_off; /* at any time so far; may be read without the lock */
	u64 draining_since;
	struct delayed_work tick; /* while it forwards or has buffers */
};

void lnet_router_init(struct lnet_router *router);
void lnet_router_stop(struct lnet_router *router);
void lnet_router_nets_changed(struct lnet *lnet);

#endif
