// SPDX-License-Identifier: GPL-2.0
/* As much of stock's netlink family `lnet` as lctl needs, and its commands that change things. */
#include <linux/module.h>
#include <lnet/kernel.h>

#include "lnet/compat/lctl/request.h"
#include "lnet/monitor/routes.h"
#include "lnet/setup/registry.h"

static int configure(struct sk_buff *skb, struct genl_info *info)
{
	u16 flags = info->nlhdr->nlmsg_flags;
	struct lnet_configuration how = { .from_parameters = !(flags & NLM_F_EXCL),
					  .large_nids = flags & NLM_F_APPEND };

	if (flags & NLM_F_CREATE)
		return lnet_configure(genl_info_net(info), &how, info->extack);
	return lnet_unconfigure(genl_info_net(info), info->extack);
}

static u32 number_of(struct lnet_scalars request, const char *key, u32 otherwise)
{
	return lnet_scalar_number(lnet_scalar_find(request, key), otherwise);
}

static int change_route(struct lnet *lnet, struct lnet_scalars request, struct genl_info *info)
{
	const struct nlattr *net = lnet_scalar_find(request, "net");
	const struct nlattr *gateway = lnet_scalar_find(request, "gateway");
	struct lnet_route_spec spec = { .net = lnet_scalar_net(net),
					.hops = number_of(request, "hop", LNET_HOPS_UNSET),
					.priority = number_of(request, "priority", 0) };
	const u16 flags = info->nlhdr->nlmsg_flags;
	char state[LNET_NID_TEXT_SIZE];
	int error;

	if ((net && spec.net == LNET_NET_ANY) || !gateway ||
	    !lnet_scalar_nid(gateway, &spec.gateway)) {
		GENL_SET_ERR_MSG(info, "that is not a net and a gateway");
		return -ENODEV;
	}
	if (flags & NLM_F_REPLACE) {
		lnet_lctl_declare(
			lnet, &spec.gateway,
			strcmp(lnet_scalar_text(lnet_scalar_find(request, "state"), state),
			       "down"));
		return 0;
	}
	if (!(flags & NLM_F_CREATE)) {
		error = lnet_lctl_delete_routes(lnet, spec.net, &spec.gateway);
		if (error)
			GENL_SET_ERR_MSG(info, "failed to delete route");
		return error;
	}
	if (spec.net == lnet_nid_net(&spec.gateway)) {
		GENL_SET_ERR_MSG(info, "invalid settings for route creation");
		return -EINVAL;
	}
	return lnet_route_add(lnet, &spec, info->extack);
}

static int fail(struct lnet *lnet, struct lnet_scalars request, struct genl_info *info)
{
	const struct nlattr *scalar = lnet_scalar_find(request, "nid");
	struct lnet_nid nid;

	if (!scalar || !lnet_scalar_nid(scalar, &nid))
		return -EINVAL;
	return lnet_lctl_fail(lnet, &nid, number_of(request, "threshold", U32_MAX), info->extack);
}

static int change_faults(struct lnet *lnet, struct lnet_scalars request, struct genl_info *info)
{
	const u32 order = number_of(request, "rule_type", U32_MAX);
	const bool delay = order >= LNET_FAULT_ORDERS;
	struct lnet_lctl_fault fault = {
		.delay = delay,
		.portals = lnet_scalar_number(lnet_scalar_find(request, "fa_ptl_mask"), 0),
		.types = number_of(request, "fa_msg_mask", 0),
		.rate = number_of(request, delay ? "la_rate" : "da_rate", 0),
		.interval_s = number_of(request, delay ? "la_interval" : "da_interval", 0),
		.latency_s = number_of(request, "la_latency", 0),
		.failures = number_of(request, "da_health_error_mask", 0),
		.random = number_of(request, "da_random", 0),
		.drop_all = number_of(request, "da_drop_all", 0),
	};
	int result;

	if (order >= 2 * LNET_FAULT_ORDERS ||
	    !lnet_scalar_nid(lnet_scalar_find(request, "fa_src"), &fault.source) ||
	    !lnet_scalar_nid(lnet_scalar_find(request, "fa_dst"), &fault.destination) ||
	    !lnet_scalar_nid(lnet_scalar_find(request, "fa_local_nid"), &fault.local))
		return -EINVAL;
	result = lnet_lctl_change_faults(lnet, order % LNET_FAULT_ORDERS, &fault, info->extack);
	if (!result && order % LNET_FAULT_ORDERS == LNET_FAULT_DELETE)
		return -ENOENT;
	return min(result, 0);
}

static int change(struct sk_buff *skb, struct genl_info *info)
{
	const struct lnet_scalars request = lnet_scalars_of(info->nlhdr);
	struct lnet *lnet = lnet_lctl_enter(genl_info_net(info));
	int error;

	if (IS_ERR(lnet)) {
		GENL_SET_ERR_MSG(info, "Network is down");
		return PTR_ERR(lnet);
	}
	if (info->genlhdr->cmd == LNET_LCTL_ROUTES)
		error = change_route(lnet, request, info);
	else if (info->genlhdr->cmd == LNET_LCTL_FAIL)
		error = fail(lnet, request, info);
	else
		error = change_faults(lnet, request, info);
	lnet_lctl_leave(lnet, !error);
	return error;
}

#define DUMP                                                                                 \
	.start = lnet_lctl_start_dump, .dumpit = lnet_lctl_dump, .done = lnet_lctl_end_dump, \
	.validate = GENL_DONT_VALIDATE_DUMP

static const struct genl_ops operations[] = {
	{ .cmd = LNET_LCTL_CONFIGURE, .flags = GENL_ADMIN_PERM, .doit = configure },
	{ .cmd = LNET_LCTL_NETS, DUMP },
	{ .cmd = LNET_LCTL_ROUTES, .flags = GENL_ADMIN_PERM, .doit = change, DUMP },
	{ .cmd = LNET_LCTL_PING, .flags = GENL_ADMIN_PERM, DUMP },
	{ .cmd = LNET_LCTL_DISTANCE, DUMP },
	{ .cmd = LNET_LCTL_FAIL, .flags = GENL_ADMIN_PERM, .doit = change },
	{ .cmd = LNET_LCTL_FAULT, .flags = GENL_ADMIN_PERM, .doit = change, DUMP },
};

/* Nothing is sent to these. A program joins one first, and without it would wait for ever. */
static const struct genl_multicast_group groups[] = {
	{ "ip2net" }, { "net" },      { "peer" },	{ "route" },
	{ "ping" },   { "discover" }, { "cpt-of-nid" }, { "dbg-recov" },
	{ "fault" },  { "routing" },  { "buffers" },	{ "numa" },
};

struct genl_family lnet_lctl_family = { .name = "lnet",
					.version = 5,
					.module = THIS_MODULE,
					.netnsok = true,
					.parallel_ops = true,
					.ops = operations,
					.n_ops = ARRAY_SIZE(operations),
					.mcgrps = groups,
					.n_mcgrps = ARRAY_SIZE(groups),
					LNET_GENL_LAX_BELOW(LNET_LCTL_FAULT + 1) };

int lnet_lctl_init(void)
{
	return genl_register_family(&lnet_lctl_family);
}

void lnet_lctl_exit(void)
{
	genl_unregister_family(&lnet_lctl_family);
}
