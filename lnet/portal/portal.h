/* SPDX-License-Identifier: GPL-2.0 */
/* Portals: where an incoming PUT or GET meets its descriptor, or waits for one. */
#ifndef LNET_PORTAL_PORTAL_H
#define LNET_PORTAL_PORTAL_H

#include "lnet/portal/entry.h"

int lnet_portals_create(struct lnet *lnet);
/* Ends the wait of the PUTs that are parked after arriving on @ni. */
void lnet_portals_flush(struct lnet *lnet, const struct lnet_ni *ni);
void lnet_portals_destroy(struct lnet *lnet);

/* Sets matching->op, if there is a match. False if it is parked, until the hook unparked. */
bool lnet_portal_match(struct lnet *lnet, struct lnet_matching *matching);
/* Its connection has closed. It may not have begun to look, so its @portal is given. */
void lnet_portal_abandon(struct lnet *lnet, u32 portal, struct lnet_matching *matching);

#endif
