/* SPDX-License-Identifier: GPL-2.0 */
/* A caller's PUT or GET, from the moment it is accepted until its last event. */
#ifndef LNET_TRANSFER_REQUEST_H
#define LNET_TRANSFER_REQUEST_H

#include <lnet/logic/window.h>

#include "lnet/transfer/send.h"

/* How far the copies of one message have got at its receiver. */
struct lnet_copies {
	struct lnet_arrival *first; /* the one that holds the descriptor, or is being answered */
	struct lnet_arrival_record record;
};

struct lnet_request_msg {
	struct lnet_send send;
	bool wants_response; /* an ACK or a REPLY, for the caller */
	bool tracked; /* a missing response unlinks its descriptor */
	bool window_waited;
	bool copied; /* early.c has taken its descriptor over */
	u64 timed_ns; /* when it set out, if it is timed for the statistics */
	struct lnet_outbox *outbox;
	struct lnet_grant grant; /* in its answer; under the outbox's lock */
	struct lnet_copies reply; /* a GET's; under @reply_lock */

	/* Not zeroed from here on. */
	spinlock_t reply_lock;
	u64 departed_us; /* with a place in its peer's window */
	struct {
		struct lnet_nid target, source, sender, initiator;
		unsigned int length;
	} ack;
	struct {
		struct delayed_work work; /* holds a reference while it is pending */
		struct lnet_libmd *md; /* under the message's lock; whoever takes it reports to it */
		struct lnet_peer *peer; /* likewise; referenced once the work has done that */
		struct lnet_late_failures *late; /* the caller's; referenced with @peer */
		struct lnet_processid source, target;
	} early;
};

/* NULL if it is of another kind. */
static inline struct lnet_request_msg *lnet_send_as_request(const struct lnet_send *send)
{
	return send->msg.kind == LNET_KIND_REQUEST ?
		       container_of((struct lnet_send *)send, struct lnet_request_msg, send) :
		       NULL;
}

/* A request, and not LNet's own. */
static inline bool lnet_send_is_callers(const struct lnet_send *send)
{
	return send->msg.kind == LNET_KIND_REQUEST && send->spec.portal != LNET_RESERVED_PORTAL;
}

/* It has its first path. */
void lnet_request_addressed(struct lnet_request_msg *request);
/* It will not be sent again, so its caller may have the buffer back before the answer comes. */
void lnet_request_sent(struct lnet_request_msg *request);
void lnet_request_ended(struct lnet_request_msg *request, int error);

/* For one that is @copied: the descriptor to report @error to, or NULL if its caller has been told. */
struct lnet_libmd *lnet_early_end(struct lnet_request_msg *request, int error);

#endif
