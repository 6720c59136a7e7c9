// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping an instance. */
#include <linux/nodemask.h>

#include "lnet/compat/lustre.h"
#include "lnet/control/family.h"

/* Keeps the instance that a request was authorised for from giving way to another. */
static DEFINE_MUTEX(life_cycle_lock);

static bool has_private_instance(struct net *ns)
{
	struct lnet *lnet = lnet_get(ns);
	bool private = lnet && lnet->ns;

	lockdep_assert_held(&life_cycle_lock);
	if (lnet)
		lnet_put(lnet);
	return private;
}

static int configure(struct lnet_nl_request *request)
{
	struct lnet_configuration how = {
		.from_parameters = request->attrs[LNET_A_INSTANCE_FROM_PARAMETERS],
		.large_nids = request->attrs[LNET_A_INSTANCE_LARGE_NIDS],
	};
	int error = mutex_lock_killable(&life_cycle_lock);

	if (error)
		return error;
	how.private = request->attrs[LNET_A_INSTANCE_PRIVATE] || has_private_instance(request->ns);
	error = lnet_nl_authorize(request, how.private ? request->ns : NULL);
	if (!error)
		error = lnet_configure(request->ns, &how, request->extack);
	mutex_unlock(&life_cycle_lock);
	return error;
}

static const struct nla_policy configure_policy[] = {
	[LNET_A_INSTANCE_PRIVATE] = { .type = NLA_FLAG },
	[LNET_A_INSTANCE_FROM_PARAMETERS] = { .type = NLA_FLAG },
	[LNET_A_INSTANCE_LARGE_NIDS] = { .type = NLA_FLAG },
};

const struct lnet_nl_op lnet_nl_configure = {
	.cmd = LNET_CMD_CONFIGURE,
	.flags = LNET_NL_UNLOCKED | LNET_NL_ANY_TIME,
	LNET_NL_POLICY(configure_policy),
	.run = configure,
};

static int unconfigure(struct lnet_nl_request *request)
{
	int error = mutex_lock_killable(&life_cycle_lock);

	if (error)
		return error;
	error = lnet_nl_authorize(request, has_private_instance(request->ns) ? request->ns : NULL);
	if (!error)
		error = lnet_unconfigure(request->ns, request->extack);
	mutex_unlock(&life_cycle_lock);
	return error;
}

const struct lnet_nl_op lnet_nl_unconfigure = {
	.cmd = LNET_CMD_UNCONFIGURE,
	.flags = LNET_NL_UNLOCKED | LNET_NL_ANY_TIME,
	.run = unconfigure,
};

static int describe(struct lnet_nl_request *request)
{
	struct sk_buff *skb = lnet_nl_reply(request, 64);
	struct lnet *lnet = request->lnet;

	if (!skb)
		return -ENOMEM;
	if ((lnet->ns && nla_put_flag(skb, LNET_A_INSTANCE_PRIVATE)) ||
	    (lnet->large_nids && nla_put_flag(skb, LNET_A_INSTANCE_LARGE_NIDS)) ||
	    nla_put_u32(skb, LNET_A_INSTANCE_GENERATION, lnet->generation) ||
	    nla_put_u32(skb, LNET_A_INSTANCE_CPTS, cfs_cpt_number(cfs_cpt_tab)))
		return -EMSGSIZE;
	return 0;
}

const struct lnet_nl_op lnet_nl_instance_get = { .cmd = LNET_CMD_INSTANCE_GET, .run = describe };
