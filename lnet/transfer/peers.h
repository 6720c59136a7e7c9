/* SPDX-License-Identifier: GPL-2.0 */
/* What a send must know of its peer: that it is discovered, and that its NIDs are still its own. */
#ifndef LNET_TRANSFER_PEERS_H
#define LNET_TRANSFER_PEERS_H

#include "lnet/transfer/request.h"

/* 0 if it may go now; -ESTALE if @target was deleted; -EINPROGRESS until discovery is due. */
int lnet_send_meet_peer(struct lnet_send *send, struct lnet_peer_ni *target);
/* Ends such a wait, and returns discovery's outcome if it has had one. */
int lnet_send_leave_peer(struct lnet_send *send);
void lnet_sends_discovered(struct lnet_peer *peer, int error);
/* It is dead, so those that wait for it start again. Does not sleep. */
void lnet_sends_lose_peer(struct lnet_peer *peer);

/* The NID on its path that may not carry it now, or NULL. Any context. */
struct lnet_peer_ni *lnet_send_obstacle(const struct lnet_send *send);
/* LNET_ON_TURN if its path will still do, or else why not. Sleeps only if it @may_ask. */
enum lnet_life_event lnet_send_check_path(const struct lnet_send *send, bool may_ask);

#endif
