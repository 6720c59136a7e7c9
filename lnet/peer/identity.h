/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a NID is still its peer's. An address can move to another node, so one that has connected
 * anew carries messages for the peer's other NIDs only after it has described itself again.
 */
#ifndef LNET_PEER_IDENTITY_H
#define LNET_PEER_IDENTITY_H

#include "lnet/msg/msg.h"

/* It has connected anew, or has been down. Does not sleep. */
void lnet_identity_doubt(struct lnet_peer_ni *pni);
/* Somebody other than @incarnation answers at @pni: news, if that is the one that we know. */
void lnet_identity_changed(struct lnet_peer_ni *pni, u16 incarnation);
/* Pings it for its description, unless that is under way. @source may be NULL. */
void lnet_identity_check(struct lnet_peer_ni *pni, const struct lnet_nid *source);

/* For a description as it arrives: it answers only the doubts that there have been so far. */
static inline u32 lnet_identity_doubts(const struct lnet *lnet)
{
	return atomic_read(&lnet->peers.doubts);
}

/* These three, under peers.lock, record what a description has shown. */
void lnet_identity_confirm(struct lnet_peer_ni *pni, u32 doubts);
void lnet_identity_disown(struct lnet_peer_ni *pni);
void lnet_identity_reclaim(struct lnet_peer_ni *pni);

static inline bool lnet_identity_is_sure(const struct lnet_peer_ni *pni)
{
	return READ_ONCE(pni->identity.state) == LNET_IDENTITY_SURE;
}

/* Nearly always false, and then lnet_identity_obstacle() need not be asked. */
static inline bool lnet_identity_is_doubted(const struct lnet_choice *path)
{
	return unlikely(READ_ONCE(path->hop->identity.state) |
			READ_ONCE(path->dst->identity.state));
}

/* The NID on @msg's path that may not carry it now, or NULL. Any context. */
struct lnet_peer_ni *lnet_identity_obstacle(const struct lnet_msg *msg);

/*
 * For a message that has no obstacle. A NID that has described itself since it was chosen may have
 * turned out to be another node's, so the message must choose again. Any context.
 */
static inline bool lnet_identity_outdates(const struct lnet_msg *msg)
{
	const struct lnet_peer_ni *hop = msg->path.hop, *dst = msg->path.dst;

	smp_rmb(); /* pairs with lnet_identity_confirm() */
	return (hop != dst && READ_ONCE(hop->identity.confirmed) > msg->confirmations) ||
	       (READ_ONCE(dst->identity.confirmed) > msg->confirmations &&
		!lnet_nid_equal(&msg->target, &dst->nid));
}

/* Checks the NIDs of @path that are in doubt, unless that has just failed. */
void lnet_identity_check_path(const struct lnet_choice *path);

#endif
