// SPDX-License-Identifier: GPL-2.0
/*
 * A router finds a dead NI only by sending to it, which one among hundreds may not do for seconds.
 * So the first to find it tells the NI's owner, who asks its other gateways to see for themselves.
 */
#include <linux/slab.h>

#include "lnet/router/state.h"

#define GATEWAYS_MAX 2048

static bool take_turn(struct lnet_adverts *adverts)
{
	u64 now = lnet_now_ms();
	bool due;

	spin_lock_bh(&adverts->lock);
	due = !adverts->suspected_at || now >= adverts->suspected_at + LNET_SUSPECT_GAP_MS;
	if (due)
		adverts->suspected_at = now;
	spin_unlock_bh(&adverts->lock);
	return due;
}

static bool of_one_peer(const struct lnet_peer_ni *a, const struct lnet_peer_ni *b)
{
	return rcu_access_pointer(a->peer) == rcu_access_pointer(b->peer);
}

void lnet_suspicion_spread(struct lnet_peer_ni *reporter, const struct lnet_advert *advert)
{
	struct lnet *lnet = reporter->lnet;
	struct lnet_routes *routes = lnet->routes;
	const struct lnet_gateway *gateway;
	unsigned int count = 0, i;
	struct lnet_nid *nids;
	struct lnet_hdr hdr;

	if (!advert->down || !lnet_peer_ni_is_gateway(reporter) ||
	    !take_turn(&lnet->routing->adverts))
		return;
	nids = kmalloc_array(GATEWAYS_MAX, sizeof(*nids), GFP_NOIO | __GFP_NOWARN);
	if (!nids)
		return;
	spin_lock_bh(&routes->lock);
	list_for_each_entry(gateway, &routes->gateways, node)
		if (count < GATEWAYS_MAX && gateway->contact == LNET_CONTACT_MADE &&
		    !of_one_peer(gateway->pni, reporter) && lnet_peer_ni_listens(gateway->pni))
			nids[count++] = gateway->pni->nid;
	spin_unlock_bh(&routes->lock);

	lnet_advert_encode(advert, LNET_SIGNAL_SUSPECT, &hdr);
	for (i = 0; i < count; i++)
		lnet_signal_send(lnet, &hdr, &nids[i], NULL);
	lnet_stat_add(lnet, LNET_STAT_ADVERTS_SENT, count);
	kfree(nids);
}

void lnet_suspicion_receive(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet *lnet = msg->lnet;
	struct lnet_peer_routing *state = NULL;
	struct lnet_advert advert;
	struct lnet_peer_ni *pni;

	if (!lnet_forwards(lnet) || !lnet_setting(lnet, router_adverts) ||
	    !lnet_advert_decode(&advert, &msg->xfer.hdr) ||
	    !lnet_net_is_local(lnet, lnet_nid_net(&advert.nid)))
		return;
	pni = lnet_peer_ni_lookup(lnet, &advert.nid);
	if (!pni)
		return;
	if (of_one_peer(pni, arrival->hop) && lnet_health_value(&pni->health) == LNET_HEALTH_MAX)
		state = lnet_peer_routing(pni, GFP_NOIO);
	if (state)
		lnet_routing_probe(state);
	lnet_peer_ni_put(pni);
}
