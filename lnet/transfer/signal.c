// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/identity.h"
#include "lnet/transfer/inbox.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/signal.h"

void lnet_signal_send_back(struct lnet_arrival *arrival, enum lnet_signal signal)
{
	struct lnet_msg *msg = &arrival->send.msg;

	lnet_arrival_turn_round(arrival, LNET_MSG_ACK);
	lnet_hdr_set_signal(&msg->xfer.hdr, signal, msg->lnet->incarnation);
	msg->signal = signal > LNET_SIGNAL_ACK;
	arrival->send.unhurried = arrival->in_dialogue;
	if (arrival->grant.target_ms || arrival->grant.held_us)
		lnet_grant_encode(&arrival->grant, &msg->xfer.hdr);
	lnet_arrival_send_back(arrival);
}

void lnet_ack_waited(struct lnet_hdr *ack, u32 us)
{
	struct lnet_grant grant;

	lnet_grant_decode(&grant, ack);
	grant.held_us += us;
	lnet_grant_encode(&grant, ack);
}
EXPORT_SYMBOL(lnet_ack_waited);

/* What a slow service adds beyond that stays in the path's figures, and so in its patience. */
static u32 time_kept_back(const struct lnet_arrival *ack)
{
	struct lnet_grant grant;

	lnet_grant_decode(&grant, &ack->send.msg.xfer.hdr);
	return min_t(u32, grant.held_us, LNET_LEAST_PATIENCE_US);
}

void lnet_signal_answer(struct lnet_arrival *arrival)
{
	struct lnet_msg *msg = &arrival->send.msg;
	enum lnet_signal signal = lnet_inbox_answer(msg->lnet, &msg->tag, &msg->xfer.hdr.length);

	if (signal == LNET_SIGNAL_REBOOTED && lnet_msg_is_put_or_get(msg) &&
	    !(msg->tag.flags & LNET_TAG_RESENT))
		signal = LNET_SIGNAL_MISDIRECTED;
	lnet_signal_send_back(arrival, signal);
}

void lnet_signal_check_incarnation(const struct lnet_msg *msg)
{
	struct lnet_peer_ni *source;

	if (likely(!(msg->tag.flags & LNET_TAG_RELIABLE) ||
		   lnet_hdr_incarnation(&msg->xfer.hdr) == msg->tag.incarnation))
		return;
	source = lnet_peer_ni_lookup(msg->lnet, &msg->xfer.hdr.src.nid);
	if (source) {
		lnet_identity_changed(source, msg->tag.incarnation);
		lnet_peer_ni_put(source);
	}
}

void lnet_signal_note(struct lnet_send *send, unsigned int news, const struct lnet_arrival *ack)
{
	if (news == LNET_NEWS(SEEN)) {
		WRITE_ONCE(send->unseen_ms, 0);
	} else if (news == LNET_NEWS(UNSEEN)) {
		WRITE_ONCE(send->unseen_ms, lnet_now_ms());
		send->spec.answered = lnet_arrival_way(
			ack, lnet_peer_ni_find(send->msg.lnet, &ack->send.msg.xfer.hdr.src.nid));
	} else if (news & LNET_NEWS(ARRIVED) && !lnet_msg_has(&send->msg, LNET_NEWS(ARRIVED))) {
		send->answered_on = ack->ni;
		send->answered_by = ack->hop;
		send->answered_again = ack->send.msg.tag.flags & LNET_TAG_RESENT;
		if (news != LNET_NEWS_ACKED)
			send->kept_us = time_kept_back(ack);
	}
}

static void record_ack(struct lnet_request_msg *request, const struct lnet_arrival *ack)
{
	const struct lnet_xfer *xfer = &ack->send.msg.xfer;

	if (lnet_msg_has(&request->send.msg, LNET_NEWS_ACKED))
		return;
	request->ack.target = xfer->hdr.dst.nid;
	request->ack.source = xfer->hdr.src.nid;
	request->ack.sender = xfer->hop.nid;
	request->ack.initiator = ack->initiator;
	request->ack.length = xfer->hdr.length;
}

/* False if no such request awaits such news. */
static bool tell_request(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			 const struct lnet_arrival *ack)
{
	struct lnet_request_msg *request = lnet_outbox_lock(lnet, tag);
	struct lnet_msg *msg;
	bool fits, claimed;

	if (!request)
		return false;
	msg = &request->send.msg;
	if (news == LNET_NEWS_ACKED)
		fits = msg->xfer.hdr.type == LNET_MSG_PUT;
	else if (ack)
		fits = msg->tag.flags & LNET_TAG_RELIABLE;
	else
		fits = !lnet_signal_is_outdated(msg, tag);
	if (fits && ack) {
		if (news == LNET_NEWS_ACKED)
			record_ack(request, ack);
		if (msg->tag.flags & LNET_TAG_REPORT && !request->grant.target_ms)
			lnet_grant_decode(&request->grant, &ack->send.msg.xfer.hdr);
		lnet_signal_note(&request->send, news, ack);
	}
	claimed = fits && lnet_msg_tell(msg, news);
	lnet_outbox_unlock(request);
	if (claimed)
		lnet_msg_settle(msg);
	return fits;
}

static enum lnet_signal reply_progress(const struct lnet_msg *query)
{
	struct lnet_request_msg *request = lnet_outbox_lock(query->lnet, &query->tag);
	struct lnet_arrival_record record = { .state = LNET_ARRIVAL_TAKEN };

	if (request && request->send.msg.xfer.hdr.type == LNET_MSG_GET) {
		spin_lock(&request->reply_lock);
		record = request->reply.record;
		spin_unlock(&request->reply_lock);
	}
	if (request)
		lnet_outbox_unlock(request);
	if (record.state == LNET_ARRIVAL_TAKEN)
		return LNET_SIGNAL_REPLY_TAKEN;
	return record.state == LNET_ARRIVAL_RECEIVING && !record.interrupted && !record.stalled ?
		       LNET_SIGNAL_REPLY_BUSY :
		       LNET_SIGNAL_REPLY_UNSEEN;
}

void lnet_signal_answer_reply(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;

	lnet_signal_send_back(arrival, arrival->reception == LNET_DUPLICATE || msg->signal ?
					       reply_progress(msg) :
					       LNET_SIGNAL_REPLY_TAKEN);
}

/* False if it is about nothing that we know. */
static bool take_news(const struct lnet_arrival *ack, u8 signal)
{
	static const u32 news[] = {
		[LNET_SIGNAL_STOCK_ACK] = LNET_NEWS_ACKED,
		[LNET_SIGNAL_ACK] = LNET_NEWS_ACKED,
		[LNET_SIGNAL_TAKEN] = LNET_NEWS(ARRIVED),
		[LNET_SIGNAL_BUSY] = LNET_NEWS(SEEN),
		[LNET_SIGNAL_UNSEEN] = LNET_NEWS(UNSEEN),
		[LNET_SIGNAL_AGAIN] = LNET_NEWS(LOST),
		[LNET_SIGNAL_REBOOTED] = LNET_NEWS(REBOOTED),
		[LNET_SIGNAL_REPLY_TAKEN] = LNET_NEWS(ARRIVED),
		[LNET_SIGNAL_REPLY_BUSY] = LNET_NEWS(SEEN),
		[LNET_SIGNAL_REPLY_UNSEEN] = LNET_NEWS(UNSEEN),
		[LNET_SIGNAL_MISDIRECTED] = LNET_NEWS(MISDIRECTED),
		[LNET_SIGNAL_ECHO] = LNET_NEWS_ACKED,
	};
	const struct lnet_msg *msg = &ack->send.msg;

	if (signal >= ARRAY_SIZE(news) || !news[signal])
		return false;
	if (signal >= LNET_SIGNAL_REPLY_TAKEN && signal <= LNET_SIGNAL_REPLY_UNSEEN)
		return lnet_inbox_tell_reply(msg->lnet, &msg->tag, news[signal], ack);
	if (signal != LNET_SIGNAL_STOCK_ACK)
		lnet_signal_check_incarnation(msg);
	return tell_request(msg->lnet, &msg->tag, news[signal], ack);
}

void lnet_signal_received(struct lnet_arrival *ack)
{
	const struct lnet_msg *msg = &ack->send.msg;
	const u8 signal = lnet_hdr_signal(&msg->xfer.hdr);

	if (signal >= LNET_SIGNAL_ROUTING) {
		lnet_hooks.router_signal(ack);
	} else if (msg->tag.session && lnet_hdr_is_query(&msg->xfer.hdr)) {
		if (signal == LNET_SIGNAL_QUERY)
			lnet_signal_answer(ack);
		else
			lnet_signal_answer_reply(ack);
		return;
	} else if (!(msg->tag.session && take_news(ack, signal)) && !msg->signal) {
		lnet_stat_inc(msg->lnet, LNET_STAT_DROP_COUNT);
	}
	lnet_arrival_put(ack);
}

void lnet_signal_from_router(struct lnet *lnet, const struct lnet_wire_handle *handle,
			     enum lnet_msg_type type, unsigned int news)
{
	struct lnet_tag tag;

	if (type == LNET_MSG_ACK || !lnet_tag_decode(&tag, handle))
		return;
	if (type == LNET_MSG_REPLY)
		lnet_inbox_tell_reply(lnet, &tag, news, NULL);
	else
		tell_request(lnet, &tag, news, NULL);
}

struct lnet_send *lnet_signal_alloc(struct lnet *lnet, const struct lnet_hdr *hdr,
				    const struct lnet_nid *target)
{
	struct lnet_msg *msg = lnet_msg_alloc(lnet, LNET_KIND_SIGNAL, LNET_RESERVE_NONE);
	struct lnet_send *send;

	if (!msg)
		return NULL;
	send = lnet_send_of(msg);
	lnet_send_init(send);
	send->target = *target;
	send->spec = (struct lnet_path_spec){
		.portal = LNET_PORTALS,
		.no_pin = true,
		.numa_node = NUMA_NO_NODE,
	};
	msg->signal = true;
	msg->xfer.hdr = *hdr;
	msg->xfer.hdr.dst.pid = LNET_PID_LUSTRE;
	msg->xfer.hdr.type = LNET_MSG_ACK;
	msg->xfer.hdr.payload_length = 0;
	msg->xfer.bvec = NULL;
	msg->xfer.nr_bvec = msg->xfer.offset = msg->xfer.length = 0;
	return send;
}

static void send_work(struct work_struct *work)
{
	lnet_send(container_of(work, struct lnet_send, msg.work));
}

void lnet_signal_send_soon(struct lnet_send *send)
{
	INIT_WORK(&send->msg.work, send_work);
	queue_work(lnet_wq, &send->msg.work);
}

void lnet_signal_send(struct lnet *lnet, const struct lnet_hdr *hdr, const struct lnet_nid *target,
		      const struct lnet_nid *via)
{
	struct lnet_send *send = lnet_signal_alloc(lnet, hdr, target);

	if (!send)
		return;
	send->spec.target_binding = UDSP_PREFERRED;
	if (via) {
		send->spec.has_via = true;
		send->spec.via = *via;
	}
	lnet_signal_send_soon(send);
}
