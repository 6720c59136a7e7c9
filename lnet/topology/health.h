/* SPDX-License-Identifier: GPL-2.0 */
/* What monitoring keeps in an interface, ours or a peer's, and in whatever it probes. */
#ifndef LNET_TOPOLOGY_HEALTH_H
#define LNET_TOPOLOGY_HEALTH_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/rbtree.h>
#include <lnet/logic/health.h>

struct lnet_probe_ping;

struct lnet_health {
	/* Health changes by cmpxchg(). Only a peer NI keeps its credits here, under its lock. */
	struct lnet_condition condition;
	bool local; /* part of a struct lnet_ni, else of a struct lnet_peer_ni */

	/* Under lnet->recoveries->lock; may be read without it for show. */
	bool recovering, pinging;
	struct lnet_recovery recovery;
	struct rb_node node;

	u64 last_heard; /* lnet_now_ms(); 0 for never */
	atomic64_t failures[LNET_FAILURES];
};

/* Part of whatever wants probing. Zeroed but for @begin, it is ready. */
struct lnet_probe {
	/*
	 * Its turn has come; may sleep. Fills in the zeroed @ping, or returns false if none is needed
	 * any more. The probe may be asked for again from now on.
	 */
	bool (*begin)(struct lnet_probe *probe, struct lnet_probe_ping *ping);

	/* Under the prober's lock. */
	struct list_head node;
	bool waiting;
	u8 kind;
};

#define lnet_health_ni(h) container_of(h, struct lnet_ni, health)
#define lnet_health_peer_ni(h) container_of(h, struct lnet_peer_ni, health)

static inline int lnet_health_value(const struct lnet_health *health)
{
	return READ_ONCE(health->condition.health);
}

static inline void lnet_health_init(struct lnet_health *health, bool local)
{
	health->condition.health = LNET_HEALTH_MAX;
	health->local = local;
}

#endif
