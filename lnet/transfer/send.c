// SPDX-License-Identifier: GPL-2.0
/* A send's way to its driver: a path, windows and credits, a tag. */
#include "lnet/path/evidence.h"
#include "lnet/transfer/credits.h"
#include "lnet/transfer/fault.h"
#include "lnet/transfer/loopback.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/peers.h"
#include "lnet/transfer/timing.h"
#include "lnet/transfer/window.h"

#define QUERY_DEADLINE_S 2

static void set_deadline(struct lnet_send *send, u64 from_ms)
{
	const struct lnet_request_msg *request = lnet_send_as_request(send);
	struct lnet_msg *msg = &send->msg;
	u64 attempts = lnet_setting(msg->lnet, retry_count) + 1ULL;
	u64 seconds = lnet_ni_timeout(send->choice.ni) * attempts + 1;

	/* A query is soon followed by another, so it must not pile up behind a dead path. */
	if (msg->kind == LNET_KIND_SIGNAL && send->is_probe)
		seconds = QUERY_DEADLINE_S;
	msg->xfer.deadline_ms = from_ms + seconds * MSEC_PER_SEC;
	if (request && request->tracked)
		msg->xfer.deadline_ms = min(msg->xfer.deadline_ms, send->expires_ms);
}

static int choose_loopback(struct lnet_send *send)
{
	struct lnet *lnet = send->msg.lnet;

	if (!lnet_ni_tryget(lnet->lo))
		return -ESHUTDOWN;
	send->choice.ni = lnet->lo;
	send->choice.hop = lnet_peer_ni_get(lnet->peers.loopback);
	send->choice.dst = send->choice.hop;
	return 0;
}

/* A source that has been deleted since it was named is no longer a preference. */
static bool drop_stale_source(struct lnet_send *send)
{
	bool first_from_caller = !send->msg.xfer.iface && lnet_send_is_callers(send);

	if (send->spec.source_binding != UDSP_PREFERRED || first_from_caller)
		return false;
	send->spec.source_binding = UDSP_FREE;
	return true;
}

/* -EINPROGRESS if it is now to wait for discovery. */
static int choose_remote(struct lnet_send *send)
{
	int error;

	do {
		struct lnet_peer_ni *target =
			send->named ?: lnet_peer_ni_learn(send->msg.lnet, &send->target);

		if (IS_ERR(target))
			return PTR_ERR(target);
		send->named = NULL;
		error = lnet_send_meet_peer(send, target) ?:
				lnet_path_choose(target, &send->spec, &send->choice);
		lnet_peer_ni_put(target);
	} while (error == -ESTALE || (error == -EINVAL && drop_stale_source(send)));
	return error;
}

/* A peer that asks, and never reads the answers, must not use up all memory. */
static bool is_answer_too_many(const struct lnet_send *send)
{
	const struct lnet_msg *msg = &send->msg;

	if (likely(!READ_ONCE(send->choice.hop->gate.queued) &&
		   !READ_ONCE(lnet_credits_of(send)->gate.queued)) ||
	    msg->kind == LNET_KIND_REQUEST || msg->kind == LNET_KIND_FORWARD ||
	    !lnet_has_too_many_msgs(msg->lnet))
		return false;
	lnet_stat_inc(msg->lnet, LNET_STAT_ANSWER_REFUSALS);
	return true;
}

static void address(struct lnet_send *send)
{
	struct lnet_xfer *xfer = &send->msg.xfer;

	if (send->msg.kind != LNET_KIND_FORWARD) {
		if (!xfer->iface)
			set_deadline(send, send->born_ms);
		xfer->hdr.src =
			(struct lnet_processid){ send->choice.ni->iface.nid, LNET_PID_LUSTRE };
	}
	if (!xfer->iface && send->msg.kind == LNET_KIND_REQUEST) {
		lnet_timing_begin(lnet_send_as_request(send));
		lnet_request_addressed(lnet_send_as_request(send));
	}
	xfer->iface = &send->choice.ni->iface;
	xfer->hop.nid = send->choice.hop->nid;
	xfer->hop.pid = lnet_send_is_routed(send) ? LNET_PID_LUSTRE : xfer->hdr.dst.pid;
	xfer->hdr.dst.nid = send->choice.dst->nid;
	if (send->choice.expedited)
		send->class = LNET_EXPEDITED;
}

static bool is_past_deadline(const struct lnet_send *send)
{
	return send->msg.kind != LNET_KIND_FORWARD && lnet_now_ms() > send->msg.xfer.deadline_ms;
}

enum lnet_life_event lnet_send_choose(struct lnet_send *send)
{
	struct lnet_msg *msg = &send->msg;
	const unsigned int news = READ_ONCE(msg->news) & LNET_NEWS_FINAL;
	int error = unlikely(send->discovering) ? lnet_send_leave_peer(send) : 0;

	if (unlikely(send->choice.ni)) {
		if (is_past_deadline(send))
			return lnet_send_unsendable(send, -ETIMEDOUT);
		lnet_choice_release(&send->choice);
	}
	if (unlikely(news))
		return __ffs(news);
	if (unlikely(error || percpu_ref_is_dying(&msg->lnet->active)))
		return lnet_send_unsendable(send, error ?: -ESHUTDOWN);

	send->confirmations = atomic64_read_acquire(&msg->lnet->peers.confirmations);
	error = lnet_nid_is_lo(&send->target) ? choose_loopback(send) : choose_remote(send);
	if (unlikely(error == -EINPROGRESS))
		return LNET_ON_UNDISCOVERED;
	if (unlikely(error || is_answer_too_many(send)))
		return lnet_send_unsendable(send, error ?: -ENOBUFS);
	address(send);
	return LNET_ON_CHOSEN;
}

void lnet_send(struct lnet_send *send)
{
	struct lnet_msg *msg = &send->msg;

	msg->counted = false;
	msg->xfer.iface = NULL;
	send->class = send->spec.portal == LNET_RESERVED_PORTAL ? LNET_EXPEDITED :
								  lnet_msg_class(msg);
	send->spec.size = msg->xfer.hdr.payload_length;
	send->born_ms = lnet_now_ms();
	send->expires_ms = send->born_ms + lnet_transaction_timeout_ms(msg->lnet);
	lnet_send_follow(send, lnet_send_choose(send));
}

/* A router may have nothing else for a neighbour, and must know which way is the quickest. */
static void forward_ack(struct lnet_send *send)
{
	if (!lnet_send_is_routed(send)) {
		if (lnet_choice_lacks_timing(&send->choice))
			lnet_choice_depart(&send->choice, 0, LNET_FOR_PROBING);
	} else if (lnet_hdr_signal(&send->msg.xfer.hdr) != LNET_SIGNAL_ECHO) {
		lnet_choice_hand_on(&send->choice);
	}
}

/* Nothing comes back for an ACK, so only a receipt can time it. */
static void depart(struct lnet_send *send)
{
	const struct lnet_msg *msg = &send->msg;
	const bool forwarded = msg->kind == LNET_KIND_FORWARD;
	enum lnet_purpose purpose = LNET_FOR_CONSUMER;

	if (!send->choice.whole)
		return;
	if (msg->xfer.hdr.type == LNET_MSG_ACK) {
		if (forwarded)
			forward_ack(send);
		return;
	}
	if (!lnet_choice_needs_measuring(&send->choice, send->spec.reply_size))
		return;
	if (send->spec.portal == LNET_RESERVED_PORTAL)
		purpose = send->is_probe || msg->signal ? LNET_FOR_PROBING : LNET_FOR_DISCOVERY;
	else if (forwarded && msg->tag.flags & LNET_TAG_RESENT)
		purpose = LNET_FOR_REPEATING;
	lnet_choice_depart(&send->choice, send->spec.reply_size, purpose);
}

/* It has its credits, and may have waited long for them. */
static enum lnet_life_event check_turn(struct lnet_send *send, bool waited)
{
	struct lnet_request_msg *request = lnet_send_as_request(send);
	struct lnet_msg *msg = &send->msg;
	enum lnet_life_event event;
	int error;

	lnet_msg_keep_news(msg, LNET_NEWS_FINAL);
	if (unlikely(READ_ONCE(msg->news) & LNET_NEWS_FINAL))
		return __ffs(READ_ONCE(msg->news) & LNET_NEWS_FINAL);
	/* A router cannot know how long the sender will wait, so its queues count for nothing. */
	if (msg->kind == LNET_KIND_FORWARD)
		set_deadline(send, lnet_now_ms());
	else if (waited && is_past_deadline(send))
		return lnet_send_unsendable(send, -ETIMEDOUT);
	if (READ_ONCE(send->choice.ni->stopping) || lnet_choice_has_broken(&send->choice) ||
	    (waited && lnet_choice_is_misjudged(&send->choice)))
		return LNET_ON_OUTDATED;
	event = lnet_send_check_path(send, true);
	if (unlikely(event != LNET_ON_TURN) || !request)
		return event;

	error = lnet_outbox_tag(request);
	if (unlikely(error))
		return error == -ESTALE ? LNET_ON_OUTDATED : lnet_send_unsendable(send, error);
	if (unlikely(send->life.refusals) && lnet_outbox_outlived(request))
		return lnet_send_unsendable(send, -ESTALE);
	return LNET_ON_TURN;
}

static enum lnet_life_event take_turn(struct lnet_send *send, bool waited,
				      struct list_head *runnable)
{
	const enum lnet_life_event event = check_turn(send, waited);

	if (likely(event == LNET_ON_TURN) &&
	    (!lnet_window_needs_routers(send) || lnet_window_try(send, LNET_ROUTER_WINDOW)))
		return event;
	lnet_credits_return(send, runnable);
	if (event != LNET_ON_TURN)
		return event;
	lnet_choice_end(&send->choice, LNET_PASSAGE_UNKNOWN);
	return lnet_window_enter(send, LNET_ROUTER_WINDOW) ? LNET_ON_OUTDATED : LNET_NO_EVENT;
}

enum lnet_life_event lnet_send_queue(struct lnet_send *send, struct list_head *runnable)
{
	if (lnet_window_needs_peers(send) && !lnet_window_enter(send, LNET_REQUEST_WINDOW))
		return LNET_NO_EVENT;
	depart(send);
	if (!READ_ONCE(send->choice.hop->is_self) && !lnet_credits_take(send))
		return LNET_NO_EVENT;
	return take_turn(send, false, runnable);
}

enum lnet_life_event lnet_send_granted(struct lnet_send *send, struct list_head *runnable)
{
	/* After a wait for a window, another path may be the better. */
	if (send->credits == LNET_NO_CREDIT)
		return LNET_ON_OUTDATED;
	return lnet_credits_take(send) ? take_turn(send, true, runnable) : LNET_NO_EVENT;
}

/* Without a receipt, what a dead path swallows counts as sent, unless its receiver confirms it. */
static bool needs_receipt(const struct lnet_send *send)
{
	const struct lnet_msg *msg = &send->msg;

	if (lnet_send_is_reliable(send))
		return false;
	if (msg->xfer.hdr.type == LNET_MSG_ACK)
		return send->choice.passage.began;
	return msg->kind == LNET_KIND_FORWARD ||
	       (!lnet_msg_is_own(msg) &&
		(send->choice.has_alternative || lnet_send_is_routed(send)));
}

/* A repeat cannot leave while a driver that is stuck has the message. */
static bool may_be_repeated(const struct lnet_send *send)
{
	return send->choice.has_alternative && lnet_send_is_reliable(send) &&
	       send->msg.xfer.hdr.payload_length <= LNET_CHEAP_PAYLOAD;
}

/* A NID that has just been announced must not fail for its past: it would never be recovered. */
static bool dials_despite_backoff(const struct lnet_send *send)
{
	const struct lnet_health *health = &send->choice.hop->health;

	return send->life.forces_dial ||
	       (lnet_msg_is_own(&send->msg) && send->msg.kind != LNET_KIND_FORWARD) ||
	       (!READ_ONCE(health->last_heard) && lnet_health_value(health) == LNET_HEALTH_MAX);
}

/* What every pair of nodes exchanges must not open a connection: a push, or an ordinary ACK. */
static bool deserves_reserved(const struct lnet_send *send)
{
	const u32 type = send->msg.xfer.hdr.type;

	if (send->spec.portal == LNET_RESERVED_PORTAL)
		return type == LNET_MSG_GET || type == LNET_MSG_REPLY;
	return type != LNET_MSG_ACK || send->msg.tag.flags & LNET_TAG_EXPEDITED;
}

static unsigned int urgency_of(const struct lnet_send *send)
{
	const struct lnet *lnet = send->msg.lnet;
	const unsigned int small = lnet_msg_size_class(&send->msg) == LNET_SMALL ? LNET_XFER_SMALL :
										   0;

	if (send->class == LNET_EXPEDITED && deserves_reserved(send) &&
	    lnet_setting(lnet, reserved_connection) &&
	    lnet_peer_ni_can(send->choice.hop, LNET_CAN_RESERVE))
		return LNET_XFER_EXPEDITED | LNET_XFER_RESERVED | small;
	if (!lnet_setting(lnet, overtaking))
		return 0;
	return send->class == LNET_EXPEDITED ? LNET_XFER_EXPEDITED | small : small;
}

static bool is_looped(const struct lnet_send *send)
{
	return READ_ONCE(send->choice.hop->is_self) &&
	       !(send->choice.ni->driver->dials_itself && lnet_msg_is_own(&send->msg) &&
		 send->msg.xfer.hdr.type == LNET_MSG_GET && !send->is_probe);
}

enum lnet_life_event lnet_send_to_driver(struct lnet_send *send, struct list_head *runnable)
{
	struct lnet_xfer *xfer = &send->msg.xfer;
	enum lnet_tx_status status = LNET_TX_FINISHED;

	send->injected = xfer->error;
	send->runnable = runnable;
	if (likely(!xfer->error))
		status = is_looped(send) ? lnet_loopback_send(xfer) :
					   send->choice.ni->driver->send(xfer);
	return status == LNET_TX_FINISHED ? lnet_send_attempted(send, runnable) : LNET_NO_EVENT;
}

enum lnet_life_event lnet_send_transmit(struct lnet_send *send, struct list_head *runnable)
{
	struct lnet_msg *msg = &send->msg;
	struct lnet_xfer *xfer = &msg->xfer;

	xfer->flags = urgency_of(send) | (dials_despite_backoff(send) ? LNET_XFER_PROBE : 0) |
		      (needs_receipt(send) ? LNET_XFER_RECEIPT : 0) |
		      (send->unhurried ? LNET_XFER_UNHURRIED : 0) |
		      (may_be_repeated(send) ? LNET_XFER_COPY : 0);
	if (xfer->hdr.type == LNET_MSG_GET && msg->kind == LNET_KIND_REQUEST) {
		bool fetch = !lnet_send_is_reliable(send) && !lnet_send_is_routed(send);

		xfer->flags |= fetch ? LNET_XFER_FETCH : 0;
		xfer->length = fetch ? msg->op.length : 0;
	}
	lnet_xfer_fail(xfer, 0, LNET_FAIL_NONE, false);
	if (static_branch_unlikely(&lnet_faults_armed) && !msg->signal &&
	    lnet_fault_on_send(msg) == LNET_FAULT_DELAY)
		return LNET_NO_EVENT;
	return lnet_send_to_driver(send, runnable);
}
