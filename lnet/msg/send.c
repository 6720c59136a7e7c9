// SPDX-License-Identifier: GPL-2.0
/* An outgoing message's way to its driver: discovery, a path, credits, a tag. */
#include "lnet/congestion/reserved.h"
#include "lnet/congestion/window.h"
#include "lnet/delivery/delivery.h"
#include "lnet/fault/fault.h"
#include "lnet/msg/send.h"
#include "lnet/net/loopback.h"
#include "lnet/path/evidence.h"
#include "lnet/peer/discovery.h"
#include "lnet/peer/identity.h"
#include "lnet/portal/md.h"
#include "lnet/routing/routing.h"

#define QUERY_DEADLINE_S 2
#define SENDS_PER_YIELD 64

static void set_deadline(struct lnet_msg *msg, unsigned long from)
{
	u64 attempts = lnet_setting(msg->lnet, retry_count) + 1ULL;
	u64 seconds = min(lnet_ni_timeout(msg->path.ni) * attempts + 1, (u64)LNET_DEADLINE_MAX_S);

	/* A query is soon followed by another, so it must not pile up behind a dead path. */
	if (msg->signal && msg->probe && !msg->md)
		seconds = QUERY_DEADLINE_S;
	msg->xfer.deadline = from + seconds * HZ;
	if (msg->tracked && time_before(msg->response_deadline, msg->xfer.deadline))
		msg->xfer.deadline = msg->response_deadline;
}

static int choose_loopback(struct lnet_msg *msg)
{
	struct lnet *lnet = msg->lnet;

	lnet_choice_release(&msg->path);
	if (!lnet_ni_tryget(lnet->lo))
		return -ESHUTDOWN;
	msg->path.ni = lnet->lo;
	msg->path.hop = lnet_peer_ni_get(lnet->peers.loopback);
	msg->path.dst = msg->path.hop;
	return 0;
}

/* A source that has been deleted since it was named is no longer a preference. */
static bool drop_stale_source(struct lnet_msg *msg)
{
	bool first_from_caller = !msg->xfer.iface && msg->md && lnet_msg_is_request(msg) &&
				 !lnet_msg_is_own(msg);

	if (msg->route.source_binding != UDSP_PREFERRED || first_from_caller)
		return false;
	msg->route.source_binding = UDSP_FREE;
	return true;
}

/* An incoming message that is sent on mostly holds its target already, as path.hop. */
static struct lnet_peer_ni *find_target(struct lnet_msg *msg)
{
	struct lnet_peer_ni *last = msg->path.hop;
	bool known = last && !msg->path.dst && rcu_access_pointer(last->peer) &&
		     lnet_nid_equal(&last->nid, &msg->target);

	if (known)
		msg->path.hop = NULL;
	if (msg->path.ni || msg->path.hop)
		lnet_choice_release(&msg->path);
	return known ? last : lnet_peer_ni_learn(msg->lnet, &msg->target);
}

/* -EINPROGRESS if the message now waits for discovery. */
static int choose_remote(struct lnet_msg *msg)
{
	struct lnet_peer_ni *target;
	int error;

	do {
		target = find_target(msg);
		if (IS_ERR(target))
			return PTR_ERR(target);
		error = lnet_discovery_admit(target, msg);
		if (!error)
			error = lnet_path_choose(target, &msg->route, &msg->path);
		lnet_peer_ni_put(target);
	} while (error == -ESTALE || (error == -EINVAL && drop_stale_source(msg)));
	return error;
}

/* A peer that asks, and never reads the answers, must not use up all memory. */
static bool is_answer_too_many(struct lnet_msg *msg)
{
	if (likely(!READ_ONCE(msg->path.hop->gate.queued) &&
		   !READ_ONCE(msg->path.ni->gate.queued)) ||
	    lnet_msg_is_request(msg) || msg->forwarded || !lnet_has_too_many_msgs(msg->lnet))
		return false;
	lnet_stat_inc(msg->lnet, LNET_STAT_ANSWER_REFUSALS);
	return true;
}

static int choose(struct lnet_msg *msg)
{
	struct lnet_xfer *xfer = &msg->xfer;
	int error;

	if (unlikely(READ_ONCE(msg->news) & LNET_NEWS_CANCELLED ||
		     percpu_ref_is_dying(&msg->lnet->active))) {
		lnet_choice_release(&msg->path);
		return READ_ONCE(msg->news) & LNET_NEWS_CANCELLED ? -ECANCELED : -ESHUTDOWN;
	}
	msg->route.size = xfer->hdr.payload_length;
	if (xfer->hdr.type == LNET_MSG_GET && !msg->forwarded && !lnet_msg_is_own(msg))
		msg->route.reply_size = msg->md_length;
	msg->confirmations = atomic64_read_acquire(&msg->lnet->peers.confirmations);
	error = lnet_nid_is_lo(&msg->target) ? choose_loopback(msg) : choose_remote(msg);
	if (error)
		return error;

	if (is_answer_too_many(msg))
		return -ENOBUFS;

	if (!xfer->iface && !msg->forwarded)
		set_deadline(msg, msg->born);
	xfer->iface = &msg->path.ni->iface;
	xfer->hop.nid = msg->path.hop->nid;
	xfer->hop.pid = lnet_msg_is_routed(msg) ? LNET_PID_LUSTRE : xfer->hdr.dst.pid;
	xfer->hdr.dst.nid = msg->path.dst->nid;
	if (!msg->forwarded)
		xfer->hdr.src = (struct lnet_processid){ xfer->iface->nid, LNET_PID_LUSTRE };
	if (msg->path.expedited)
		msg->class = LNET_EXPEDITED;
	msg->step = READ_ONCE(msg->path.hop->is_self) ? LNET_STEP_TRANSMIT : LNET_STEP_PEER_CREDIT;
	return 0;
}

/* Without a receipt, what a dead path swallows counts as sent, unless its receiver confirms it. */
static bool needs_receipt(const struct lnet_msg *msg)
{
	if (msg->reliable || msg->xfer.hdr.type == LNET_MSG_ACK)
		return false;
	if (lnet_msg_is_own(msg) && !msg->forwarded)
		return false;
	return msg->forwarded || msg->path.has_alternative || lnet_msg_is_routed(msg);
}

/* A NID that has just been announced must not fail for its past: it would never be recovered. */
static bool dials_despite_backoff(const struct lnet_msg *msg)
{
	const struct lnet_health *health = &msg->path.hop->health;

	return msg->insistent || (lnet_msg_is_own(msg) && !msg->forwarded) ||
	       (!READ_ONCE(health->last_heard) && lnet_health_value(health) == LNET_HEALTH_MAX);
}

static void prepare_xfer(struct lnet_msg *msg)
{
	struct lnet_xfer *xfer = &msg->xfer;

	xfer->flags = 0;
	if (dials_despite_backoff(msg))
		xfer->flags |= LNET_XFER_PROBE;
	if (msg->class == LNET_EXPEDITED)
		xfer->flags |= lnet_expedited_flags(msg);
	if (needs_receipt(msg))
		xfer->flags |= LNET_XFER_RECEIPT;

	if (xfer->hdr.type == LNET_MSG_GET && msg->md) {
		bool fetch = !msg->reliable && !lnet_msg_is_routed(msg);

		xfer->flags |= fetch ? LNET_XFER_FETCH : 0;
		xfer->length = fetch ? msg->md_length : 0;
	}
	lnet_xfer_fail(xfer, 0, LNET_FAIL_NONE, false);
	msg->injected = false;
}

static void hand_to_driver(struct lnet_msg *msg, struct list_head *runnable)
{
	enum lnet_tx_status status = LNET_TX_FINISHED;

	if (unlikely(msg->xfer.error))
		msg->injected = true;
	else if (READ_ONCE(msg->path.hop->is_self))
		status = lnet_loopback_send(&msg->xfer);
	else
		status = msg->path.ni->driver->send(&msg->xfer);

	if (status == LNET_TX_FINISHED)
		lnet_outcome_of_attempt(msg, runnable);
}

/* -ESTALE if the path has gone bad while the message queued for it; -EAGAIN if it is in doubt. */
static int check_before_transmit(struct lnet_msg *msg)
{
	unsigned int news = lnet_msg_take_news(msg);

	if (news & LNET_NEWS_ARRIVED)
		return -EALREADY;
	if (news & LNET_NEWS_CANCELLED)
		return -ECANCELED;
	/* A router cannot know how long the sender will wait, so its queues count for nothing. */
	if (msg->forwarded)
		set_deadline(msg, jiffies);
	else if (time_after(jiffies, msg->xfer.deadline))
		return -ETIMEDOUT;
	if (READ_ONCE(msg->path.ni->stopping) || lnet_choice_has_broken(&msg->path) ||
	    lnet_choice_has_fallen(&msg->path))
		return -ESTALE;
	if (lnet_identity_is_doubted(&msg->path)) {
		if (lnet_identity_obstacle(msg))
			return -EAGAIN;
		if (!lnet_msg_is_own(msg) && msg->xfer.hdr.type != LNET_MSG_ACK)
			lnet_identity_check_path(&msg->path);
	}
	if (lnet_identity_outdates(msg))
		return -ESTALE;
	return msg->md && lnet_msg_is_request(msg) ? lnet_outbox_tag(msg) : 0;
}

static void transmit(struct lnet_msg *msg, struct list_head *runnable)
{
	int error = check_before_transmit(msg);

	if (unlikely(error)) {
		lnet_credits_return(msg, runnable);
		if (error == -ESTALE) {
			msg->step = LNET_STEP_CHOOSE;
			list_add_tail(&msg->queue, runnable);
		} else if (error == -EAGAIN) {
			lnet_outcome_await_identity(msg, runnable);
		} else {
			lnet_outcome_finish(msg, error);
		}
		return;
	}
	if (unlikely(msg->refusals) && lnet_outbox_outlived(msg)) {
		lnet_credits_return(msg, runnable);
		lnet_outcome_finish(msg, -ESTALE);
		return;
	}

	prepare_xfer(msg);
	msg->step = LNET_STEP_DRIVER;
	if (static_branch_unlikely(&lnet_faults_armed) && !msg->signal &&
	    lnet_fault_on_send(msg) == LNET_FAULT_DELAY)
		return;
	hand_to_driver(msg, runnable);
}

/* Nothing comes back for an ACK, so it measures nothing. */
static void depart(struct lnet_msg *msg)
{
	enum lnet_purpose purpose = LNET_FOR_CONSUMER;

	if (!msg->path.whole)
		return;
	if (msg->xfer.hdr.type == LNET_MSG_ACK) {
		if (msg->forwarded && lnet_msg_is_routed(msg) &&
		    lnet_hdr_signal(&msg->xfer.hdr) != LNET_SIGNAL_ECHO)
			lnet_choice_hand_on(&msg->path);
		return;
	}
	if (!lnet_choice_needs_measuring(&msg->path, msg->route.reply_size))
		return;
	if (msg->route.portal == LNET_RESERVED_PORTAL)
		purpose = msg->probe || msg->signal ? LNET_FOR_PROBING : LNET_FOR_DISCOVERY;
	else if (msg->forwarded && msg->tag.flags & LNET_TAG_RESENT)
		purpose = LNET_FOR_REPEATING;
	lnet_choice_depart(&msg->path, msg->route.reply_size, purpose);
}

static void advance(struct lnet_msg *msg, struct list_head *runnable)
{
	if (msg->step == LNET_STEP_CHOOSE) {
		int error = choose(msg);

		if (unlikely(error)) {
			if (error == -EINPROGRESS)
				lnet_outcome_settle(msg, runnable);
			else
				lnet_outcome_finish(msg, error);
			return;
		}
		if (lnet_window_may_apply(msg)) {
			const u8 next = msg->step;

			/* After a wait, another path may be the better. */
			msg->step = LNET_STEP_CHOOSE;
			if (!lnet_window_enter(msg))
				return;
			msg->step = next;
		}
		depart(msg);
	}
	if (msg->step == LNET_STEP_TRANSMIT || lnet_credits_take(msg))
		transmit(msg, runnable);
}

void lnet_send_run(struct list_head *runnable)
{
	for (unsigned int count = 1; !list_empty(runnable); count++) {
		struct lnet_msg *msg = list_first_entry(runnable, struct lnet_msg, queue);

		list_del(&msg->queue);
		advance(msg, runnable);
		if (count % SENDS_PER_YIELD == 0)
			cond_resched();
	}
}

enum lnet_class lnet_msg_class(const struct lnet_msg *msg)
{
	if (msg->xfer.hdr.type == LNET_MSG_ACK || lnet_msg_is_own(msg) ||
	    msg->tag.flags & LNET_TAG_EXPEDITED || (msg->md && msg->md->options & LNET_MD_EXPEDITE))
		return LNET_EXPEDITED;
	return LNET_ORDINARY;
}

static u8 portal_of(const struct lnet_msg *msg)
{
	return lnet_msg_is_request(msg) ? min(msg->xfer.hdr.portal, (u32)LNET_PORTALS) :
					  LNET_PORTALS;
}

void lnet_send(struct lnet_msg *msg)
{
	LIST_HEAD(runnable);

	if (msg->incoming) {
		if (msg->forwarded) {
			WRITE_ONCE(msg->news, 0);
			msg->route.portal = portal_of(msg);
		}
		msg->incoming = msg->counted = false;
	}
	msg->xfer.iface = NULL;
	msg->class = msg->route.portal == LNET_RESERVED_PORTAL ? LNET_EXPEDITED :
								 lnet_msg_class(msg);
	msg->born = jiffies;
	msg->response_deadline = msg->born + lnet_transaction_timeout(msg->lnet) * HZ;
	msg->step = LNET_STEP_CHOOSE;
	advance(msg, &runnable);
	lnet_send_run(&runnable);
}

void lnet_send_resume(struct lnet_msg *msg)
{
	LIST_HEAD(runnable);

	hand_to_driver(msg, &runnable);
	lnet_send_run(&runnable);
}

void lnet_send_turn_round(struct lnet_msg *msg, enum lnet_msg_type type)
{
	struct lnet_hdr *hdr = &msg->xfer.hdr;

	msg->target = hdr->src.nid;
	msg->route = (struct lnet_path_request){
		.source_binding = UDSP_PREFERRED,
		.target_binding = UDSP_PREFERRED,
		.portal = portal_of(msg),
		.no_pin = true,
		.has_via = !lnet_nid_equal(&hdr->src.nid, &msg->xfer.hop.nid),
		.numa_node = NUMA_NO_NODE,
		.source = hdr->dst.nid,
		.via = msg->xfer.hop.nid,
	};
	/* A ping may be testing the path that it came by. */
	if (lnet_msg_is_own(msg) && (type == LNET_MSG_REPLY || msg->signal))
		msg->route.source_binding = msg->route.target_binding = UDSP_STRICT;
	msg->route.retraces = type == LNET_MSG_ACK || lnet_msg_is_own(msg);

	hdr->dst.pid = hdr->src.pid;
	hdr->type = type;
	hdr->payload_length = type == LNET_MSG_REPLY ? msg->md_length : 0;
	msg->xfer.length = hdr->payload_length;
	memset(hdr->spare, 0, sizeof(hdr->spare));
	msg->signal = msg->reliable = false;
	WRITE_ONCE(msg->news, 0);
}

void lnet_send_as_signal(struct lnet_msg *msg, enum lnet_signal signal)
{
	lnet_hdr_set_signal(&msg->xfer.hdr, signal, msg->lnet->incarnation);
	msg->signal = signal > LNET_SIGNAL_ACK;
}

static void send_work(struct work_struct *work)
{
	lnet_send(container_of(work, struct lnet_msg, work));
}

/* From a work item, since a failure to send may itself be a reason to signal. */
void lnet_send_soon(struct lnet_msg *msg)
{
	INIT_WORK(&msg->work, send_work);
	queue_work(lnet_wq, &msg->work);
}

struct lnet_msg *lnet_signal_alloc(struct lnet *lnet, const struct lnet_hdr *hdr,
				   const struct lnet_nid *target)
{
	struct lnet_msg *msg = lnet_msg_alloc(lnet, LNET_RESERVE_NONE);

	if (!msg)
		return NULL;
	msg->signal = true;
	msg->target = *target;
	msg->route = (struct lnet_path_request){
		.portal = LNET_PORTALS,
		.no_pin = true,
		.numa_node = NUMA_NO_NODE,
	};
	msg->xfer.hdr = *hdr;
	msg->xfer.hdr.dst.pid = LNET_PID_LUSTRE;
	msg->xfer.hdr.type = LNET_MSG_ACK;
	msg->xfer.hdr.payload_length = 0;
	msg->xfer.bvec = NULL;
	msg->xfer.nr_bvec = msg->xfer.offset = msg->xfer.length = 0;
	return msg;
}

void lnet_send_signal(struct lnet *lnet, const struct lnet_hdr *hdr, const struct lnet_nid *target,
		      const struct lnet_nid *source, const struct lnet_nid *via)
{
	struct lnet_msg *msg = lnet_signal_alloc(lnet, hdr, target);

	if (!msg)
		return;
	msg->route.target_binding = UDSP_PREFERRED;
	if (source) {
		msg->route.source_binding = UDSP_PREFERRED;
		msg->route.source = *source;
	}
	if (via) {
		msg->route.has_via = true;
		msg->route.via = *via;
	}
	lnet_send_soon(msg);
}
