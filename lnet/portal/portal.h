/* SPDX-License-Identifier: GPL-2.0 */
/* Portals: where an incoming PUT or GET meets its descriptor, or waits for one. */
#ifndef LNET_PORTAL_PORTAL_H
#define LNET_PORTAL_PORTAL_H

#include "lnet/msg/msg.h"

int lnet_portals_create(struct lnet *lnet);
/* Drops the PUTs that are parked after arriving on @ni. */
void lnet_portals_flush(struct lnet *lnet, const struct lnet_ni *ni);
void lnet_portals_destroy(struct lnet *lnet);

/* Maps @msg to a descriptor or discards it; if paused, later, with lnet_receive_unpause(). */
enum lnet_rx_status lnet_portal_match(struct lnet_msg *msg);
/* Drops @msg if it is parked. */
void lnet_portal_abandon(struct lnet_msg *msg);

#endif
