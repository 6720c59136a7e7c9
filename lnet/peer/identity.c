// SPDX-License-Identifier: GPL-2.0
#include "lnet/delivery/delivery.h"
#include "lnet/peer/identity.h"
#include "lnet/peer/ping.h"

/* It doubles each time that it runs out, so that a slow path is confirmed in the end. */
#define FIRST_TIMEOUT_MS 2000
#define DOUBLINGS_MAX 6

static void raise_doubt(struct lnet_peer_ni *pni, enum lnet_identity_state state)
{
	spin_lock_bh(&pni->identity.lock);
	pni->identity.doubt = atomic_inc_return(&pni->lnet->peers.doubts);
	WRITE_ONCE(pni->identity.failed, false);
	WRITE_ONCE(pni->identity.failed_at, 0);
	if (pni->identity.state < state)
		WRITE_ONCE(pni->identity.state, state);
	spin_unlock_bh(&pni->identity.lock);
}

/* A peer's only NID is its name: whoever has it is that peer. */
void lnet_identity_doubt(struct lnet_peer_ni *pni)
{
	if (!READ_ONCE(pni->is_self) && lnet_peer_ni_has_sibling(pni))
		raise_doubt(pni, LNET_IDENTITY_DOUBTED);
}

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
	raise_doubt(pni, LNET_IDENTITY_CHANGED);
	lnet_identity_check(pni, NULL);
}

void lnet_identity_confirm(struct lnet_peer_ni *pni, u32 doubts)
{
	struct lnet_identity *identity = &pni->identity;
	bool answered;

	spin_lock_bh(&identity->lock);
	answered = identity->state == LNET_IDENTITY_SURE || (s32)(doubts - identity->doubt) >= 0;
	if (identity->state != LNET_IDENTITY_SURE)
		WRITE_ONCE(identity->confirmed,
			   atomic64_inc_return(&pni->lnet->peers.confirmations));
	smp_wmb(); /* pairs with lnet_identity_outdates() */
	WRITE_ONCE(identity->state, answered ? LNET_IDENTITY_SURE : LNET_IDENTITY_DOUBTED);
	identity->timeouts = 0;
	spin_unlock_bh(&identity->lock);
}

void lnet_identity_disown(struct lnet_peer_ni *pni)
{
	raise_doubt(pni, LNET_IDENTITY_DISOWNED);
}

void lnet_identity_reclaim(struct lnet_peer_ni *pni)
{
	spin_lock_bh(&pni->identity.lock);
	if (pni->identity.state == LNET_IDENTITY_DISOWNED)
		WRITE_ONCE(pni->identity.state, LNET_IDENTITY_DOUBTED);
	spin_unlock_bh(&pni->identity.lock);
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
	WRITE_ONCE(identity->failed_at, error ? jiffies | 1 : 0);
	if (error == -ETIMEDOUT && identity->timeouts < DOUBLINGS_MAX)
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
	lnet_watch_review(pni);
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
		spec.timeout_ms = FIRST_TIMEOUT_MS << identity->timeouts;
	}
	spin_unlock_bh(&identity->lock);
	if (!begins)
		return;

	error = lnet_ping_start(pni->lnet, &spec, checked, lnet_peer_ni_get(pni));
	if (error)
		checked(pni, error, NULL);
}

static void check_if_due(struct lnet_peer_ni *pni, const struct lnet_ni *ni)
{
	unsigned long last = READ_ONCE(pni->identity.failed_at);

	if (!lnet_identity_is_sure(pni) && !lnet_peer_ni_is_disowned(pni) &&
	    (!last || time_after(jiffies, last + HZ)))
		lnet_identity_check(pni, &ni->iface.nid);
}

void lnet_identity_check_path(const struct lnet_choice *path)
{
	check_if_due(path->hop, path->ni);
	if (path->dst != path->hop)
		check_if_due(path->dst, path->ni);
}

/* A message may always go to a NID that it names itself. An ACK means nothing to a stranger. */
struct lnet_peer_ni *lnet_identity_obstacle(const struct lnet_msg *msg)
{
	struct lnet_peer_ni *hop = msg->path.hop, *dst = msg->path.dst;

	if (msg->xfer.hdr.type == LNET_MSG_ACK)
		return NULL;
	if (hop != dst && !lnet_identity_is_sure(hop) && !READ_ONCE(hop->routes) &&
	    !(msg->route.has_via && lnet_nid_equal(&msg->route.via, &hop->nid)))
		return hop;
	/* Its tag is to name the receiver's incarnation. */
	if (READ_ONCE(dst->identity.state) == LNET_IDENTITY_CHANGED && msg->needs_discovery)
		return dst;
	return lnet_identity_is_sure(dst) || lnet_nid_equal(&msg->target, &dst->nid) ? NULL : dst;
}
