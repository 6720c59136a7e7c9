// SPDX-License-Identifier: GPL-2.0
#include "lnet/router/state.h"

#define HOLD_MS 1000
#define HOLDS_MAX 32768 /* more than the default pools have buffers */
#define HOLD_TICK_MS 50
#define WAY_HOLDS_US USEC_PER_SEC
#define ANSWER_DUE_MS 10000
#define DISCOVER_TIMEOUT_MS 10000
#define DISCOVER_GAP_MS 30000

static void discovered(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_peer_routing *state = context;
	struct lnet_holds *holds = &state->pni->lnet->routing->holds;

	lnet_router_ping_end(state, LNET_PING_TO_DISCOVER);
	spin_lock(&holds->lock);
	if (holds->count && !holds->stopped)
		mod_delayed_work(lnet_wq, &holds->work, 0);
	spin_unlock(&holds->lock);
}

static enum lnet_rails known_rails(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer = pni ? lnet_peer_of(pni) : NULL;

	if (!peer)
		return LNET_RAILS_UNKNOWN;
	if (lnet_peer_is(peer, LNET_PEER_NO_DISCOVERY))
		return LNET_RAILS_SINGLE;
	if (lnet_peer_is(peer, LNET_PEER_MULTI_RAIL))
		return LNET_RAILS_MULTI;
	if (lnet_peer_is(peer, LNET_PEER_READY) || lnet_peer_is(peer, LNET_PEER_CONFIGURED))
		return LNET_RAILS_SINGLE;
	return LNET_RAILS_UNKNOWN;
}

enum lnet_rails lnet_steer_ask(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_ping_spec spec = { *nid, .timeout_ms = DISCOVER_TIMEOUT_MS, .learn = true };
	enum lnet_rails rails = LNET_RAILS_UNKNOWN;
	struct lnet_peer_routing *state;
	struct lnet_peer_ni *pni;

	if (lnet_setting(lnet, discovery_disabled) || !lnet_nid_is_valid(nid) ||
	    lnet_nid_is_lo(nid))
		return rails;
	pni = lnet_peer_ni_learn(lnet, nid);
	if (IS_ERR(pni))
		return rails;
	state = lnet_peer_routing(pni, GFP_NOIO);
	if (state && lnet_router_ping_begin(state, LNET_PING_TO_DISCOVER, DISCOVER_GAP_MS) &&
	    lnet_ping_start(lnet, &spec, discovered, state))
		lnet_router_ping_end(state, LNET_PING_TO_DISCOVER);
	if (state && test_bit(LNET_PING_TO_DISCOVER, &state->pings) &&
	    lnet_now_ms() < READ_ONCE(state->ping_began[LNET_PING_TO_DISCOVER]) + HOLD_MS)
		rails = LNET_RAILS_ASKING;
	lnet_peer_ni_put(pni);
	return rails;
}

static enum lnet_steering decide_in_transit(struct lnet_peer_ni *dst)
{
	bool unknown;

	/* The next router's far NID is reached by its near one. */
	if (lnet_peer_ni_is_gateway(dst))
		return LNET_STEER_FREELY;
	rcu_read_lock();
	unknown = known_rails(dst) == LNET_RAILS_UNKNOWN;
	rcu_read_unlock();
	/* To pass advertisements on, it must know which NIDs are one peer's. */
	if (unknown && lnet_setting(dst->lnet, router_adverts))
		lnet_steer_ask(dst->lnet, &dst->nid);
	return LNET_STEER_KEEP;
}

static enum lnet_steering decide(struct lnet_forward *forward)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	const struct lnet_hdr *hdr = &msg->xfer.hdr;
	struct lnet_peer_ni *dst = forward->to->pni;
	struct lnet *lnet = msg->lnet;
	struct lnet_steering_facts facts = {
		.mode = lnet_setting(lnet, mr_forwarding),
		.healthy = lnet_peer_ni_is_sound(dst),
	};

	if (lnet_hdr_is_exact(hdr))
		return LNET_STEER_KEEP;
	if (forward->ticket.transit)
		return decide_in_transit(dst);
	rcu_read_lock();
	facts.destination = known_rails(dst);
	facts.origin = known_rails(lnet_nid_equal(&hdr->src.nid, &forward->from->pni->nid) ?
					   forward->from->pni :
					   lnet_peer_ni_find(lnet, &hdr->src.nid));
	rcu_read_unlock();

	/* Only a peer with several NIs is worth advertising, so learn that in every mode. */
	if (facts.destination == LNET_RAILS_UNKNOWN)
		facts.destination = lnet_steer_ask(lnet, &dst->nid);
	if (facts.origin == LNET_RAILS_UNKNOWN && facts.destination != LNET_RAILS_SINGLE &&
	    facts.mode != LNET_MR_OFF)
		facts.origin = lnet_steer_ask(lnet, &hdr->src.nid);
	return lnet_forward_steering(&facts);
}

/* Has every NI that the message could go to been found dead? */
static bool is_unreachable(struct lnet_forward *forward, enum lnet_steering steering)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	const struct lnet_peer_routing *to = forward->to;
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	const struct lnet_ni *ni;
	bool unreachable;
	unsigned int i;

	if (likely(!READ_ONCE(to->undeliverable)) || !READ_ONCE(to->pni->down))
		return false;
	rcu_read_lock();
	ni = lnet_ni_first_on_net(msg->lnet, lnet_nid_net(&to->pni->nid));
	unreachable = ni && ni->iface.tunables.peer_timeout > 0;
	peer = steering == LNET_STEER_KEEP ? NULL : lnet_peer_of(to->pni);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (i = 0; nis && i < nis->count; i++)
		if (!READ_ONCE(nis->ni[i]->down) &&
		    lnet_ni_first_on_net(msg->lnet, lnet_nid_net(&nis->ni[i]->nid)))
			unreachable = false;
	rcu_read_unlock();
	return unreachable;
}

static void drop_unreachable(struct lnet_forward *forward)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	struct lnet_peer_routing *to = forward->to;
	const struct lnet_hdr *hdr = &msg->xfer.hdr;

	atomic64_inc(&to->pni->messages[LNET_DROPPED][hdr->type]);
	atomic64_inc(&to->pni->health.failures[LNET_FAIL_REMOTE_DROPPED]);
	lnet_stat_inc(msg->lnet, LNET_STAT_FAILURE + LNET_FAIL_REMOTE_DROPPED);
	lnet_stat_inc(msg->lnet, LNET_STAT_DROP_COUNT);
	lnet_stat_add(msg->lnet, LNET_STAT_DROP_LENGTH, hdr->payload_length);
	lnet_routing_probe(to);
	lnet_forward_done(&forward->arrival, -EHOSTUNREACH);
	lnet_msg_put(msg);
}

void lnet_steer_note_way(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(msg->lnet, &msg->xfer.hdr.src.nid);
	struct lnet_peer_routing *state;

	if (!pni)
		return;
	state = lnet_peer_routing(pni, GFP_NOIO);
	if (state) {
		data_race(state->way = lnet_arrival_way(arrival, pni));
		WRITE_ONCE(state->way_at, lnet_now_us());
	}
	lnet_peer_ni_put(pni);
}

void lnet_steer_note_ping(const struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	const struct lnet_nid *origin = &msg->xfer.hdr.src.nid;
	struct lnet_peer_routing *state;
	struct lnet_peer_ni *pni;
	bool needless;

	rcu_read_lock();
	needless = !lnet_peer_ni_is_gateway(arrival->hop) ||
		   lnet_route_exists(msg->lnet, lnet_nid_net(origin));
	rcu_read_unlock();
	pni = needless ? NULL : lnet_peer_ni_learn(msg->lnet, origin);
	if (IS_ERR_OR_NULL(pni))
		return;
	state = lnet_peer_routing(pni, GFP_NOIO);
	if (state) {
		data_race(state->pinged_by = arrival->hop->nid);
		WRITE_ONCE(state->pinged_ms, lnet_now_ms());
	}
	lnet_peer_ni_put(pni);
}

static bool awaits_answer(const struct lnet_peer_routing *state)
{
	return state && READ_ONCE(state->pinged_ms) &&
	       lnet_now_ms() < READ_ONCE(state->pinged_ms) + ANSWER_DUE_MS;
}

bool lnet_steer_can_retrace(const struct lnet_msg *msg)
{
	const struct lnet_peer_ni *pni = lnet_peer_ni_find(msg->lnet, &msg->xfer.hdr.dst.nid);

	/* Pairs with lnet_peer_routing(). */
	return pni && !lnet_msg_is_put_or_get(msg) &&
	       awaits_answer(smp_load_acquire(&pni->routing));
}

/* A sender cannot steer past its gateway, so routers vary its queries, and retrace what arrived. */
static void help_find_a_way(struct lnet_forward *forward)
{
	struct lnet_send *send = &forward->arrival.send;
	const u64 now = lnet_now_us();

	if (lnet_hdr_is_query(&send->msg.xfer.hdr))
		send->spec.explores = true;
	else if (now < READ_ONCE(forward->to->way_at) + WAY_HOLDS_US)
		lnet_spec_prefer_way(&send->spec, data_race(forward->to->way), now);
}

static void send_on(struct lnet_forward *forward, enum lnet_steering steering)
{
	static const u8 bindings[] = {
		[LNET_STEER_KEEP] = UDSP_STRICT,
		[LNET_STEER_IF_UNHEALTHY] = UDSP_PREFERRED,
		[LNET_STEER_FREELY] = UDSP_FREE,
	};
	struct lnet_send *send = &forward->arrival.send;
	const struct lnet_hdr *hdr = &send->msg.xfer.hdr;

	if (is_unreachable(forward, steering)) {
		drop_unreachable(forward);
		return;
	}
	send->named = lnet_peer_ni_get(forward->to->pni);
	send->target = hdr->dst.nid;
	send->spec.source_binding = UDSP_FREE;
	send->spec.target_binding = bindings[steering];
	send->spec.no_pin = !forward->ticket.transit;
	send->spec.forwarded = true;
	send->spec.origin = hdr->src.nid;
	if (unlikely(send->msg.tag.flags & LNET_TAG_RESENT))
		help_find_a_way(forward);
	if (forward->ticket.transit && awaits_answer(forward->to)) {
		send->spec.has_via = true;
		send->spec.via = data_race(forward->to->pinged_by);
	}
	lnet_send(send);
}

static bool hold(struct lnet_holds *holds, struct lnet_msg *msg)
{
	bool held;

	spin_lock(&holds->lock);
	held = !holds->stopped && holds->count < HOLDS_MAX;
	if (held) {
		list_add_tail(&msg->queue, &holds->messages);
		holds->count++;
		queue_delayed_work(lnet_wq, &holds->work, msecs_to_jiffies(HOLD_TICK_MS));
	}
	spin_unlock(&holds->lock);
	if (!held)
		lnet_stat_inc(msg->lnet, LNET_STAT_HOLD_REFUSALS);
	return held;
}

/* True if it is held. */
static bool send_or_hold(struct lnet_forward *forward)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	enum lnet_steering steering = decide(forward);

	if (steering == LNET_STEER_HOLD && hold(&msg->lnet->routing->holds, msg))
		return true;
	send_on(forward, steering == LNET_STEER_HOLD ? LNET_STEER_KEEP : steering);
	return false;
}

void lnet_steer(struct lnet_forward *forward)
{
	struct lnet *lnet = lnet_forward_msg(forward)->lnet;

	if (send_or_hold(forward))
		lnet_stat_inc(lnet, LNET_STAT_DISCOVERY_HOLDS);
}

static void review_holds(struct work_struct *work)
{
	struct lnet_holds *holds = container_of(work, struct lnet_holds, work.work);
	struct lnet_msg *msg, *next;
	LIST_HEAD(messages);

	spin_lock(&holds->lock);
	list_splice_init(&holds->messages, &messages);
	holds->count = 0;
	spin_unlock(&holds->lock);

	list_for_each_entry_safe(msg, next, &messages, queue) {
		list_del_init(&msg->queue);
		send_or_hold(lnet_forward_of(lnet_arrival_of(msg)));
	}
}

void lnet_steer_count_redirect(struct lnet_forward *forward)
{
	struct lnet_msg *msg = lnet_forward_msg(forward);
	bool partial = forward->arrival.send.spec.target_binding == UDSP_PREFERRED;

	if (!lnet_peer_ni_is_sound(forward->to->pni))
		lnet_stat_inc(msg->lnet, LNET_STAT_FORWARDS_RESCUED);
	else if (!partial)
		lnet_stat_inc(msg->lnet, LNET_STAT_FORWARDS_BALANCED);
	else
		lnet_stat_inc(msg->lnet, LNET_STAT_FORWARDS_BY_RULE);
}

void lnet_holds_init(struct lnet_holds *holds)
{
	spin_lock_init(&holds->lock);
	INIT_LIST_HEAD(&holds->messages);
	INIT_DELAYED_WORK(&holds->work, review_holds);
}

void lnet_holds_stop(struct lnet_holds *holds)
{
	spin_lock(&holds->lock);
	holds->stopped = true;
	spin_unlock(&holds->lock);
	cancel_delayed_work_sync(&holds->work);
	review_holds(&holds->work.work);
}
