// SPDX-License-Identifier: GPL-2.0
/* A caller's PUT or GET becomes a message. */
#include <lnet/logic/forward.h>

#include "lnet/msg/send.h"
#include "lnet/portal/md.h"

static bool is_tracked(const struct lnet_msg *msg)
{
	unsigned int options = msg->md->options;
	u32 kind = msg->xfer.hdr.type == LNET_MSG_GET ? 1 : 2;

	/* Unlinking a descriptor without a threshold would end other messages too. */
	if (!msg->wants_response || options & LNET_MD_NO_TRACK_RESPONSE ||
	    READ_ONCE(msg->md->threshold) == LNET_MD_THRESH_INF)
		return false;
	return options & LNET_MD_TRACK_RESPONSE ||
	       lnet_setting(msg->lnet, response_tracking) & kind;
}

static void describe_route(struct lnet_msg *msg, const struct lnet_request *request)
{
	struct lnet_path_request *route = &msg->route;

	*route = (struct lnet_path_request){
		.target_binding = request->strict_target ? UDSP_STRICT : UDSP_FREE,
		.portal = min(request->portal, (unsigned int)LNET_PORTALS),
		.no_pin = request->portal == LNET_RESERVED_PORTAL,
		.numa_node = msg->md->numa_node,
	};
	if (request->source && !lnet_nid_is_any(request->source)) {
		route->source = *request->source;
		route->source_binding = request->strict_source ? UDSP_STRICT : UDSP_PREFERRED;
		if (!request->strict_target)
			route->target_binding = UDSP_PREFERRED;
	}
	if (unlikely(request->via)) {
		route->retraces = route->insists = true;
		route->has_via = !lnet_nid_equal(request->via, &request->target.nid);
		route->via = *request->via;
	}
}

static void describe_header(struct lnet_msg *msg, const struct lnet_request *request)
{
	struct lnet_hdr *hdr = &msg->xfer.hdr;

	*hdr = (struct lnet_hdr){
		.dst = request->target,
		.type = request->type,
		.handle = { { ~0ULL, ~0ULL } },
		.match_bits = request->match_bits,
		.portal = request->portal,
		.offset = request->offset,
	};
	lnet_nid_set_any(&hdr->src.nid);
	if (request->type == LNET_MSG_PUT) {
		hdr->payload_length = msg->md_length;
		hdr->hdr_data = request->hdr_data;
	} else {
		hdr->length = msg->md_length;
		hdr->spare[0] = request->strict_target ? LNET_GET_EXACT : 0;
	}
}

int lnet_submit(struct lnet *lnet, struct lnet_handle_md handle, const struct lnet_request *request)
{
	bool own = request->portal == LNET_RESERVED_PORTAL;
	struct lnet_msg *msg = lnet_msg_alloc(lnet, own ? LNET_RESERVE_OWN : LNET_RESERVE_CALLERS);
	int error;

	if (!msg)
		return -ESHUTDOWN;
	error = lnet_md_begin_send(msg, handle);
	if (error) {
		lnet_msg_put(msg);
		return error;
	}

	msg->target = request->target.nid;
	msg->probe = request->probe;
	msg->signal = !!request->via;
	msg->needs_discovery = !own;
	msg->wants_response = request->type == LNET_MSG_GET || request->ack;
	describe_header(msg, request);
	describe_route(msg, request);
	msg->tracked = is_tracked(msg);
	lnet_msg_map(msg);
	lnet_send(msg);
	return 0;
}
EXPORT_SYMBOL(lnet_submit);
