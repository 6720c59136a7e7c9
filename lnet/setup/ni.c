// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/device.h"
#include "lnet/monitor/discovery.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/routes.h"
#include "lnet/portal/portal.h"
#include "lnet/router/router.h"
#include "lnet/setup/ni.h"
#include "lnet/topology/route.h"
#include "lnet/topology/source_routing.h"
#include "lnet/transfer/credits.h"
#include "lnet/transfer/fault.h"
#include "lnet/transfer/responder.h"

static bool ni_has_device(const struct lnet_ni *ni)
{
	return ni->driver->type != LNET_TYPE_LO;
}

static void ni_released(struct percpu_ref *ref)
{
	complete(&container_of(ref, struct lnet_ni, ref)->released);
}

static void ni_free(struct lnet_ni *ni)
{
	percpu_ref_exit(&ni->ref);
	free_percpu(ni->stats);
	kfree(ni);
}

static struct lnet_ni *ni_alloc(struct lnet *lnet, const struct lnet_ni_spec *spec)
{
	const struct lnet_ni *sibling = lnet_ni_first_on_net(lnet, spec->net);
	const unsigned int partitions = hweight64(spec->cpts) ?: lnet_nr_partitions;
	struct lnet_ni *ni =
		lnet_alloc(lnet, GFP_KERNEL, kzalloc, struct_size(ni, credits, partitions));

	if (!ni)
		return NULL;
	ni->stats = lnet_alloc(lnet, GFP_KERNEL, alloc_percpu_gfp, struct lnet_ni_stats);
	if (!ni->stats || percpu_ref_init(&ni->ref, ni_released, 0, GFP_KERNEL)) {
		free_percpu(ni->stats);
		kfree(ni);
		return NULL;
	}
	ni->lnet = lnet;
	ni->driver = spec->driver;
	ni->cpts = spec->cpts;
	ni->nr_credits = partitions;
	ni->drained = spec->drained;
	ni->last_pinged = lnet_now_ms();
	init_completion(&ni->released);
	spin_lock_init(&ni->lock);
	lnet_health_init(&ni->health, true);
	lnet_nid_set_any(&ni->witness);

	lnet_nid_set_net(&ni->iface.nid, spec->net);
	ni->iface.ns = spec->ns;
	ni->iface.memcg = lnet->memcg;
	lnet_iface_place(&ni->iface, NUMA_NO_NODE);
	ni->iface.incarnation = ktime_get_real_ns();
	ni->iface.tunables = sibling ? sibling->iface.tunables : spec->tunables;
	memcpy(ni->iface.options, spec->options, sizeof(spec->options));
	return ni;
}

/* A device's further addresses must be asked for @by_nid. */
static int check_room(struct lnet *lnet, const struct lnet_ni *new, bool by_nid,
		      struct netlink_ext_ack *extack)
{
	u32 limit = lnet_ping_room(lnet);
	const struct lnet_ni *ni;
	unsigned int count = 0;
	bool routed;

	lnet_for_each_ni(ni, lnet) {
		count++;
		if (lnet_nid_equal(&ni->iface.nid, &new->iface.nid) ||
		    (!by_nid && lnet_ni_net(ni) == lnet_ni_net(new) &&
		     ni->iface.ns == new->iface.ns && ni->iface.nid.size == new->iface.nid.size &&
		     !strcmp(ni->iface.name, new->iface.name))) {
			NL_SET_ERR_MSG(extack, "the interface is already on this net");
			return -EEXIST;
		}
	}
	if (count >= limit) {
		NL_SET_ERR_MSG(extack, "this node has as many NIs as max_interfaces allows");
		return -ENOSPC;
	}

	rcu_read_lock();
	routed = lnet_route_exists(lnet, lnet_ni_net(new));
	rcu_read_unlock();
	if (routed) {
		NL_SET_ERR_MSG(extack, "there are routes to this net: delete them first");
		return -EUSERS;
	}
	return 0;
}

static void mark_self(struct lnet_ni *ni, bool is_self)
{
	struct lnet_peer_ni *pni;

	mutex_lock(&ni->lnet->peers.lock);
	pni = lnet_peer_ni_find(ni->lnet, &ni->iface.nid);
	if (pni && ni_has_device(ni))
		WRITE_ONCE(pni->is_self, is_self);
	mutex_unlock(&ni->lnet->peers.lock);
}

/* The driver may receive as soon as it starts, but nothing is sent before the NI is listed. */
static int ni_start(struct lnet_ni *ni, struct netlink_ext_ack *extack)
{
	struct lnet_tunables *tunables = &ni->iface.tunables;
	int error = 0;

	if (ni_has_device(ni)) {
		lnet_device_attach(ni);
		error = lnet_source_routing_update(ni);
	}
	if (!error)
		error = ni->driver->start(&ni->iface, extack);
	if (error) {
		WRITE_ONCE(ni->stopping, true);
		lnet_source_routing_leave(ni);
		if (ni_has_device(ni))
			lnet_device_detach(ni);
		return error;
	}
	if (ni_has_device(ni)) {
		tunables->credits = max(tunables->credits, 1);
		tunables->peer_credits = max(tunables->peer_credits, 1);
	}
	lnet_credits_start(ni);
	return 0;
}

static void resize_credits(struct lnet_peer_ni *hop, void *context)
{
	const struct lnet_ni *ni = context;

	if (lnet_nid_net(&hop->nid) == lnet_ni_net(ni))
		lnet_credits_resize(hop, ni->iface.tunables.peer_credits);
}

static void nets_changed(struct lnet *lnet)
{
	lnet_routes_nets_changed(lnet);
	lnet_router_nets_changed(lnet);
}

static void ni_publish(struct lnet_ni *ni)
{
	struct lnet *lnet = ni->lnet;
	bool new_net = !lnet_ni_first_on_net(lnet, lnet_ni_net(ni));

	if (new_net)
		lnet_peer_nis_walk(lnet, resize_credits, ni);
	list_add_tail_rcu(&ni->node, &lnet->nis);
	mark_self(ni, true);
	lnet_discovery_hold_all(lnet);
	lnet_outdate_tables(lnet);
	if (new_net)
		nets_changed(lnet);
	lnet_announce(lnet);
	lnet_hooks.net_changed(lnet, lnet_ni_net(ni));
}

struct lnet_ni *lnet_ni_add(struct lnet *lnet, const struct lnet_ni_spec *spec,
			    struct netlink_ext_ack *extack)
{
	struct lnet_ni *ni;
	int error = 0;

	lockdep_assert_held(&lnet->mutex);
	ni = ni_alloc(lnet, spec);
	if (!ni)
		return ERR_PTR(-ENOMEM);
	if (ni_has_device(ni))
		error = lnet_device_resolve(spec, lnet->large_nids, &ni->iface, extack);
	if (!error)
		error = check_room(lnet, ni, !lnet_nid_is_any(&spec->nid), extack);
	if (!error)
		error = ni_start(ni, extack);
	if (error) {
		ni_free(ni);
		return ERR_PTR(error);
	}
	__module_get(ni->driver->owner);
	ni_publish(ni);
	return ni;
}

static void evict_queued(struct lnet_peer_ni *hop, void *ni)
{
	lnet_credits_evict(hop, ni);
}

/* A message can reach any of these places just after it was searched, so they are searched again. */
static void ni_empty(struct lnet_ni *ni)
{
	struct lnet *lnet = ni->lnet;

	do {
		lnet_faults_flush(lnet);
		lnet_portals_flush(lnet, ni);
		lnet_peer_nis_walk(lnet, evict_queued, ni);
	} while (!wait_for_completion_timeout(&ni->released, HZ / 5));
}

void lnet_ni_del(struct lnet_ni *ni)
{
	struct lnet *lnet = ni->lnet;

	lockdep_assert_held(&lnet->mutex);
	list_del_rcu(&ni->node);
	mark_self(ni, false);
	lnet_outdate_tables(lnet);
	if (!lnet_ni_first_on_net(lnet, lnet_ni_net(ni)))
		nets_changed(lnet);
	lnet_announce(lnet);
	lnet_hooks.net_changed(lnet, lnet_ni_net(ni));

	WRITE_ONCE(ni->stopping, true);
	lnet_recovery_forget(lnet, &ni->health);
	percpu_ref_kill(&ni->ref);
	ni->driver->stop(&ni->iface);
	/* The reference count drains only after a grace period, which also ends selection's use. */
	ni_empty(ni);
	lnet_credits_stop(ni);
	ni->driver->release(&ni->iface);
	lnet_source_routing_leave(ni);
	if (ni_has_device(ni))
		lnet_device_detach(ni);

	lnet_driver_put(ni->driver);
	ni_free(ni);
}
