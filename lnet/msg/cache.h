/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of messages. Process context only. */
#ifndef LNET_MSG_CACHE_H
#define LNET_MSG_CACHE_H

#include <linux/types.h>

struct lnet_msg;
struct mem_cgroup;

/* Callers' messages wait for answers, so they must not use up what those answers need. */
enum lnet_reserve {
	LNET_RESERVE_CALLERS,
	LNET_RESERVE_OWN, /* what arrives, and pings */
	LNET_RESERVE_NONE,
	LNET_RESERVE_CHARGED, /* none either, and never another instance's spare */
};

/* Sleeps until there is one; with no reserve, may give NULL. Only its locks are initialised. */
struct lnet_msg *lnet_msg_cache_take(enum lnet_reserve reserve);
/* For LNET_RESERVE_CHARGED: a container must not use up the host's reserves. */
struct lnet_msg *lnet_msg_cache_charge(struct mem_cgroup *memcg, bool may_sleep);
void lnet_msg_cache_return(struct lnet_msg *msg, enum lnet_reserve reserve);
bool lnet_reserve_is_spent(enum lnet_reserve reserve);

int lnet_msg_cache_init(void);
void lnet_msg_cache_exit(void);

#endif
