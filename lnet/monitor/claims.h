/* SPDX-License-Identifier: GPL-2.0 */
/* Whether to believe who a message says that it is from; see docs/security.md. */
#ifndef LNET_MONITOR_CLAIMS_H
#define LNET_MONITOR_CLAIMS_H

#include "lnet/topology/peer.h"

/* For an incoming message whose source is not the neighbour that brought it. */
bool lnet_claim_of_source_holds(const struct lnet_peer_ni *hop, const struct lnet_nid *source);
/* For a description of @source that was not asked of it, and that the neighbour @via brought. */
bool lnet_claim_of_description_holds(struct lnet_peer_ni *source, const struct lnet_nid *via);
/* The same for a push. */
bool lnet_claim_of_push_holds(struct lnet_peer_ni *source, u32 pid, const struct lnet_nid *via,
			      bool looped);

#endif
