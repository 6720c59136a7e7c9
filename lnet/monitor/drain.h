/* SPDX-License-Identifier: GPL-2.0 */
/* What is drained still works, but is chosen last, and peers are told that it is down. */
#ifndef LNET_MONITOR_DRAIN_H
#define LNET_MONITOR_DRAIN_H

#include "lnet/topology/ni.h"
#include "lnet/topology/peer.h"

/* The caller of these three holds lnet->mutex. */
void lnet_drain_ni(struct lnet_ni *ni, bool drained);
void lnet_drain_peer_ni(struct lnet_peer_ni *pni, bool drained);
void lnet_drain_router(struct lnet *lnet, bool drained);

/* A request from @user has come by @ni, which is drained. May sleep. */
void lnet_drain_ignored(struct lnet_ni *ni, struct lnet_peer_ni *user);

#endif
