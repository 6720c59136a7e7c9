// SPDX-License-Identifier: GPL-2.0
/* Adding, deleting and changing peers. */
#include <lnet/logic/ping.h>

#include "lnet/control/netlink.h"
#include "lnet/control/peer_report.h"
#include "lnet/monitor/drain.h"
#include "lnet/monitor/health.h"

static int validate_nids(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	unsigned int count = nla_len(attr) / sizeof(struct lnet_nid);
	const struct lnet_nid *nids = nla_data(attr);
	bool valid = nla_len(attr) == count * sizeof(*nids);

	if (count > LNET_PING_NIDS_MAX) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "a peer has at most 1000 NIDs");
		return -E2BIG;
	}
	while (valid && count)
		valid = lnet_nid_is_valid(&nids[--count]);
	if (valid)
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, attr, "not an array of NIDs");
	return -EINVAL;
}

static const struct nla_policy spec_policy[] = {
	[LNET_A_PEER_PRIMARY] = LNET_NLA_NID,
	[LNET_A_PEER_NIDS] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, validate_nids),
	[LNET_A_PEER_NOT_MULTI_RAIL] = { .type = NLA_FLAG },
	[LNET_A_PEER_LOCKED] = { .type = NLA_FLAG },
	[LNET_A_PEER_FORCE] = { .type = NLA_FLAG },
	[LNET_A_PEER_LEARNT] = { .type = NLA_FLAG },
};

static int read_spec(struct lnet_nl_request *request, struct lnet_peer_spec *spec)
{
	struct nlattr **attrs = request->attrs;

	if (lnet_nl_lacks(request, LNET_A_PEER_PRIMARY))
		return -EINVAL;
	*spec = (struct lnet_peer_spec){
		.primary = *lnet_nla_nid(attrs[LNET_A_PEER_PRIMARY]),
		.nids = lnet_nla_nid(attrs[LNET_A_PEER_NIDS]),
		.non_multi_rail = attrs[LNET_A_PEER_NOT_MULTI_RAIL],
		.lock_primary = attrs[LNET_A_PEER_LOCKED],
		.learnt = attrs[LNET_A_PEER_LEARNT],
		.force = attrs[LNET_A_PEER_FORCE],
	};
	if (spec->nids)
		spec->count = nla_len(attrs[LNET_A_PEER_NIDS]) / sizeof(*spec->nids);
	return 0;
}

static int add(struct lnet_nl_request *request)
{
	struct lnet_peer_spec spec;

	return read_spec(request, &spec) ?: lnet_peer_add(request->lnet, &spec, request->extack);
}

const struct lnet_nl_op lnet_nl_peer_add = {
	.cmd = LNET_CMD_PEER_ADD,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(spec_policy),
	.run = add,
};

static int del(struct lnet_nl_request *request)
{
	struct lnet_peer_spec spec;

	return read_spec(request, &spec) ?: lnet_peer_del(request->lnet, &spec, request->extack);
}

const struct lnet_nl_op lnet_nl_peer_del = {
	.cmd = LNET_CMD_PEER_DEL,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(spec_policy),
	.run = del,
};

/* Puts the reference to @peer. */
static void change(struct lnet_nl_request *request, struct lnet_peer *peer)
{
	const struct lnet_nid *only = lnet_nla_nid(request->attrs[LNET_A_PEER_NID]);
	const struct nlattr *health = request->attrs[LNET_A_PEER_HEALTH_VALUE];
	const struct nlattr *state = request->attrs[LNET_A_PEER_STATE];
	const struct nlattr *drained = request->attrs[LNET_A_PEER_DRAINED];
	struct lnet *lnet = request->lnet;
	const struct lnet_peer_nis *nis;
	unsigned int i;

	if (state)
		lnet_peer_set_state(peer, nla_get_u32(state));

	mutex_lock(&lnet->peers.lock);
	nis = lnet_peer_nis(peer);
	for (i = 0; !lnet_peer_is(peer, LNET_PEER_DEAD) && i < nis->count; i++) {
		if (only && !lnet_nid_equal(only, &nis->ni[i]->nid))
			continue;
		if (health)
			lnet_health_set(lnet, &nis->ni[i]->health, nla_get_s32(health),
					"set by hand");
		if (drained && lnet_peer_keep(peer))
			lnet_drain_peer_ni(nis->ni[i], nla_get_u8(drained));
	}
	mutex_unlock(&lnet->peers.lock);
	lnet_peer_put(peer);
}

static int set(struct lnet_nl_request *request)
{
	const struct lnet_nid *nid = lnet_nla_nid(request->attrs[LNET_A_PEER_NID]);
	struct lnet_peer *peer;
	unsigned long id;

	if (request->attrs[LNET_A_PEER_DRAINED] && lnet_nl_lacks(request, LNET_A_PEER_NID))
		return -EINVAL;
	if (nid) {
		peer = lnet_peer_lookup(request->lnet, nid);
		if (!peer)
			return lnet_nl_refuse(request, -ENOENT, NULL, "no peer has that NID");
		change(request, peer);
		return 0;
	}
	for (id = 0; (peer = lnet_peer_get_from(request->lnet, &id)); id++) {
		change(request, peer);
		cond_resched();
	}
	return 0;
}

static const struct nla_policy set_policy[] = {
	[LNET_A_PEER_NID] = LNET_NLA_NID,
	[LNET_A_PEER_HEALTH_VALUE] = NLA_POLICY_RANGE(NLA_S32, 0, LNET_HEALTH_MAX),
	[LNET_A_PEER_STATE] = { .type = NLA_U32 },
	[LNET_A_PEER_DRAINED] = NLA_POLICY_MAX(NLA_U8, 1),
};

const struct lnet_nl_op lnet_nl_peer_set = {
	.cmd = LNET_CMD_PEER_SET,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(set_policy),
	.run = set,
};
