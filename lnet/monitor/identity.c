// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/series.h>

#include "lnet/monitor/health.h"
#include "lnet/monitor/identity.h"
#include "lnet/monitor/ping.h"

/* It doubles each time that it runs out, so that a slow path is confirmed in the end. */
#define FIRST_TIMEOUT_MS 2000
#define LONGEST_TIMEOUT_MS 128000

void lnet_identity_changed(struct lnet_peer_ni *pni, u16 incarnation)
{
	const struct lnet_peer *peer;
	bool is_news;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	is_news = peer && READ_ONCE(peer->incarnation) == incarnation;
	rcu_read_unlock();
	if (!is_news || READ_ONCE(pni->identity.state) >= LNET_IDENTITY_CHANGED)
		return;
	lnet_identity_raise_doubt(pni, LNET_IDENTITY_CHANGED);
	lnet_identity_check(pni, NULL);
}

/* A referenced sibling of @primary's that waits to hear how it has fared, or NULL. */
static struct lnet_peer_ni *find_waiting(const struct lnet_peer_ni *primary)
{
	const struct lnet_peer_nis *nis = NULL;
	struct lnet_peer_ni *found = NULL;
	const struct lnet_peer *peer;

	rcu_read_lock();
	peer = lnet_peer_of(primary);
	if (peer)
		nis = lnet_peer_nis(peer);
	for (unsigned int i = 1; nis && nis->ni[0] == primary && i < nis->count && !found; i++)
		if (READ_ONCE(nis->ni[i]->awaits_primary) && lnet_peer_ni_tryget(nis->ni[i]))
			found = nis->ni[i];
	rcu_read_unlock();
	return found;
}

static void checked(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_peer_ni *pni = context, *waiting;
	struct lnet_identity *identity = &pni->identity;
	bool again;

	spin_lock_bh(&identity->lock);
	identity->checking = false;
	WRITE_ONCE(identity->failed_at, error ? lnet_now_ms() : 0);
	if (error == -ETIMEDOUT && identity->timeouts < U8_MAX)
		identity->timeouts++;
	/* An answer that is late, or another node's, does not show that the path is broken. */
	WRITE_ONCE(identity->failed, error && error != -ETIMEDOUT && error != -EREMCHG);
	again = !error && identity->state == LNET_IDENTITY_DOUBTED;
	spin_unlock_bh(&identity->lock);

	if (error == -ETIMEDOUT && lnet_peer_ni_has_sibling(pni))
		lnet_health_lower(pni->lnet, &pni->health, "it does not describe itself");
	if (again && rcu_access_pointer(pni->peer))
		lnet_identity_check(pni, NULL);
	waiting = find_waiting(pni);
	if (waiting) {
		lnet_identity_check(waiting, NULL);
		lnet_peer_ni_put(waiting);
	}
	lnet_hooks.hop_changed(pni, NULL);
	lnet_peer_ni_put(pni);
}

void lnet_identity_check(struct lnet_peer_ni *pni, const struct lnet_nid *source)
{
	struct lnet_identity *identity = &pni->identity;
	struct lnet_ping_spec spec = {
		.target = pni->nid,
		.source = source,
		.strict_target = true,
		.probe = true,
		.learn = true,
	};
	bool begins;
	int error;

	spin_lock_bh(&identity->lock);
	begins = !identity->checking;
	if (begins) {
		identity->checking = true;
		WRITE_ONCE(identity->failed, false);
		spec.timeout_ms =
			lnet_backoff(FIRST_TIMEOUT_MS, identity->timeouts, LONGEST_TIMEOUT_MS);
	}
	spin_unlock_bh(&identity->lock);
	if (!begins)
		return;

	error = lnet_ping_start(pni->lnet, &spec, checked, lnet_peer_ni_get(pni));
	if (error)
		checked(pni, error, NULL);
}

void lnet_identity_check_if_due(struct lnet_peer_ni *pni, const struct lnet_nid *source)
{
	u64 last = READ_ONCE(pni->identity.failed_at);

	if (!lnet_identity_is_sure(pni) && !lnet_peer_ni_is_disowned(pni) &&
	    (!last || lnet_now_ms() > last + MSEC_PER_SEC))
		lnet_identity_check(pni, source);
}
