// SPDX-License-Identifier: GPL-2.0
/* Building an instance up, and taking it down. */
#include <linux/random.h>
#include <net/net_namespace.h>

#include "lnet/congestion/budget.h"
#include "lnet/core/registry.h"
#include "lnet/delivery/delivery.h"
#include "lnet/fault/fault.h"
#include "lnet/health/prober.h"
#include "lnet/net/loopback.h"
#include "lnet/path/path.h"
#include "lnet/peer/discovery.h"
#include "lnet/peer/members.h"
#include "lnet/portal/entry.h"
#include "lnet/portal/portal.h"
#include "lnet/routing/routing.h"

static void instance_drained(struct percpu_ref *ref)
{
	complete(&container_of(ref, struct lnet, active)->drained);
}

static void instance_free(struct kref *kref)
{
	struct lnet *lnet = container_of(kref, struct lnet, kref);

	percpu_ref_exit(&lnet->active);
	percpu_counter_destroy(&lnet->msgs);
	free_percpu(lnet->stats);
	mem_cgroup_put(lnet->memcg);
	kfree_rcu(lnet, rcu);
}

void lnet_put(struct lnet *lnet)
{
	kref_put(&lnet->kref, instance_free);
}

static struct lnet *instance_alloc(struct net *private_ns)
{
	struct lnet *lnet = kzalloc(sizeof(*lnet), GFP_KERNEL);

	if (!lnet)
		return NULL;
	kref_init(&lnet->kref);
	init_completion(&lnet->drained);
	mutex_init(&lnet->mutex);
	INIT_LIST_HEAD(&lnet->nis);
	INIT_WORK(&lnet->announce_work, lnet_discovery_announce_work);
	lnet->ns = private_ns;
	if (private_ns && private_ns->user_ns != &init_user_ns)
		lnet->memcg = get_mem_cgroup_from_mm(current->mm);
	lnet->incarnation = get_random_u32();
	lnet->private_settings = lnet_host_settings;
	lnet->settings = private_ns ? &lnet->private_settings : &lnet_host_settings;

	lnet->stats = lnet_alloc(lnet, GFP_KERNEL, alloc_percpu_gfp, struct lnet_stats);
	if (!lnet->stats || percpu_counter_init(&lnet->msgs, 0, GFP_KERNEL) ||
	    percpu_ref_init(&lnet->active, instance_drained, 0, GFP_KERNEL)) {
		lnet_put(lnet);
		return NULL;
	}
	return lnet;
}

static int add_loopback(struct lnet *lnet)
{
	struct lnet_ni_spec spec;
	struct lnet_ni *ni;

	lnet_ni_spec_init(&spec, &lnet_loopback_driver, lnet->ns ?: &init_net, LNET_NET_LO);
	ni = lnet_ni_add(lnet, &spec, NULL);
	if (IS_ERR(ni))
		return PTR_ERR(ni);
	lnet->lo = ni;
	return 0;
}

static int create_parts(struct lnet *lnet)
{
	return lnet_mds_create(lnet)		    ?:
		       lnet_entries_create(lnet)    ?:
		       lnet_portals_create(lnet)    ?:
		       lnet_sessions_create(lnet)   ?:
		       lnet_budget_create(lnet)	    ?:
		       lnet_prober_create(lnet)	    ?:
		       lnet_recoveries_create(lnet) ?:
		       lnet_routing_create(lnet)    ?:
		       lnet_selector_create(lnet)   ?:
		       lnet_peers_create(lnet)	    ?:
						      add_loopback(lnet);
}

struct lnet *lnet_instance_start(struct net *private_ns, bool large_nids)
{
	struct lnet *lnet = instance_alloc(private_ns);
	int error;

	if (!lnet)
		return ERR_PTR(-ENOMEM);
	__module_get(THIS_MODULE);
	lnet->large_nids = large_nids;

	mutex_lock(&lnet->mutex);
	error = create_parts(lnet);
	lnet->running = !error;
	mutex_unlock(&lnet->mutex);
	if (error) {
		lnet_instance_stop(lnet);
		return ERR_PTR(error);
	}
	return lnet;
}
LNET_EXPORT_FOR_TESTS(lnet_instance_start);

void lnet_instance_leave_namespace(struct lnet *lnet, const struct net *ns)
{
	struct lnet_ni *ni, *next;

	lockdep_assert_held(&lnet->mutex);
	list_for_each_entry_safe_reverse(ni, next, &lnet->nis, node)
		if (ni != lnet->lo && (!ns || ni->iface.ns == ns))
			lnet_ni_del(ni);
}

static void close_paths(struct lnet_peer *peer, void *unused)
{
	lnet_paths_hurry(peer);
}

/* Callers have unlinked their descriptors, but pings have not, and may only just have begun. */
static void drain(struct lnet *lnet)
{
	do {
		if (lnet->lo) {
			lnet_mds_unlink_all(lnet);
			lnet_faults_flush(lnet);
			lnet_portals_flush(lnet, NULL);
			lnet_peers_walk(lnet, close_paths, NULL);
		}
	} while (!wait_for_completion_timeout(&lnet->drained, HZ / 5));
}

static void destroy_parts(struct lnet *lnet)
{
	lnet_budget_destroy(lnet);
	lnet_mds_destroy(lnet);
	lnet_entries_destroy(lnet);
	lnet_portals_destroy(lnet);
	lnet_peers_destroy(lnet);
	lnet_recoveries_destroy(lnet);
	lnet_sessions_destroy(lnet);
	if (lnet->selector)
		lnet_selector_destroy(lnet);
	/* Tables that are freed after a grace period hold the last references to paths. */
	rcu_barrier();
	if (lnet->routing)
		lnet_routing_destroy(lnet);
	lnet_prober_destroy(lnet);
}

void lnet_instance_stop(struct lnet *lnet)
{
	mutex_lock(&lnet->mutex);
	lnet->running = false;
	percpu_ref_kill(&lnet->active);
	if (lnet->routing)
		lnet_routing_stop(lnet);
	if (lnet->lo)
		lnet_mds_unlink_all(lnet);
	lnet_instance_leave_namespace(lnet, NULL);
	drain(lnet);
	if (lnet->lo)
		lnet_ni_del(lnet->lo);
	mutex_unlock(&lnet->mutex);

	destroy_parts(lnet);
	lnet_put(lnet);
	module_put(THIS_MODULE);
}
LNET_EXPORT_FOR_TESTS(lnet_instance_stop);
