// SPDX-License-Identifier: GPL-2.0
#include "lnet/control/peer_report.h"
#include "lnet/router/router.h"

struct lnet_peer *lnet_peer_lookup(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_nid_is_lo(nid) ? NULL : lnet_peer_ni_lookup(lnet, nid);
	struct lnet_peer *peer;

	if (!pni)
		return NULL;
	peer = lnet_peer_get_of(pni);
	lnet_peer_ni_put(pni);
	return peer;
}

struct lnet_peer *lnet_peer_get_from(struct lnet *lnet, unsigned long *id)
{
	struct lnet_peer *peer;

	mutex_lock(&lnet->peers.lock);
	peer = xa_find(&lnet->peers.by_id, id, ULONG_MAX, XA_PRESENT);
	if (peer)
		refcount_inc(&peer->ref);
	mutex_unlock(&lnet->peers.lock);
	return peer;
}

void lnet_peer_ni_report(const struct lnet_peer *peer, struct lnet_peer_ni *pni,
			 struct lnet_peer_ni_report *report)
{
	struct lnet *lnet = pni->lnet;
	struct lnet_ni *ni = lnet_ni_first_on_net(lnet, lnet_nid_net(&pni->nid));

	lockdep_assert_held(&lnet->mutex);
	*report = (struct lnet_peer_ni_report){
		.tracked = lnet_peer_is(peer, LNET_PEER_GATEWAY) ||
			   (ni && ni->iface.tunables.peer_timeout > 0 && lnet_forwards(lnet)),
		.up = !READ_ONCE(pni->down),
		.max_credits = READ_ONCE(pni->gate.limit),
		.credits = lnet_gate_credits(&pni->gate),
		.min_credits = READ_ONCE(pni->gate.min_credits),
		.queued_bytes = READ_ONCE(pni->queued_bytes),
	};
	/* Its gate opens with the first send. */
	if (!report->max_credits && ni) {
		report->max_credits = ni->iface.tunables.peer_credits;
		report->credits = report->max_credits;
		report->min_credits = report->max_credits;
	}
	lnet_router_credits(pni, &report->buffer_credits, &report->min_buffer_credits);
}
