// SPDX-License-Identifier: GPL-2.0
/* A caller's PUT or GET becomes a message, and the caller hears how it went. */
#include <lnet/logic/forward.h>

#include "lnet/transfer/event.h"

static bool is_tracked(const struct lnet_request_msg *request)
{
	const struct lnet_msg *msg = &request->send.msg;
	unsigned int options = msg->op.md->options;
	u32 kind = msg->xfer.hdr.type == LNET_MSG_GET ? 1 : 2;

	/* Unlinking a descriptor without a threshold would end other messages too. */
	if (!request->wants_response || options & LNET_MD_NO_TRACK_RESPONSE ||
	    READ_ONCE(msg->op.md->threshold) == LNET_MD_THRESH_INF)
		return false;
	return options & LNET_MD_TRACK_RESPONSE ||
	       lnet_setting(msg->lnet, response_tracking) & kind;
}

static void describe_path(struct lnet_send *send, const struct lnet_request *given)
{
	struct lnet_path_spec *spec = &send->spec;

	*spec = (struct lnet_path_spec){
		.target_binding = given->strict_target ? UDSP_STRICT : UDSP_FREE,
		.portal = min(given->portal, (unsigned int)LNET_PORTALS),
		.no_pin = given->portal == LNET_RESERVED_PORTAL,
		.numa_node = send->msg.op.md->numa_node,
	};
	if (given->source && !lnet_nid_is_any(given->source)) {
		spec->source = *given->source;
		spec->source_binding = given->strict_source ? UDSP_STRICT : UDSP_PREFERRED;
		if (!given->strict_target)
			spec->target_binding = UDSP_PREFERRED;
	}
	if (given->type == LNET_MSG_GET && given->portal != LNET_RESERVED_PORTAL)
		spec->reply_size = send->msg.op.length;
	if (unlikely(given->via)) {
		spec->retraces = spec->insists = true;
		spec->has_via = !lnet_nid_equal(given->via, &given->target.nid);
		spec->via = *given->via;
	}
}

static void describe_header(struct lnet_msg *msg, const struct lnet_request *given)
{
	struct lnet_hdr *hdr = &msg->xfer.hdr;

	*hdr = (struct lnet_hdr){
		.dst = given->target,
		.type = given->type,
		.handle = { { ~0ULL, ~0ULL } },
		.match_bits = given->match_bits,
		.portal = given->portal,
		.offset = given->offset,
	};
	lnet_nid_set_any(&hdr->src.nid);
	if (given->type == LNET_MSG_PUT) {
		hdr->payload_length = msg->op.length;
		hdr->hdr_data = given->hdr_data;
	} else {
		hdr->length = msg->op.length;
		hdr->spare[0] = given->strict_target ? LNET_GET_EXACT : 0;
	}
}

int lnet_submit(struct lnet *lnet, struct lnet_handle_md handle, const struct lnet_request *given)
{
	const bool own = given->portal == LNET_RESERVED_PORTAL;
	struct lnet_msg *msg = lnet_msg_alloc(lnet, LNET_KIND_REQUEST,
					      own ? LNET_RESERVE_OWN : LNET_RESERVE_CALLERS);
	struct lnet_request_msg *request;
	struct lnet_send *send;
	int error;

	if (!msg)
		return -ESHUTDOWN;
	send = lnet_send_of(msg);
	request = container_of(send, struct lnet_request_msg, send);
	lnet_send_init(send);
	error = lnet_md_begin_send(lnet, &msg->op, handle);
	if (error) {
		lnet_msg_put(msg);
		return error;
	}

	lnet_zero(request, wants_response, reply_lock);
	spin_lock_init(&request->reply_lock);
	send->target = given->target.nid;
	send->is_probe = given->probe;
	request->early.late = given->late;
	msg->signal = own && given->via;
	request->wants_response = given->type == LNET_MSG_GET || given->ack;
	describe_header(msg, given);
	describe_path(send, given);
	request->tracked = is_tracked(request);
	lnet_msg_map(msg);
	lnet_send(send);
	return 0;
}
EXPORT_SYMBOL(lnet_submit);

static void report(struct lnet_request_msg *request, bool send_event, int error)
{
	struct lnet_msg *msg = &request->send.msg;
	const bool acked = lnet_msg_has(msg, LNET_NEWS_ACKED);
	const bool hopeless = request->tracked && !acked && !lnet_msg_has(msg, LNET_NEWS_REPLIED);
	struct lnet_libmd *md = request->copied ? lnet_early_end(request, error) : msg->op.md;

	if (!md)
		return;
	lnet_md_delist(md, &msg->op);
	if (hopeless && error)
		lnet_md_abort(md);
	if (send_event)
		lnet_event_sent(request, md, error);
	if (acked && request->wants_response)
		lnet_event_acked(request);
	else if (hopeless && !error)
		lnet_md_abort(md);
	lnet_md_put(md);
}

void lnet_request_sent(struct lnet_request_msg *request)
{
	if (request->wants_response)
		lnet_event_sent(request, request->send.msg.op.md, 0);
	else
		report(request, true, 0);
}

void lnet_request_ended(struct lnet_request_msg *request, int error)
{
	if (request->wants_response || !request->send.life.reported)
		report(request, !request->send.life.reported, error);
}
