/* SPDX-License-Identifier: GPL-2.0 */
/* A peer NI's status and credits, as netlink and debugfs show them. */
#ifndef LNET_PEER_REPORT_H
#define LNET_PEER_REPORT_H

#include "lnet/peer/peer.h"

struct lnet_peer_ni_report {
	bool tracked; /* a status matters only for a gateway, and for a router's neighbours */
	bool up;
	int max_credits, credits, min_credits;
	int buffer_credits, min_buffer_credits;
	unsigned long queued_bytes;
};

/* The caller holds lnet->mutex. */
void lnet_peer_ni_report(const struct lnet_peer *peer, struct lnet_peer_ni *pni,
			 struct lnet_peer_ni_report *report);

#endif
