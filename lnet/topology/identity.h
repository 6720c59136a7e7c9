/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a NID is still its peer's. An address can move to another node, so one that has connected
 * anew carries messages for the peer's other NIDs only after it has described itself again.
 */
#ifndef LNET_TOPOLOGY_IDENTITY_H
#define LNET_TOPOLOGY_IDENTITY_H

#include "lnet/topology/peer.h"

/* Neither sleeps. The second is for one that has connected anew, or has been down. */
void lnet_identity_raise_doubt(struct lnet_peer_ni *pni, enum lnet_identity_state state);
void lnet_identity_doubt(struct lnet_peer_ni *pni);

/* For a description as it arrives: it answers only the doubts that there have been so far. */
static inline u32 lnet_identity_doubts(const struct lnet *lnet)
{
	return atomic_read(&lnet->peers.doubts);
}

/* These three, under peers.lock, record what a description has shown. */
void lnet_identity_confirm(struct lnet_peer_ni *pni, u32 doubts);
void lnet_identity_disown(struct lnet_peer_ni *pni);
void lnet_identity_reclaim(struct lnet_peer_ni *pni);

static inline bool lnet_identity_is_sure(const struct lnet_peer_ni *pni)
{
	return READ_ONCE(pni->identity.state) == LNET_IDENTITY_SURE;
}

#endif
