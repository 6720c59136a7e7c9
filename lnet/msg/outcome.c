// SPDX-License-Identifier: GPL-2.0
/* What follows an attempt to send: the wait for an answer, a resend, or the end. */
#include "lnet/congestion/window.h"
#include "lnet/delivery/delivery.h"
#include "lnet/msg/event.h"
#include "lnet/msg/send.h"
#include "lnet/path/evidence.h"
#include "lnet/peer/discovery.h"
#include "lnet/peer/identity.h"
#include "lnet/portal/md.h"
#include "lnet/routing/routing.h"

/* The first pause before a reliable message tries again where it has just failed. */
#define RESEND_PAUSE_MS 250
#define DOUBTS_MAX 32
/* How long a NID has to say whose it is, before another is tried. */
#define IDENTITY_PATIENCE (HZ / 2)
#define REFUSALS_MAX 8

static void report_request(struct lnet_msg *msg, int error, unsigned int news)
{
	bool hopeless = msg->tracked && !(news & (LNET_NEWS_ACKED | LNET_NEWS_REPLIED));
	struct lnet_libmd *md = msg->md;

	lnet_md_delist(msg);
	if (hopeless && error)
		lnet_md_abort(md);
	if (!msg->reported)
		lnet_event_sent(msg, error);
	if (news & LNET_NEWS_ACKED && msg->wants_response)
		lnet_event_acked(msg);
	else if (hopeless && !error)
		lnet_md_abort(md);
	lnet_md_put(md);
}

static void report_reply(struct lnet_msg *msg, int error)
{
	struct lnet_libmd *md = msg->md;

	lnet_md_delist(msg);
	lnet_event_answered(msg, error);
	lnet_md_put(md);
}

static enum lnet_passage_end end_of_confirmed(const struct lnet_msg *msg)
{
	/* A query may have fetched the word that its own path lost. */
	if (READ_ONCE(msg->doubted) && msg->answered_on &&
	    (msg->answered_on != msg->path.ni || msg->answered_by != msg->path.hop))
		return LNET_PASSAGE_UNKNOWN;
	if (msg->resends)
		return LNET_PASSAGE_ARRIVED_UNTIMED;
	if (msg->reliable && msg->xfer.hdr.type == LNET_MSG_GET)
		return LNET_PASSAGE_ARRIVED_ASKING;
	return LNET_PASSAGE_ARRIVED;
}

void lnet_outcome_finish(struct lnet_msg *msg, int error)
{
	unsigned int news;

	lnet_watch_remove(msg);
	if (msg->outbox)
		lnet_outbox_release(msg);
	if (msg->inbox)
		lnet_inbox_reply_ended(msg);

	/* Nothing can find it any more, so this is the last word. */
	news = READ_ONCE(msg->news);
	if (news & LNET_NEWS_ARRIVED) {
		error = 0;
		if (msg->step == LNET_STEP_DRIVER || msg->step == LNET_STEP_AWAIT)
			lnet_choice_end(&msg->path, end_of_confirmed(msg));
	}
	if (msg->window)
		lnet_window_leave(msg);
	if (error && !msg->reported)
		lnet_msg_count(msg, LNET_DROPPED);
	if (msg->resends && !msg->signal && !error)
		lnet_stat_inc(msg->lnet, LNET_STAT_SUCCESSFUL_RESENDS);

	if (msg->forwarded)
		lnet_forward_done(msg, error);
	else if (msg->md && lnet_msg_is_request(msg))
		report_request(msg, error, news);
	else if (msg->md)
		report_reply(msg, error);
	lnet_choice_release(&msg->path);
	lnet_msg_put(msg);
}

/* Whether a second copy does no harm. */
static bool is_repeatable(const struct lnet_msg *msg)
{
	if (msg->route.portal == LNET_RESERVED_PORTAL)
		return true;
	if (time_after(jiffies, msg->born + LNET_RESEND_WINDOW))
		return false;
	/* A response that bears one of our tags finds its request once only. */
	return msg->tag.flags & LNET_TAG_RELIABLE ||
	       (!lnet_msg_is_request(msg) && msg->tag.session);
}

static bool has_other_ni(const struct lnet_msg *msg)
{
	const struct lnet_ni *ni;
	bool found = false;

	rcu_read_lock();
	lnet_for_each_ni(ni, msg->lnet)
		found |= ni != msg->path.ni && ni != msg->lnet->lo;
	rcu_read_unlock();
	return found;
}

static bool resend_may_help(const struct lnet_msg *msg, enum lnet_failure failure)
{
	struct lnet_blame blame = lnet_failure_blame(failure);

	/* An injected failure has the consequences that stock gives it. */
	if (msg->injected)
		return blame.resend &&
		       (blame.local ? has_other_ni(msg) : lnet_peer_ni_has_sibling(msg->path.hop));
	return msg->reliable || msg->in_doubt || msg->path.has_alternative ||
	       lnet_msg_is_routed(msg) || READ_ONCE(msg->path.ni->stopping);
}

static u32 resend_limit(const struct lnet_msg *msg)
{
	u32 limit = min(lnet_setting(msg->lnet, retry_count), 100U);

	return msg->reliable && !msg->injected ? 2 * limit : limit;
}

static bool may_resend(struct lnet_msg *msg, enum lnet_failure failure)
{
	u32 limit = resend_limit(msg);

	if (msg->probe || msg->reported || time_after(jiffies, msg->xfer.deadline) ||
	    READ_ONCE(msg->news) & (LNET_NEWS_ARRIVED | LNET_NEWS_CANCELLED) ||
	    (msg->in_doubt && !is_repeatable(msg)) || !resend_may_help(msg, failure))
		return false;
	if (msg->resends - msg->doubts < (int)limit)
		return true;
	if (limit && !msg->signal)
		lnet_stat_inc(msg->lnet, LNET_STAT_FAILED_RESENDS);
	return false;
}

static void choose_again(struct lnet_msg *msg, struct list_head *runnable)
{
	lnet_watch_remove(msg);
	msg->step = LNET_STEP_CHOOSE;
	list_add_tail(&msg->queue, runnable);
}

static void avoid_path(struct lnet_msg *msg)
{
	msg->route.avoiding = true;
	msg->route.avoid_source = msg->path.ni->iface.nid;
	msg->route.avoid_hop = msg->path.hop->nid;
	msg->route.trouble_since = msg->path.passage.began;
}

static void mark_if_copy(struct lnet_msg *msg)
{
	if (msg->in_doubt && msg->tag.flags & LNET_TAG_RELIABLE && lnet_msg_is_request(msg)) {
		msg->tag.flags |= LNET_TAG_RESENT;
		lnet_tag_encode(&msg->tag, &msg->xfer.hdr.handle);
	}
}

/* True if the message is to pause first: the caller then settles it. */
static bool resend(struct lnet_msg *msg, struct list_head *runnable)
{
	bool elsewhere = msg->path.has_alternative &&
			 (msg->resends < 2 || lnet_choice_has_fallen(&msg->path));
	unsigned int pause_ms = RESEND_PAUSE_MS << min_t(int, msg->resends, 4);

	avoid_path(msg);
	lnet_choice_end(&msg->path, LNET_PASSAGE_LOST);
	msg->resends++;
	if (!msg->signal)
		lnet_stat_inc(msg->lnet, LNET_STAT_RESEND_COUNT);
	mark_if_copy(msg);
	/* The NID that asked for this REPLY may have left its peer since. */
	if (msg->inbox && !rcu_access_pointer(msg->path.dst->peer))
		msg->target = msg->initiator;
	msg->insistent = !elsewhere || msg->resends > 1;

	if (elsewhere || !msg->reliable || READ_ONCE(msg->path.ni->stopping)) {
		choose_again(msg, runnable);
		return false;
	}
	lnet_watch_remove(msg);
	msg->step = LNET_STEP_PAUSE;
	lnet_watch_add(msg, msecs_to_jiffies(pause_ms));
	return true;
}

static void blame_timeout(struct lnet_msg *msg)
{
	struct lnet_peer_ni *hop = msg->path.hop;
	u64 waited = jiffies_to_msecs(jiffies - msg->left_at);

	lnet_stat_inc(msg->lnet, LNET_STAT_RESPONSE_TIMEOUT_COUNT);
	/* It spent most of its time in this node's own queues. */
	if (msg->waited && msg->left_at - msg->born > jiffies - msg->left_at)
		return;
	/* Silence beyond a gateway is not its fault, and a receiver that says it is busy is well. */
	if (lnet_msg_is_routed(msg) ||
	    (msg->reliable && READ_ONCE(hop->health.last_heard) + waited > lnet_now()))
		return;
	lnet_health_lower(msg->lnet, &hop->health, "response timeout");
}

static bool has_waited(const struct lnet_msg *msg, u64 us)
{
	return time_after_eq(jiffies,
			     msg->left_at + (usecs_to_jiffies(us) << min_t(int, msg->doubts, 8)));
}

static bool unseen_means_lost(const struct lnet_msg *msg)
{
	struct lnet_patience patience;

	if (!resend_limit(msg))
		return false;
	if (time_after(jiffies, msg->left_at + (msg->response_deadline - msg->born) / 2))
		return true;
	/* Over one hop the transport would have told. A router may still be holding it. */
	if (!msg->path.whole || (!lnet_msg_is_routed(msg) && !READ_ONCE(msg->path.whole->dropped)))
		return false;
	patience = lnet_choice_patience(&msg->path);
	return has_waited(msg, patience.lost_us) ||
	       time_after(jiffies, msg->left_at + (msg->response_deadline - msg->born) / 4) ||
	       (lnet_msg_is_small(msg) && has_waited(msg, patience.overdue_us) &&
		lnet_choice_may_copy(&msg->path));
}

static bool is_worth_a_copy(const struct lnet_msg *msg, unsigned int news)
{
	if (msg->step != LNET_STEP_AWAIT || !msg->watched || msg->doubts == DOUBTS_MAX)
		return false;
	if (news & LNET_NEWS_UNSEEN && unseen_means_lost(msg))
		return true;
	return news & LNET_NEWS_STRANDED && is_repeatable(msg) && resend_limit(msg) &&
	       !msg->reported && !time_after(jiffies, msg->xfer.deadline) &&
	       lnet_choice_may_copy(&msg->path);
}

/* Whoever declined tracking still gets a late response, until the descriptor is unlinked. */
static bool waits_without_limit(const struct lnet_msg *msg)
{
	return msg->reported && msg->wants_response && !msg->tracked;
}

/*
 * Its peer has restarted, or the address has moved. The message goes again once that is known,
 * unless an earlier incarnation may have acted on it: see lnet_outbox_outlived().
 */
static void redirect(struct lnet_msg *msg, unsigned int news, struct list_head *runnable)
{
	lnet_identity_changed(msg->path.dst, msg->tag.incarnation);
	if (news & LNET_NEWS_MISDIRECTED && !(msg->tag.flags & LNET_TAG_RESENT)) {
		msg->in_doubt = false;
		lnet_outbox_untag(msg);
	}
	mark_if_copy(msg);
	choose_again(msg, runnable);
}

/* These two: false if the message has ended or gone on. */
static bool await_discovery(struct lnet_msg *msg, unsigned int news, struct list_head *runnable)
{
	int error;

	if (!(news & (LNET_NEWS_ARRIVED | LNET_NEWS_CANCELLED | LNET_NEWS_DUE)))
		return true;
	error = lnet_discovery_leave(msg);
	if (news & (LNET_NEWS_ARRIVED | LNET_NEWS_CANCELLED))
		error = -ECANCELED;
	if (error)
		lnet_outcome_finish(msg, error);
	else
		choose_again(msg, runnable);
	return false;
}

static bool take_in_news(struct lnet_msg *msg, unsigned int news, struct list_head *runnable)
{
	int error;

	if (unlikely(msg->step == LNET_STEP_DISCOVERY))
		return await_discovery(msg, news, runnable);
	/* The REPLY is late, then, and that is for its sender's paths to answer for. */
	if (news & LNET_NEWS_SEEN && msg->xfer.hdr.type == LNET_MSG_GET &&
	    msg->step == LNET_STEP_AWAIT)
		lnet_choice_end(&msg->path, LNET_PASSAGE_UNKNOWN);
	if (news & LNET_NEWS_LOST) {
		if (lnet_msg_is_routed(msg) && !lnet_choice_has_broken(&msg->path))
			lnet_choice_fail(&msg->path, true);
	} else if (is_worth_a_copy(msg, news)) {
		/* It may only be queueing, so patience limits these rather than retry_count. */
		msg->doubts++;
		news |= LNET_NEWS_LOST;
	}

	if (news & (LNET_NEWS_ARRIVED | LNET_NEWS_CANCELLED)) {
		error = -ECANCELED;
	} else if (news & (LNET_NEWS_REBOOTED | LNET_NEWS_MISDIRECTED) &&
		   msg->step == LNET_STEP_AWAIT) {
		if (msg->refusals++ < REFUSALS_MAX && is_repeatable(msg)) {
			redirect(msg, news, runnable);
			return false;
		}
		error = -ESTALE;
	} else if (news & (LNET_NEWS_EXPIRED | LNET_NEWS_LOST) && waits_without_limit(msg)) {
		lnet_watch_remove(msg);
		lnet_choice_release(&msg->path);
		return true;
	} else if (news & LNET_NEWS_EXPIRED) {
		if (msg->step == LNET_STEP_AWAIT && !msg->checked)
			blame_timeout(msg);
		error = -ETIMEDOUT;
	} else if (msg->step == LNET_STEP_PAUSE) {
		if (!(news & LNET_NEWS_DUE))
			return true;
		choose_again(msg, runnable);
		return false;
	} else if (msg->step == LNET_STEP_IDENTITY && news & LNET_NEWS_DUE) {
		const struct lnet_peer_ni *obstacle = lnet_identity_obstacle(msg);

		if (obstacle) {
			avoid_path(msg);
			msg->route.avoid_hop = obstacle->nid;
		}
		choose_again(msg, runnable);
		return false;
	} else if (news & LNET_NEWS_LOST) {
		if (may_resend(msg, LNET_FAIL_ABANDONED))
			return resend(msg, runnable);
		error = -ECONNRESET;
	} else {
		if (news & LNET_NEWS_DUE && msg->watched)
			lnet_watch_chase(msg);
		return true;
	}
	lnet_outcome_finish(msg, error);
	return false;
}

void lnet_outcome_settle(struct lnet_msg *msg, struct list_head *runnable)
{
	unsigned int news;

	do {
		news = lnet_msg_take_news(msg);
	} while (take_in_news(msg, news, runnable) && !lnet_msg_rest(msg, news));
}

void lnet_outcome_await_identity(struct lnet_msg *msg, struct list_head *runnable)
{
	struct lnet_peer_ni *obstacle = lnet_identity_obstacle(msg);

	if (!obstacle || lnet_choice_has_fallen(&msg->path)) {
		choose_again(msg, runnable);
		return;
	}
	/* Such a NID is chosen only if there is no other, or just as it turns out so. */
	if (lnet_peer_ni_is_disowned(obstacle)) {
		if (msg->refusals++ < REFUSALS_MAX)
			choose_again(msg, runnable);
		else
			lnet_outcome_finish(msg, -EHOSTUNREACH);
		return;
	}
	lnet_identity_check(obstacle, &msg->path.ni->iface.nid);
	msg->step = LNET_STEP_IDENTITY;
	lnet_watch_add(msg, IDENTITY_PATIENCE);
	lnet_watch_review(msg->path.hop);
	lnet_outcome_settle(msg, runnable);
}

static void attempt_failed(struct lnet_msg *msg, struct list_head *runnable)
{
	const struct lnet_xfer *xfer = &msg->xfer;

	msg->in_doubt |= xfer->in_doubt;
	if (xfer->error == -ECANCELED && !xfer->in_doubt && !msg->injected &&
	    !(READ_ONCE(msg->news) & (LNET_NEWS_CANCELLED | LNET_NEWS_ARRIVED))) {
		lnet_outcome_await_identity(msg, runnable);
		return;
	}
	/* The judge alone hears of a path's probe. */
	if (!time_after(jiffies, xfer->deadline) && !READ_ONCE(msg->path.ni->stopping) &&
	    !msg->route.insists) {
		lnet_health_charge(msg->path.ni, msg->path.hop, xfer->failure, msg->injected);
		if (!msg->injected && xfer->error != -ECANCELED)
			lnet_choice_fail(&msg->path, false);
	}

	if (!may_resend(msg, xfer->failure))
		lnet_outcome_finish(msg, xfer->error);
	else if (resend(msg, runnable))
		lnet_outcome_settle(msg, runnable);
}

/* It says all that there is to know, unless an answer is to come from further on, or with data. */
static void take_receipt(struct lnet_msg *msg)
{
	if (!lnet_msg_is_routed(msg) && !msg->route.reply_size)
		lnet_choice_end(&msg->path, LNET_PASSAGE_ARRIVED);
	else if (!msg->outbox)
		lnet_choice_end(&msg->path, LNET_PASSAGE_HANDED_ON);
}

static void attempt_succeeded(struct lnet_msg *msg, struct list_head *runnable)
{
	lnet_msg_count(msg, LNET_SENT);
	if (msg->xfer.flags & LNET_XFER_RECEIPT) {
		lnet_health_raise(msg->lnet, &msg->path.ni->health, "a message was delivered");
		take_receipt(msg);
	}
	if (msg->forwarded)
		lnet_forward_left(msg);

	if ((!msg->outbox && !msg->inbox) || READ_ONCE(msg->news) & LNET_NEWS_ARRIVED) {
		lnet_outcome_finish(msg, 0);
		return;
	}
	/* What can be resent keeps its buffer, and so its SEND event, until it is answered. */
	if (msg->checked) {
		report_request(msg, 0, 0);
		msg->md = NULL;
	} else if (!msg->reliable && !lnet_msg_is_own(msg)) {
		lnet_event_sent(msg, 0);
	}
	msg->in_doubt = true;
	msg->step = LNET_STEP_AWAIT;
	lnet_watch_add(msg, 0);
	lnet_outcome_settle(msg, runnable);
}

void lnet_outcome_of_attempt(struct lnet_msg *msg, struct list_head *runnable)
{
	lnet_credits_return(msg, runnable);
	if (unlikely(msg->xfer.error))
		attempt_failed(msg, runnable);
	else
		attempt_succeeded(msg, runnable);
}

void lnet_tx_left(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	LIST_HEAD(runnable);

	lnet_credits_return(msg, &runnable);
	if (msg->forwarded)
		lnet_forward_left(msg);
	lnet_send_run(&runnable);
}
EXPORT_SYMBOL(lnet_tx_left);

void lnet_tx_done(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	LIST_HEAD(runnable);

	/* It outlived any earlier break: the driver would have failed it first. */
	lnet_choice_forget_breaks(&msg->path);
	lnet_outcome_of_attempt(msg, &runnable);
	lnet_send_run(&runnable);
}
EXPORT_SYMBOL(lnet_tx_done);

void lnet_tx_fetched(struct lnet_xfer *xfer, unsigned int length)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);
	struct lnet_ni *ni = msg->path.ni;

	lnet_health_heard(ni, msg->path.hop);
	lnet_stat_inc(msg->lnet, LNET_STAT_RECV_COUNT);
	lnet_stat_add(msg->lnet, LNET_STAT_RECV_LENGTH, length);
	this_cpu_inc(ni->stats->messages[LNET_RECEIVED][LNET_MSG_REPLY]);
	this_cpu_add(ni->stats->bytes[LNET_RECEIVED], length);
	atomic64_inc(&msg->path.hop->messages[LNET_RECEIVED][LNET_MSG_REPLY]);

	lnet_event_fetched(msg, length);
	lnet_msg_tell(msg, LNET_NEWS_REPLIED);
	lnet_tx_done(xfer);
}
EXPORT_SYMBOL(lnet_tx_fetched);

bool lnet_tx_cancelled(const struct lnet_xfer *xfer)
{
	const struct lnet_msg *msg = lnet_msg_of(xfer);

	return READ_ONCE(msg->news) & (LNET_NEWS_CANCELLED | LNET_NEWS_ARRIVED) ||
	       lnet_choice_has_fallen(&msg->path) ||
	       (lnet_identity_is_doubted(&msg->path) && lnet_identity_obstacle(msg)) ||
	       lnet_identity_outdates(msg);
}
EXPORT_SYMBOL(lnet_tx_cancelled);
