/* SPDX-License-Identifier: GPL-2.0 */
/* What a message tells its descriptor. Each call ends one operation on msg->md. */
#ifndef LNET_MSG_EVENT_H
#define LNET_MSG_EVENT_H

#include "lnet/msg/msg.h"

/* An incoming PUT, GET or REPLY. */
void lnet_event_received(struct lnet_msg *msg, int status);
void lnet_event_holding_slot(struct lnet_msg *msg);
/* The GET that the outgoing REPLY @msg answers. */
void lnet_event_answered(struct lnet_msg *msg, int status);

/* These three are about an outgoing request. The last two begin their own operation. */
void lnet_event_sent(struct lnet_msg *msg, int status);
void lnet_event_acked(struct lnet_msg *msg);
void lnet_event_fetched(struct lnet_msg *msg, unsigned int length);

#endif
