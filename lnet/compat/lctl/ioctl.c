// SPDX-License-Identifier: GPL-2.0
#include <linux/netlink.h>
#include <linux/nsproxy.h>
#include <linux/uaccess.h>

#include "lnet/compat/lctl/ioctl.h"
#include "lnet/compat/lctl/lctl.h"
#include "lnet/monitor/routes.h"
#include "lnet/setup/registry.h"

#define PING_MAX_MS 180000
#define ROUTE_IS_UP BIT(0)
#define ROUTE_HAS_SEVERAL_HOPS BIT(1)

struct route_data {
	struct lnet_ioctl_header header;
	u32 net, index;
	u64 gateway;
	u32 unused;
	s32 hops;
	u32 priority, flags;
};

struct fault_data {
	u64 source, destination, local, portals;
	u32 types, unused;
	u32 rate, interval_s;
	union {
		u32 failures;
		u32 latency_s;
	};
	u32 random : 1, drop_all : 1;
	u64 room[6];
};

struct fault_counts {
	u64 matched, puts, acks, gets, replies, applied;
	u64 room[7];
};

static int on_route(struct lnet *lnet, enum lnet_ioctl ioctl, struct route_data *data)
{
	const struct lnet_route_spec spec = { .net = data->net,
					      .gateway = lnet_widen(data->gateway),
					      .hops = data->hops,
					      .priority = data->priority };
	struct netlink_ext_ack unread = {};
	struct lnet_route_info route;
	u32 index = 0;

	if (ioctl == LNET_IOCTL_ADD_ROUTE)
		return spec.net == lnet_nid_net(&spec.gateway) ?
			       -EINVAL :
			       lnet_route_add(lnet, &spec, &unread);
	if (ioctl == LNET_IOCTL_DELETE_ROUTE)
		return lnet_lctl_delete_routes(lnet, spec.net, &spec.gateway);
	for (unsigned long cursor = 0; lnet_route_next(lnet, &cursor, &route); cursor++) {
		if (index++ != data->index)
			continue;
		data->net = route.spec.net;
		data->gateway = lnet_narrow(&route.spec.gateway);
		data->hops = route.spec.hops;
		data->priority = route.spec.priority;
		data->flags = (route.state == LNET_ROUTE_UP ? ROUTE_IS_UP : 0) |
			      (route.single_hop ? 0 : ROUTE_HAS_SEVERAL_HOPS);
		return 0;
	}
	return -ENOENT;
}

static int list_fault(struct lnet *lnet, bool delay, u32 index, struct fault_data *rule,
		      struct fault_counts *counts)
{
	struct lnet_lctl_fault fault;

	if (!lnet_lctl_get_fault(lnet, delay, index, &fault))
		return -ENOENT;
	rule->source = lnet_narrow(&fault.source);
	rule->destination = lnet_narrow(&fault.destination);
	rule->local = lnet_narrow(&fault.local);
	rule->portals = fault.portals;
	rule->types = fault.types;
	rule->rate = fault.rate;
	rule->interval_s = fault.interval_s;
	rule->failures = delay ? fault.latency_s : fault.failures;
	rule->random = fault.random;
	rule->drop_all = fault.drop_all;
	*counts = (struct fault_counts){ .matched = fault.matched,
					 .puts = fault.applied_to[LNET_MSG_PUT],
					 .acks = fault.applied_to[LNET_MSG_ACK],
					 .gets = fault.applied_to[LNET_MSG_GET],
					 .replies = fault.applied_to[LNET_MSG_REPLY],
					 .applied = fault.applied };
	return 0;
}

static void read_fault(struct lnet_lctl_fault *fault, const struct fault_data *rule)
{
	fault->source = lnet_widen(rule->source);
	fault->destination = lnet_widen(rule->destination);
	fault->local = lnet_widen(rule->local ?: U64_MAX);
	fault->portals = rule->portals;
	fault->types = rule->types;
	fault->rate = rule->rate;
	fault->interval_s = rule->interval_s;
	if (fault->delay) {
		fault->latency_s = rule->latency_s;
	} else {
		fault->failures = rule->failures;
		fault->random = rule->random;
		fault->drop_all = rule->drop_all;
	}
}

static int on_fault(struct lnet *lnet, struct lnet_ioctl_data *data)
{
	const enum lnet_fault_order order = data->flags % LNET_FAULT_ORDERS;
	struct lnet_lctl_fault fault = { .delay = data->flags >= LNET_FAULT_ORDERS };
	const size_t room = data->header.length - sizeof(*data);
	struct fault_data *rule = (struct fault_data *)data->inlined;
	struct netlink_ext_ack unread = {};
	int result;

	if (data->flags >= 2 * LNET_FAULT_ORDERS)
		return -EINVAL;
	if (order != LNET_FAULT_RESET) {
		if (data->inline_length1 != sizeof(*rule) || room < sizeof(*rule))
			return -EINVAL;
		read_fault(&fault, rule);
	}
	if (order == LNET_FAULT_LIST) {
		if (room < sizeof(*rule) + sizeof(struct fault_counts))
			return -EINVAL;
		return list_fault(lnet, fault.delay, data->count, rule, (void *)(rule + 1));
	}
	/* `del --all` leaves both ends at 0. */
	if (order == LNET_FAULT_DELETE && !rule->source && !rule->destination)
		fault.source = fault.destination = lnet_widen(U64_MAX);
	result = lnet_lctl_change_faults(lnet, order, &fault, &unread);
	data->count = max(result, 0);
	return min(result, 0);
}

static int on_instance(struct lnet *lnet, enum lnet_ioctl ioctl, struct lnet_ioctl_data *data)
{
	struct lnet_nid nid = lnet_widen(data->nid4), source = nid;
	struct netlink_ext_ack unread = {};

	switch (ioctl) {
	case LNET_IOCTL_GET_NID:
		if (!lnet_local_nid(lnet, LNET_NET_ANY, false, data->count, &nid))
			return -ENOENT;
		data->nid4 = lnet_narrow(&nid);
		return 0;
	case LNET_IOCTL_DISTANCE:
		data->words[0] = lnet_distance(lnet, current->nsproxy->net_ns, &nid, &source,
					       &data->words[1]);
		data->nid4 = lnet_narrow(&source);
		return 0;
	case LNET_IOCTL_FAIL:
		return lnet_lctl_fail(lnet, &nid, data->count, &unread);
	case LNET_IOCTL_DECLARE:
		lnet_lctl_declare(lnet, &nid, data->flags);
		return 0;
	case LNET_IOCTL_FAULT:
		return on_fault(lnet, data);
	default:
		return lnet_ioctl_driver(lnet, ioctl, data);
	}
}

static int ping(struct lnet_ioctl_data *data)
{
	const u32 timeout_ms = min_not_zero(data->words[1], (u32)PING_MAX_MS);
	const struct lnet_nid target = lnet_widen(data->nid4);
	const struct lnet_nid loopback = lnet_widen((u64)LNET_NET_LO << 32);
	struct lnet_process_id __user *ids = data->user1;
	struct lnet_lctl_ping *ping;
	int error;

	ping = lnet_lctl_ping_start(current->nsproxy->net_ns, &target, timeout_ms);
	if (IS_ERR(ping))
		return PTR_ERR(ping);
	error = wait_for_completion_killable(&ping->done) ? -EINTR : ping->error ? -EIO : 0;
	data->count = 0;
	/* Here the list begins with 0@lo. */
	for (unsigned int i = 0; !error && i <= ping->count; i++) {
		const struct lnet_nid *nid = i ? &ping->nid[i - 1] : &loopback;
		struct lnet_process_id __user *id = &ids[data->count];

		if (lnet_nid_is_large(nid) || data->count++ >= data->user_length1 / sizeof(*id))
			continue;
		if (put_user(lnet_narrow(nid), &id->nid4) || put_user(LNET_PID_LUSTRE, &id->pid))
			error = -EFAULT;
	}
	lnet_lctl_ping_put(ping);
	return error;
}

static int run_locked(enum lnet_ioctl ioctl, struct lnet_ioctl_header *header)
{
	struct lnet *lnet = lnet_lctl_enter(current->nsproxy->net_ns);
	int error;

	if (IS_ERR(lnet))
		return PTR_ERR(lnet);
	if (ioctl >= LNET_IOCTL_ADD_ROUTE)
		error = on_route(lnet, ioctl, container_of(header, struct route_data, header));
	else
		error = on_instance(lnet, ioctl, lnet_ioctl_data(header));
	lnet_lctl_leave(lnet, ioctl == LNET_IOCTL_ADD_ROUTE || ioctl == LNET_IOCTL_DELETE_ROUTE ||
				      ioctl == LNET_IOCTL_FAULT || ioctl == LNET_IOCTL_FAIL);
	return error;
}

int lnet_ioctl(unsigned int command, struct lnet_ioctl_header *header)
{
	struct lnet_ioctl_data *data = lnet_ioctl_data(header);
	const enum lnet_ioctl ioctl = _IOC_NR(command);
	struct net *ns = current->nsproxy->net_ns;
	struct netlink_ext_ack unread = {};

	switch (_IOC_TYPE(command) == 'e' ? _IOC_NR(command) : 0) {
	case LNET_IOCTL_CONFIGURE:
		return lnet_configure(ns,
				      &(struct lnet_configuration){ .from_parameters =
									    !data || !data->flags },
				      &unread);
	case LNET_IOCTL_UNCONFIGURE:
		return lnet_unconfigure(ns, &unread);
	case LNET_IOCTL_PING:
		return data ? ping(data) : -EINVAL;
	case LNET_IOCTL_GET_NID:
	case LNET_IOCTL_FAIL:
	case LNET_IOCTL_DECLARE:
	case LNET_IOCTL_DISTANCE:
	case LNET_IOCTL_FAULT:
	case LNET_IOCTL_CONFIRM_NID ... LNET_IOCTL_GET_NEIGHBOUR:
	case LNET_IOCTL_ADD_INTERFACE ... LNET_IOCTL_GET_INTERFACE:
		return data ? run_locked(ioctl, header) : -EINVAL;
	case LNET_IOCTL_ADD_ROUTE ... LNET_IOCTL_GET_ROUTE:
		return header->length >= sizeof(struct route_data) ? run_locked(ioctl, header) :
								     -EINVAL;
	default:
		return -ENOIOCTLCMD;
	}
}
