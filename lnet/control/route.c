// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <uapi/lnet/routing.h>

#include "lnet/monitor/drain.h"
#include "lnet/control/netlink.h"
#include "lnet/monitor/routes.h"
#include "lnet/router/router.h"
#include "lnet/topology/route.h"

static const struct nla_policy route_policy[] = {
	[LNET_A_ROUTE_NET] = { .type = NLA_U32 },
	[LNET_A_ROUTE_GATEWAY] = LNET_NLA_NID,
	[LNET_A_ROUTE_HOPS] = { .type = NLA_S32 },
	[LNET_A_ROUTE_PRIORITY] = { .type = NLA_U32 },
	/* Only adding reads it. */
	[LNET_A_ROUTE_BY_NID] = { .type = NLA_FLAG },
};

static int read_name(struct lnet_nl_request *request, struct lnet_route_spec *spec)
{
	if (lnet_nl_lacks(request, LNET_A_ROUTE_NET) ||
	    lnet_nl_lacks(request, LNET_A_ROUTE_GATEWAY))
		return -EINVAL;
	spec->net = nla_get_u32(request->attrs[LNET_A_ROUTE_NET]);
	spec->gateway = *lnet_nla_nid(request->attrs[LNET_A_ROUTE_GATEWAY]);
	return 0;
}

static void read_rank(struct nlattr **attrs, struct lnet_route_spec *spec)
{
	if (attrs[LNET_A_ROUTE_HOPS])
		spec->hops = nla_get_s32(attrs[LNET_A_ROUTE_HOPS]);
	if (attrs[LNET_A_ROUTE_PRIORITY])
		spec->priority = nla_get_u32(attrs[LNET_A_ROUTE_PRIORITY]);
}

static int route_add(struct lnet_nl_request *request)
{
	struct lnet_route_spec spec = { .hops = LNET_HOPS_UNSET,
					.by_nid = request->attrs[LNET_A_ROUTE_BY_NID] };

	read_rank(request->attrs, &spec);
	return read_name(request, &spec) ?: lnet_route_add(request->lnet, &spec, request->extack);
}

static int route_del(struct lnet_nl_request *request)
{
	struct lnet_route_spec spec;
	int error = read_name(request, &spec);

	if (error)
		return error;
	/* Scripts count on an unknown gateway to a routed net being no error. */
	if (lnet_route_del(request->lnet, spec.net, &spec.gateway) &&
	    !lnet_route_exists(request->lnet, spec.net))
		return lnet_nl_refuse(request, -ENOENT, NULL, "There is no route to that net");
	return 0;
}

static int route_set(struct lnet_nl_request *request)
{
	struct lnet_route_info info;
	struct lnet_route_spec name;
	int error = read_name(request, &name);

	if (error)
		return error;
	if (lnet_route_get(request->lnet, name.net, &name.gateway, &info))
		return lnet_nl_refuse(request, -ENOENT, NULL, "There is no such route");
	read_rank(request->attrs, &info.spec);
	return lnet_route_set(request->lnet, &info.spec, request->extack);
}

static int put_route(struct lnet_nl_dump *dump, void *object)
{
	const struct lnet_route_info *info = object;
	u64 since_ms = ktime_to_ms(ktime_get_real()) - (lnet_now_ms() - info->since);
	struct sk_buff *skb = dump->skb;

	if (nla_put_u32(skb, LNET_A_ROUTE_NET, info->spec.net) ||
	    lnet_nla_put_nid(skb, LNET_A_ROUTE_GATEWAY, &info->spec.gateway) ||
	    nla_put_s32(skb, LNET_A_ROUTE_HOPS, info->spec.hops) ||
	    nla_put_u32(skb, LNET_A_ROUTE_PRIORITY, info->spec.priority) ||
	    (info->single_hop && nla_put_flag(skb, LNET_A_ROUTE_SINGLE_HOP)) ||
	    nla_put_u64_64bit(skb, LNET_A_ROUTE_SINCE, div_u64(since_ms, MSEC_PER_SEC),
			      LNET_A_ROUTE_PAD))
		return -EMSGSIZE;
	if (info->state == LNET_ROUTE_UP)
		return nla_put_flag(skb, LNET_A_ROUTE_UP);
	return nla_put_string(skb, LNET_A_ROUTE_REASON, lnet_route_state_text(info->state));
}

static bool is_wanted(const struct lnet_nl_dump *dump, const struct lnet_route_spec *spec)
{
	const struct lnet_nid *gateway = lnet_nla_nid(dump->attrs[LNET_A_ROUTE_GATEWAY]);
	const struct nlattr *net = dump->attrs[LNET_A_ROUTE_NET];
	struct lnet_nid wanted, found;

	if (net && nla_get_u32(net) != spec->net)
		return false;
	if (!gateway)
		return true;
	lnet_peer_primary(dump->lnet, gateway, &wanted);
	lnet_peer_primary(dump->lnet, &spec->gateway, &found);
	return lnet_nid_equal(&wanted, &found);
}

static int route_dump(struct lnet_nl_dump *dump)
{
	struct lnet_route_info info;

	for (; lnet_route_next(dump->lnet, dump->cursor, &info); ++*dump->cursor)
		if (is_wanted(dump, &info.spec) && lnet_nl_dump_one(dump, put_route, &info))
			return -EMSGSIZE;
	return 0;
}

static int put_pool(struct sk_buff *skb, const struct lnet_router_info *info,
		    enum lnet_pool_kind kind)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_ROUTER_TINY + kind);

	if (!nest || nla_put_u32(skb, LNET_A_POOL_BUFFERS, info->pool[kind].buffers) ||
	    nla_put_u32(skb, LNET_A_POOL_PAGES,
			DIV_ROUND_UP(lnet_pool_buffer_size(kind), PAGE_SIZE)) ||
	    nla_put_s32(skb, LNET_A_POOL_CREDITS, info->pool[kind].credits) ||
	    nla_put_s32(skb, LNET_A_POOL_MIN_CREDITS, info->pool[kind].min_credits) ||
	    nla_put_u64_64bit(skb, LNET_A_POOL_BYTES, info->pool[kind].bytes, LNET_A_POOL_PAD))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int router_get(struct lnet_nl_request *request)
{
	struct sk_buff *skb = lnet_nl_reply(request, 256);
	struct lnet_router_info info;
	int error, kind;

	if (!skb)
		return -ENOMEM;
	lnet_router_read(request->lnet, &info);
	error = nla_put_u32(skb, LNET_A_ROUTER_STATE, info.state);
	if (!error)
		error = nla_put_u8(skb, LNET_A_ROUTER_DRAINED, request->lnet->router_drained);
	if (!error && info.turned_off)
		error = nla_put_flag(skb, LNET_A_ROUTER_TURNED_OFF);
	for (kind = 0; kind < LNET_POOLS && !error; kind++)
		error = put_pool(skb, &info, kind);
	return error;
}

static const struct nla_policy pool_policy[] = {
	[LNET_A_POOL_BUFFERS] = { .type = NLA_U32 },
};

static const struct nla_policy router_policy[] = {
	[LNET_A_ROUTER_STATE] = NLA_POLICY_MAX(NLA_U32, LNET_ROUTER_ON),
	[LNET_A_ROUTER_TINY] = NLA_POLICY_NESTED(pool_policy),
	[LNET_A_ROUTER_SMALL] = NLA_POLICY_NESTED(pool_policy),
	[LNET_A_ROUTER_LARGE] = NLA_POLICY_NESTED(pool_policy),
	[LNET_A_ROUTER_DRAINED] = NLA_POLICY_MAX(NLA_U8, 1),
};

static int router_set(struct lnet_nl_request *request)
{
	const struct nlattr *state = request->attrs[LNET_A_ROUTER_STATE];
	const struct nlattr *drained = request->attrs[LNET_A_ROUTER_DRAINED];
	const struct nlattr *counts[LNET_POOLS];
	int kind;

	for (kind = 0; kind < LNET_POOLS; kind++) {
		const struct nlattr *pool = request->attrs[LNET_A_ROUTER_TINY + kind];

		counts[kind] = pool ? nla_find_nested(pool, LNET_A_POOL_BUFFERS) : NULL;
		if (counts[kind] && nla_get_u32(counts[kind]) > LNET_POOL_BUFFERS_MAX)
			return lnet_nl_refuse(request, -ENOMEM, counts[kind],
					      "A pool has at most 16777216 buffers");
	}
	for (kind = 0; kind < LNET_POOLS; kind++)
		if (counts[kind])
			lnet_router_set_buffers(request->lnet, kind, nla_get_u32(counts[kind]));
	if (drained)
		lnet_drain_router(request->lnet, nla_get_u8(drained));
	if (state)
		lnet_router_enable(request->lnet, nla_get_u32(state));
	return 0;
}

const struct lnet_nl_op lnet_nl_route_add = {
	.cmd = LNET_CMD_ROUTE_ADD,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(route_policy),
	.run = route_add,
};

const struct lnet_nl_op lnet_nl_route_del = {
	.cmd = LNET_CMD_ROUTE_DEL,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(route_policy),
	.run = route_del,
};

const struct lnet_nl_op lnet_nl_route_set = {
	.cmd = LNET_CMD_ROUTE_SET,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(route_policy),
	.run = route_set,
};

const struct lnet_nl_op lnet_nl_route_dump = {
	.cmd = LNET_CMD_ROUTE_DUMP,
	LNET_NL_POLICY(route_policy),
	.dump = route_dump,
};

const struct lnet_nl_op lnet_nl_router_get = {
	.cmd = LNET_CMD_ROUTER_GET,
	.run = router_get,
};

const struct lnet_nl_op lnet_nl_router_set = {
	.cmd = LNET_CMD_ROUTER_SET,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(router_policy),
	.run = router_set,
};
