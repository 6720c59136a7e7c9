// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>
#include <uapi/lnet/netlink.h>

#include "lnet/control/window_report.h"
#include "lnet/transfer/window.h"
#include "lnet/path/selector.h"

int lnet_nl_put_window(struct sk_buff *skb, int type, struct lnet_peer *peer)
{
	struct lnet_window_status status;
	struct nlattr *nest;

	if (!lnet_window_read(peer, &status))
		return 0;
	nest = nla_nest_start(skb, type);
	if (!nest ||
	    (status.size != LNET_WINDOW_UNLIMITED &&
	     nla_put_u32(skb, LNET_A_WINDOW_SIZE, status.size)) ||
	    nla_put_u32(skb, LNET_A_WINDOW_IN_FLIGHT, status.in_flight) ||
	    nla_put_u32(skb, LNET_A_WINDOW_WAITING, status.waiting) ||
	    nla_put_u32(skb, LNET_A_WINDOW_DELAY_US, status.delay_us) ||
	    nla_put_u32(skb, LNET_A_WINDOW_ROUND_TRIP_US, status.round_trip_us))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static bool window_is_full(struct lnet_peer_ni *target)
{
	struct lnet_peer *peer = lnet_peer_get_of(target);
	struct lnet_window_status status;
	bool full;

	if (!peer)
		return false;
	full = lnet_window_read(peer, &status) && status.in_flight + status.waiting >= status.size;
	lnet_peer_put(peer);
	return full;
}

/* A peer NI's gate has no limit until its first send. */
static bool is_shut(const struct lnet_gate *gate, spinlock_t *lock, enum lnet_class class)
{
	bool shut;

	spin_lock(lock);
	shut = gate->limit && !lnet_gate_is_open(gate, class);
	spin_unlock(lock);
	return shut;
}

static const char *credit_wait(struct lnet *lnet, const struct udsp_candidate *path,
			       enum lnet_class class)
{
	const char *wait = "nothing";
	struct lnet_ni_credits *credits;
	struct lnet_peer_ni *hop;
	struct lnet_ni *ni;

	rcu_read_lock();
	hop = lnet_peer_ni_find(lnet, &path->hop.nid);
	ni = lnet_ni_find(lnet, &path->source.nid);
	credits = ni ? lnet_ni_credits_for(ni, &path->hop.nid) : NULL;
	if (hop && is_shut(&hop->gate, &hop->lock, class))
		wait = "peer credit";
	else if (credits && !(hop && lnet_gate_finds_it_lone(&hop->gate, class)) &&
		 is_shut(&credits->gate, &credits->lock, class))
		wait = "NI credit";
	rcu_read_unlock();
	return wait;
}

const char *lnet_explain_wait(struct lnet_peer_ni *target, const struct lnet_path_spec *message,
			      const struct lnet_explanation *why)
{
	bool expedited = message->portal == LNET_RESERVED_PORTAL ||
			 why->expedite_rule != UDSP_NO_RULE;
	struct lnet *lnet = target->lnet;

	if (!expedited && !message->forwarded && lnet_portal_has_windows(lnet, message->portal) &&
	    window_is_full(target))
		return "window";
	return credit_wait(lnet, why->candidate,
			   expedited && lnet_setting(lnet, overtaking) ? LNET_EXPEDITED :
									 LNET_ORDINARY);
}
