// SPDX-License-Identifier: GPL-2.0
#include "lnet/net/ni.h"
#include "lnet/peer/report.h"
#include "lnet/routing/config.h"
#include "lnet/routing/routing.h"

void lnet_peer_ni_report(const struct lnet_peer *peer, struct lnet_peer_ni *pni,
			 struct lnet_peer_ni_report *report)
{
	struct lnet *lnet = pni->lnet;
	struct lnet_ni *ni = lnet_ni_first_on_net(lnet, lnet_nid_net(&pni->nid));

	lockdep_assert_held(&lnet->mutex);
	*report = (struct lnet_peer_ni_report){
		.tracked =
			lnet_peer_is(peer, LNET_PEER_GATEWAY) ||
			(ni && ni->iface.tunables.peer_timeout > 0 && lnet_routing_forwards(lnet)),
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
