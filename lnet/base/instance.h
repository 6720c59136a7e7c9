/* SPDX-License-Identifier: GPL-2.0 */
/* One LNet: the host's, or a network namespace's own. All state hangs off it. */
#ifndef LNET_BASE_INSTANCE_H
#define LNET_BASE_INSTANCE_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/percpu-refcount.h>
#include <linux/percpu_counter.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <lnet/logic/forward.h>
#include <lnet/logic/nid.h>

#include "lnet/base/hooks.h"
#include "lnet/base/settings.h"
#include "lnet/base/stats.h"

#if IS_ENABLED(CONFIG_KUNIT)
#define LNET_EXPORT_FOR_TESTS(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define LNET_EXPORT_FOR_TESTS(symbol)
#endif

struct lnet_peers {
	/*
	 * Guards which peers exist and which NIDs each has. Nests inside lnet->mutex. The data path
	 * takes it on first contact, so its holders allocate with GFP_NOIO and never wait or send.
	 */
	struct mutex lock;
	struct rhashtable by_nid; /* struct lnet_peer_ni */
	struct xarray by_id; /* struct lnet_peer, oldest first */
	u32 next_id;
	unsigned int count;
	atomic_t doubts; /* numbers the doubts about NIDs; needs no lock */
	atomic64_t confirmations; /* likewise, the ends of such doubts */
	u64 locks_taken; /* orders locked primaries */
	struct lnet_peer_ni *loopback; /* in neither table */
	struct delayed_work ageing;
};

struct lnet {
	struct kref kref; /* the memory */
	struct percpu_ref active; /* messages and background work, which stopping waits for */
	struct completion drained;
	struct net *ns; /* a private instance's, not referenced; NULL for the host's */
	struct mem_cgroup *memcg; /* a container's, referenced; else NULL */
	struct lnet_settings *settings;
	u16 incarnation;
	bool large_nids; /* an interface may take an IPv6 address unasked */

	struct mutex mutex; /* configuration; never taken on the data path */
	bool running; /* written under mutex */
	u32 generation; /* under mutex; rises with each change made through netlink */
	struct list_head nis; /* RCU; written under mutex; oldest first, so 0@lo leads */
	struct lnet_ni *lo;
	atomic_t ping_sequence;
	struct work_struct announce_work;
	unsigned long nis_version; /* written under mutex */
	atomic_t routes_version;
	u8 router_state; /* enum lnet_router_state; written under the router's lock */
	bool router_drained; /* written under mutex */
	u64 buffers_wanted_ms; /* when the router's were last scarce; written under the pools' lock */

	unsigned int users; /* under the registry's mutex */
	bool configured; /* likewise: `lnet configure` keeps it running with no user */

	struct lnet_peers peers;
	struct lnet_mds *mds;
	struct lnet_entries *entries;
	struct lnet_portal *portals; /* an array */
	struct lnet_sessions *sessions;
	struct lnet_recoveries *recoveries;
	struct lnet_prober *prober;
	struct lnet_selector *selector;
	struct lnet_faults *faults;
	struct lnet_routes *routes;
	struct lnet_routing *routing;
	struct lnet_budget *budget;

	struct lnet_stats __percpu *stats;
	struct percpu_counter msgs;
	s64 msgs_max, msgs_affordable;

	struct lnet_settings private_settings;
	struct rcu_head rcu;
};

/* For whatever an instance keeps, as in lnet_alloc(lnet, GFP_KERNEL, kzalloc, size). */
#define lnet_alloc(lnet, gfp, ...) lnet_charged((lnet)->memcg, gfp, __VA_ARGS__)

/* For work that messages depend on: it runs under memory pressure. Work must not wait on work. */
extern struct workqueue_struct *lnet_wq;

/* Lustre's CPU partitions: how many there are, and each CPU's. Set before any instance starts. */
extern unsigned int lnet_nr_partitions;
DECLARE_PER_CPU(unsigned int, lnet_partition);
/* Those that a site has not kept out of all partitions. */
extern struct cpumask lnet_cpus;

/* With no parts yet, and one reference; or NULL. The host's has no @private_ns. */
struct lnet *lnet_instance_alloc(struct net *private_ns);
void lnet_put(struct lnet *lnet);

/* Discovery was turned on or off, or an NI or routing changed: tell the peers. Any context. */
void lnet_announce(struct lnet *lnet);

/*
 * lnet->nis, or the set of routed nets, has changed. A grace period later, nothing of selection's
 * uses an NI that has left.
 */
static inline void lnet_outdate_tables(struct lnet *lnet)
{
	lockdep_assert_held(&lnet->mutex);
	/* Pairs with path/table.c: whoever sees the new number sees the new list. */
	smp_store_release(&lnet->nis_version, lnet->nis_version + 1);
}

/* Which routes are usable, or their gateways' NIDs, have changed. Any context. */
static inline void lnet_outdate_routes(struct lnet *lnet)
{
	/* A full barrier, which pairs with the acquiring read in path/table.c. */
	atomic_inc_return(&lnet->routes_version);
}

static inline bool lnet_forwards(const struct lnet *lnet)
{
	return READ_ONCE(lnet->router_state) != LNET_ROUTER_OFF;
}

/* A router that is draining still forwards, but says that it does not. */
static inline bool lnet_offers_forwarding(const struct lnet *lnet)
{
	return READ_ONCE(lnet->router_state) == LNET_ROUTER_ON;
}

/* Beyond max_messages, what peers can make this node keep is refused. */
static inline bool lnet_has_too_many_msgs(struct lnet *lnet)
{
	return percpu_counter_read(&lnet->msgs) >
	       (lnet_setting(lnet, max_messages) ?: lnet->msgs_affordable);
}

#endif
