/* SPDX-License-Identifier: GPL-2.0 */
/* Portal 0, which has no match entries: each ping and each push gets a buffer of its own. */
#ifndef LNET_TRANSFER_RESPONDER_H
#define LNET_TRANSFER_RESPONDER_H

#include <lnet/logic/ping.h>

#include "lnet/monitor/ping.h"
#include "lnet/transfer/arrival.h"

/* What lnet_ping_start() does. */
int lnet_ping_send(struct lnet *lnet, const struct lnet_ping_spec *spec, lnet_ping_done_t done,
		   void *context);

/* Gives it its buffer. False drops it. */
bool lnet_responder_match(struct lnet_arrival *arrival);
void lnet_responder_pushed(struct lnet_arrival *arrival);

/* This node's own data, to kfree(); or NULL. @ping is the GET that it answers, if any. */
void *lnet_responder_describe(struct lnet *lnet, const struct lnet_arrival *ping, bool with_trailer,
			      size_t *length);
/* Another's, to kfree(); or an ERR_PTR(). It points into @wire. */
struct lnet_ping_info *lnet_responder_decode(struct lnet *lnet, const void *wire, size_t length);

static inline u32 lnet_ping_room(const struct lnet *lnet)
{
	return min(lnet_setting(lnet, max_interfaces), (u32)LNET_PING_NIDS_MAX);
}

#endif
