/* SPDX-License-Identifier: GPL-2.0 */
/* A sender's side of receiver-set concurrency; see docs/congestion.md. */
#ifndef LNET_CONGESTION_WINDOW_H
#define LNET_CONGESTION_WINDOW_H

#include <linux/ktime.h>

#include "lnet/msg/msg.h"

static inline bool lnet_portal_has_windows(const struct lnet *lnet, u32 portal)
{
	return portal < LNET_PORTALS && lnet_setting(lnet, window_portals) >> portal & 1;
}

/* For a caller's message that has its path. */
static inline bool lnet_window_may_apply(const struct lnet_msg *msg)
{
	return lnet_portal_has_windows(msg->lnet, msg->route.portal) &&
	       msg->xfer.hdr.type == LNET_MSG_PUT && msg->md && !msg->window && !msg->outbox;
}

/* False if @msg has to wait. Otherwise it has a place in msg->window, or needs none. */
bool lnet_window_enter(struct lnet_msg *msg);
/* These two are for a message that has a place. The first returns its tag's flags. */
u8 lnet_window_depart(struct lnet_msg *msg);
void lnet_window_leave(struct lnet_msg *msg);

/* @peer has lost its last reference. */
void lnet_window_free(struct lnet_peer *peer);

struct lnet_window_status {
	u32 size; /* LNET_WINDOW_UNLIMITED if the peer has stopped setting one */
	u32 in_flight, waiting;
	u32 round_trip_us, delay_us; /* 0 until a request was answered */
};

/* False if requests to @peer are not held to a window. */
bool lnet_window_read(struct lnet_peer *peer, struct lnet_window_status *status);

#endif
