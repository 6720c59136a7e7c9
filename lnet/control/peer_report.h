/* SPDX-License-Identifier: GPL-2.0 */
/* Peers as netlink and debugfs find and show them. */
#ifndef LNET_CONTROL_PEER_REPORT_H
#define LNET_CONTROL_PEER_REPORT_H

#include "lnet/topology/peer.h"

struct lnet_peer_ni_report {
	bool tracked; /* a status matters only for a gateway, and for a router's neighbours */
	bool up;
	int max_credits, credits, min_credits;
	int buffer_credits, min_buffer_credits;
	unsigned long queued_bytes;
};

/* Referenced, or NULL: the peer that has @nid, and the first whose id is *@id or above. */
struct lnet_peer *lnet_peer_lookup(struct lnet *lnet, const struct lnet_nid *nid);
struct lnet_peer *lnet_peer_get_from(struct lnet *lnet, unsigned long *id);

/* The caller holds lnet->mutex. */
void lnet_peer_ni_report(const struct lnet_peer *peer, struct lnet_peer_ni *pni,
			 struct lnet_peer_ni_report *report);

#endif
