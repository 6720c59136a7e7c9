// SPDX-License-Identifier: GPL-2.0
/* Incoming ACKs, stock's and our signals. */
#include "lnet/delivery/delivery.h"
#include "lnet/msg/send.h"
#include "lnet/peer/identity.h"
#include "lnet/routing/routing.h"

void lnet_signal_send_back(struct lnet_msg *msg, enum lnet_signal signal)
{
	lnet_send_turn_round(msg, LNET_MSG_ACK);
	lnet_send_as_signal(msg, signal);
	if (msg->grant.target_ms)
		lnet_grant_encode(&msg->grant, &msg->xfer.hdr);
	lnet_send(msg);
}

void lnet_signal_answer(struct lnet_msg *msg)
{
	enum lnet_signal signal = lnet_inbox_answer(msg->lnet, &msg->tag, &msg->xfer.hdr.length);

	if (signal == LNET_SIGNAL_REBOOTED && lnet_msg_is_request(msg) &&
	    !(msg->tag.flags & LNET_TAG_RESENT))
		signal = LNET_SIGNAL_MISDIRECTED;
	lnet_signal_send_back(msg, signal);
}

void lnet_signal_check_incarnation(struct lnet_msg *msg)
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

static void record_ack(struct lnet_msg *request, const struct lnet_msg *ack)
{
	if (READ_ONCE(request->news) & LNET_NEWS_ACKED)
		return;
	request->ack.target = ack->xfer.hdr.dst.nid;
	request->ack.source = ack->xfer.hdr.src.nid;
	request->ack.sender = ack->xfer.hop.nid;
	request->ack.initiator = ack->initiator;
	request->ack.length = ack->xfer.hdr.length;
}

/* False if no such request awaits such news. */
static bool tell_request(struct lnet *lnet, const struct lnet_tag *tag, unsigned int news,
			 const struct lnet_msg *ack)
{
	struct lnet_msg *request = lnet_outbox_lock(lnet, tag);
	bool fits, claimed;

	if (!request)
		return false;
	if (news == LNET_NEWS_ACKED)
		fits = request->xfer.hdr.type == LNET_MSG_PUT;
	else
		fits = !ack || request->tag.flags & LNET_TAG_RELIABLE;
	if (fits && news == LNET_NEWS_ACKED)
		record_ack(request, ack);
	if (fits && ack && request->tag.flags & LNET_TAG_REPORT && !request->grant.target_ms)
		lnet_grant_decode(&request->grant, &ack->xfer.hdr);
	if (fits && ack && news & LNET_NEWS_ARRIVED)
		lnet_msg_note_answer(request, ack);
	claimed = fits && lnet_msg_tell(request, news);
	lnet_outbox_unlock(request);

	if (claimed)
		lnet_msg_settle(request);
	return fits;
}

static enum lnet_signal reply_progress(struct lnet_msg *query)
{
	struct lnet_msg *request = lnet_outbox_lock(query->lnet, &query->tag);
	struct lnet_arrival_record record = { .state = LNET_ARRIVAL_TAKEN };

	if (request && request->xfer.hdr.type == LNET_MSG_GET) {
		spin_lock(&request->reply_lock);
		record = request->reply.record;
		spin_unlock(&request->reply_lock);
	}
	if (request)
		lnet_outbox_unlock(request);

	if (record.state == LNET_ARRIVAL_TAKEN)
		return LNET_SIGNAL_REPLY_TAKEN;
	return record.state == LNET_ARRIVAL_RECEIVING && !record.interrupted ?
		       LNET_SIGNAL_REPLY_BUSY :
		       LNET_SIGNAL_REPLY_UNSEEN;
}

void lnet_signal_answer_reply(struct lnet_msg *msg)
{
	lnet_signal_send_back(msg, msg->duplicate || msg->signal ? reply_progress(msg) :
								   LNET_SIGNAL_REPLY_TAKEN);
}

/* False if it is about nothing that we know. */
static bool take_news(struct lnet_msg *msg, u8 signal)
{
	static const u16 news[] = {
		[LNET_SIGNAL_STOCK_ACK] = LNET_NEWS_ACKED,
		[LNET_SIGNAL_ACK] = LNET_NEWS_ACKED,
		[LNET_SIGNAL_TAKEN] = LNET_NEWS_TAKEN,
		[LNET_SIGNAL_BUSY] = LNET_NEWS_SEEN,
		[LNET_SIGNAL_UNSEEN] = LNET_NEWS_UNSEEN,
		[LNET_SIGNAL_AGAIN] = LNET_NEWS_LOST,
		[LNET_SIGNAL_REBOOTED] = LNET_NEWS_REBOOTED,
		[LNET_SIGNAL_REPLY_TAKEN] = LNET_NEWS_TAKEN,
		[LNET_SIGNAL_REPLY_UNSEEN] = LNET_NEWS_UNSEEN,
		[LNET_SIGNAL_MISDIRECTED] = LNET_NEWS_MISDIRECTED,
		[LNET_SIGNAL_ECHO] = LNET_NEWS_ACKED,
	};

	if (signal >= ARRAY_SIZE(news) || !news[signal])
		return false;
	if (signal == LNET_SIGNAL_REPLY_TAKEN || signal == LNET_SIGNAL_REPLY_UNSEEN)
		return lnet_inbox_tell_reply(msg->lnet, &msg->tag, news[signal], msg);
	if (signal != LNET_SIGNAL_STOCK_ACK)
		lnet_signal_check_incarnation(msg);
	return tell_request(msg->lnet, &msg->tag, news[signal], msg);
}

void lnet_signal_received(struct lnet_msg *msg)
{
	u8 signal = lnet_hdr_signal(&msg->xfer.hdr);

	if (signal >= LNET_SIGNAL_ROUTING) {
		lnet_routing_signal(msg);
	} else if (msg->tag.session && signal == LNET_SIGNAL_QUERY) {
		lnet_signal_answer(msg);
		return;
	} else if (msg->tag.session && signal == LNET_SIGNAL_REPLY_QUERY) {
		lnet_signal_answer_reply(msg);
		return;
	} else if (!(msg->tag.session && take_news(msg, signal)) && !msg->signal) {
		lnet_stat_inc(msg->lnet, LNET_STAT_DROP_COUNT);
	}
	lnet_msg_put(msg);
}

bool lnet_delivery_refused(struct lnet *lnet, const struct lnet_wire_handle *handle,
			   enum lnet_msg_type type)
{
	struct lnet_tag tag;

	if (type == LNET_MSG_ACK || !lnet_tag_decode(&tag, handle))
		return false;
	if (type == LNET_MSG_REPLY)
		return lnet_inbox_tell_reply(lnet, &tag, LNET_NEWS_LOST, NULL);
	return tell_request(lnet, &tag, LNET_NEWS_LOST, NULL);
}
