/* SPDX-License-Identifier: GPL-2.0 */
/* ACKs, stock's and our signals; docs/protocol.md lists them. */
#ifndef LNET_TRANSFER_SIGNAL_H
#define LNET_TRANSFER_SIGNAL_H

#include "lnet/transfer/arrival.h"

/* An ACK of any meaning has arrived for this node. These four consume the reference. */
void lnet_signal_received(struct lnet_arrival *ack);
/* Tells the sender of a reliable PUT or GET, or of a query, how far that message has got. */
void lnet_signal_answer(struct lnet_arrival *arrival);
/* The same for a REPLY. */
void lnet_signal_answer_reply(struct lnet_arrival *arrival);
void lnet_signal_send_back(struct lnet_arrival *arrival, enum lnet_signal signal);

/* @msg may show that its sender is another incarnation than its tag was meant for. */
void lnet_signal_check_incarnation(const struct lnet_msg *msg);
/* Under the lock of its box: keeps what @ack says besides @news. */
void lnet_signal_note(struct lnet_send *send, unsigned int news, const struct lnet_arrival *ack);
/* A router's @news of the message that has this @handle and @type. */
void lnet_signal_from_router(struct lnet *lnet, const struct lnet_wire_handle *handle,
			     enum lnet_msg_type type, unsigned int news);

/* An ACK with @hdr's body, free to take any path; or NULL. Nobody waits for it. */
struct lnet_send *lnet_signal_alloc(struct lnet *lnet, const struct lnet_hdr *hdr,
				    const struct lnet_nid *target);
/* From a work item, since a failure to send may itself be a reason to signal. */
void lnet_signal_send_soon(struct lnet_send *send);
/* Both at once, to that very NID if it can. @via may be NULL. */
void lnet_signal_send(struct lnet *lnet, const struct lnet_hdr *hdr, const struct lnet_nid *target,
		      const struct lnet_nid *via);

/* Whether a router's word on @tag is about an original that a copy has replaced since. */
static inline bool lnet_signal_is_outdated(const struct lnet_msg *msg, const struct lnet_tag *tag)
{
	return READ_ONCE(msg->tag.flags) & ~tag->flags & LNET_TAG_RESENT;
}

#endif
