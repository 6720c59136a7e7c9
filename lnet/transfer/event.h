/* SPDX-License-Identifier: GPL-2.0 */
/* What a message tells its descriptor. Each call ends one operation on it. */
#ifndef LNET_TRANSFER_EVENT_H
#define LNET_TRANSFER_EVENT_H

#include "lnet/transfer/arrival.h"

/* An incoming PUT, GET or REPLY. */
void lnet_event_received(struct lnet_arrival *arrival, int status);
void lnet_event_holding_slot(struct lnet_arrival *arrival);
/* A GET whose REPLY has ended, and is no longer to be enlisted. */
void lnet_event_answered(struct lnet_arrival *arrival, int status);

void lnet_event_sent(const struct lnet_request_msg *request, struct lnet_libmd *md, int status);
/* The same, by a thread that does not own it. */
void lnet_event_sent_early(const struct lnet_request_msg *request, struct lnet_libmd *md);
/* These two begin their own operation. */
void lnet_event_acked(struct lnet_request_msg *request);
void lnet_event_fetched(struct lnet_request_msg *request, unsigned int length);

#endif
