/* SPDX-License-Identifier: GPL-2.0 */
/* Local interfaces. A local net is the NIs that share its number, and lasts as long as they do. */
#ifndef LNET_TOPOLOGY_NI_H
#define LNET_TOPOLOGY_NI_H

#include <linux/rculist.h>
#include <lnet/driver.h>
#include <lnet/logic/gate.h>
#include <uapi/lnet/netlink.h>

#include "lnet/base/instance.h"
#include "lnet/topology/health.h"
#include "lnet/topology/latency.h"

struct lnet_ni_stats {
	u64 messages[LNET_FATES][LNET_MSG_TYPES];
	u64 bytes[LNET_FATES]; /* of payload */
	struct lnet_latency latency[LNET_LATENCY_KINDS];
	u64 latencies[LNET_LATENCY_BUCKETS]; /* of all kinds */
};

/* Part of an NI's credits. As in stock, each of its CPU partitions has one, for some neighbours. */
struct lnet_ni_credits {
	spinlock_t lock; /* guards @gate, and changes to @free */
	s32 free; /* for the selector */
	struct lnet_gate gate;
	struct delayed_work lease_work; /* runs while anything waits at @gate */
} ____cacheline_aligned;

/* Freed a grace period after it has left lnet->nis and selection, and its last holder has gone. */
struct lnet_ni {
	struct lnet_iface iface;
	struct lnet *lnet;
	const struct lnet_driver *driver;
	struct list_head node; /* lnet->nis */
	struct percpu_ref ref; /* deletion waits for its holders */
	struct completion released;
	bool stopping;
	struct lnet_ni_stats __percpu *stats;
	u64 cpts; /* the CPU partitions it was given; 0 for all */

	struct list_head device_node; /* monitor/device.c's */
	struct work_struct link_work;
	u64 link_changed_at; /* lnet_now_ms(), or 0; written by @link_work */
	/* link_work makes condition.link_failed of these two and the device's state. */
	bool driver_failed;
	bool drained; /* written under lnet->mutex */
	struct lnet_source_routing *source_routing; /* under lnet->mutex; may be NULL */
	struct list_head source_routing_node; /* under its lock */
	bool withdrawn; /* a router advertises it as down; routing's */
	u64 last_pinged; /* lnet_now_ms() when a ping last arrived on it */

	struct lnet_health health;
	unsigned int nr_credits;

	spinlock_t lock; /* guards the next four */
	struct lnet_nid witness; /* whom it failed to reach when it was blamed; or the wildcard */
	/* While it is drained: who last sent it a request, when, and when one was told again. */
	struct lnet_nid user;
	u64 used_ms, reminded_ms;

	struct lnet_ni_credits credits[];
};

static inline struct lnet_ni_credits *lnet_ni_credits_for(struct lnet_ni *ni,
							  const struct lnet_nid *hop)
{
	if (ni->nr_credits == 1)
		return ni->credits;
	return &ni->credits[reciprocal_scale(lnet_nid_hash(hop, 0), ni->nr_credits)];
}

struct lnet_credit_sums {
	int held, free, least;
};

struct lnet_credit_sums lnet_ni_sum_credits(const struct lnet_ni *ni);

#define lnet_for_each_ni(ni, lnet) \
	list_for_each_entry_rcu(ni, &(lnet)->nis, node, lockdep_is_held(&(lnet)->mutex))

static inline bool lnet_ni_tryget(struct lnet_ni *ni)
{
	return percpu_ref_tryget_live(&ni->ref);
}

static inline void lnet_ni_put(struct lnet_ni *ni)
{
	percpu_ref_put(&ni->ref);
}

static inline u32 lnet_ni_net(const struct lnet_ni *ni)
{
	return lnet_nid_net(&ni->iface.nid);
}

/* Its status, as shown and as advertised. */
static inline bool lnet_ni_is_up(const struct lnet_ni *ni)
{
	return !READ_ONCE(ni->health.condition.link_failed) && !READ_ONCE(ni->withdrawn) &&
	       lnet_health_value(&ni->health) > 0;
}

/* Under RCU or lnet->mutex. */
struct lnet_ni *lnet_ni_find(struct lnet *lnet, const struct lnet_nid *nid);
struct lnet_ni *lnet_ni_first_on_net(struct lnet *lnet, u32 net);

static inline struct lnet_ni *lnet_ni_of(const struct lnet_iface *iface)
{
	return container_of((struct lnet_iface *)iface, struct lnet_ni, iface);
}

bool lnet_net_is_local(struct lnet *lnet, u32 net);

void lnet_ni_read_stats(const struct lnet_ni *ni, struct lnet_ni_stats *total);
/* The instance's, its NIs' and its peers'. The caller holds lnet->mutex. */
void lnet_stats_reset(struct lnet *lnet);

struct lnet_ni_spec {
	const struct lnet_driver *driver;
	struct net *ns;
	u32 net;
	char name[IFNAMSIZ]; /* empty: the device that has @nid's address, else the first one up */
	struct lnet_nid nid; /* the wildcard: the device's address */
	u64 cpts;
	bool drained;
	struct lnet_tunables tunables; /* a net's first NI sets them for the net */
	s32 options[LNET_DRIVER_OPTIONS_MAX];
};

/* Loads the module if need be. NULL if there is no such driver. */
const struct lnet_driver *lnet_driver_get(u8 type);
void lnet_driver_put(const struct lnet_driver *driver);

/* So that a later lnet_driver_get(), under a lock, finds the driver of @net there. */
static inline void lnet_driver_preload(u32 net)
{
	const struct lnet_driver *driver = lnet_driver_get(net >> 16);

	if (driver)
		lnet_driver_put(driver);
}

/* With nothing chosen yet: every number LNET_UNSET. */
void lnet_ni_spec_init(struct lnet_ni_spec *spec, const struct lnet_driver *driver, struct net *ns,
		       u32 net);

/* Seconds that its driver waits for progress. */
unsigned int lnet_ni_timeout(const struct lnet_ni *ni);

#endif
