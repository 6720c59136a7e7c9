// SPDX-License-Identifier: GPL-2.0
/* An incoming message's header finds it a buffer. */
#include "lnet/monitor/claims.h"
#include "lnet/monitor/gateway.h"
#include "lnet/transfer/fault.h"
#include "lnet/transfer/loopback.h"
#include "lnet/transfer/responder.h"

void lnet_receive_discard(struct lnet_arrival *arrival, enum lnet_reception why)
{
	struct lnet_xfer *xfer = &arrival->send.msg.xfer;

	arrival->reception = why;
	xfer->flags |= LNET_XFER_UNWANTED;
	xfer->nr_bvec = xfer->offset = xfer->length = 0;
}

void lnet_receive_unpause(struct lnet_arrival *arrival)
{
	if (arrival->looped)
		lnet_loopback_resume(&arrival->send.msg.xfer);
	else
		arrival->ni->driver->rx_resume(&arrival->send.msg.xfer);
}

static void match_reply(struct lnet_arrival *arrival)
{
	struct lnet_libmd *md = arrival->request->send.msg.op.md;
	struct lnet_msg *msg = &arrival->send.msg;

	if (!lnet_md_begin_response(md, msg->xfer.hdr.payload_length))
		return;
	msg->op.md = md;
	msg->op.length = min(md->length, msg->xfer.hdr.payload_length);
}

static void apply_match(struct lnet_arrival *arrival, bool matched)
{
	if (matched)
		lnet_msg_map(&arrival->send.msg);
	else
		lnet_receive_discard(arrival, LNET_UNWANTED);
}

enum lnet_rx_status lnet_receive_match(struct lnet_arrival *arrival)
{
	struct lnet_matching *matching = &arrival->matching;
	struct lnet_msg *msg = &arrival->send.msg;

	if (unlikely(arrival->barred || lnet_msg_is_own(msg))) {
		apply_match(arrival, !arrival->barred && lnet_responder_match(arrival));
		return LNET_RX_READY;
	}
	if (arrival->request) {
		match_reply(arrival);
	} else {
		matching->hdr = &msg->xfer.hdr;
		matching->initiator = &arrival->initiator;
		matching->op = &msg->op;
		matching->ni = arrival->ni;
		if (!lnet_portal_match(msg->lnet, matching))
			return LNET_RX_PAUSED;
	}
	apply_match(arrival, msg->op.md);
	return LNET_RX_READY;
}

void lnet_receive_unparked(struct lnet_matching *matching)
{
	struct lnet_arrival *arrival = container_of(matching, struct lnet_arrival, matching);

	apply_match(arrival, matching->op->md);
	lnet_receive_unpause(arrival);
}

static void name_initiator(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_nid *source = &msg->xfer.hdr.src.nid;
	bool for_consumer = lnet_msg_is_put_or_get(msg) && !lnet_msg_is_own(msg);
	const struct lnet_peer_ni *pni;
	struct lnet_peer *peer;

	rcu_read_lock();
	pni = arrival->routed ? lnet_peer_ni_find(msg->lnet, source) : arrival->hop;
	peer = pni && !lnet_peer_ni_is_disowned(pni) ? lnet_peer_of(pni) : NULL;
	arrival->initiator = peer && (!for_consumer || lnet_peer_keep(peer)) ?
				     lnet_peer_nis(peer)->primary :
				     *source;
	rcu_read_unlock();
}

static enum lnet_rx_status dispatch(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_hdr *hdr = &msg->xfer.hdr;

	if (arrival->routed && !arrival->barred)
		arrival->barred = !lnet_claim_of_source_holds(arrival->hop, &hdr->src.nid) ||
				  !lnet_route_admits(arrival->ni, arrival->hop, hdr);
	if (msg->kind == LNET_KIND_FORWARD) {
		if (!arrival->barred && lnet_forwards(msg->lnet))
			return lnet_hooks.forward_begin(arrival);
		lnet_receive_discard(arrival, LNET_UNWANTED);
		return LNET_RX_READY;
	}

	name_initiator(arrival);
	arrival->reliable = msg->tag.flags & LNET_TAG_RELIABLE && hdr->type != LNET_MSG_ACK &&
			    !lnet_msg_is_own(msg) && !(msg->xfer.flags & LNET_XFER_FETCH);
	if (arrival->reliable || (hdr->type == LNET_MSG_REPLY && !arrival->barred))
		return lnet_copy_begin(arrival);
	if (hdr->type == LNET_MSG_ACK && !arrival->barred)
		return LNET_RX_READY;
	return lnet_receive_match(arrival);
}

void lnet_receive_resume(struct lnet_arrival *arrival)
{
	if (dispatch(arrival) == LNET_RX_READY)
		lnet_receive_unpause(arrival);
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

static struct lnet_arrival *accept(struct lnet_ni *ni, const struct lnet_nid *from,
				   enum lnet_msg_kind kind)
{
	struct lnet *lnet = ni->lnet;
	struct lnet_arrival *arrival;
	struct lnet_peer_ni *hop;
	struct lnet_msg *msg;

	if (!lnet_ni_tryget(ni))
		return NULL;
	msg = lnet_msg_alloc(lnet, kind, LNET_RESERVE_OWN);
	if (!msg)
		goto put_ni;
	hop = ni == lnet->lo ? lnet_peer_ni_get(lnet->peers.loopback) :
			       lnet_peer_ni_learn(lnet, from);
	if (IS_ERR(hop))
		goto put_msg;
	if (unlikely(!READ_ONCE(hop->health.last_heard)))
		pin_source(hop, ni);

	arrival = lnet_arrival_of(msg);
	lnet_zero(arrival, reception, ni);
	arrival->matching.parked = arrival->matching.abandoned = false;
	arrival->ni = ni;
	arrival->hop = hop;
	return arrival;

put_msg:
	lnet_msg_put(msg);
put_ni:
	lnet_ni_put(ni);
	return NULL;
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
	const bool for_us = lnet_nid_equal(&hdr->dst.nid, &ni->iface.nid);
	struct lnet_arrival *arrival =
		accept(ni, &hop->nid, for_us ? LNET_KIND_ARRIVAL : LNET_KIND_FORWARD);
	struct lnet_msg *msg;

	if (!arrival)
		return LNET_RX_REFUSED;
	arrival->looped = looped;
	arrival->routed = !lnet_nid_equal(&hdr->src.nid, &hop->nid);

	msg = &arrival->send.msg;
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
		arrival->barred = verdict == LNET_FAULT_DROP;
	}
	return dispatch(arrival);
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
	struct lnet_arrival *arrival = lnet_arrival_of(msg);

	if (msg->kind == LNET_KIND_FORWARD) {
		lnet_hooks.forward_abandon(arrival);
		return;
	}
	lnet_portal_abandon(msg->lnet, xfer->hdr.portal, &arrival->matching);
	lnet_copy_abandon(arrival);
}
EXPORT_SYMBOL(lnet_rx_abandon);
