// SPDX-License-Identifier: GPL-2.0
/* Telling a router's neighbours about the destinations that they have used lately. */
#include <linux/slab.h>

#include "lnet/router/state.h"

#define REMINDER_GAP_MS 1000

static void send_advert(struct lnet *lnet, const struct lnet_advert *advert,
			const struct lnet_nid *target)
{
	struct lnet_hdr hdr;

	lnet_advert_encode(advert, LNET_SIGNAL_ADVERT, &hdr);
	lnet_stat_inc(lnet, LNET_STAT_ADVERTS_SENT);
	lnet_signal_send(lnet, &hdr, target, NULL);
}

static struct lnet_peer_ni *pni_of(struct lnet_advertised *advertised)
{
	return container_of(advertised, struct lnet_peer_routing, advertised)->pni;
}

static struct lnet_listener *obtain_listener(struct lnet_peer_routing *state)
{
	struct lnet_adverts *adverts = &state->pni->lnet->routing->adverts;
	/* Pairs with the release below. */
	struct lnet_listener *listener = smp_load_acquire(&state->listener);

	if (listener || !lnet_peer_ni_listens(state->pni))
		return listener;
	listener =
		lnet_alloc(state->pni->lnet, GFP_NOIO | __GFP_NOWARN, kzalloc, sizeof(*listener));
	if (!listener)
		return NULL;
	listener->pni = state->pni;
	spin_lock_init(&listener->interest_lock);

	spin_lock_bh(&adverts->lock);
	if (state->listener) {
		kfree(listener);
	} else {
		listener->told = adverts->serial;
		list_add_tail(&listener->node, &adverts->listeners);
		adverts->nr_listeners++;
		/* Publishes its fields. */
		smp_store_release(&state->listener, listener);
	}
	spin_unlock_bh(&adverts->lock);
	return state->listener;
}

void lnet_listener_free(struct lnet_listener *listener)
{
	struct lnet_adverts *adverts = &listener->pni->lnet->routing->adverts;

	spin_lock_bh(&adverts->lock);
	list_del(&listener->node);
	adverts->nr_listeners--;
	spin_unlock_bh(&adverts->lock);
	kfree(listener);
}

/* A neighbour that still sends to a failed NI has missed the news, or is new. */
static void remind(struct lnet_listener *listener, struct lnet_peer_routing *to)
{
	struct lnet_adverts *adverts = &to->pni->lnet->routing->adverts;
	struct lnet_advert advert;
	u64 now = lnet_now_ms();
	bool due;

	spin_lock_bh(&adverts->lock);
	due = now >= listener->told_at + REMINDER_GAP_MS && to->advertised.record.down &&
	      lnet_advert_from_record(&advert, &to->advertised.record, &to->pni->nid, now);
	if (due)
		listener->told_at = now;
	spin_unlock_bh(&adverts->lock);
	if (due && lnet_peer_ni_listens(listener->pni))
		send_advert(to->pni->lnet, &advert, &listener->pni->nid);
}

void lnet_adverts_note_use(struct lnet_peer_routing *from, struct lnet_peer_routing *to,
			   bool transit, u64 now)
{
	struct lnet_listener *listener;
	u32 key;

	if (!lnet_setting(to->pni->lnet, router_adverts))
		return;
	listener = obtain_listener(from);
	if (!listener || !lnet_advert_key(to->pni, &key))
		return;
	if (!data_race(lnet_interest_is_fresh(&listener->interest, key, now))) {
		spin_lock_bh(&listener->interest_lock);
		lnet_interest_note(&listener->interest, key, now);
		spin_unlock_bh(&listener->interest_lock);
	}

	if (likely(lnet_health_value(&to->pni->health) == LNET_HEALTH_MAX))
		return;
	/* An advertisement lasts while there is traffic that needs it. */
	if (!transit)
		lnet_adverts_observe(to->pni);
	remind(listener, to);
}

/* The latest news for @listener, marked if there is more. */
static bool news_for(struct lnet_adverts *adverts, struct lnet_listener *listener,
		     struct lnet_advert *advert, u64 now)
{
	struct lnet_advertised *advertised;
	bool found = false;

	spin_lock(&listener->interest_lock);
	list_for_each_entry(advertised, &adverts->advertised, node) {
		if (advertised->serial <= listener->told)
			break;
		if (!lnet_interest_has(&listener->interest, advertised->key, now))
			continue;
		if (found) {
			advert->more = true;
			break;
		}
		found = lnet_advert_from_record(advert, &advertised->record,
						&pni_of(advertised)->nid, now);
	}
	spin_unlock(&listener->interest_lock);
	return found;
}

/* Gives the next listener its turn. True if @advert is to be sent to @target. */
static bool visit_next(struct lnet_adverts *adverts, struct lnet_advert *advert,
		       struct lnet_nid *target)
{
	struct lnet_listener *listener =
		list_first_entry(&adverts->listeners, struct lnet_listener, node);
	u64 now = lnet_now_ms();
	bool found;

	lockdep_assert_held(&adverts->lock);
	list_move_tail(&listener->node, &adverts->listeners);
	adverts->nr_to_visit--;
	found = news_for(adverts, listener, advert, now) && lnet_peer_ni_listens(listener->pni);
	if (found && now < listener->told_at + LNET_ADVERT_GAP_MS) {
		adverts->nr_to_visit = adverts->nr_listeners;
		return false;
	}
	listener->told = adverts->serial;
	if (found) {
		listener->told_at = now;
		*target = listener->pni->nid;
	}
	return found;
}

/* The owner of an NI that has just failed hears first: it can alert its other gateways. */
static bool next_for_owner(struct lnet_adverts *adverts, struct lnet_advert *advert)
{
	struct lnet_advertised *advertised;
	bool found = false;

	spin_lock_bh(&adverts->lock);
	list_for_each_entry(advertised, &adverts->advertised, node) {
		if (!advertised->owner_untold)
			continue;
		advertised->owner_untold = false;
		found = lnet_peer_ni_listens(pni_of(advertised)) &&
			lnet_advert_from_record(advert, &advertised->record,
						&pni_of(advertised)->nid, lnet_now_ms());
		if (found)
			break;
	}
	spin_unlock_bh(&adverts->lock);
	return found;
}

void lnet_listeners_tell(struct work_struct *work)
{
	struct lnet_routing *routing =
		container_of(work, struct lnet_routing, adverts.tell_work.work);
	struct lnet_adverts *adverts = &routing->adverts;
	unsigned int sent = 0, visits;
	struct lnet_advert advert;
	struct lnet_nid target;

	for (; sent < LNET_ADVERT_BURST && next_for_owner(adverts, &advert); sent++)
		send_advert(routing->lnet, &advert, &advert.nid);

	spin_lock_bh(&adverts->lock);
	visits = min_t(unsigned int, adverts->nr_listeners, LNET_ADVERT_VISITS);
	while (visits-- && sent < LNET_ADVERT_BURST && adverts->nr_to_visit &&
	       adverts->nr_listeners) {
		if (!visit_next(adverts, &advert, &target))
			continue;
		spin_unlock_bh(&adverts->lock);
		send_advert(routing->lnet, &advert, &target);
		sent++;
		spin_lock_bh(&adverts->lock);
	}
	if (!adverts->stopped &&
	    (sent == LNET_ADVERT_BURST || (adverts->nr_to_visit && adverts->nr_listeners)))
		queue_delayed_work(lnet_wq, &adverts->tell_work,
				   msecs_to_jiffies(LNET_ADVERT_TICK_MS));
	spin_unlock_bh(&adverts->lock);
}

void lnet_listeners_wake(struct lnet_adverts *adverts)
{
	lockdep_assert_held(&adverts->lock);
	adverts->nr_to_visit = adverts->nr_listeners;
	queue_delayed_work(lnet_wq, &adverts->tell_work, msecs_to_jiffies(LNET_ADVERT_GATHER_MS));
}
