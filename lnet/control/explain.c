// SPDX-License-Identifier: GPL-2.0
/* Why a message would take the path that it would. */
#include <linux/slab.h>
#include <uapi/lnet/rules.h>

#include "lnet/control/window_report.h"
#include "lnet/control/netlink.h"
#include "lnet/path/selector.h"

/* Room for one candidate's attributes. A ranking of them must fit a nest's 16-bit length. */
#define CANDIDATE_SIZE 320
static_assert(CANDIDATE_SIZE * UDSP_PATHS_MAX < U16_MAX);

static const struct nla_policy explain_policy[] = {
	[LNET_A_EXPLAIN_TARGET] = LNET_NLA_NID,
	[LNET_A_EXPLAIN_SOURCE] = LNET_NLA_NID,
	[LNET_A_EXPLAIN_PORTAL] = NLA_POLICY_MAX(NLA_U32, LNET_PORTALS - 1),
	[LNET_A_EXPLAIN_ORIGIN] = LNET_NLA_NID,
	[LNET_A_EXPLAIN_NUMA_NODE] = { .type = NLA_U32 },
};

static int put_flag(struct sk_buff *skb, int type, bool set)
{
	return set ? nla_put_flag(skb, type) : 0;
}

static int put_rule(struct sk_buff *skb, int type, u16 rule)
{
	return rule == UDSP_NO_RULE ? 0 : nla_put_u32(skb, type, rule);
}

static int put_end(struct sk_buff *skb, int type, const struct udsp_end_facts *end)
{
	struct nlattr *nest;

	nest = nla_nest_start(skb, type);
	if (!nest || lnet_nla_put_nid(skb, LNET_A_END_NID, &end->nid) ||
	    nla_put_s32(skb, LNET_A_END_HEALTH, end->health) ||
	    nla_put_s32(skb, LNET_A_END_CREDITS, end->credits) ||
	    nla_put_s32(skb, LNET_A_END_NET_PRIORITY, end->net_priority) ||
	    nla_put_s32(skb, LNET_A_END_NID_PRIORITY, end->nid_priority) ||
	    put_flag(skb, LNET_A_END_FAILED, end->failed))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_candidate(struct sk_buff *skb, const struct udsp_candidate *candidate)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_RANKING_CANDIDATE);

	if (!nest || put_end(skb, LNET_A_CANDIDATE_SOURCE, &candidate->source) ||
	    put_end(skb, LNET_A_CANDIDATE_TARGET, &candidate->hop) ||
	    (candidate->routed &&
	     put_end(skb, LNET_A_CANDIDATE_DESTINATION, &candidate->destination)) ||
	    nla_put_u32(skb, LNET_A_CANDIDATE_STATE, candidate->state) ||
	    nla_put_u32(skb, LNET_A_CANDIDATE_NUMA_DISTANCE, candidate->numa_distance) ||
	    put_flag(skb, LNET_A_CANDIDATE_PAIRED, candidate->paired) ||
	    nla_put_string(skb, LNET_A_CANDIDATE_CRITERION,
			   udsp_criterion_text(candidate->criterion)) ||
	    put_rule(skb, LNET_A_CANDIDATE_RULE, candidate->rule))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_ranking(struct sk_buff *skb, const struct lnet_explanation *why)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_EXPLAIN_PATHS);

	if (!nest || nla_put_u32(skb, LNET_A_RANKING_TOTAL, why->total))
		return -EMSGSIZE;
	for (u32 i = 0; i < why->count; i++) {
		if (put_candidate(skb, &why->candidate[i]))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

static int reply(struct lnet_nl_request *request, const struct lnet_explanation *why,
		 const char *wait)
{
	struct sk_buff *skb = lnet_nl_reply(request, (why->count + 1) * CANDIDATE_SIZE);

	if (!skb)
		return -ENOMEM;
	if (put_flag(skb, LNET_A_EXPLAIN_MULTI_RAIL, why->multi_rail) ||
	    put_flag(skb, LNET_A_EXPLAIN_PINNED, why->pinned) ||
	    put_rule(skb, LNET_A_EXPLAIN_EXPEDITE_RULE, why->expedite_rule) ||
	    put_rule(skb, LNET_A_EXPLAIN_GATEWAY_RULE, why->candidate->gateway_rule) ||
	    nla_put_string(skb, LNET_A_EXPLAIN_WAIT, wait) || put_ranking(skb, why))
		return -EMSGSIZE;
	return 0;
}

static int describe_message(struct lnet_nl_request *request, struct lnet_path_spec *message)
{
	const struct nlattr *node = request->attrs[LNET_A_EXPLAIN_NUMA_NODE];
	struct nlattr **attrs = request->attrs;

	*message = (struct lnet_path_spec){ .portal = LNET_PORTALS, .numa_node = NUMA_NO_NODE };
	if (attrs[LNET_A_EXPLAIN_PORTAL])
		message->portal = nla_get_u32(attrs[LNET_A_EXPLAIN_PORTAL]);
	message->no_pin = message->portal == LNET_RESERVED_PORTAL;
	if (attrs[LNET_A_EXPLAIN_SOURCE]) {
		message->source = *lnet_nla_nid(attrs[LNET_A_EXPLAIN_SOURCE]);
		message->source_binding = message->target_binding = UDSP_PREFERRED;
	}
	if (attrs[LNET_A_EXPLAIN_ORIGIN]) {
		message->origin = *lnet_nla_nid(attrs[LNET_A_EXPLAIN_ORIGIN]);
		message->forwarded = message->no_pin = true;
		message->target_binding =
			udsp_forwarding_binding(lnet_setting(request->lnet, mr_forwarding));
	}
	if (!node)
		return 0;
	if (nla_get_u32(node) >= nr_node_ids || !node_online(nla_get_u32(node)))
		return lnet_nl_refuse(request, -EINVAL, node, "there is no such NUMA node");
	message->numa_node = nla_get_u32(node);
	return 0;
}

static int explain_for(struct lnet_nl_request *request, struct lnet_peer_ni *target,
		       const struct lnet_path_spec *message)
{
	struct lnet_explanation *why = kvzalloc(sizeof(*why), GFP_KERNEL);
	int error;

	if (!why)
		return -ENOMEM;
	error = lnet_path_explain(target, message, why);
	if (!error)
		error = reply(request, why, lnet_explain_wait(target, message, why));
	else if (error == -EINVAL)
		NL_SET_ERR_MSG(request->extack, "the source is not one of this node's NIDs");
	else if (error == -EHOSTUNREACH)
		NL_SET_ERR_MSG(request->extack, "no shared net and no live route leads to it");
	kvfree(why);
	return error;
}

static int explain(struct lnet_nl_request *request)
{
	const struct nlattr *nid = request->attrs[LNET_A_EXPLAIN_TARGET];
	struct lnet_path_spec message;
	struct lnet_peer_ni *target;
	int error;

	if (lnet_nl_lacks(request, LNET_A_EXPLAIN_TARGET))
		return -EINVAL;
	if (lnet_nid_is_lo(lnet_nla_nid(nid)))
		return lnet_nl_refuse(request, -EINVAL, nid, "loopback has no path to choose");
	error = describe_message(request, &message);
	if (error)
		return error;
	target = lnet_peer_ni_lookup(request->lnet, lnet_nla_nid(nid));
	if (!target)
		return lnet_nl_refuse(request, -ENOENT, nid,
				      "no known peer has that NID: discover it first");
	error = explain_for(request, target, &message);
	lnet_peer_ni_put(target);
	return error;
}

const struct lnet_nl_op lnet_nl_explain = {
	.cmd = LNET_CMD_EXPLAIN,
	LNET_NL_POLICY(explain_policy),
	.run = explain,
};
