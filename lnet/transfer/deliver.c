// SPDX-License-Identifier: GPL-2.0
/* An incoming message's end brings an event and an answer. */
#include "lnet/monitor/drain.h"
#include "lnet/monitor/health.h"
#include "lnet/path/evidence.h"
#include "lnet/transfer/budget.h"
#include "lnet/transfer/event.h"
#include "lnet/transfer/responder.h"
#include "lnet/transfer/signal.h"

void lnet_arrival_detach(struct lnet_arrival *arrival)
{
	if (arrival->ni)
		lnet_ni_put(arrival->ni);
	if (arrival->hop)
		lnet_peer_ni_put(arrival->hop);
	arrival->ni = NULL;
	arrival->hop = NULL;
}

void lnet_arrival_put(struct lnet_arrival *arrival)
{
	lnet_arrival_detach(arrival);
	lnet_msg_put(&arrival->send.msg);
}

struct udsp_way lnet_arrival_way(const struct lnet_arrival *arrival, const struct lnet_peer_ni *far)
{
	return (struct udsp_way){ &arrival->ni->health.condition, &arrival->hop->health.condition,
				  far ? &far->health.condition : NULL };
}

void lnet_arrival_turn(struct lnet_arrival *arrival)
{
	struct lnet_send *send = &arrival->send;
	const struct lnet_hdr *hdr = &send->msg.xfer.hdr;

	lnet_msg_keep_news(&send->msg, 0);
	lnet_send_init(send);
	send->spec = (struct lnet_path_spec){
		.portal = lnet_msg_is_put_or_get(&send->msg) ? min(hdr->portal, (u32)LNET_PORTALS) :
							       LNET_PORTALS,
		.numa_node = NUMA_NO_NODE,
	};
}

void lnet_arrival_turn_round(struct lnet_arrival *arrival, enum lnet_msg_type type)
{
	struct lnet_send *send = &arrival->send;
	struct lnet_path_spec *spec = &send->spec;
	struct lnet_msg *msg = &send->msg;
	struct lnet_hdr *hdr = &msg->xfer.hdr;
	/* A ping may be testing the path that it came by, which must not seem up while drained. */
	const bool strict = lnet_msg_is_own(msg) && (type == LNET_MSG_REPLY || msg->signal) &&
			    !READ_ONCE(arrival->ni->drained);

	lnet_arrival_turn(arrival);
	send->target = hdr->src.nid;
	spec->source_binding = spec->target_binding = strict ? UDSP_STRICT : UDSP_PREFERRED;
	spec->no_pin = true;
	spec->has_via = arrival->routed;
	spec->retraces = type == LNET_MSG_ACK || lnet_msg_is_own(msg);
	spec->source = hdr->dst.nid;
	spec->via = msg->xfer.hop.nid;

	hdr->dst.pid = hdr->src.pid;
	hdr->type = type;
	hdr->payload_length = type == LNET_MSG_REPLY ? msg->op.length : 0;
	msg->xfer.length = hdr->payload_length;
	memset(hdr->spare, 0, sizeof(hdr->spare));
	msg->signal = false;
}

void lnet_arrival_send_back(struct lnet_arrival *arrival)
{
	if (!arrival->routed && !arrival->looped)
		swap(arrival->send.named, arrival->hop);
	lnet_arrival_detach(arrival);
	lnet_send(&arrival->send);
}

static bool wants_ack(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;

	if (arrival->reception != LNET_WANTED ||
	    (msg->op.md && msg->op.md->options & LNET_MD_ACK_DISABLE))
		return false;
	if (arrival->reliable)
		return msg->tag.flags & LNET_TAG_WANTS_ACK;
	return !lnet_handle_is_none(&msg->xfer.hdr.handle);
}

static void complete_put(struct lnet_arrival *arrival)
{
	if (arrival->inbox)
		lnet_copy_complete(arrival,
				   arrival->owes_ack ? LNET_ARRIVAL_ACKED : LNET_ARRIVAL_TAKEN);
}

void lnet_arrival_answer_put(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;
	const bool ack = arrival->owes_ack;

	complete_put(arrival);
	msg->op.md = NULL;
	msg->xfer.nr_bvec = msg->xfer.offset = 0;
	msg->xfer.hdr.length = msg->op.length;
	if (arrival->reliable) {
		lnet_signal_send_back(arrival, ack ? LNET_SIGNAL_ACK : LNET_SIGNAL_TAKEN);
	} else if (ack && msg->signal) {
		lnet_signal_send_back(arrival, LNET_SIGNAL_ECHO);
	} else if (ack) {
		lnet_arrival_turn_round(arrival, LNET_MSG_ACK);
		lnet_arrival_send_back(arrival);
	} else {
		lnet_arrival_put(arrival);
	}
}

/* A request, or a reply to one. Unless its window is full, its sender can wait for the confirmation. */
static bool is_in_dialogue(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;

	return !arrival->routed && lnet_msg_size_class(msg) == LNET_SMALL &&
	       !(msg->tag.flags & (LNET_TAG_RESENT | LNET_TAG_WAITED)) &&
	       (lnet_budget_covers(msg) || lnet_portal_is_unique(msg->lnet, msg->xfer.hdr.portal));
}

static void deliver_put(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_libmd *md = msg->op.md;

	arrival->owes_ack = wants_ack(arrival);
	if (unlikely(md && md->options & LNET_MD_HOLD_SLOT) && lnet_slots_admit(arrival))
		return;
	complete_put(arrival);
	if (lnet_budget_covers(msg))
		lnet_budget_charge(arrival);
	arrival->in_dialogue = !arrival->owes_ack && md && is_in_dialogue(arrival);
	if (md)
		lnet_event_received(arrival, 0);
	else if (arrival->reception == LNET_WANTED && !msg->signal)
		lnet_responder_pushed(arrival);
	lnet_arrival_answer_put(arrival);
}

static void prefer_its_way(struct lnet_arrival *copy)
{
	struct lnet_send *send = &copy->send;
	const struct lnet_peer_ni *far = lnet_peer_ni_find(send->msg.lnet, &send->target);

	lnet_spec_prefer_way(&send->spec, lnet_arrival_way(copy, far), lnet_now_us());
}

static void answer_get(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;

	lnet_arrival_turn_round(arrival, LNET_MSG_REPLY);
	if (msg->op.md)
		lnet_md_enlist(&msg->op);
	if (arrival->reliable) {
		if (unlikely(msg->tag.flags & LNET_TAG_RESENT))
			prefer_its_way(arrival);
		lnet_hdr_set_signal(&msg->xfer.hdr, 0, msg->lnet->incarnation);
		lnet_copy_complete(arrival, LNET_ARRIVAL_ANSWERING);
		if (arrival->inbox)
			arrival->send.life.delivery = LNET_DELIVERY_RELIABLE;
	}
	lnet_arrival_send_back(arrival);
}

static void deliver_reply(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;

	if (arrival->request && arrival->reception != LNET_DUPLICATE) {
		struct lnet_msg *get = &arrival->request->send.msg;

		lnet_copy_complete(arrival, LNET_ARRIVAL_TAKEN);
		lnet_signal_check_incarnation(msg);
		if (unlikely(msg->tag.flags & LNET_TAG_RESENT))
			arrival->request->send.answered_again = true;
		if (lnet_msg_tell(get, msg->op.md ? LNET_NEWS_REPLIED : LNET_NEWS(ARRIVED)))
			lnet_msg_settle(get);
	}
	if (msg->op.md)
		lnet_event_received(arrival, 0);
	msg->op.md = NULL;
	lnet_copy_leave(arrival);
	if (arrival->reliable) {
		msg->xfer.nr_bvec = msg->xfer.offset = 0;
		lnet_signal_answer_reply(arrival);
	} else {
		lnet_arrival_put(arrival);
	}
}

static void deliver(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;
	const enum lnet_arrival_action action = lnet_arrival_next((struct lnet_arrival_facts){
		.type = msg->xfer.hdr.type,
		.reception = arrival->reception,
		.reliable = arrival->reliable,
		.recorded = arrival->inbox || arrival->request,
		.fetched = msg->xfer.flags & LNET_XFER_FETCH,
		.failed = msg->xfer.error,
	});

	switch (action) {
	case LNET_TAKE_ACK:
		lnet_signal_received(arrival);
		break;
	case LNET_DELIVER_PUT:
		deliver_put(arrival);
		break;
	case LNET_DELIVER_REPLY:
		deliver_reply(arrival);
		break;
	case LNET_ANSWER_GET:
		answer_get(arrival);
		break;
	case LNET_CONFIRM_GET:
		lnet_copy_complete(arrival, LNET_ARRIVAL_TAKEN);
		lnet_signal_send_back(arrival, LNET_SIGNAL_TAKEN);
		break;
	case LNET_ASK_AGAIN:
		lnet_stat_inc(msg->lnet, LNET_STAT_LIMIT_REFUSALS);
		lnet_signal_send_back(arrival, LNET_SIGNAL_AGAIN);
		break;
	case LNET_REPEAT_ANSWER:
		lnet_copy_leave(arrival);
		lnet_signal_answer(arrival);
		break;
	case LNET_AWAIT_ANOTHER_COPY:
		lnet_copy_fail(arrival);
		break;
	case LNET_FORGET:
		if (msg->op.md)
			lnet_event_received(arrival, msg->xfer.error);
		lnet_copy_leave(arrival);
		lnet_arrival_put(arrival);
		break;
	}
}

static void note_sender_alive(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_peer_ni *source = NULL;

	lnet_health_heard(arrival->ni, arrival->hop);
	lnet_paths_heard(arrival->hop);
	if (arrival->routed && msg->kind != LNET_KIND_FORWARD)
		source = lnet_peer_ni_lookup(msg->lnet, &msg->xfer.hdr.src.nid);
	if (unlikely(READ_ONCE(arrival->ni->drained)) && lnet_msg_is_put_or_get(msg) &&
	    !lnet_msg_is_own(msg))
		lnet_drain_ignored(arrival->ni, source ?: arrival->hop);
	if (source) {
		lnet_health_heard_of(source);
		lnet_paths_heard(source);
		lnet_peer_ni_put(source);
	}
}

static void account(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;
	const bool failed = msg->xfer.error;

	if (unlikely(failed) && !READ_ONCE(arrival->ni->stopping))
		lnet_health_charge(arrival->ni, arrival->hop, msg->xfer.failure, false);
	if (!failed && !arrival->barred)
		note_sender_alive(arrival);
	if (likely(failed || arrival->reception != LNET_DUPLICATE))
		lnet_msg_count(msg, arrival->ni, arrival->hop,
			       failed || arrival->reception ? LNET_DROPPED : LNET_RECEIVED);
	else if (lnet_msg_is_put_or_get(msg) && msg->tag.incarnation != msg->lnet->incarnation)
		lnet_stat_inc(msg->lnet, LNET_STAT_MISDIRECTED);
	else
		lnet_stat_inc(msg->lnet, LNET_STAT_DUPLICATES);
}

void lnet_rx_done(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	struct lnet_arrival *arrival = lnet_arrival_of(msg);
	const bool wanted = arrival->reception == LNET_WANTED;

	/* One that was dropped because its connection closed must not pass for delivered. */
	if (unlikely(!wanted) && !xfer->error && READ_ONCE(arrival->matching.abandoned))
		lnet_xfer_fail(xfer, -ECONNABORTED, LNET_FAIL_ABANDONED, false);
	account(arrival);
	if (msg->kind != LNET_KIND_FORWARD)
		deliver(arrival);
	else if (wanted)
		lnet_hooks.forward_received(arrival);
	else
		lnet_arrival_put(arrival);
}
EXPORT_SYMBOL(lnet_rx_done);
