/* SPDX-License-Identifier: GPL-2.0 */
/* Asking a NID whose it is. */
#ifndef LNET_MONITOR_IDENTITY_H
#define LNET_MONITOR_IDENTITY_H

#include "lnet/topology/identity.h"

/* Somebody other than @incarnation answers at @pni: news, if that is the one that we know. */
void lnet_identity_changed(struct lnet_peer_ni *pni, u16 incarnation);
/* Pings it for its description, unless that is under way. @source may be NULL. */
void lnet_identity_check(struct lnet_peer_ni *pni, const struct lnet_nid *source);
/* The same if it is in doubt, unless that has just failed. */
void lnet_identity_check_if_due(struct lnet_peer_ni *pni, const struct lnet_nid *source);

#endif
