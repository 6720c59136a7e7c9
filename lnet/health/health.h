/* SPDX-License-Identifier: GPL-2.0 */
/* The health of an interface, ours or a peer's, and its recovery. Few of these calls sleep. */
#ifndef LNET_HEALTH_HEALTH_H
#define LNET_HEALTH_HEALTH_H

#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/rbtree.h>
#include <lnet/logic/health.h>
#include <lnet/logic/path.h>

struct lnet;
struct lnet_ni;
struct lnet_peer_ni;

struct lnet_health {
	struct lnet_vitals vitals; /* health changes by cmpxchg(), credits under the gate's lock */
	u64 last_heard; /* lnet_now(); 0 for never */
	atomic64_t failures[LNET_FAILURES];
	bool local; /* part of a struct lnet_ni, else of a struct lnet_peer_ni */

	/* Under lnet->recoveries->lock; may be read without it for show. */
	bool recovering, pinging;
	struct lnet_recovery recovery;
	struct rb_node node;
};

/* Monotonic milliseconds, as coarse as a tick, and never 0. */
static inline u64 lnet_now(void)
{
	return jiffies64_to_msecs(get_jiffies_64() - INITIAL_JIFFIES) + 1;
}

static inline u64 lnet_now_us(void)
{
	return div_u64(ktime_get_ns(), NSEC_PER_USEC);
}

static inline int lnet_health_value(const struct lnet_health *health)
{
	return READ_ONCE(health->vitals.health);
}

#define lnet_health_ni(h) container_of(h, struct lnet_ni, health)
#define lnet_health_peer_ni(h) container_of(h, struct lnet_peer_ni, health)

void lnet_health_init(struct lnet_health *health, bool local);

/* These return whether the value changed. Below the maximum, recovery begins. */
bool lnet_health_set(struct lnet *lnet, struct lnet_health *health, int value, const char *cause);
bool lnet_health_lower(struct lnet *lnet, struct lnet_health *health, const char *cause);
bool lnet_health_raise(struct lnet *lnet, struct lnet_health *health, const char *cause);

/* Counts a failed transfer, and charges it to the right end; if @literal, to those it names. */
void lnet_health_charge(struct lnet_ni *ni, struct lnet_peer_ni *hop, enum lnet_failure failure,
			bool literal);
/* A path has been condemned, and all that share one of its ends are in trouble. */
void lnet_health_convict(struct lnet_ni *ni, struct lnet_peer_ni *hop,
			 const struct lnet_nid *destination, enum lnet_path_blame blame);
/* Whether @ni has been blamed for not reaching @hop. */
bool lnet_health_suspects(struct lnet_ni *ni, const struct lnet_peer_ni *hop);
/* A message came straight from @hop. May sleep. */
void lnet_health_heard(struct lnet_ni *ni, struct lnet_peer_ni *hop);
/* A message came from @pni through a router. */
void lnet_health_heard_of(struct lnet_peer_ni *pni);

/* Begins or ends recovery, as the interface's state now demands. */
void lnet_recovery_review(struct lnet *lnet, struct lnet_health *health);
/* The same, and brings the next ping forward. */
void lnet_recovery_urge(struct lnet *lnet, struct lnet_health *health);
/* A link to @net has come up. Sleeps. */
void lnet_recovery_urge_net(struct lnet *lnet, u32 net);
/* Its interface is deleted. */
void lnet_recovery_forget(struct lnet *lnet, struct lnet_health *health);

int lnet_recoveries_create(struct lnet *lnet);
/* Sleeps. After the last interface and the last ping. */
void lnet_recoveries_destroy(struct lnet *lnet);

#endif
