// SPDX-License-Identifier: GPL-2.0
#include "lnet/msg/event.h"
#include "lnet/portal/md.h"

/* Sets all but the descriptor's part, one by one: a literal would clear the whole first. */
static void describe(struct lnet_event *event, const struct lnet_msg *msg,
		     enum lnet_event_kind kind, int status)
{
	const struct lnet_hdr *hdr = &msg->xfer.hdr;

	event->target = hdr->dst;
	event->initiator.nid = msg->initiator;
	event->initiator.pid = hdr->src.pid;
	event->source = hdr->src;
	event->sender = msg->xfer.hop.nid;
	event->type = kind;
	event->pt_index = hdr->portal;
	event->match_bits = hdr->match_bits;
	event->rlength = hdr->type == LNET_MSG_GET ? hdr->length : hdr->payload_length;
	event->mlength = msg->md_length;
	event->hdr_data = hdr->hdr_data;
	event->msg_type = hdr->type;
	event->status = status;
	event->unlinked = 0;
	event->offset = msg->md_offset;
	event->sequence = 0;
}

void lnet_event_received(struct lnet_msg *msg, int status)
{
	static const u8 kinds[] = {
		[LNET_MSG_PUT] = LNET_EVENT_PUT,
		[LNET_MSG_GET] = LNET_EVENT_GET,
		[LNET_MSG_REPLY] = LNET_EVENT_REPLY,
	};
	struct lnet_event event __uninitialized;

	describe(&event, msg, kinds[msg->xfer.hdr.type], status);
	lnet_md_event(msg->md, &event);
}

void lnet_event_holding_slot(struct lnet_msg *msg)
{
	struct lnet_event event __uninitialized;

	describe(&event, msg, LNET_EVENT_PUT, 0);
	event.sequence = msg->slot.id;
	lnet_md_event(msg->md, &event);
}

/* The GET's addresses live on in the REPLY's request for a path. */
void lnet_event_answered(struct lnet_msg *msg, int status)
{
	struct lnet_event event __uninitialized;

	describe(&event, msg, LNET_EVENT_GET, status);
	event.target = (struct lnet_processid){ msg->route.source, LNET_PID_LUSTRE };
	event.source = (struct lnet_processid){ msg->target, msg->xfer.hdr.dst.pid };
	event.initiator.pid = event.source.pid;
	event.sender = msg->route.via;
	event.rlength = msg->xfer.hdr.length;
	event.msg_type = LNET_MSG_GET;
	lnet_md_event(msg->md, &event);
}

void lnet_event_sent(struct lnet_msg *msg, int status)
{
	struct lnet_event event __uninitialized;

	describe(&event, msg, LNET_EVENT_SEND, status);
	event.initiator.pid = event.source.pid = LNET_PID_LUSTRE;
	lnet_nid_set_any(&event.initiator.nid);
	lnet_nid_set_any(&event.sender);
	msg->reported = true;
	lnet_md_event(msg->md, &event);
}

static void deliver_response(struct lnet_msg *msg, enum lnet_event_kind kind,
			     enum lnet_msg_type type)
{
	struct lnet_event event = {
		.target = { msg->ack.target, LNET_PID_LUSTRE },
		.initiator = { msg->ack.initiator, msg->xfer.hdr.dst.pid },
		.source = { msg->ack.source, msg->xfer.hdr.dst.pid },
		.sender = msg->ack.sender,
		.type = kind,
		.match_bits = msg->xfer.hdr.match_bits,
		.rlength = msg->ack.length,
		.mlength = min(msg->ack.length, msg->md_length),
		.msg_type = type,
	};

	if (lnet_md_begin_response(msg->md, 0))
		lnet_md_event(msg->md, &event);
}

void lnet_event_acked(struct lnet_msg *msg)
{
	deliver_response(msg, LNET_EVENT_ACK, LNET_MSG_ACK);
}

void lnet_event_fetched(struct lnet_msg *msg, unsigned int length)
{
	msg->ack.target = msg->xfer.hdr.src.nid;
	msg->ack.source = msg->ack.sender = msg->xfer.hop.nid;
	lnet_peer_primary(msg->lnet, &msg->ack.source, &msg->ack.initiator);
	msg->ack.length = length;
	deliver_response(msg, LNET_EVENT_REPLY, LNET_MSG_REPLY);
}
