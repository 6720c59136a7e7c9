// SPDX-License-Identifier: GPL-2.0
/*
 * Ping and discovery answer later, in a message of their own. A request that waited would hold a
 * lock of generic netlink's, and with it stall every family as soon as one registers.
 */
#include <linux/wait_bit.h>
#include <lnet/logic/path.h>

#include "lnet/control/client.h"
#include "lnet/control/family.h"
#include "lnet/monitor/ping.h"

#define QUERIES_MAX 4096

/* The host's instance has one to itself, so that no container can keep it from pinging. */
static struct allowance {
	atomic_t queries;
	struct workqueue_struct *discovery_wq;
} for_host, for_private;

struct query {
	struct allowance *allowance;
	struct lnet_nl_client *client;
	u32 sequence;
	u8 cmd;
	struct lnet_nid target;
	u64 began_us;
	/* Discovery only. */
	struct lnet *lnet;
	bool force;
	struct work_struct work;
};

static void query_ended(struct allowance *allowance)
{
	if (atomic_dec_and_test(&allowance->queries))
		wake_up_var(&allowance->queries);
}

static struct query *new_query(struct lnet_nl_request *request)
{
	struct allowance *allowance = request->lnet->ns ? &for_private : &for_host;
	struct query *query;

	if (lnet_nl_lacks(request, LNET_A_PING_TARGET))
		return ERR_PTR(-EINVAL);
	if (atomic_inc_return(&allowance->queries) > QUERIES_MAX) {
		query_ended(allowance);
		return ERR_PTR(
			lnet_nl_refuse(request, -EBUSY, NULL, "too many pings are under way"));
	}
	query = kzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	if (query)
		query->client = lnet_nl_client_get(request);
	if (!query || !query->client) {
		kfree(query);
		query_ended(allowance);
		return ERR_PTR(-ENOMEM);
	}
	query->allowance = allowance;
	query->began_us = lnet_now_us();
	query->sequence = request->info->snd_seq;
	query->cmd = request->info->genlhdr->cmd;
	query->target = *lnet_nla_nid(request->attrs[LNET_A_PING_TARGET]);
	return query;
}

static void free_query(struct query *query)
{
	struct allowance *allowance = query->allowance;

	lnet_nl_client_put(query->client);
	kfree(query);
	query_ended(allowance);
}

/* With room for the rest of an answer that lists @count NIDs. Somebody waits, so it cannot fail. */
static struct sk_buff *begin_answer(const struct query *query, int error, unsigned int count)
{
	struct sk_buff *skb = NULL;

	if (!error)
		skb = genlmsg_new(160 + count * sizeof(struct lnet_nid), GFP_NOIO | __GFP_NOWARN);
	if (!skb) {
		skb = genlmsg_new(160, GFP_NOIO | __GFP_NOFAIL);
		error = error ?: -ENOMEM;
	}
	genlmsg_put(skb, 0, query->sequence, &lnet_nl_family, 0, query->cmd);
	lnet_nla_put_nid(skb, LNET_A_PING_TARGET, &query->target);
	nla_put_s32(skb, LNET_A_PING_ERROR, error);
	nla_put_u32(skb, LNET_A_PING_TIME_US, min_t(u64, lnet_now_us() - query->began_us, U32_MAX));
	return skb;
}

/* Returns where the NIDs go; NULL if begin_answer() found no memory for them. */
static struct lnet_nid *describe_node(struct sk_buff *skb, const struct lnet_nid *primary,
				      bool multi_rail, unsigned int count)
{
	struct nlattr *nids;

	lnet_nla_put_nid(skb, LNET_A_PING_PRIMARY, primary);
	if (multi_rail)
		nla_put_flag(skb, LNET_A_PING_MULTI_RAIL);
	nids = nla_reserve(skb, LNET_A_PING_NIDS, count * sizeof(struct lnet_nid));
	return nids ? nla_data(nids) : NULL;
}

static void send_answer(struct query *query, struct sk_buff *skb)
{
	nlmsg_end(skb, nlmsg_hdr(skb));
	lnet_nl_client_send(query->client, skb);
	free_query(query);
}

static void ping_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct query *query = context;
	struct sk_buff *skb = begin_answer(query, error, info ? info->count : 0);
	struct lnet_nid *nids = NULL;
	unsigned int i;

	if (info && info->capabilities & LNET_CAN_TELL_ROUTES)
		nla_put_flag(skb, LNET_A_PING_TELLS_ROUTES);
	if (info)
		nids = describe_node(skb, info->count ? &info->entries[0].nid : &query->target,
				     info->features & LNET_PING_MULTI_RAIL, info->count);
	for (i = 0; nids && i < info->count; i++)
		nids[i] = info->entries[i].nid;
	send_answer(query, skb);
}

static bool echoes(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, nid);
	const bool can = pni && lnet_peer_ni_can(pni, LNET_CAN_ECHO);

	if (pni)
		lnet_peer_ni_put(pni);
	return can;
}

static int ping(struct lnet_nl_request *request)
{
	const struct nlattr *timeout = request->attrs[LNET_A_PING_TIMEOUT_MS];
	const struct nlattr *size = request->attrs[LNET_A_PING_SIZE];
	const struct nlattr *routes_to = request->attrs[LNET_A_PING_ROUTES_TO];
	struct lnet_ping_spec spec = {
		.routes_to = routes_to ? nla_get_u32(routes_to) : 0,
		.source = lnet_nla_nid(request->attrs[LNET_A_PING_SOURCE]),
		.via = lnet_nla_nid(request->attrs[LNET_A_PING_VIA]),
		.timeout_ms = timeout ? nla_get_u32(timeout) : 0,
		.padding = size ? nla_get_u32(size) : 0,
	};
	struct query *query;
	int error;

	if ((size && lnet_nl_lacks(request, LNET_A_PING_VIA)) ||
	    (spec.via && lnet_nl_lacks(request, LNET_A_PING_SOURCE)))
		return -EINVAL;
	query = new_query(request);
	if (IS_ERR(query))
		return PTR_ERR(query);
	spec.target = query->target;
	spec.strict_target = spec.source && !request->attrs[LNET_A_PING_ANY_NID];
	spec.probe = spec.via;
	spec.brief = size;
	error = size && !echoes(request->lnet, &spec.target) ?
			-EOPNOTSUPP :
			lnet_ping_start(request->lnet, &spec, ping_done, query);
	if (error)
		ping_done(query, error, NULL);
	return 0;
}

static const struct nla_policy ping_policy[] = {
	[LNET_A_PING_TARGET] = LNET_NLA_NID,
	[LNET_A_PING_SOURCE] = LNET_NLA_NID,
	[LNET_A_PING_TIMEOUT_MS] = { .type = NLA_U32 },
	[LNET_A_PING_VIA] = LNET_NLA_NID,
	[LNET_A_PING_SIZE] = NLA_POLICY_RANGE(NLA_U32, 1, LNET_PROBE_SIZE),
	[LNET_A_PING_ROUTES_TO] = { .type = NLA_U32 },
	[LNET_A_PING_ANY_NID] = { .type = NLA_FLAG },
};

const struct lnet_nl_op lnet_nl_ping = {
	.cmd = LNET_CMD_PING,
	.flags = LNET_NL_CHANGES | LNET_NL_UNLOCKED,
	LNET_NL_POLICY(ping_policy),
	.run = ping,
};

static struct sk_buff *describe_peer(const struct query *query)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_find(query->lnet, &query->target);
	struct lnet_peer *peer = pni ? lnet_peer_of(pni) : NULL;
	const struct lnet_peer_nis *nis;
	struct lnet_nid *nids;
	struct sk_buff *skb;
	unsigned int i;

	lockdep_assert_held(&query->lnet->peers.lock);
	if (!peer && lnet_nid_is_lo(&query->target)) {
		skb = begin_answer(query, 0, 0);
		describe_node(skb, &query->target, true, 0);
		return skb;
	}
	if (!peer)
		return begin_answer(query, -ENOENT, 0);

	nis = lnet_peer_nis(peer);
	skb = begin_answer(query, 0, nis->count);
	nids = describe_node(skb, &nis->primary, lnet_peer_is(peer, LNET_PEER_MULTI_RAIL),
			     nis->count);
	for (i = 0; nids && i < nis->count; i++)
		nids[i] = nis->ni[i]->nid;
	return skb;
}

static void discover_work(struct work_struct *work)
{
	struct query *query = container_of(work, struct query, work);
	struct lnet *lnet = query->lnet;
	struct sk_buff *skb;
	int error = 0;

	if (!lnet_nid_is_lo(&query->target))
		error = lnet_discover(lnet, &query->target, query->force);
	if (!error && percpu_ref_tryget_live(&lnet->active)) {
		mutex_lock(&lnet->peers.lock);
		skb = describe_peer(query);
		mutex_unlock(&lnet->peers.lock);
		percpu_ref_put(&lnet->active);
	} else {
		skb = begin_answer(query, error ?: -ESHUTDOWN, 0);
	}
	lnet_put(lnet);
	send_answer(query, skb);
}

static int discover(struct lnet_nl_request *request)
{
	struct query *query = new_query(request);

	if (IS_ERR(query))
		return PTR_ERR(query);
	kref_get(&request->lnet->kref);
	query->lnet = request->lnet;
	query->force = request->attrs[LNET_A_PING_FORCE];
	INIT_WORK(&query->work, discover_work);
	queue_work(query->allowance->discovery_wq, &query->work);
	return 0;
}

static const struct nla_policy discover_policy[] = {
	[LNET_A_PING_TARGET] = LNET_NLA_NID,
	[LNET_A_PING_FORCE] = { .type = NLA_FLAG },
};

const struct lnet_nl_op lnet_nl_discover = {
	.cmd = LNET_CMD_DISCOVER,
	.flags = LNET_NL_CHANGES | LNET_NL_UNLOCKED,
	LNET_NL_POLICY(discover_policy),
	.run = discover,
};

static void close_allowance(struct allowance *allowance)
{
	wait_var_event(&allowance->queries, !atomic_read(&allowance->queries));
	if (allowance->discovery_wq)
		destroy_workqueue(allowance->discovery_wq);
}

void lnet_nl_ping_exit(void)
{
	close_allowance(&for_host);
	close_allowance(&for_private);
}

int lnet_nl_ping_init(void)
{
	for_host.discovery_wq = alloc_workqueue("lnet_discover", WQ_UNBOUND, 0);
	for_private.discovery_wq = alloc_workqueue("lnet_discover_ns", WQ_UNBOUND, 0);
	if (for_host.discovery_wq && for_private.discovery_wq)
		return 0;
	lnet_nl_ping_exit();
	return -ENOMEM;
}
