/* SPDX-License-Identifier: GPL-2.0 */
/* Whether to believe who a message says that it is from; see docs/security.md. */
#ifndef LNET_PEER_CLAIMS_H
#define LNET_PEER_CLAIMS_H

#include "lnet/msg/msg.h"

/* For an incoming message whose source is not the neighbour that brought it. */
bool lnet_claim_of_source_holds(const struct lnet_msg *msg);
/* For a push, which names @source. */
bool lnet_claim_of_push_holds(const struct lnet_msg *msg, const struct lnet_peer_ni *source);

#endif
