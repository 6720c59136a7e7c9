// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/discovery.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/identity.h"
#include "lnet/path/evidence.h"
#include "lnet/transfer/peers.h"

static noinline int await_discovery(struct lnet_send *send, struct lnet_peer_ni *target)
{
	struct lnet_peer *peer = lnet_peer_get_of(target);

	if (!peer)
		return -ESTALE;
	lnet_msg_keep_news(&send->msg, LNET_NEWS_FINAL);
	spin_lock(&peer->lock);
	send->error = 0;
	send->discovering = peer;
	list_add_tail(&send->node, &peer->pending);
	spin_unlock(&peer->lock);
	if (lnet_discovery_start(peer))
		return -EINPROGRESS;
	lnet_send_leave_peer(send);
	return -ESTALE;
}

int lnet_send_meet_peer(struct lnet_send *send, struct lnet_peer_ni *target)
{
	const u8 portal = send->spec.portal;
	const bool is_callers = lnet_send_is_callers(send);
	struct lnet_peer *peer;
	bool waits;

	if (portal == LNET_RESERVED_PORTAL)
		return 0;
	rcu_read_lock();
	peer = lnet_peer_of(target);
	if (peer && send->born_ms >= READ_ONCE(peer->last_used) + MSEC_PER_SEC && !send->msg.signal)
		lnet_recovery_note_use(peer, send->born_ms);
	/* A caller's request, or the answer to one that a descriptor took. */
	if (peer && (is_callers || (send->msg.kind != LNET_KIND_FORWARD && portal < LNET_PORTALS)))
		lnet_peer_keep(peer);
	waits = is_callers && !READ_ONCE(target->is_self) &&
		!(peer && lnet_peer_is(peer, LNET_PEER_READY));
	rcu_read_unlock();
	return unlikely(waits) ? await_discovery(send, target) : 0;
}

int lnet_send_leave_peer(struct lnet_send *send)
{
	struct lnet_peer *peer = send->discovering;

	spin_lock(&peer->lock);
	list_del(&send->node);
	spin_unlock(&peer->lock);
	lnet_peer_put(peer);
	send->discovering = NULL;
	return send->error;
}

void lnet_sends_discovered(struct lnet_peer *peer, int error)
{
	struct lnet_send *send, *next;
	LIST_HEAD(claimed);

	spin_lock(&peer->lock);
	list_for_each_entry_safe(send, next, &peer->pending, node) {
		list_del_init(&send->node);
		send->error = error == -EAGAIN ? 0 : error;
		if (lnet_msg_tell(&send->msg, LNET_NEWS(DUE)))
			list_add_tail(&send->msg.queue, &claimed);
	}
	spin_unlock(&peer->lock);
	list_for_each_entry_safe(send, next, &claimed, msg.queue)
		lnet_msg_settle(&send->msg);
}

void lnet_sends_lose_peer(struct lnet_peer *peer)
{
	struct lnet_send *send, *next;

	spin_lock(&peer->lock);
	list_for_each_entry_safe(send, next, &peer->pending, node) {
		list_del_init(&send->node);
		lnet_msg_notify(&send->msg, LNET_NEWS(DUE));
	}
	spin_unlock(&peer->lock);
}

/* A message may always go to a NID that it names itself. An ACK means nothing to a stranger. */
struct lnet_peer_ni *lnet_send_obstacle(const struct lnet_send *send)
{
	struct lnet_peer_ni *hop = send->choice.hop, *dst = send->choice.dst;

	if (send->msg.xfer.hdr.type == LNET_MSG_ACK)
		return NULL;
	if (hop != dst && !lnet_identity_is_sure(hop) && !READ_ONCE(hop->routes) &&
	    !(send->spec.has_via && lnet_nid_equal(&send->spec.via, &hop->nid)))
		return hop;
	/* Its tag is to name the receiver's incarnation. */
	if (READ_ONCE(dst->identity.state) == LNET_IDENTITY_CHANGED && lnet_send_is_callers(send))
		return dst;
	return lnet_identity_is_sure(dst) || lnet_nid_equal(&send->target, &dst->nid) ? NULL : dst;
}

static noinline enum lnet_life_event weigh_doubts(const struct lnet_send *send, bool may_ask)
{
	const struct lnet_peer_ni *obstacle = lnet_send_obstacle(send);
	const struct lnet_choice *choice = &send->choice;

	if (obstacle)
		return lnet_peer_ni_is_disowned(obstacle) ? LNET_ON_DISOWNED : LNET_ON_DOUBTED;
	if (may_ask && !lnet_msg_is_own(&send->msg) && send->msg.xfer.hdr.type != LNET_MSG_ACK) {
		lnet_identity_check_if_due(choice->hop, &choice->ni->iface.nid);
		lnet_identity_check_if_due(choice->dst, &choice->ni->iface.nid);
	}
	return LNET_ON_TURN;
}

enum lnet_life_event lnet_send_check_path(const struct lnet_send *send, bool may_ask)
{
	const struct lnet_peer_ni *hop = send->choice.hop, *dst = send->choice.dst;

	if (lnet_choice_has_fallen(&send->choice))
		return LNET_ON_OUTDATED;
	if (unlikely(READ_ONCE(hop->identity.state) | READ_ONCE(dst->identity.state))) {
		const enum lnet_life_event event = weigh_doubts(send, may_ask);

		if (event != LNET_ON_TURN)
			return event;
	}
	/* One that has described itself since it was chosen may have turned out to be another's. */
	smp_rmb(); /* pairs with lnet_identity_confirm() */
	if ((hop != dst && READ_ONCE(hop->identity.confirmed) > send->confirmations) ||
	    (READ_ONCE(dst->identity.confirmed) > send->confirmations &&
	     !lnet_nid_equal(&send->target, &dst->nid)))
		return LNET_ON_OUTDATED;
	return LNET_ON_TURN;
}
