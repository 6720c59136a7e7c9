// SPDX-License-Identifier: GPL-2.0
/* A message for each peer NI, so that no peer is too large to show. */
#include "lnet/control/window_report.h"
#include "lnet/control/family.h"
#include "lnet/control/peer_report.h"

enum {
	CURSOR_PEER,
	CURSOR_NI
};

/* Both are referenced. */
struct entry {
	struct lnet_peer *peer;
	struct lnet_peer_ni *pni;
	struct lnet_nid primary;
};

static int put_traffic(struct sk_buff *skb, struct lnet_peer_ni *pni)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_PEER_TRAFFIC);
	struct lnet_latency latency[LNET_LATENCY_KINDS] = {};
	u64 messages[LNET_MSG_TYPES];
	unsigned int fate, type;

	if (!nest)
		return -EMSGSIZE;
	for (fate = 0; fate < LNET_FATES; fate++) {
		for (type = 0; type < LNET_MSG_TYPES; type++)
			messages[type] = atomic64_read(&pni->messages[fate][type]);
		if (nla_put(skb, LNET_A_TRAFFIC_SENT + fate, sizeof(messages), messages))
			return -EMSGSIZE;
	}
	spin_lock(&pni->lock);
	if (pni->latency)
		memcpy(latency, pni->latency, sizeof(latency));
	spin_unlock(&pni->lock);
	if (nla_put(skb, LNET_A_TRAFFIC_LATENCY, sizeof(latency), latency))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_counters(struct sk_buff *skb, struct lnet_peer_ni *pni,
			const struct lnet_peer_ni_report *report)
{
	return nla_put_s32(skb, LNET_A_PEER_MAX_CREDITS, report->max_credits) ||
	       nla_put_s32(skb, LNET_A_PEER_FREE_CREDITS, report->credits) ||
	       nla_put_s32(skb, LNET_A_PEER_MIN_CREDITS, report->min_credits) ||
	       nla_put_u32(skb, LNET_A_PEER_QUEUED_BYTES,
			   min(report->queued_bytes, 0xffffffffUL)) ||
	       nla_put_s32(skb, LNET_A_PEER_FREE_BUFFER_CREDITS, report->buffer_credits) ||
	       nla_put_s32(skb, LNET_A_PEER_MIN_BUFFER_CREDITS, report->min_buffer_credits) ||
	       nla_put_u32(skb, LNET_A_PEER_REFERENCES, refcount_read(&pni->ref) - 1) ||
	       put_traffic(skb, pni) || lnet_nla_put_health(skb, LNET_A_PEER_HEALTH, &pni->health);
}

static int put_policy(struct sk_buff *skb, struct lnet_peer_ni *pni)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_PEER_POLICY);

	if (!nest || lnet_nl_put_peer_ni_policy(skb, pni))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static enum lnet_peer_status status_of(const struct lnet_peer_ni_report *report)
{
	if (!report->tracked)
		return LNET_PEER_STATUS_UNTRACKED;
	return report->up ? LNET_PEER_STATUS_UP : LNET_PEER_STATUS_DOWN;
}

static int put_flag_if(struct sk_buff *skb, int type, bool set)
{
	return set ? nla_put_flag(skb, type) : 0;
}

static int fill(struct lnet_nl_dump *dump, void *object)
{
	const struct entry *entry = object;
	struct lnet_peer_ni *pni = entry->pni;
	struct lnet_peer *peer = entry->peer;
	struct lnet_peer_ni_report report;
	struct sk_buff *skb = dump->skb;

	lnet_peer_ni_report(peer, pni, &report);
	return nla_put_u32(skb, LNET_A_PEER_ID, peer->id) ||
	       lnet_nla_put_nid(skb, LNET_A_PEER_PRIMARY, &entry->primary) ||
	       lnet_nla_put_nid(skb, LNET_A_PEER_NID, &pni->nid) ||
	       put_flag_if(skb, LNET_A_PEER_NOT_MULTI_RAIL,
			   !lnet_peer_is(peer, LNET_PEER_MULTI_RAIL)) ||
	       put_flag_if(skb, LNET_A_PEER_LOCKED, lnet_peer_is(peer, LNET_PEER_LOCKED)) ||
	       put_flag_if(skb, LNET_A_PEER_CONFIGURED, lnet_peer_is(peer, LNET_PEER_CONFIGURED)) ||
	       (lnet_peer_ni_is_drained(pni) && nla_put_u8(skb, LNET_A_PEER_DRAINED, true)) ||
	       nla_put_u32(skb, LNET_A_PEER_STATE, lnet_peer_state(peer)) ||
	       nla_put_u32(skb, LNET_A_PEER_STATUS, status_of(&report)) ||
	       (dump->attrs[LNET_A_PEER_WANT_COUNTERS] && put_counters(skb, pni, &report)) ||
	       (dump->attrs[LNET_A_PEER_WANT_COUNTERS] &&
		lnet_nl_put_window(skb, LNET_A_PEER_WINDOW, peer)) ||
	       (dump->attrs[LNET_A_PEER_WANT_POLICY] && put_policy(skb, pni));
}

static bool get_entry(struct lnet_peer *peer, unsigned long index, struct entry *entry)
{
	const struct lnet_peer_nis *nis;
	bool found;

	mutex_lock(&peer->lnet->peers.lock);
	nis = lnet_peer_nis(peer);
	found = !lnet_peer_is(peer, LNET_PEER_DEAD) && index < nis->count;
	if (found) {
		index = (index + nis->primary_joined) % nis->count;
		*entry = (struct entry){ peer, lnet_peer_ni_get(nis->ni[index]), nis->primary };
	}
	mutex_unlock(&peer->lnet->peers.lock);
	return found;
}

/* Puts the reference to @peer. */
static int dump_peer(struct lnet_nl_dump *dump, struct lnet_peer *peer)
{
	struct entry entry;
	int error = 0;

	if (dump->cursor[CURSOR_PEER] != peer->id)
		dump->cursor[CURSOR_NI] = 0;
	dump->cursor[CURSOR_PEER] = peer->id;
	while (!error && get_entry(peer, dump->cursor[CURSOR_NI], &entry)) {
		error = lnet_nl_dump_one(dump, fill, &entry);
		lnet_peer_ni_put(entry.pni);
		if (!error)
			dump->cursor[CURSOR_NI]++;
	}
	lnet_peer_put(peer);
	return error;
}

static int dump_named(struct lnet_nl_dump *dump, const struct lnet_nid *nid)
{
	struct lnet_peer *peer = lnet_peer_lookup(dump->lnet, nid);

	if (!peer)
		return lnet_nl_refuse(dump, -ENOENT, NULL, "no peer has that NID");
	return dump_peer(dump, peer);
}

static int dump_peers(struct lnet_nl_dump *dump)
{
	unsigned long id = dump->cursor[CURSOR_PEER];
	struct lnet_peer *peer;
	int error = 0;

	if (dump->attrs[LNET_A_PEER_NID])
		return dump_named(dump, lnet_nla_nid(dump->attrs[LNET_A_PEER_NID]));
	for (; !error && (peer = lnet_peer_get_from(dump->lnet, &id)); id++)
		error = dump_peer(dump, peer);
	return error;
}

static const struct nla_policy policy[] = {
	[LNET_A_PEER_NID] = LNET_NLA_NID,
	[LNET_A_PEER_WANT_COUNTERS] = { .type = NLA_FLAG },
	[LNET_A_PEER_WANT_POLICY] = { .type = NLA_FLAG },
};

const struct lnet_nl_op lnet_nl_peer_dump = {
	.cmd = LNET_CMD_PEER_DUMP,
	LNET_NL_POLICY(policy),
	.dump = dump_peers,
};
