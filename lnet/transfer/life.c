// SPDX-License-Identifier: GPL-2.0
/* Putting a send's events to its state machine, and carrying out what that says. */
#include "lnet/monitor/identity.h"
#include "lnet/path/evidence.h"
#include "lnet/transfer/arrival.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/overdue.h"
#include "lnet/transfer/peers.h"
#include "lnet/transfer/window.h"

#define SENDS_PER_YIELD 64
/* How long a NID has to say whose it is, before another is tried. */
#define IDENTITY_PATIENCE_MS 500

static bool has_other_ni(const struct lnet_ni *own)
{
	const struct lnet_ni *ni;
	bool found = false;

	rcu_read_lock();
	lnet_for_each_ni(ni, own->lnet)
		found |= ni != own && ni != own->lnet->lo;
	rcu_read_unlock();
	return found;
}

static void gather_failure(const struct lnet_send *send, struct lnet_life_facts *facts)
{
	facts->failure = send->msg.xfer.failure;
	facts->in_doubt = send->msg.xfer.in_doubt;
	facts->injected = send->injected;
	facts->has_other_ni = has_other_ni(send->choice.ni);
	facts->hop_has_sibling = lnet_peer_ni_has_sibling(send->choice.hop);
}

static void gather_wait(const struct lnet_send *send, struct lnet_life_facts *facts, u64 now)
{
	const struct lnet_choice *choice = &send->choice;

	facts->waited_us = (now - send->wait.left_at) * USEC_PER_MSEC;
	facts->queries = READ_ONCE(send->wait.queries);
	facts->patience = (struct lnet_patience){ U64_MAX, U64_MAX };
	if (!choice->whole)
		return;
	facts->patience = lnet_choice_patience(choice, &facts->queued_us);
	facts->can_afford_copy = lnet_choice_affords_copy(choice);
	facts->met_no_queue = lnet_passage_is_light(&choice->passage);
	facts->path_is_gone = READ_ONCE(choice->whole->dropped);
}

static noinline struct lnet_step weigh(struct lnet_send *send, enum lnet_life_event event)
{
	const struct lnet_msg *msg = &send->msg;
	const struct lnet_request_msg *request = lnet_send_as_request(send);
	struct lnet_choice *choice = &send->choice;
	const u64 now = lnet_now_ms();
	struct lnet_life_facts facts = {
		.age_ms = now - send->born_ms,
		.timeout_ms = send->expires_ms - send->born_ms,
		.retry_count = lnet_setting(msg->lnet, retry_count),
		.payload = msg->xfer.hdr.payload_length,
		.settled = READ_ONCE(msg->news) & LNET_NEWS_FINAL,
		.past_deadline = now > msg->xfer.deadline_ms,
		.is_probe = send->is_probe,
		.is_ping = send->spec.portal == LNET_RESERVED_PORTAL,
		/* A response that bears one of our tags finds its request once only. */
		.is_tagged = msg->tag.flags & LNET_TAG_RELIABLE ||
			     (!lnet_msg_is_put_or_get(msg) && msg->tag.session),
		.is_copy = msg->tag.flags & LNET_TAG_RESENT,
		.is_patient = request && request->wants_response && !request->tracked,
		.is_unheard = request && request->copied && READ_ONCE(request->early.peer),
		.routed = lnet_send_is_routed(send),
		.has_alternative = choice->has_alternative,
		.path_has_fallen = lnet_choice_has_fallen(choice),
		.ni_is_stopping = choice->ni && READ_ONCE(choice->ni->stopping),
	};
	struct lnet_step step;

	if (event == LNET_ON_FAILED)
		gather_failure(send, &facts);
	else if (send->awaited && (event == LNET_ON_UNSEEN || event == LNET_ON_STRANDED))
		gather_wait(send, &facts, now);
	else if (event == LNET_ON_LOST && facts.routed && !lnet_choice_has_broken(choice))
		lnet_choice_fail(choice, true);

	step = lnet_life_next(&send->life, event, &facts);
	if (step.spends_copy)
		lnet_choice_spend_copy(choice);
	if (step.exhausted && !msg->signal)
		lnet_stat_inc(msg->lnet, LNET_STAT_FAILED_RESENDS);
	return step;
}

static void avoid_path(struct lnet_send *send, const struct lnet_peer_ni *hop)
{
	send->spec.avoiding = true;
	send->spec.avoid_source = send->choice.ni->iface.nid;
	send->spec.avoid_hop = hop->nid;
	send->spec.avoid_destination = send->choice.dst->nid;
	send->spec.trouble_since = send->choice.passage.began;
}

static void mark_if_copy(struct lnet_send *send)
{
	struct lnet_msg *msg = &send->msg;

	if (send->life.in_doubt && msg->tag.flags & LNET_TAG_RELIABLE &&
	    msg->xfer.hdr.type != LNET_MSG_ACK) {
		msg->tag.flags |= LNET_TAG_RESENT;
		lnet_tag_encode(&msg->tag, &msg->xfer.hdr.handle);
	}
}

static void prepare_resend(struct lnet_send *send)
{
	avoid_path(send, send->choice.hop);
	lnet_choice_end(&send->choice, LNET_PASSAGE_LOST);
	if (!send->msg.signal)
		lnet_stat_inc(send->msg.lnet, LNET_STAT_RESEND_COUNT);
	mark_if_copy(send);
	/* The NID that asked for this REPLY may have left its peer since. */
	if (send->msg.kind == LNET_KIND_ARRIVAL && lnet_send_is_reliable(send) &&
	    !rcu_access_pointer(send->choice.dst->peer))
		send->target = lnet_arrival_of(&send->msg)->initiator;
}

/* It goes again once it is known who is there, unless lnet_outbox_outlived() then says no. */
static void redirect(struct lnet_send *send)
{
	lnet_identity_changed(send->choice.dst, send->msg.tag.incarnation);
	if (!send->life.in_doubt)
		lnet_outbox_untag(lnet_send_as_request(send));
	mark_if_copy(send);
}

static enum lnet_life_event rest_for(struct lnet_send *send, unsigned int ms)
{
	lnet_msg_keep_news(&send->msg, LNET_NEWS_FINAL);
	lnet_overdue_add(send, ms);
	if (send->life.state == LNET_IDENTIFYING)
		lnet_overdue_review(send->choice.hop);
	return lnet_msg_next_news(&send->msg);
}

/* Each of these leaves the wait that it was in. */
static noinline enum lnet_life_event change_course(struct lnet_send *send, struct lnet_step step)
{
	struct lnet_peer_ni *doubted;

	lnet_overdue_remove(send);
	switch (step.action) {
	case LNET_DO_LISTEN:
		lnet_choice_release(&send->choice);
		return lnet_msg_next_news(&send->msg);
	case LNET_DO_PAUSE:
		prepare_resend(send);
		return rest_for(send, step.pause_ms);
	case LNET_DO_IDENTIFY:
		doubted = lnet_send_obstacle(send);
		if (doubted)
			lnet_identity_check(doubted, &send->choice.ni->iface.nid);
		return rest_for(send, IDENTITY_PATIENCE_MS);
	case LNET_DO_AVOID_DOUBTED:
		doubted = lnet_send_obstacle(send);
		if (doubted)
			avoid_path(send, doubted);
		break;
	case LNET_DO_REDIRECT:
		redirect(send);
		break;
	case LNET_DO_HOLD_BACK:
		lnet_stat_inc(send->msg.lnet, LNET_STAT_RESEND_COUNT);
		lnet_window_narrow(send);
		break;
	case LNET_DO_RESEND:
		prepare_resend(send);
		break;
	}
	return lnet_send_choose(send);
}

static enum lnet_life_event act(struct lnet_send *send, struct lnet_step step,
				struct list_head *runnable)
{
	if (step.action == LNET_DO_QUEUE)
		return lnet_send_queue(send, runnable);
	if (step.action == LNET_DO_TRANSMIT)
		return lnet_send_transmit(send, runnable);

	switch (step.action) {
	case LNET_DO_REPORT_AND_AWAIT:
		lnet_request_sent(lnet_send_as_request(send));
		fallthrough;
	case LNET_DO_AWAIT:
		lnet_overdue_add(send, 0);
		break;
	case LNET_DO_STOP_TIMING:
		/* A REPLY that is late is for its sender's paths to answer for. */
		if (send->msg.xfer.hdr.type == LNET_MSG_GET)
			lnet_choice_end(&send->choice, LNET_PASSAGE_UNKNOWN);
		break;
	case LNET_DO_QUERY:
		lnet_overdue_query(send);
		break;
	case LNET_DO_WAIT:
		break;
	default:
		return change_course(send, step);
	}
	return lnet_msg_next_news(&send->msg);
}

static void follow(struct lnet_send *send, enum lnet_life_event event, struct list_head *runnable)
{
	if (event == LNET_ON_CHOSEN && lnet_life_sets_out(&send->life, event))
		event = lnet_send_queue(send, runnable);
	if (event == LNET_ON_TURN && lnet_life_sets_out(&send->life, event))
		event = lnet_send_transmit(send, runnable);
	while (event != LNET_NO_EVENT) {
		const enum lnet_life_state from = send->life.state;
		const struct lnet_step step = unlikely(lnet_life_needs_facts(event)) ?
						      weigh(send, event) :
						      lnet_life_next(&send->life, event, NULL);

		if (step.action == LNET_DO_END) {
			lnet_send_end(send, step.end, from);
			return;
		}
		event = act(send, step, runnable);
	}
}

void lnet_send_run(struct list_head *runnable)
{
	for (unsigned int count = 1; !list_empty(runnable); count++) {
		struct lnet_send *send = list_first_entry(runnable, struct lnet_send, msg.queue);

		list_del(&send->msg.queue);
		follow(send, lnet_send_granted(send, runnable), runnable);
		if (count % SENDS_PER_YIELD == 0)
			cond_resched();
	}
}

void lnet_send_follow(struct lnet_send *send, enum lnet_life_event event)
{
	LIST_HEAD(runnable);

	follow(send, event, &runnable);
	if (!list_empty(&runnable))
		lnet_send_run(&runnable);
}

void lnet_send_resume(struct lnet_send *send)
{
	LIST_HEAD(runnable);

	follow(send, lnet_send_to_driver(send, &runnable), &runnable);
	lnet_send_run(&runnable);
}

void lnet_tx_done(struct lnet_xfer *xfer)
{
	struct lnet_send *send = lnet_send_of(lnet_msg_of(xfer));
	LIST_HEAD(runnable);

	/* It outlived any earlier break: the driver would have failed it first. */
	lnet_choice_forget_breaks(&send->choice);
	follow(send, lnet_send_attempted(send, &runnable), &runnable);
	lnet_send_run(&runnable);
}
EXPORT_SYMBOL(lnet_tx_done);
