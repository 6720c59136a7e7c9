/* SPDX-License-Identifier: GPL-2.0 */
/* Portals: the match entries that find an incoming PUT or GET its descriptor. */
#ifndef LNET_PORTAL_PORTAL_H
#define LNET_PORTAL_PORTAL_H

#include "lnet/msg/msg.h"

struct lnet_portal {
	struct lnet *lnet;
	unsigned int index;

	spinlock_t lock; /* guards the rest, and its match entries */
	enum {
		LNET_PORTAL_UNUSED,
		LNET_PORTAL_UNIQUE,
		LNET_PORTAL_WILDCARD
	} kind;
	bool lazy;
	s64 entries_made;
	struct list_head entries; /* in the order of matching */
	struct list_head parked; /* PUTs that wait for a descriptor; by msg->queue */
} ____cacheline_aligned;

int lnet_portals_create(struct lnet *lnet);
/* Drops the PUTs that are parked after arriving on @ni. */
void lnet_portals_flush(struct lnet *lnet, const struct lnet_ni *ni);
/* After the last descriptor. */
void lnet_portals_destroy(struct lnet *lnet);

/* Maps @msg to a descriptor or discards it; if paused, later, with lnet_receive_unpause(). */
enum lnet_rx_status lnet_portal_match(struct lnet_msg *msg);
/* Drops @msg if it is parked. */
void lnet_portal_abandon(struct lnet_msg *msg);
/* Under md->portal->lock. */
void lnet_portal_detach(struct lnet_libmd *md);

#endif
