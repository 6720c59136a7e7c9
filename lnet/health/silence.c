// SPDX-License-Identifier: GPL-2.0
/* The verdict on a path that has fallen silent, which rests on how its peer's other paths fare. */
#include "lnet/peer/ping.h"
#include "lnet/routing/routing.h"

#define WITNESSES_MAX 4
#define ASK_TIMEOUT_MS 2000
/* Nobody is asked on behalf of a path that only probes have used for this long. */
#define WANTED_FOR (60 * HZ)

/* The other ways to get a message where the silent path would. All are referenced. */
struct witnesses {
	struct lnet_peer_ni *pni[2 * WITNESSES_MAX];
	struct lnet_nid source[WITNESSES_MAX]; /* our other NIs on the silent path's net */
	unsigned int count, sources;
	u64 heard; /* when any last was */
	u64 hop_heard; /* when the silent NID itself last was, by another of our NIs */
	int health, local_health; /* the best among them */
};

static void find_sources(struct lnet_ni *silent, struct witnesses *found)
{
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, silent->lnet) {
		if (ni == silent || lnet_ni_net(ni) != lnet_ni_net(silent) ||
		    READ_ONCE(ni->health.vitals.link_failed))
			continue;
		found->local_health = max(found->local_health, lnet_health_value(&ni->health));
		if (found->sources < WITNESSES_MAX)
			found->source[found->sources++] = ni->iface.nid;
	}
}

/* Of many, those that were heard last are kept. */
static void consider(struct lnet_peer_ni *pni, struct witnesses *found)
{
	unsigned int stalest = 0;

	if (!lnet_ni_first_on_net(pni->lnet, lnet_nid_net(&pni->nid)) || !lnet_peer_ni_tryget(pni))
		return;
	if (found->count < WITNESSES_MAX) {
		found->pni[found->count++] = pni;
		return;
	}
	for (unsigned int i = 1; i < found->count; i++)
		if (READ_ONCE(found->pni[i]->health.last_heard) <
		    READ_ONCE(found->pni[stalest]->health.last_heard))
			stalest = i;
	if (READ_ONCE(pni->health.last_heard) > READ_ONCE(found->pni[stalest]->health.last_heard))
		swap(pni, found->pni[stalest]);
	lnet_peer_ni_put(pni);
}

static void find_witnesses(struct lnet_ni *ni, struct lnet_peer_ni *hop, struct witnesses *found)
{
	struct lnet_peer *peer;

	rcu_read_lock();
	peer = lnet_peer_of(hop);
	if (peer && lnet_peer_is(peer, LNET_PEER_MULTI_RAIL)) {
		const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

		for (unsigned int i = 0; i < nis->count; i++)
			if (nis->ni[i] != hop)
				consider(nis->ni[i], found);
		find_sources(ni, found);
	}
	if (peer && lnet_peer_is(peer, LNET_PEER_GATEWAY))
		found->count +=
			lnet_route_alternatives(peer, found->pni + found->count, WITNESSES_MAX);
	rcu_read_unlock();

	if (found->sources && READ_ONCE(hop->heard_on) != ni)
		found->heard = found->hop_heard = READ_ONCE(hop->health.last_heard);
	for (unsigned int i = 0; i < found->count; i++) {
		found->heard = max(found->heard, READ_ONCE(found->pni[i]->health.last_heard));
		found->health = max(found->health, lnet_health_value(&found->pni[i]->health));
	}
}

/* An answer shows in last_heard. */
static void ignore_outcome(void *context, int error, const struct lnet_ping_info *info)
{
}

static void ask_one(struct lnet *lnet, const struct lnet_nid *source, const struct lnet_nid *target)
{
	struct lnet_ping_spec spec = {
		.target = *target,
		.source = source,
		.timeout_ms = ASK_TIMEOUT_MS,
		.strict_target = true,
		.probe = true,
		.brief = true,
	};

	lnet_ping_start(lnet, &spec, ignore_outcome, NULL);
}

/* Asking by the silent NI too tells whether that end is the one at fault. */
static void ask(struct lnet_ni *ni, const struct lnet_peer_ni *hop, const struct witnesses *found)
{
	for (unsigned int i = 0; i < found->sources; i++)
		ask_one(ni->lnet, &found->source[i], &hop->nid);
	for (unsigned int i = 0; i < found->count; i++) {
		const struct lnet_nid *target = &found->pni[i]->nid;
		bool same_net = lnet_nid_net(target) == lnet_ni_net(ni);

		ask_one(ni->lnet, same_net ? &ni->iface.nid : NULL, target);
		if (same_net && found->sources)
			ask_one(ni->lnet, &found->source[0], target);
	}
}

/* Whatever the history of the two, the end at fault must now rank below the one that works. */
static void demote(struct lnet *lnet, struct lnet_health *health, int working)
{
	int step = min(lnet_setting(lnet, health_sensitivity), (u32)LNET_HEALTH_MAX);

	atomic64_inc(&health->failures[health->local ? LNET_FAIL_LOCAL_TIMEOUT :
						       LNET_FAIL_NETWORK_TIMEOUT]);
	lnet_health_set(lnet, health, min(lnet_health_value(health), working) - step,
			"silent while another path answers");
}

static void convict(struct lnet_ni *ni, struct lnet_peer_ni *hop, const struct witnesses *found,
		    u64 opened)
{
	struct lnet *lnet = ni->lnet;

	if (READ_ONCE(ni->health.vitals.link_failed))
		return;
	if (found->hop_heard >= opened && READ_ONCE(ni->health.last_heard) < opened) {
		spin_lock(&ni->lock);
		ni->witness = hop->nid;
		spin_unlock(&ni->lock);
		lnet_stat_inc(lnet, LNET_STAT_FAILURE + LNET_FAIL_LOCAL_TIMEOUT);
		demote(lnet, &ni->health, found->local_health);
	} else {
		lnet_stat_inc(lnet, LNET_STAT_FAILURE + LNET_FAIL_NETWORK_TIMEOUT);
		demote(lnet, &hop->health, found->count ? found->health : LNET_HEALTH_MAX);
	}
}

static bool judge(struct lnet_ni *ni, struct lnet_peer_ni *hop, const struct witnesses *found,
		  unsigned long since, unsigned int rtt_us)
{
	u64 now = lnet_now(), silence = jiffies_to_msecs(jiffies - since), opened;
	enum lnet_inquiry_step step;
	bool wanted, in_use;

	spin_lock(&hop->lock);
	step = lnet_inquiry_next(&hop->watch.inquiry, now - min(silence, now), found->heard,
				 rtt_us / USEC_PER_MSEC, now);
	opened = hop->watch.inquiry.opened;
	wanted = jiffies - hop->watch.wanted_at < WANTED_FOR;
	in_use = jiffies - hop->watch.wanted_at <= jiffies - since + HZ / 2;
	spin_unlock(&hop->lock);

	if (step == LNET_INQUIRY_ASK && wanted)
		ask(ni, hop, found);
	if (step != LNET_INQUIRY_DEAD)
		return false;
	if (in_use)
		lnet_stat_inc(ni->lnet, LNET_STAT_FAILOVERS);
	convict(ni, hop, found, opened);
	return true;
}

bool lnet_path_silent(struct lnet_iface *iface, const struct lnet_nid *nid, unsigned long since,
		      unsigned int rtt_us)
{
	struct lnet_ni *ni = lnet_ni_of(iface);
	struct lnet *lnet = ni->lnet;
	struct witnesses found = {};
	struct lnet_peer_ni *hop;
	bool dead;

	/* With health frozen, the next message would take the same path. */
	if (!lnet_setting(lnet, fast_failover) || !lnet_setting(lnet, health_sensitivity) ||
	    READ_ONCE(ni->stopping))
		return false;
	hop = lnet_peer_ni_lookup(lnet, nid);
	if (!hop)
		return false;

	find_witnesses(ni, hop, &found);
	dead = (found.count || found.sources) && judge(ni, hop, &found, since, rtt_us);
	while (found.count)
		lnet_peer_ni_put(found.pni[--found.count]);
	lnet_peer_ni_put(hop);
	return dead;
}
EXPORT_SYMBOL(lnet_path_silent);
