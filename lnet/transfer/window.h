/* SPDX-License-Identifier: GPL-2.0 */
/* A sender's windows: the one that its peer sets, and the room in routers; see docs/protocol.md. */
#ifndef LNET_TRANSFER_WINDOW_H
#define LNET_TRANSFER_WINDOW_H

#include <lnet/logic/forward.h>

#include "lnet/transfer/request.h"

static inline bool lnet_portal_has_windows(const struct lnet *lnet, u32 portal)
{
	return portal < LNET_PORTALS && lnet_setting(lnet, window_portals) >> portal & 1;
}

/* For one that has its path: may it need a place that it does not have? */
static inline bool lnet_window_needs_peers(const struct lnet_send *send)
{
	const struct lnet_request_msg *request = lnet_send_as_request(send);

	return request && lnet_portal_has_windows(send->msg.lnet, send->spec.portal) &&
	       send->msg.xfer.hdr.type == LNET_MSG_PUT && send->class != LNET_EXPEDITED &&
	       !send->window[LNET_REQUEST_WINDOW] && !request->outbox;
}

/* The same, for one whose turn has come. */
static inline bool lnet_window_needs_routers(const struct lnet_send *send)
{
	return lnet_send_is_routed(send) && lnet_send_is_reliable(send) &&
	       lnet_pool_for(send->msg.xfer.hdr.payload_length) == LNET_POOL_LARGE &&
	       !send->window[LNET_ROUTER_WINDOW];
}

/* True if it now has a place, or needs none. Otherwise the first leaves it be, and the second has it. */
bool lnet_window_try(struct lnet_send *send, enum lnet_window_kind kind);
bool lnet_window_enter(struct lnet_send *send, enum lnet_window_kind kind);
/* It is leaving with a place in its peer's window. Returns its tag's flags. */
u8 lnet_window_depart(struct lnet_request_msg *request);
/* A router had no room for it. It gives up its place, which nothing else then gets. */
void lnet_window_narrow(struct lnet_send *send);
void lnet_windows_leave(struct lnet_send *send);
/* @peer has lost its last reference. */
void lnet_windows_free(struct lnet_peer *peer);

struct lnet_window_status {
	u32 size; /* LNET_WINDOW_UNLIMITED if the peer has stopped setting one */
	u32 in_flight, waiting;
	u32 round_trip_us, delay_us; /* 0 until a request was answered */
};

/* False if requests to @peer are not held to a window. */
bool lnet_window_read(struct lnet_peer *peer, struct lnet_window_status *status);

#endif
