// SPDX-License-Identifier: GPL-2.0
#include "lnet/base/notice.h"
#include "lnet/monitor/gateway.h"
#include "lnet/monitor/health.h"
#include "lnet/topology/identity.h"

static void changed(struct lnet *lnet, struct lnet_health *health, int from, int to,
		    const char *cause)
{
	struct lnet_notice notice = { .value = to, .cause = cause };

	if (health->local) {
		notice.kind = LNET_NOTICE_NI_HEALTH;
		notice.nid = &lnet_health_ni(health)->iface.nid;
		/* At 0 it is advertised as down. */
		if (!from || !to)
			lnet_announce(lnet);
	} else {
		notice.kind = LNET_NOTICE_PEER_NI_HEALTH;
		notice.nid = &lnet_health_peer_ni(health)->nid;
		/* Behind a router, there is no new connection to tell that an address has moved. */
		if (to < from && !lnet_net_is_local(lnet, lnet_nid_net(notice.nid)))
			lnet_identity_doubt(lnet_health_peer_ni(health));
		lnet_gateway_health_changed(lnet_health_peer_ni(health));
		if ((from == LNET_HEALTH_MAX) != (to == LNET_HEALTH_MAX))
			lnet_hooks.health_crossed(lnet_health_peer_ni(health));
	}
	lnet_notify(lnet, &notice);
	lnet_recovery_review(lnet, health);
}

bool lnet_health_set(struct lnet *lnet, struct lnet_health *health, int value, const char *cause)
{
	int from;

	value = clamp(value, 0, LNET_HEALTH_MAX);
	if (lnet_health_value(health) == value)
		return false;
	from = xchg(&health->condition.health, value);
	if (from != value)
		changed(lnet, health, from, value, cause);
	return from != value;
}
LNET_EXPORT_FOR_TESTS(lnet_health_set);

static bool step(struct lnet *lnet, struct lnet_health *health, int direction, const char *cause)
{
	int change = direction * min(lnet_setting(lnet, health_sensitivity), (u32)LNET_HEALTH_MAX);
	int from = lnet_health_value(health), to;

	do {
		to = clamp(from + change, 0, LNET_HEALTH_MAX);
		if (to == from)
			return false;
	} while (!try_cmpxchg(&health->condition.health, &from, to));
	changed(lnet, health, from, to, cause);
	return true;
}

bool lnet_health_lower(struct lnet *lnet, struct lnet_health *health, const char *cause)
{
	return step(lnet, health, -1, cause);
}
LNET_EXPORT_FOR_TESTS(lnet_health_lower);

bool lnet_health_raise(struct lnet *lnet, struct lnet_health *health, const char *cause)
{
	return step(lnet, health, 1, cause);
}
LNET_EXPORT_FOR_TESTS(lnet_health_raise);

static bool matters_to_routing(const struct lnet_peer_ni *pni)
{
	return lnet_peer_ni_is_gateway(pni) || lnet_forwards(pni->lnet);
}

/* With no other NI to choose, a lower health would only cost recovery pings. */
static bool can_lose_health(const struct lnet_peer_ni *pni)
{
	return !READ_ONCE(pni->is_self) &&
	       (lnet_peer_ni_has_sibling(pni) || matters_to_routing(pni));
}

bool lnet_health_suspects(struct lnet_ni *ni, const struct lnet_peer_ni *hop)
{
	bool suspect;

	if (READ_ONCE(ni->health.condition.link_failed))
		return true;
	spin_lock(&ni->lock);
	suspect = lnet_health_value(&ni->health) < LNET_HEALTH_MAX &&
		  lnet_nid_equal(&ni->witness, &hop->nid);
	spin_unlock(&ni->lock);
	return suspect;
}

static bool heard_within(const struct lnet_health *health, unsigned int seconds)
{
	u64 heard = READ_ONCE(health->last_heard);

	return heard && heard + seconds * MSEC_PER_SEC > lnet_now_ms();
}

void lnet_health_charge(struct lnet_ni *ni, struct lnet_peer_ni *hop, enum lnet_failure failure,
			bool literal)
{
	struct lnet_blame blame = lnet_failure_blame(failure);
	const char *cause = lnet_failure_name(failure);
	struct lnet *lnet = ni->lnet;

	if (!blame.local && !blame.remote)
		return;
	lnet_stat_inc(lnet, LNET_STAT_FAILURE + failure);
	atomic64_inc(&(blame.remote ? &hop->health : &ni->health)->failures[failure]);
	if (ni == lnet->lo)
		return;

	if (!literal) {
		/* An NI that still hears its other peers is not why this one is silent. */
		if (blame.remote && heard_within(&ni->health, lnet_ni_timeout(ni) / 2))
			blame.local = false;
		else if (lnet_health_suspects(ni, hop))
			blame.remote = false;
		if (READ_ONCE(ni->health.condition.link_failed))
			return;
	}
	if (blame.local)
		lnet_health_lower(lnet, &ni->health, cause);
	if (blame.remote && can_lose_health(hop))
		lnet_health_lower(lnet, &hop->health, cause);
}
LNET_EXPORT_FOR_TESTS(lnet_health_charge);

static void demote(struct lnet *lnet, struct lnet_health *health, enum lnet_failure failure)
{
	lnet_stat_inc(lnet, LNET_STAT_FAILURE + failure);
	atomic64_inc(&health->failures[failure]);
	lnet_health_lower(lnet, health, "silent while another path answers");
}

void lnet_health_blame(struct lnet_ni *ni, struct lnet_peer_ni *hop,
		       const struct lnet_nid *destination, enum lnet_path_blame blame)
{
	struct lnet *lnet = ni->lnet;
	struct lnet_peer_ni *far;

	if (READ_ONCE(ni->health.condition.link_failed))
		return;
	if (blame == LNET_BLAME_SOURCE) {
		spin_lock(&ni->lock);
		ni->witness = hop->nid;
		spin_unlock(&ni->lock);
		demote(lnet, &ni->health, LNET_FAIL_LOCAL_TIMEOUT);
	} else if (blame == LNET_BLAME_HOP) {
		demote(lnet, &hop->health, LNET_FAIL_NETWORK_TIMEOUT);
	} else if ((far = lnet_peer_ni_lookup(lnet, destination))) {
		lnet_stat_inc(lnet, LNET_STAT_MISSING_ACKS_CHARGED);
		lnet_health_lower(lnet, &far->health, "it answers neither messages nor probes");
		lnet_peer_ni_put(far);
	}
}

static void note_time(struct lnet_health *health, u64 now)
{
	if (READ_ONCE(health->last_heard) != now)
		WRITE_ONCE(health->last_heard, now);
}

static void revive(struct lnet *lnet, struct lnet_health *health, bool fully)
{
	static const char cause[] = "a message came";

	if (fully && lnet_setting(lnet, health_sensitivity))
		lnet_health_set(lnet, health, LNET_HEALTH_MAX, cause);
	else if (!lnet_health_raise(lnet, health, cause))
		return;
	lnet_recovery_urge(lnet, health);
}

/* True if it was down. A NID that another node answers at stays so. */
static bool come_up(struct lnet_peer_ni *pni)
{
	if (likely(!READ_ONCE(pni->down)) || lnet_peer_ni_is_disowned(pni))
		return false;
	WRITE_ONCE(pni->down, false);
	return true;
}

void lnet_health_heard(struct lnet_ni *ni, struct lnet_peer_ni *hop)
{
	u64 now = lnet_now_ms();

	if (unlikely(READ_ONCE(hop->heard_on) != ni))
		WRITE_ONCE(hop->heard_on, ni);
	note_time(&hop->health, now);
	if (!READ_ONCE(hop->is_self))
		note_time(&ni->health, now);

	if (unlikely(lnet_health_value(&ni->health) < LNET_HEALTH_MAX))
		revive(ni->lnet, &ni->health, false);
	if (come_up(hop))
		lnet_gateway_connected(hop, true);
	if (unlikely(lnet_health_value(&hop->health) < LNET_HEALTH_MAX))
		revive(ni->lnet, &hop->health, matters_to_routing(hop));
}

void lnet_health_heard_of(struct lnet_peer_ni *pni)
{
	note_time(&pni->health, lnet_now_ms());
	come_up(pni);
	if (unlikely(lnet_health_value(&pni->health) < LNET_HEALTH_MAX))
		revive(pni->lnet, &pni->health, false);
}

void lnet_health_disconnected(struct lnet_ni *ni, struct lnet_peer_ni *hop)
{
	if (lnet_setting(ni->lnet, auto_down) && !READ_ONCE(ni->stopping) &&
	    matters_to_routing(hop) && !lnet_health_suspects(ni, hop) &&
	    (READ_ONCE(hop->heard_on) == ni || !heard_within(&hop->health, 1)))
		lnet_health_declare(hop, false);
}

void lnet_health_declare(struct lnet_peer_ni *hop, bool up)
{
	if (!up)
		WRITE_ONCE(hop->down, true);
	if (!up || come_up(hop))
		lnet_gateway_connected(hop, up);
}

void lnet_path_up(struct lnet_iface *iface, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *hop = lnet_peer_ni_lookup(lnet_ni_of(iface)->lnet, nid);

	if (!hop)
		return;
	lnet_identity_doubt(hop);
	lnet_health_declare(hop, true);
	lnet_peer_ni_put(hop);
}
EXPORT_SYMBOL(lnet_path_up);
