// SPDX-License-Identifier: GPL-2.0
/* An incoming message: its header finds it a buffer, and its end brings an event and an answer. */
#include "lnet/congestion/budget.h"
#include "lnet/delivery/delivery.h"
#include "lnet/fault/fault.h"
#include "lnet/msg/event.h"
#include "lnet/msg/send.h"
#include "lnet/net/loopback.h"
#include "lnet/peer/claims.h"
#include "lnet/peer/responder.h"
#include "lnet/portal/md.h"
#include "lnet/portal/portal.h"
#include "lnet/routing/routing.h"

void lnet_receive_discard(struct lnet_msg *msg)
{
	msg->dropped = true;
	msg->xfer.flags |= LNET_XFER_UNWANTED;
	msg->xfer.nr_bvec = msg->xfer.offset = msg->xfer.length = 0;
}

void lnet_receive_unpause(struct lnet_msg *msg)
{
	if (msg->looped)
		lnet_loopback_resume(&msg->xfer);
	else
		msg->path.ni->driver->rx_resume(&msg->xfer);
}

static bool match_reply(struct lnet_msg *msg)
{
	struct lnet_libmd *md = msg->request->md;

	if (!lnet_md_begin_response(md, msg->xfer.hdr.payload_length))
		return false;
	msg->md = md;
	msg->md_length = min(md->length, msg->xfer.hdr.payload_length);
	return true;
}

enum lnet_rx_status lnet_receive_match(struct lnet_msg *msg)
{
	bool matched;

	if (unlikely(msg->condemned))
		matched = false;
	else if (msg->request)
		matched = match_reply(msg);
	else if (lnet_msg_is_own(msg))
		matched = lnet_responder_match(msg);
	else
		return lnet_portal_match(msg);

	if (matched)
		lnet_msg_map(msg);
	else
		lnet_receive_discard(msg);
	return LNET_RX_READY;
}

static void name_initiator(struct lnet_msg *msg)
{
	const struct lnet_nid *source = &msg->xfer.hdr.src.nid;
	bool for_consumer = lnet_msg_is_request(msg) && !lnet_msg_is_own(msg);
	const struct lnet_peer_ni *pni;
	struct lnet_peer *peer;

	rcu_read_lock();
	pni = msg->routed ? lnet_peer_ni_find(msg->lnet, source) : msg->path.hop;
	peer = pni && !lnet_peer_ni_is_disowned(pni) ? lnet_peer_of(pni) : NULL;
	msg->initiator = peer && (!for_consumer || lnet_peer_keep(peer)) ?
				 lnet_peer_nis(peer)->primary :
				 *source;
	rcu_read_unlock();
}

static enum lnet_rx_status dispatch(struct lnet_msg *msg)
{
	u32 type = msg->xfer.hdr.type;

	if (msg->routed && !msg->condemned &&
	    !(lnet_claim_of_source_holds(msg) && lnet_routing_admit(msg)))
		msg->condemned = true;

	if (msg->forwarded) {
		if (!msg->condemned && lnet_routing_forwards(msg->lnet))
			return lnet_forward_begin(msg);
		lnet_receive_discard(msg);
		return LNET_RX_READY;
	}

	name_initiator(msg);
	msg->reliable = msg->tag.flags & LNET_TAG_RELIABLE && type != LNET_MSG_ACK &&
			!lnet_msg_is_own(msg) && !(msg->xfer.flags & LNET_XFER_FETCH);
	if (unlikely(msg->condemned) && !msg->reliable)
		lnet_receive_discard(msg);
	if (type == LNET_MSG_ACK || msg->dropped)
		return LNET_RX_READY;
	if (msg->reliable || type == LNET_MSG_REPLY)
		return lnet_arrival_begin(msg);
	return lnet_receive_match(msg);
}

void lnet_receive_resume(struct lnet_msg *msg)
{
	msg->condemned = msg->dropped;
	msg->dropped = false;
	if (dispatch(msg) == LNET_RX_READY)
		lnet_receive_unpause(msg);
}

/* Only another node's NID on another net is ours to forward. */
static bool may_pass_through(struct lnet_ni *ni, const struct lnet_hdr *hdr, unsigned int flags)
{
	bool ours;

	rcu_read_lock();
	ours = lnet_ni_find(ni->lnet, &hdr->dst.nid);
	rcu_read_unlock();
	return !ours && !lnet_nid_is_lo(&hdr->dst.nid) && !(flags & LNET_XFER_FETCH) &&
	       lnet_nid_net(&hdr->dst.nid) != lnet_ni_net(ni);
}

/* A peer that is not Multi-Rail must go on seeing the NID that it first reached us by. */
static void pin_source(struct lnet_peer_ni *hop, const struct lnet_ni *ni)
{
	spin_lock(&hop->lock);
	if (lnet_nid_is_any(&hop->pinned))
		hop->pinned = ni->iface.nid;
	spin_unlock(&hop->lock);
}

static struct lnet_msg *accept(struct lnet_ni *ni, const struct lnet_nid *from)
{
	struct lnet *lnet = ni->lnet;
	struct lnet_peer_ni *hop;
	struct lnet_msg *msg;

	if (!lnet_ni_tryget(ni))
		return NULL;
	msg = lnet_msg_alloc(lnet, LNET_RESERVE_OWN);
	if (!msg) {
		lnet_ni_put(ni);
		return NULL;
	}
	msg->path.ni = ni;
	hop = ni == lnet->lo ? lnet_peer_ni_get(lnet->peers.loopback) :
			       lnet_peer_ni_learn(lnet, from);
	if (IS_ERR(hop)) {
		lnet_msg_put(msg);
		return NULL;
	}
	msg->path.hop = hop;
	if (unlikely(!READ_ONCE(hop->health.last_heard)))
		pin_source(hop, ni);
	return msg;
}

static bool is_signal(const struct lnet_hdr *hdr)
{
	if (hdr->type == LNET_MSG_ACK)
		return lnet_hdr_signal(hdr) > LNET_SIGNAL_ACK;
	return hdr->type == LNET_MSG_PUT && hdr->portal == LNET_RESERVED_PORTAL &&
	       hdr->match_bits == LNET_PROBE_MATCH_BITS;
}

enum lnet_rx_status lnet_receive_begin(struct lnet_ni *ni, const struct lnet_hdr *hdr,
				       const struct lnet_processid *hop, unsigned int flags,
				       void *cookie, struct lnet_xfer **xfer, bool looped)
{
	struct lnet_msg *msg = accept(ni, &hop->nid);

	if (!msg)
		return LNET_RX_REFUSED;
	msg->incoming = true;
	msg->looped = looped;
	msg->forwarded = !lnet_nid_equal(&hdr->dst.nid, &ni->iface.nid);
	msg->routed = !lnet_nid_equal(&hdr->src.nid, &hop->nid);
	msg->signal = is_signal(hdr);
	lnet_tag_decode(&msg->tag, &hdr->handle);

	msg->xfer.hdr = *hdr;
	msg->xfer.iface = &ni->iface;
	msg->xfer.hop = *hop;
	msg->xfer.flags = flags;
	msg->xfer.bvec = NULL;
	msg->xfer.nr_bvec = msg->xfer.offset = msg->xfer.length = 0;
	msg->xfer.cookie = cookie;
	lnet_xfer_fail(&msg->xfer, 0, LNET_FAIL_NONE, false);
	*xfer = &msg->xfer;

	if (static_branch_unlikely(&lnet_faults_armed) && !msg->signal) {
		enum lnet_fault_verdict verdict = lnet_fault_on_receive(msg);

		if (verdict == LNET_FAULT_DELAY)
			return LNET_RX_PAUSED;
		msg->condemned = verdict == LNET_FAULT_DROP;
	}
	return dispatch(msg);
}

enum lnet_rx_status lnet_rx_begin(struct lnet_iface *iface, const struct lnet_hdr *hdr,
				  const struct lnet_processid *hop, unsigned int flags,
				  void *cookie, struct lnet_xfer **xfer)
{
	struct lnet_ni *ni = lnet_ni_of(iface);

	if (unlikely(lnet_nid_is_lo(&hdr->src.nid) || lnet_nid_net(&hop->nid) != lnet_ni_net(ni) ||
		     (flags & LNET_XFER_FETCH && hdr->type != LNET_MSG_GET) ||
		     (!lnet_nid_equal(&hdr->dst.nid, &iface->nid) &&
		      !may_pass_through(ni, hdr, flags)))) {
		lnet_stat_inc(ni->lnet, LNET_STAT_PROTOCOL_ERRORS);
		return LNET_RX_REFUSED;
	}
	return lnet_receive_begin(ni, hdr, hop, flags, cookie, xfer, false);
}
EXPORT_SYMBOL(lnet_rx_begin);

void lnet_rx_abandon(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);

	if (msg->forwarded) {
		lnet_forward_abandon(msg);
		return;
	}
	lnet_msg_tell(msg, LNET_NEWS_CANCELLED);
	lnet_arrival_abandon(msg);
	lnet_portal_abandon(msg);
}
EXPORT_SYMBOL(lnet_rx_abandon);

static bool wants_ack(const struct lnet_msg *msg)
{
	if (msg->dropped || (msg->md && msg->md->options & LNET_MD_ACK_DISABLE))
		return false;
	if (msg->reliable)
		return msg->tag.flags & LNET_TAG_WANTS_ACK;
	return !lnet_handle_is_none(&msg->xfer.hdr.handle);
}

static void complete_put(struct lnet_msg *msg)
{
	if (msg->inbox)
		lnet_arrival_complete(msg, msg->owes_ack ? LNET_ARRIVAL_ACKED : LNET_ARRIVAL_TAKEN);
}

void lnet_receive_answer_put(struct lnet_msg *msg)
{
	bool ack = msg->owes_ack;

	complete_put(msg);
	msg->md = NULL;
	msg->xfer.nr_bvec = msg->xfer.offset = 0;
	msg->xfer.hdr.length = msg->md_length;

	if (msg->reliable) {
		lnet_signal_send_back(msg, ack ? LNET_SIGNAL_ACK : LNET_SIGNAL_TAKEN);
	} else if (ack && msg->signal) {
		lnet_signal_send_back(msg, LNET_SIGNAL_ECHO);
	} else if (ack) {
		lnet_send_turn_round(msg, LNET_MSG_ACK);
		lnet_send(msg);
	} else {
		lnet_msg_put(msg);
	}
}

static void deliver_put(struct lnet_msg *msg)
{
	msg->owes_ack = wants_ack(msg);
	if (unlikely(msg->md && msg->md->options & LNET_MD_HOLD_SLOT) && lnet_slots_admit(msg))
		return;
	complete_put(msg);
	if (lnet_budget_covers(msg))
		lnet_budget_charge(msg);
	if (msg->md)
		lnet_event_received(msg, 0);
	else if (!msg->dropped && !msg->signal)
		lnet_responder_pushed(msg);
	lnet_receive_answer_put(msg);
}

static void deliver_get(struct lnet_msg *msg)
{
	bool reliable = msg->reliable;

	if (msg->dropped && reliable) {
		lnet_arrival_complete(msg, LNET_ARRIVAL_TAKEN);
		lnet_signal_send_back(msg, LNET_SIGNAL_TAKEN);
		return;
	}
	if (msg->dropped || msg->xfer.flags & LNET_XFER_FETCH) {
		if (msg->md)
			lnet_event_received(msg, 0);
		lnet_msg_put(msg);
		return;
	}

	lnet_send_turn_round(msg, LNET_MSG_REPLY);
	if (msg->md)
		lnet_md_enlist(msg);
	if (reliable) {
		lnet_hdr_set_signal(&msg->xfer.hdr, 0, msg->lnet->incarnation);
		lnet_arrival_complete(msg, LNET_ARRIVAL_ANSWERING);
		msg->reliable = !!msg->inbox;
	}
	lnet_send(msg);
}

static void deliver_reply(struct lnet_msg *msg)
{
	struct lnet_msg *request = msg->duplicate ? NULL : msg->request;

	if (request) {
		lnet_arrival_complete(msg, LNET_ARRIVAL_TAKEN);
		lnet_signal_check_incarnation(msg);
		if (lnet_msg_tell(request, msg->md ? LNET_NEWS_REPLIED : LNET_NEWS_TAKEN))
			lnet_msg_settle(request);
	}
	if (msg->md)
		lnet_event_received(msg, 0);
	msg->md = NULL;
	lnet_arrival_leave(msg);

	if (msg->reliable) {
		msg->xfer.nr_bvec = msg->xfer.offset = 0;
		lnet_signal_answer_reply(msg);
	} else {
		lnet_msg_put(msg);
	}
}

static void deliver(struct lnet_msg *msg)
{
	u32 type = msg->xfer.hdr.type;

	if (type == LNET_MSG_ACK) {
		if (msg->dropped)
			lnet_msg_put(msg);
		else
			lnet_signal_received(msg);
	} else if (type == LNET_MSG_REPLY) {
		deliver_reply(msg);
	} else if (unlikely(msg->refused)) {
		lnet_stat_inc(msg->lnet, LNET_STAT_LIMIT_REFUSALS);
		lnet_signal_send_back(msg, LNET_SIGNAL_AGAIN);
	} else if (unlikely(msg->duplicate)) {
		lnet_arrival_leave(msg);
		lnet_signal_answer(msg);
	} else if (type == LNET_MSG_PUT) {
		deliver_put(msg);
	} else {
		deliver_get(msg);
	}
}

static void fail(struct lnet_msg *msg)
{
	if (!msg->duplicate && (msg->inbox || msg->request)) {
		lnet_arrival_fail(msg);
		return;
	}
	if (msg->md)
		lnet_event_received(msg, msg->xfer.error);
	lnet_arrival_leave(msg);
	lnet_msg_put(msg);
}

static void note_sender_alive(struct lnet_msg *msg)
{
	struct lnet_peer_ni *source;

	lnet_health_heard(msg->path.ni, msg->path.hop);
	if (!msg->routed || msg->forwarded)
		return;
	source = lnet_peer_ni_lookup(msg->lnet, &msg->xfer.hdr.src.nid);
	if (source) {
		lnet_health_heard_of(source);
		lnet_peer_ni_put(source);
	}
}

static void account(struct lnet_msg *msg)
{
	if (unlikely(msg->xfer.error)) {
		if (!READ_ONCE(msg->path.ni->stopping))
			lnet_health_charge(msg->path.ni, msg->path.hop, msg->xfer.failure, false);
		lnet_msg_count(msg, LNET_DROPPED);
		return;
	}
	if (!msg->condemned)
		note_sender_alive(msg);
	if (msg->duplicate)
		lnet_stat_inc(msg->lnet,
			      lnet_msg_is_request(msg) &&
					      msg->tag.incarnation != msg->lnet->incarnation ?
				      LNET_STAT_MISDIRECTED :
				      LNET_STAT_DUPLICATES);
	else
		lnet_msg_count(msg, msg->dropped ? LNET_DROPPED : LNET_RECEIVED);
}

void lnet_rx_done(struct lnet_xfer *xfer)
{
	struct lnet_msg *msg = lnet_msg_of(xfer);

	/* One that was dropped because its connection closed must not pass for delivered. */
	if (unlikely(msg->dropped && !xfer->error && READ_ONCE(msg->news) & LNET_NEWS_CANCELLED))
		lnet_xfer_fail(xfer, -ECONNABORTED, LNET_FAIL_ABANDONED, false);
	account(msg);

	if (msg->forwarded && !msg->dropped)
		lnet_forward_received(msg);
	else if (msg->forwarded)
		lnet_msg_put(msg);
	else if (unlikely(xfer->error))
		fail(msg);
	else
		deliver(msg);
}
EXPORT_SYMBOL(lnet_rx_done);
