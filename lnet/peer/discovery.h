/* SPDX-License-Identifier: GPL-2.0 */
/* What the message path and the peer table need of discovery. */
#ifndef LNET_PEER_DISCOVERY_H
#define LNET_PEER_DISCOVERY_H

#include "lnet/msg/msg.h"
#include "lnet/peer/ping.h"

/* 0 if @msg may go now; -EINPROGRESS if it waits for discovery; -ESTALE if @target was deleted. */
int lnet_discovery_admit(struct lnet_peer_ni *target, struct lnet_msg *msg);
/* The peer has described itself, to our NID @local. Does not sleep. */
void lnet_discovery_learnt(struct lnet_peer *peer, const struct lnet_ping_info *info,
			   const struct lnet_nid *local);
/* The node that has @nid has answered as @incarnation, which may be news. */
void lnet_discovery_rebooted(struct lnet *lnet, const struct lnet_nid *nid, u16 incarnation);
/* We have a new NID: no peer gets a message before it has been told. */
void lnet_discovery_hold_all(struct lnet *lnet);
/* The peer is dead: whatever waits for it starts again. Does not sleep. */
void lnet_discovery_cancel(struct lnet_peer *peer);
void lnet_discovery_announce_work(struct work_struct *work);

#endif
