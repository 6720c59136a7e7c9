// SPDX-License-Identifier: GPL-2.0
/* What this node knows of NIs' health from its own forwarding and from its gateways. */
#include "lnet/monitor/gateway.h"
#include "lnet/router/state.h"

/* A NID that has spoken within this time outweighs a router's word. */
#define LATELY_MS 150
#define EXPIRY_TICK (2 * HZ)

static struct lnet_peer_routing *state_of(struct lnet_advertised *advertised)
{
	return container_of(advertised, struct lnet_peer_routing, advertised);
}

bool lnet_advert_key(const struct lnet_peer_ni *pni, u32 *key)
{
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	bool has_choice;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	has_choice = nis && nis->count > 1;
	if (has_choice)
		*key = lnet_interest_key(&nis->primary);
	rcu_read_unlock();
	return has_choice;
}

static bool has_room_for(const struct lnet_adverts *adverts, struct lnet_advertised *advertised)
{
	if (!list_empty(&advertised->node) || adverts->nr_advertised < LNET_ADVERTS_MAX)
		return !adverts->stopped;
	lnet_stat_inc(state_of(advertised)->pni->lnet, LNET_STAT_ADVERT_OVERFLOWS);
	return false;
}

static void publish(struct lnet_adverts *adverts, struct lnet_advertised *advertised, u32 key)
{
	lockdep_assert_held(&adverts->lock);
	if (list_empty(&advertised->node)) {
		lnet_peer_ni_get(state_of(advertised)->pni);
		adverts->nr_advertised++;
		queue_delayed_work(lnet_wq, &adverts->expire_work, EXPIRY_TICK);
	}
	list_move(&advertised->node, &adverts->advertised);
	advertised->key = key;
	advertised->serial = ++adverts->serial;
	lnet_listeners_wake(adverts);
}

void lnet_adverts_observe(struct lnet_peer_ni *pni)
{
	struct lnet *lnet = pni->lnet;
	struct lnet_adverts *adverts = &lnet->routing->adverts;
	struct lnet_peer_routing *state;
	struct lnet_advertised *advertised;
	bool down;
	u32 key;

	if (!lnet_forwards(lnet) || !lnet_setting(lnet, router_adverts) || pni->is_self ||
	    !lnet_net_is_local(lnet, lnet_nid_net(&pni->nid)) || !lnet_advert_key(pni, &key))
		return;
	state = lnet_peer_routing(pni, GFP_ATOMIC | __GFP_NOWARN);
	if (!state)
		return;
	advertised = &state->advertised;

	spin_lock_bh(&adverts->lock);
	down = lnet_health_value(&pni->health) < LNET_HEALTH_MAX;
	if (has_room_for(adverts, advertised) &&
	    lnet_advert_observe(&advertised->record, down, lnet_now_ms())) {
		advertised->owner_untold = down;
		publish(adverts, advertised, key);
	}
	spin_unlock_bh(&adverts->lock);
}

static enum lnet_advert_verdict accept(struct lnet_peer_ni *pni, const struct lnet_advert *advert)
{
	bool healthy = lnet_health_value(&pni->health) == LNET_HEALTH_MAX;
	struct lnet_adverts *adverts = &pni->lnet->routing->adverts;
	enum lnet_advert_verdict verdict = LNET_ADVERT_STALE;
	struct lnet_peer_routing *state;
	u32 key;

	state = lnet_advert_key(pni, &key) ? lnet_peer_routing(pni, GFP_NOIO) : NULL;
	if (!state)
		return verdict;

	spin_lock_bh(&adverts->lock);
	if (has_room_for(adverts, &state->advertised))
		verdict = lnet_advert_accept(&state->advertised.record, advert, healthy,
					     lnet_now_ms());
	if (verdict == LNET_ADVERT_NEWS) {
		state->advertised.charged = advert->down;
		publish(adverts, &state->advertised, key);
	}
	spin_unlock_bh(&adverts->lock);

	if (verdict != LNET_ADVERT_NEWS) {
		lnet_stat_inc(pni->lnet, LNET_STAT_ADVERTS_REPEATED);
		return verdict;
	}
	lnet_stat_inc(pni->lnet, LNET_STAT_ADVERTS_ACCEPTED);
	if (advert->down)
		lnet_routing_blame(state, "a router advertised its failure");
	else
		lnet_health_set(pni->lnet, &pni->health, LNET_HEALTH_MAX,
				"a router advertised its recovery");
	return verdict;
}

/* Only a gateway to an NI's net may speak of it. */
static bool may_speak_of(const struct lnet_peer_ni *gateway, const struct lnet_nid *nid)
{
	bool may;

	rcu_read_lock();
	may = lnet_route_through(gateway, lnet_nid_net(nid));
	rcu_read_unlock();
	return may;
}

static enum lnet_advert_verdict consider(struct lnet *lnet, const struct lnet_advert *advert)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, &advert->nid);
	enum lnet_advert_verdict verdict;

	if (!pni)
		return LNET_ADVERT_STALE;
	verdict = accept(pni, advert);
	lnet_peer_ni_put(pni);
	return verdict;
}

/* Answers that were still on their way may have given back the health that the news took. */
static void heed_reminder(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, nid);

	if (!pni)
		return;
	if (pni->routing && lnet_health_value(&pni->health) == LNET_HEALTH_MAX &&
	    lnet_now_ms() > READ_ONCE(pni->health.last_heard) + LATELY_MS)
		lnet_routing_blame(pni->routing, "a router advertised its failure");
	lnet_peer_ni_put(pni);
}

static bool is_ours(struct lnet *lnet, const struct lnet_nid *nid)
{
	bool ours;

	rcu_read_lock();
	ours = lnet_ni_find(lnet, nid);
	rcu_read_unlock();
	return ours;
}

void lnet_adverts_receive(struct lnet_arrival *arrival)
{
	const struct lnet_msg *msg = &arrival->send.msg;
	struct lnet_adverts *adverts = &msg->lnet->routing->adverts;
	struct lnet_peer_ni *hop = arrival->hop;
	enum lnet_advert_verdict verdict;
	struct lnet_advert advert;
	int fetch_delay;
	bool valid;

	if (!lnet_setting(msg->lnet, router_adverts))
		return;
	/* Not one that the gateway has merely forwarded. */
	valid = lnet_advert_decode(&advert, &msg->xfer.hdr) &&
		lnet_nid_equal(&msg->xfer.hdr.src.nid, &hop->nid);
	if (valid && is_ours(msg->lnet, &advert.nid)) {
		lnet_suspicion_spread(hop, &advert);
		return;
	}
	if (!valid || !may_speak_of(hop, &advert.nid)) {
		lnet_stat_inc(msg->lnet, LNET_STAT_ADVERTS_REFUSED);
		return;
	}
	verdict = consider(msg->lnet, &advert);
	if (verdict == LNET_ADVERT_REPEAT && advert.down)
		heed_reminder(msg->lnet, &advert.nid);

	spin_lock_bh(&adverts->lock);
	fetch_delay = lnet_advert_fetch_delay(&advert, verdict, &adverts->fetch_at, lnet_now_ms());
	spin_unlock_bh(&adverts->lock);
	if (fetch_delay >= 0)
		lnet_gateway_check_within(hop, fetch_delay);
}

void lnet_adverts_read_trailer(struct lnet_peer_ni *gateway, const struct lnet_ping_info *info)
{
	struct lnet_advert advert;
	size_t at, size;

	if (!lnet_setting(gateway->lnet, router_adverts))
		return;
	for (at = 0; at < info->extra_length; at += size) {
		size = lnet_advert_read(&advert, info->extra + at, info->extra_length - at);
		if (!size)
			break;
		if (may_speak_of(gateway, &advert.nid))
			consider(gateway->lnet, &advert);
	}
}

size_t lnet_adverts_write_trailer(struct lnet *lnet, void *extra, size_t room)
{
	struct lnet_adverts *adverts = &lnet->routing->adverts;
	struct lnet_advertised *advertised;
	struct lnet_advert advert;
	size_t used = 0, size;

	if (list_empty(&adverts->advertised) || !lnet_setting(lnet, router_adverts))
		return 0;
	spin_lock_bh(&adverts->lock);
	list_for_each_entry(advertised, &adverts->advertised, node) {
		if (!lnet_advert_from_record(&advert, &advertised->record,
					     &state_of(advertised)->pni->nid, lnet_now_ms()))
			continue;
		size = lnet_advert_write(&advert, extra + used, room - used);
		if (!size)
			break;
		used += size;
	}
	spin_unlock_bh(&adverts->lock);
	return used;
}

/* Takes the NIs that have expired off the list, with their references, up to @room. */
static unsigned int take_expired(struct lnet_adverts *adverts, struct lnet_peer_ni **pnis,
				 bool *charged, unsigned int room)
{
	struct lnet_advertised *advertised, *next;
	unsigned int count = 0;

	spin_lock_bh(&adverts->lock);
	list_for_each_entry_safe_reverse(advertised, next, &adverts->advertised, node) {
		if (!adverts->stopped && advertised->record.expires > lnet_now_ms())
			continue;
		list_del_init(&advertised->node);
		adverts->nr_advertised--;
		pnis[count] = state_of(advertised)->pni;
		charged[count] = advertised->charged && !adverts->stopped;
		advertised->record = (struct lnet_advert_record){};
		advertised->charged = false;
		if (++count == room)
			break;
	}
	if (adverts->nr_advertised && !adverts->stopped)
		queue_delayed_work(lnet_wq, &adverts->expire_work, EXPIRY_TICK);
	spin_unlock_bh(&adverts->lock);
	return count;
}

static void expire(struct work_struct *work)
{
	struct lnet_adverts *adverts = container_of(work, struct lnet_adverts, expire_work.work);
	struct lnet_peer_ni *pnis[32];
	bool charged[ARRAY_SIZE(pnis)];
	unsigned int count, i;

	do {
		count = take_expired(adverts, pnis, charged, ARRAY_SIZE(pnis));
		for (i = 0; i < count; i++) {
			if (charged[i])
				lnet_health_raise(pnis[i]->lnet, &pnis[i]->health,
						  "a router's advertisement expired");
			lnet_peer_ni_put(pnis[i]);
		}
	} while (count == ARRAY_SIZE(pnis));
}

void lnet_adverts_init(struct lnet_adverts *adverts)
{
	spin_lock_init(&adverts->lock);
	INIT_LIST_HEAD(&adverts->advertised);
	INIT_LIST_HEAD(&adverts->listeners);
	INIT_DELAYED_WORK(&adverts->tell_work, lnet_listeners_tell);
	INIT_DELAYED_WORK(&adverts->expire_work, expire);
}

void lnet_adverts_stop(struct lnet_adverts *adverts)
{
	spin_lock_bh(&adverts->lock);
	adverts->stopped = true;
	spin_unlock_bh(&adverts->lock);
	cancel_delayed_work_sync(&adverts->tell_work);
	cancel_delayed_work_sync(&adverts->expire_work);
	expire(&adverts->expire_work.work);
}
