// SPDX-License-Identifier: GPL-2.0
#include "lnet/transfer/event.h"

/* Sets all that does not name a node or a descriptor, one by one: a literal would clear the whole. */
static void describe(struct lnet_event *event, const struct lnet_msg *msg,
		     enum lnet_event_kind kind, int status)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;

	event->type = kind;
	event->pt_index = hdr->portal;
	event->match_bits = hdr->match_bits;
	event->rlength = hdr->type == LNET_MSG_GET ? hdr->length : hdr->payload_length;
	event->mlength = msg->op.length;
	event->hdr_data = hdr->hdr_data;
	event->msg_type = hdr->type;
	event->status = status;
	event->unlinked = 0;
	event->offset = msg->op.offset;
	event->sequence = 0;
}

static void deliver_received(struct lnet_arrival *arrival, int status, unsigned long sequence)
{
	static const u8 kinds[] = {
		[LNET_MSG_PUT] = LNET_EVENT_PUT,
		[LNET_MSG_GET] = LNET_EVENT_GET,
		[LNET_MSG_REPLY] = LNET_EVENT_REPLY,
	};
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	struct lnet_event event __uninitialized;

	describe(&event, msg, kinds[hdr->type], status);
	event.target = hdr->dst;
	event.initiator = (struct lnet_processid){ arrival->initiator, hdr->src.pid };
	event.source = hdr->src;
	event.sender = msg->xfer.hop.nid;
	event.sequence = sequence;
	lnet_md_event(msg->op.md, &event);
}

void lnet_event_received(struct lnet_arrival *arrival, int status)
{
	deliver_received(arrival, status, 0);
}

void lnet_event_holding_slot(struct lnet_arrival *arrival)
{
	deliver_received(arrival, 0, arrival->slot.id);
}

/* The GET's addresses live on in what the REPLY asked of its path. */
void lnet_event_answered(struct lnet_arrival *arrival, int status)
{
	struct lnet_send *send = &arrival->send;
	const struct lnet_hdr *hdr = &send->msg.xfer.hdr;
	struct lnet_libmd *md = send->msg.op.md;
	struct lnet_event event __uninitialized;

	describe(&event, &send->msg, LNET_EVENT_GET, status);
	event.target = (struct lnet_processid){ send->spec.source, LNET_PID_LUSTRE };
	event.initiator = (struct lnet_processid){ arrival->initiator, hdr->dst.pid };
	event.source = (struct lnet_processid){ send->target, hdr->dst.pid };
	event.sender = send->spec.via;
	event.rlength = hdr->length;
	event.msg_type = LNET_MSG_GET;
	lnet_md_delist(md, &send->msg.op);
	lnet_md_event(md, &event);
	lnet_md_put(md);
}

static void deliver_sent(const struct lnet_msg *msg, struct lnet_libmd *md, int status,
			 const struct lnet_processid *source, const struct lnet_processid *target)
{
	struct lnet_event event __uninitialized;

	describe(&event, msg, LNET_EVENT_SEND, status);
	event.target = *target;
	event.source.nid = source->nid;
	event.initiator.pid = event.source.pid = LNET_PID_LUSTRE;
	lnet_nid_set_any(&event.initiator.nid);
	lnet_nid_set_any(&event.sender);
	lnet_md_event(md, &event);
}

void lnet_event_sent(const struct lnet_request_msg *request, struct lnet_libmd *md, int status)
{
	const struct lnet_msg *msg = &request->send.msg;

	deliver_sent(msg, md, status, &msg->xfer.hdr.src, &msg->xfer.hdr.dst);
}

void lnet_event_sent_early(const struct lnet_request_msg *request, struct lnet_libmd *md)
{
	deliver_sent(&request->send.msg, md, 0, &request->early.source, &request->early.target);
}

static void deliver_response(struct lnet_request_msg *request, enum lnet_event_kind kind,
			     enum lnet_msg_type type)
{
	const struct lnet_msg *msg = &request->send.msg;
	struct lnet_event event = {
		.target = { request->ack.target, LNET_PID_LUSTRE },
		.initiator = { request->ack.initiator, msg->xfer.hdr.dst.pid },
		.source = { request->ack.source, msg->xfer.hdr.dst.pid },
		.sender = request->ack.sender,
		.type = kind,
		.match_bits = msg->xfer.hdr.match_bits,
		.rlength = request->ack.length,
		.mlength = min(request->ack.length, msg->op.length),
		.msg_type = type,
	};

	if (lnet_md_begin_response(msg->op.md, 0))
		lnet_md_event(msg->op.md, &event);
}

void lnet_event_acked(struct lnet_request_msg *request)
{
	deliver_response(request, LNET_EVENT_ACK, LNET_MSG_ACK);
}

void lnet_event_fetched(struct lnet_request_msg *request, unsigned int length)
{
	const struct lnet_msg *msg = &request->send.msg;

	request->ack.target = msg->xfer.hdr.src.nid;
	request->ack.source = request->ack.sender = msg->xfer.hop.nid;
	lnet_peer_primary(msg->lnet, &request->ack.source, &request->ack.initiator);
	request->ack.length = length;
	deliver_response(request, LNET_EVENT_REPLY, LNET_MSG_REPLY);
}
