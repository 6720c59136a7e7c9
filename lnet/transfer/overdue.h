/* SPDX-License-Identifier: GPL-2.0 */
/* One timer for all the messages that await an answer by way of one neighbour. */
#ifndef LNET_TRANSFER_OVERDUE_H
#define LNET_TRANSFER_OVERDUE_H

#include "lnet/transfer/send.h"

/* Until it is removed, @send is told when its path breaks, it is overdue, or @pause_ms has passed. */
void lnet_overdue_add(struct lnet_send *send, unsigned int pause_ms);
void lnet_overdue_remove(struct lnet_send *send);
/* Tests the path of an overdue message, and asks its receiver after it. */
void lnet_overdue_query(struct lnet_send *send);
/* Looks at the messages now, rather than at the next tick. */
void lnet_overdue_review(struct lnet_peer_ni *hop);

#endif
