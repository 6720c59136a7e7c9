/* SPDX-License-Identifier: GPL-2.0 */
/* The requests to one peer that await a response or a confirmation, each under an index. */
#ifndef LNET_TRANSFER_OUTBOX_H
#define LNET_TRANSFER_OUTBOX_H

#include "lnet/transfer/request.h"

int lnet_outboxes_init(struct lnet_sessions *sessions);
/* Gives it the tag that its response or confirmation will bear, if it is to have one. */
int lnet_outbox_tag(struct lnet_request_msg *request);
void lnet_outbox_release(struct lnet_request_msg *request);
/* No copy of it has arrived, so it can go as a new message. */
void lnet_outbox_untag(struct lnet_request_msg *request);
/* Whether its tag names another incarnation than its peer now has. */
bool lnet_outbox_outlived(const struct lnet_request_msg *request);
/* The peer has been deleted. Does not sleep. */
void lnet_outbox_orphan(struct lnet_peer *peer);

/* The request that has @tag, which cannot end until lnet_outbox_unlock(); or NULL. */
struct lnet_request_msg *lnet_outbox_lock(struct lnet *lnet, const struct lnet_tag *tag);
void lnet_outbox_unlock(struct lnet_request_msg *request);

#endif
