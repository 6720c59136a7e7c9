// SPDX-License-Identifier: GPL-2.0
/* A router's word to the originator that it could not deliver a message. */
#include "lnet/router/state.h"

static bool originator_listens(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni;
	bool listens;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, nid);
	listens = pni && lnet_peer_ni_listens(pni);
	rcu_read_unlock();
	return listens;
}

void lnet_nack_send(const struct lnet_msg *msg, struct lnet_nack *nack, const struct lnet_nid *via)
{
	const struct lnet_hdr *failed = &msg->xfer.hdr;
	const bool in_doubt = msg->outgoing && lnet_send_of(msg)->life.in_doubt;
	struct lnet *lnet = msg->lnet;
	struct lnet_hdr hdr;
	struct lnet_tag tag;
	bool tagged;

	/* Never for an ACK, so never for another of these. */
	if (!lnet_setting(lnet, router_nacks) || failed->type == LNET_MSG_ACK)
		return;
	/* A REPLY bears its receiver's tag, which says nothing of its sender. */
	tagged = lnet_tag_decode(&tag, &failed->handle);
	if (!(tagged && failed->type != LNET_MSG_REPLY) &&
	    !originator_listens(lnet, &failed->src.nid))
		return;
	nack->handle = failed->handle;
	nack->type = failed->type;
	if (in_doubt && !(tagged && (tag.flags & LNET_TAG_RELIABLE)))
		memset(&nack->handle, 0xff, sizeof(nack->handle));

	lnet_nack_encode(nack, &hdr);
	lnet_stat_inc(lnet, LNET_STAT_NACKS_SENT);
	lnet_signal_send(lnet, &hdr, &failed->src.nid, via);
}

void lnet_nack_receive(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet *lnet = msg->lnet;
	struct lnet_peer_routing *state;
	struct lnet_peer_ni *pni;
	struct lnet_nack nack;
	bool trusted;

	if (!lnet_setting(lnet, router_nacks) || !lnet_nack_decode(&nack, &msg->xfer.hdr))
		return;
	rcu_read_lock();
	trusted = lnet_route_through(arrival->hop, lnet_nid_net(&nack.nid));
	rcu_read_unlock();
	if (!trusted)
		return;
	lnet_stat_inc(lnet, LNET_STAT_NACKS_RECEIVED);

	pni = nack.blames_nid ? lnet_peer_ni_lookup(lnet, &nack.nid) : NULL;
	if (pni) {
		state = lnet_peer_routing(pni, GFP_NOIO);
		if (state)
			lnet_routing_blame(state, "a router could not deliver to it");
		lnet_peer_ni_put(pni);
	}
	if (!lnet_handle_is_none(&nack.handle))
		lnet_signal_from_router(lnet, &nack.handle, nack.type,
					nack.postponed ? LNET_NEWS(POSTPONED) : LNET_NEWS(LOST));
}
