// SPDX-License-Identifier: GPL-2.0
/* Building an instance up, and taking it down. */
#include <net/net_namespace.h>

#include "lnet/monitor/discovery.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/prober.h"
#include "lnet/monitor/routes.h"
#include "lnet/path/path.h"
#include "lnet/portal/entry.h"
#include "lnet/portal/portal.h"
#include "lnet/router/router.h"
#include "lnet/setup/ni.h"
#include "lnet/setup/registry.h"
#include "lnet/topology/members.h"
#include "lnet/transfer/budget.h"
#include "lnet/transfer/fault.h"
#include "lnet/transfer/inbox.h"
#include "lnet/transfer/loopback.h"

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
		       lnet_routes_create(lnet)	    ?:
		       lnet_routing_create(lnet)    ?:
		       lnet_faults_create(lnet)	    ?:
		       lnet_selector_create(lnet)   ?:
		       lnet_peers_create(lnet)	    ?:
						      add_loopback(lnet);
}

struct lnet *lnet_instance_start(struct net *private_ns, bool large_nids)
{
	struct lnet *lnet = lnet_instance_alloc(private_ns);
	int error;

	if (!lnet)
		return ERR_PTR(-ENOMEM);
	__module_get(THIS_MODULE);
	lnet->large_nids = large_nids;
	lnet->msgs_affordable = lnet_msgs_affordable();
	INIT_WORK(&lnet->announce_work, lnet_discovery_announce_work);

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
	lnet_selector_destroy(lnet);
	lnet_faults_destroy(lnet);
	/* Tables that are freed after a grace period hold the last references to paths. */
	rcu_barrier();
	lnet_routing_destroy(lnet);
	lnet_routes_destroy(lnet);
	lnet_prober_destroy(lnet);
}

void lnet_instance_stop(struct lnet *lnet)
{
	mutex_lock(&lnet->mutex);
	lnet->running = false;
	percpu_ref_kill(&lnet->active);
	if (lnet->routing) {
		lnet_routing_stop(lnet);
		lnet_routes_clear(lnet);
	}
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
