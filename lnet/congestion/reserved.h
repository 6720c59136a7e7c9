/* SPDX-License-Identifier: GPL-2.0 */
/* What a driver is asked to do for an expedited message. */
#ifndef LNET_CONGESTION_RESERVED_H
#define LNET_CONGESTION_RESERVED_H

#include <lnet/logic/ping.h>

#include "lnet/msg/msg.h"

/* What every pair of nodes exchanges must not open a connection: a push, or an ordinary ACK. */
static inline bool lnet_deserves_reserved(const struct lnet_msg *msg)
{
	u32 type = msg->xfer.hdr.type;

	if (msg->route.portal == LNET_RESERVED_PORTAL)
		return type == LNET_MSG_GET || type == LNET_MSG_REPLY;
	return type != LNET_MSG_ACK || msg->tag.flags & LNET_TAG_EXPEDITED;
}

static inline bool lnet_agrees_to_reserve(const struct lnet_peer_ni *hop)
{
	const struct lnet_peer *peer;
	bool agrees;

	rcu_read_lock();
	peer = lnet_peer_of(hop);
	agrees = peer && READ_ONCE(peer->capabilities) & LNET_CAN_RESERVE;
	rcu_read_unlock();
	return agrees;
}

static inline unsigned int lnet_expedited_flags(const struct lnet_msg *msg)
{
	if (lnet_setting(msg->lnet, reserved_connection) && lnet_deserves_reserved(msg) &&
	    lnet_agrees_to_reserve(msg->path.hop))
		return LNET_XFER_EXPEDITED | LNET_XFER_RESERVED;
	return lnet_setting(msg->lnet, overtaking) ? LNET_XFER_EXPEDITED : 0;
}

#endif
