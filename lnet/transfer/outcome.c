// SPDX-License-Identifier: GPL-2.0
/* What a driver says of an attempt, and a send's end. */
#include "lnet/monitor/health.h"
#include "lnet/path/evidence.h"
#include "lnet/transfer/credits.h"
#include "lnet/transfer/event.h"
#include "lnet/transfer/inbox.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/overdue.h"
#include "lnet/transfer/peers.h"
#include "lnet/transfer/timing.h"
#include "lnet/transfer/window.h"

static enum lnet_life_event failed(struct lnet_send *send)
{
	const struct lnet_xfer *xfer = &send->msg.xfer;
	struct lnet_choice *choice = &send->choice;

	/* The core asked for it back, before it had begun. */
	if (xfer->error == -ECANCELED && !xfer->in_doubt && !send->injected &&
	    !(READ_ONCE(send->msg.news) & LNET_NEWS_FINAL)) {
		const enum lnet_life_event event = lnet_send_check_path(send, false);

		return event == LNET_ON_TURN ? LNET_ON_OUTDATED : event;
	}
	/* The judge alone hears of a path's probe. */
	if (lnet_now_ms() <= xfer->deadline_ms && !READ_ONCE(choice->ni->stopping) &&
	    !send->spec.insists) {
		lnet_health_charge(choice->ni, choice->hop, xfer->failure, send->injected);
		if (!send->injected && xfer->error != -ECANCELED)
			lnet_choice_fail(choice, false);
	}
	send->error = xfer->error;
	return LNET_ON_FAILED;
}

/* It says all that there is to know, unless an answer is to come from further on, or with data. */
static void take_receipt(struct lnet_send *send)
{
	lnet_health_raise(send->msg.lnet, &send->choice.ni->health, "a message was delivered");
	if (!lnet_send_is_routed(send) && !send->spec.reply_size)
		lnet_choice_end(&send->choice, LNET_PASSAGE_ARRIVED);
	else if (send->life.delivery == LNET_DELIVERY_UNANSWERED)
		lnet_choice_end(&send->choice, LNET_PASSAGE_HANDED_ON);
}

enum lnet_life_event lnet_send_attempted(struct lnet_send *send, struct list_head *runnable)
{
	struct lnet_msg *msg = &send->msg;

	if (send->credits != LNET_NO_CREDIT)
		lnet_credits_return(send, runnable);
	if (unlikely(msg->xfer.error))
		return failed(send);
	lnet_msg_count(msg, send->choice.ni, send->choice.hop, LNET_SENT);
	if (msg->xfer.flags & LNET_XFER_RECEIPT)
		take_receipt(send);
	return lnet_msg_has(msg, LNET_NEWS(ARRIVED)) ? LNET_ON_ARRIVED : LNET_ON_SENT;
}

void lnet_tx_left(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	LIST_HEAD(runnable);

	lnet_credits_return(lnet_send_of(msg), &runnable);
	if (msg->kind == LNET_KIND_FORWARD)
		lnet_hooks.forward_left(lnet_arrival_of(msg));
	lnet_send_run(&runnable);
}
EXPORT_SYMBOL(lnet_tx_left);

void lnet_tx_left_at_once(struct lnet_xfer *xfer)
{
	struct lnet_send *send = lnet_send_of(lnet_msg_of(xfer));

	lnet_credits_return(send, send->runnable);
}
EXPORT_SYMBOL(lnet_tx_left_at_once);

void lnet_tx_fetched(struct lnet_xfer *xfer, unsigned int length)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	struct lnet_send *send = lnet_send_of(msg);
	struct lnet_peer_ni *hop = send->choice.hop;
	struct lnet_ni *ni = send->choice.ni;

	lnet_health_heard(ni, hop);
	lnet_paths_heard(hop);
	lnet_stat_inc(msg->lnet, LNET_STAT_RECV_COUNT);
	lnet_stat_add(msg->lnet, LNET_STAT_RECV_LENGTH, length);
	this_cpu_inc(ni->stats->messages[LNET_RECEIVED][LNET_MSG_REPLY]);
	this_cpu_add(ni->stats->bytes[LNET_RECEIVED], length);
	atomic64_inc(&hop->messages[LNET_RECEIVED][LNET_MSG_REPLY]);

	lnet_event_fetched(lnet_send_as_request(send), length);
	lnet_msg_tell(msg, LNET_NEWS_REPLIED);
	lnet_tx_done(xfer);
}
EXPORT_SYMBOL(lnet_tx_fetched);

bool lnet_tx_cancelled(const struct lnet_xfer *xfer)
{
	const struct lnet_msg *msg = lnet_msg_of(xfer);

	return READ_ONCE(msg->news) & LNET_NEWS_FINAL ||
	       lnet_send_check_path(lnet_send_of(msg), false) != LNET_ON_TURN;
}
EXPORT_SYMBOL(lnet_tx_cancelled);

void lnet_path_broken(struct lnet_iface *iface, const struct lnet_nid *nid)
{
	struct lnet_ni *ni = lnet_ni_of(iface);
	struct lnet_peer_ni *hop = lnet_peer_ni_lookup(ni->lnet, nid);

	if (!hop)
		return;
	/* Down first, so that what is resent avoids it. */
	lnet_health_disconnected(ni, hop);
	lnet_paths_broken(hop, &iface->nid);
	lnet_overdue_review(hop);
	lnet_peer_ni_put(hop);
}
EXPORT_SYMBOL(lnet_path_broken);

static void blame_timeout(struct lnet_send *send)
{
	const u64 left_ms = send->wait.left_at, waited_ms = lnet_now_ms() - left_ms;
	struct lnet_peer_ni *hop = send->choice.hop;

	lnet_stat_inc(send->msg.lnet, LNET_STAT_RESPONSE_TIMEOUT_COUNT);
	/* It spent most of its time in this node's own queues. */
	if (send->waited && left_ms - send->born_ms > waited_ms)
		return;
	/* Silence beyond a gateway is not its fault, and a receiver that says it is busy is well. */
	if (lnet_send_is_routed(send) ||
	    (lnet_send_is_reliable(send) && READ_ONCE(hop->health.last_heard) > left_ms))
		return;
	lnet_health_lower(send->msg.lnet, &hop->health, "response timeout");
}

static enum lnet_passage_end end_of_confirmed(const struct lnet_send *send, bool awaited)
{
	/* A query, or the request that reuses a REPLY's index, may bring word of long ago. */
	if (awaited && READ_ONCE(send->wait.doubted) &&
	    (send->answered_on || send->msg.kind == LNET_KIND_ARRIVAL) &&
	    (send->answered_on != send->choice.ni || send->answered_by != send->choice.hop))
		return LNET_PASSAGE_UNKNOWN;
	if (lnet_life_resends(&send->life) || send->answered_again)
		return LNET_PASSAGE_ARRIVED_UNTIMED;
	if (lnet_send_is_reliable(send) && send->msg.xfer.hdr.type == LNET_MSG_GET)
		return LNET_PASSAGE_ARRIVED_ASKING;
	return LNET_PASSAGE_ARRIVED;
}

void lnet_send_end(struct lnet_send *send, enum lnet_life_end end, enum lnet_life_state from)
{
	static const int errors[LNET_LIFE_ENDS] = {
		[LNET_END_CANCELLED] = -ECANCELED,	[LNET_END_TIMED_OUT] = -ETIMEDOUT,
		[LNET_END_LOST] = -ECONNRESET,		[LNET_END_STALE] = -ESTALE,
		[LNET_END_UNREACHABLE] = -EHOSTUNREACH,
	};
	int error = end == LNET_END_IN_ERROR ? send->error : errors[end];
	struct lnet_request_msg *request = lnet_send_as_request(send);
	struct lnet_msg *msg = &send->msg;

	if (unlikely(end == LNET_END_TIMED_OUT) && from == LNET_AWAITING &&
	    send->life.delivery != LNET_DELIVERY_CHECKED)
		blame_timeout(send);
	if (unlikely(send->discovering))
		lnet_send_leave_peer(send);
	if (send->awaited)
		lnet_overdue_remove(send);
	if (request && request->outbox)
		lnet_outbox_release(request);
	else if (msg->kind == LNET_KIND_ARRIVAL && lnet_arrival_of(msg)->inbox)
		lnet_inbox_reply_ended(lnet_arrival_of(msg));

	/* Nothing can find it any more, so this is the last word. */
	if (lnet_msg_has(msg, LNET_NEWS(ARRIVED))) {
		error = 0;
		if (send->kept_us)
			lnet_choice_excuse(&send->choice, send->kept_us);
		if (from == LNET_SENDING || from == LNET_AWAITING)
			lnet_choice_end(&send->choice,
					end_of_confirmed(send, from == LNET_AWAITING));
	}
	if (send->window[LNET_REQUEST_WINDOW] || send->window[LNET_ROUTER_WINDOW])
		lnet_windows_leave(send);
	if (error && !send->life.reported)
		lnet_msg_count(msg, send->choice.ni, send->choice.hop, LNET_DROPPED);
	if (lnet_life_resends(&send->life) && !msg->signal && !error)
		lnet_stat_inc(msg->lnet, LNET_STAT_SUCCESSFUL_RESENDS);

	if (request && unlikely(request->timed_ns) && !error)
		lnet_timing_end(request);
	if (request)
		lnet_request_ended(request, error);
	else if (msg->kind == LNET_KIND_FORWARD)
		lnet_hooks.forward_done(lnet_arrival_of(msg), error);
	else if (msg->op.md)
		lnet_event_answered(lnet_arrival_of(msg), error);
	if (unlikely(send->named))
		lnet_peer_ni_put(send->named);
	lnet_choice_release(&send->choice);
	lnet_msg_put(msg);
}
