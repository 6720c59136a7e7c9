// SPDX-License-Identifier: GPL-2.0
/* This node's NIDs, and how far others are from them. */
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <net/net_namespace.h>

#include "lnet/compat/calls.h"
#include "lnet/topology/ni.h"
#include "lnet/monitor/routes.h"

/* Among targets at one distance, Lustre prefers the lowest order. */
enum {
	ORDER_LOOPBACK,
	ORDER_OWN_NID,
	ORDER_FIRST_NI,
};
#define ORDER_OTHER_NAMESPACE 0xffff0000U

static bool local_nid_dist_zero = true;
module_param(local_nid_dist_zero, bool, 0444);
MODULE_PARM_DESC(local_nid_dist_zero, "Lustre reaches this node's own NIDs through 0@lo");

bool lnet_local_nid(struct lnet *lnet, u32 net, bool large, unsigned int index,
		    struct lnet_nid *nid)
{
	const struct lnet_ni *ni;
	bool found = false;

	rcu_read_lock();
	lnet_for_each_ni(ni, lnet) {
		if ((net != LNET_NET_ANY && lnet_ni_net(ni) != net) ||
		    (!large && lnet_nid_is_large(&ni->iface.nid)) || index--)
			continue;
		*nid = ni->iface.nid;
		found = true;
		break;
	}
	rcu_read_unlock();
	return found;
}

static bool host_nid(u32 net, bool large, unsigned int index, struct lnet_nid *nid)
{
	struct lnet *lnet = lnet_host_enter();
	bool found;

	if (!lnet)
		return false;
	found = lnet_local_nid(lnet, net, large, index, nid);
	lnet_host_leave(lnet);
	return found;
}

int lnet_host_id(unsigned int index, struct lnet_processid *id, bool large)
{
	if (!host_nid(LNET_NET_ANY, large, index, &id->nid))
		return -ENOENT;
	id->pid = LNET_PID_LUSTRE;
	return 0;
}

int LNetFetchNIDs(int (*visit)(void *context, struct lnet_nid *nid), u32 net, void *context)
{
	struct lnet_nid nid;
	int result = 0;

	for (unsigned int i = 0; result >= 0 && host_nid(net, true, i, &nid); i++)
		result = visit(context, &nid);
	return min(result, 0);
}
EXPORT_SYMBOL(LNetFetchNIDs);

void LNetLocalPrimaryNID(struct lnet_nid *nid)
{
	host_nid(LNET_NET_ANY, true, 1, nid);
}
EXPORT_SYMBOL(LNetLocalPrimaryNID);

bool lnet_host_has_nid(const struct lnet_nid *nid)
{
	struct lnet *lnet = lnet_host_enter();
	bool local;

	if (!lnet)
		return false;
	rcu_read_lock();
	local = lnet_ni_find(lnet, nid);
	rcu_read_unlock();
	lnet_host_leave(lnet);
	return local;
}

int LNetHasLocalNet(u32 net)
{
	struct lnet_nid nid;

	return net != LNET_NET_ANY && host_nid(net, true, 0, &nid);
}
EXPORT_SYMBOL(LNetHasLocalNet);

/* Under RCU. Without an NI on @net, @order is one that follows every NI's. */
static bool source_on(struct lnet *lnet, const struct net *ns, u32 net, struct lnet_nid *source,
		      u32 *order)
{
	const struct lnet_ni *ni;

	*order = ORDER_FIRST_NI;
	lnet_for_each_ni(ni, lnet) {
		if (lnet_ni_net(ni) == net) {
			*source = ni->iface.nid;
			if (ns && !net_eq(ni->iface.ns, ns))
				*order += ORDER_OTHER_NAMESPACE;
			return true;
		}
		++*order;
	}
	return false;
}

int lnet_distance(struct lnet *lnet, const struct net *ns, const struct lnet_nid *target,
		  struct lnet_nid *source, u32 *order)
{
	int distance = -EHOSTUNREACH;
	struct lnet_route_info route;
	u32 gateway_order;

	rcu_read_lock();
	if (lnet_ni_find(lnet, target)) {
		*source = *target;
		*order = lnet_nid_is_lo(target) ? ORDER_LOOPBACK : ORDER_OWN_NID;
		distance = !local_nid_dist_zero;
	} else if (source_on(lnet, ns, lnet_nid_net(target), source, order)) {
		distance = 1;
	} else if (lnet_route_best(lnet, lnet_nid_net(target), &route) &&
		   source_on(lnet, ns, lnet_nid_net(&route.spec.gateway), source, &gateway_order)) {
		distance = max(route.spec.hops, 1) + 1;
	}
	rcu_read_unlock();
	return distance;
}

int lnet_host_distance(const struct lnet_nid *target, struct lnet_nid *source, u32 *order)
{
	struct lnet *lnet = lnet_host_enter();
	struct lnet_nid found_source;
	u32 found_order;
	int distance;

	if (!lnet)
		return -EHOSTUNREACH;
	distance = lnet_distance(lnet, current->nsproxy ? current->nsproxy->net_ns : NULL, target,
				 &found_source, &found_order);
	lnet_host_leave(lnet);
	if (distance >= 0 && source)
		*source = found_source;
	if (distance >= 0 && order)
		*order = found_order;
	return distance;
}
