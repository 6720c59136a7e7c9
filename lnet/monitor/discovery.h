/* SPDX-License-Identifier: GPL-2.0 */
/* Learning a peer's NIDs, and telling it ours. */
#ifndef LNET_MONITOR_DISCOVERY_H
#define LNET_MONITOR_DISCOVERY_H

#include "lnet/monitor/ping.h"

/* What a node has said of itself, in a reply or a push. */
struct lnet_description {
	const struct lnet_ping_info *info;
	struct lnet_nid remote, local; /* the ends of the message */
	u32 doubts; /* lnet_identity_doubts() as it arrived */
};

/*
 * Updates the peer that has @pni, and tells routing. -EREMCHG if the
 * description is another node's, which @pni has moved to.
 */
int lnet_peer_absorb(struct lnet_peer_ni *pni, const struct lnet_description *description);

/* Does whatever is due, and then calls the hook discovery_ended. False if the peer is dead. */
bool lnet_discovery_start(struct lnet_peer *peer);
/* The peer has described itself, to our NID @local. True if it has lost our push. Does not sleep. */
bool lnet_discovery_learnt(struct lnet_peer *peer, const struct lnet_ping_info *info,
			   const struct lnet_nid *local);
void lnet_discovery_push_if_due(struct lnet_peer_ni *pni);
/* We have a new NID: no peer gets a message before it has been told. */
void lnet_discovery_hold_all(struct lnet *lnet);
/* The peer is dead: the threads that wait for it start again. Does not sleep. */
void lnet_discovery_cancel(struct lnet_peer *peer);
void lnet_discovery_announce_work(struct work_struct *work);

#endif
