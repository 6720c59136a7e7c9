// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "lnet/compat/lctl/lctl.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/ping.h"
#include "lnet/monitor/routes.h"
#include "lnet/setup/registry.h"
#include "lnet/topology/route.h"

struct lnet *lnet_lctl_enter(struct net *ns)
{
	struct lnet *lnet = lnet_get(ns);

	if (!lnet)
		return ERR_PTR(-ENETDOWN);
	if (mutex_lock_killable(&lnet->mutex)) {
		lnet_put(lnet);
		return ERR_PTR(-EINTR);
	}
	if (lnet->running)
		return lnet;
	lnet_lctl_leave(lnet, false);
	return ERR_PTR(-ENETDOWN);
}

void lnet_lctl_leave(struct lnet *lnet, bool changed)
{
	lnet->generation += changed;
	mutex_unlock(&lnet->mutex);
	lnet_put(lnet);
}

static void free_ping(struct kref *kref)
{
	kvfree(container_of(kref, struct lnet_lctl_ping, kref));
}

void lnet_lctl_ping_put(struct lnet_lctl_ping *ping)
{
	if (ping)
		kref_put(&ping->kref, free_ping);
}

static void ping_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_lctl_ping *ping = context;

	ping->error = error;
	ping->count = error ? 0 : info->count;
	for (unsigned int i = 0; i < ping->count; i++)
		ping->nid[i] = info->entries[i].nid;
	complete_all(&ping->done);
	lnet_lctl_ping_put(ping);
}

struct lnet_lctl_ping *lnet_lctl_ping_start(struct net *ns, const struct lnet_nid *target,
					    unsigned int timeout_ms)
{
	const struct lnet_ping_spec spec = { .target = *target, .timeout_ms = timeout_ms };
	struct lnet_lctl_ping *ping;
	struct lnet *lnet;
	int error;

	if (!lnet_nid_is_valid(target))
		return ERR_PTR(-EINVAL);
	lnet = lnet_get(ns);
	if (!lnet)
		return ERR_PTR(-ENETDOWN);
	ping = kvzalloc(sizeof(*ping), GFP_KERNEL_ACCOUNT);
	if (!ping) {
		ping = ERR_PTR(-ENOMEM);
	} else if (!percpu_ref_tryget_live(&lnet->active)) {
		kvfree(ping);
		ping = ERR_PTR(-ENETDOWN);
	} else {
		kref_init(&ping->kref);
		kref_get(&ping->kref);
		init_completion(&ping->done);
		error = lnet_ping_start(lnet, &spec, ping_done, ping);
		if (error)
			ping_done(ping, error, NULL);
		percpu_ref_put(&lnet->active);
	}
	lnet_put(lnet);
	return ping;
}

int lnet_lctl_delete_routes(struct lnet *lnet, u32 net, const struct lnet_nid *gateway)
{
	struct lnet_route_info route;
	bool found = false;

	for (unsigned long cursor = 0; lnet_route_next(lnet, &cursor, &route); cursor++) {
		if (net != LNET_NET_ANY && net != route.spec.net)
			continue;
		found = true;
		lnet_route_del(lnet, route.spec.net,
			       lnet_nid_is_any(gateway) ? &route.spec.gateway : gateway);
		cond_resched();
	}
	return found || net == LNET_NET_ANY ? 0 : -ENOENT;
}

void lnet_lctl_declare(struct lnet *lnet, const struct lnet_nid *neighbour, bool up)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, neighbour);

	if (!pni)
		return;
	lnet_health_declare(pni, up);
	lnet_peer_ni_put(pni);
}
