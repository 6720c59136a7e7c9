/* SPDX-License-Identifier: GPL-2.0 */
/* One LNet: the host's, or a network namespace's own. All state hangs off it. */
#ifndef LNET_CORE_INSTANCE_H
#define LNET_CORE_INSTANCE_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/percpu-refcount.h>
#include <linux/percpu_counter.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <lnet/charge.h>
#include <lnet/logic/nid.h>

#include "lnet/core/settings.h"
#include "lnet/core/stats.h"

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
	struct lnet_routing *routing;
	struct lnet_budget *budget;

	struct lnet_stats __percpu *stats;
	struct percpu_counter msgs;
	s64 msgs_max;

	struct lnet_settings private_settings;
	struct rcu_head rcu;
};

/* For whatever an instance keeps, as in lnet_alloc(lnet, GFP_KERNEL, kzalloc, size). */
#define lnet_alloc(lnet, gfp, ...) lnet_charged((lnet)->memcg, gfp, __VA_ARGS__)

/* For work that messages depend on: it runs under memory pressure. Work must not wait on work. */
extern struct workqueue_struct *lnet_wq;

struct lnet_configuration {
	bool private;
	bool from_parameters; /* bring up `networks`, `routes` and `forwarding` */
	bool large_nids;
};

int lnet_configure(struct net *ns, const struct lnet_configuration *how,
		   struct netlink_ext_ack *extack);
int lnet_unconfigure(struct net *ns, struct netlink_ext_ack *extack);

/* The instance that serves @ns, or NULL. It may stop: take lnet->mutex and check lnet->running. */
struct lnet *lnet_get(struct net *ns);
void lnet_put(struct lnet *lnet);

/* Discovery was turned on or off, or an NI or routing changed: tell the peers. Any context. */
void lnet_announce(struct lnet *lnet);

/* Nets, routes and forwarding from the module's parameters. The caller holds lnet->mutex. */
int lnet_apply_parameters(struct lnet *lnet, struct net *ns, struct netlink_ext_ack *extack);
/* Before that, with no lock held: a driver's start-up can wait for a dying namespace. */
void lnet_load_parameters_drivers(struct net *ns);
/* The config_on_load parameter. */
extern bool lnet_config_on_load;

int lnet_netlink_init(void);
void lnet_netlink_exit(void);

#endif
