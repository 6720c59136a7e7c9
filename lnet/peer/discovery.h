/* SPDX-License-Identifier: GPL-2.0 */
/* What the message path and the peer table need of discovery. */
#ifndef LNET_PEER_DISCOVERY_H
#define LNET_PEER_DISCOVERY_H

#include "lnet/msg/msg.h"
#include "lnet/peer/ping.h"

/*
 * 0 if @msg may go now; -ESTALE if @target was deleted. After -EINPROGRESS the caller settles @msg,
 * which is told LNET_NEWS_DUE when discovery ends.
 */
int lnet_discovery_admit(struct lnet_peer_ni *target, struct lnet_msg *msg);
/* Ends such a wait. After LNET_NEWS_DUE, it returns discovery's outcome. */
int lnet_discovery_leave(struct lnet_msg *msg);
/* The peer has described itself, to our NID @local. True if it has lost our push. Does not sleep. */
bool lnet_discovery_learnt(struct lnet_peer *peer, const struct lnet_ping_info *info,
			   const struct lnet_nid *local);
void lnet_discovery_push_if_due(struct lnet_peer_ni *pni);
/* We have a new NID: no peer gets a message before it has been told. */
void lnet_discovery_hold_all(struct lnet *lnet);
/* The peer is dead: whatever waits for it starts again. Does not sleep. */
void lnet_discovery_cancel(struct lnet_peer *peer);
void lnet_discovery_announce_work(struct work_struct *work);

#endif
