// SPDX-License-Identifier: GPL-2.0
/*
 * An answer from behind a router is overdue. The final NI is to blame only if it misses two pings
 * while another NI of the same peer answers two, which shows that the routers and the peer work.
 */
#include <linux/slab.h>

#include "lnet/peer/ping.h"
#include "lnet/routing/state.h"

#define ROUNDS 2
#define GAP_MS 250
#define WITNESS_TIMEOUT_MS 2000
#define LEAST_TIMEOUT_MS 200

struct inquiry {
	struct lnet_peer_routing *suspect;
	struct lnet_nid witness;
	unsigned int rounds;
	u64 asked_at;
	struct work_struct work;
};

static void ask_witness(struct inquiry *inquiry);

static void close_inquiry(struct inquiry *inquiry)
{
	lnet_errand_end(inquiry->suspect, LNET_ERRAND_INQUIRE);
	kfree(inquiry);
}

static void ask(struct inquiry *inquiry, const struct lnet_nid *nid, unsigned int timeout_ms,
		lnet_ping_done_t done)
{
	struct lnet_ping_spec spec = { *nid, .timeout_ms = timeout_ms, .strict_target = true,
				       .probe = true };

	inquiry->asked_at = lnet_now();
	if (lnet_ping_start(inquiry->suspect->pni->lnet, &spec, done, inquiry))
		close_inquiry(inquiry);
}

static void suspect_asked(void *context, int error, const struct lnet_ping_info *info)
{
	struct inquiry *inquiry = context;
	struct lnet_peer_ni *pni = inquiry->suspect->pni;

	if (error && ++inquiry->rounds < ROUNDS) {
		ask_witness(inquiry);
		return;
	}
	if (error) {
		lnet_stat_inc(pni->lnet, LNET_STAT_MISSING_ACKS_CHARGED);
		lnet_health_lower(pni->lnet, &pni->health, "it answers neither messages nor pings");
		atomic_inc(&pni->breaks);
	}
	close_inquiry(inquiry);
}

static void witness_asked(void *context, int error, const struct lnet_ping_info *info)
{
	struct inquiry *inquiry = context;
	unsigned int round_trip = lnet_now() - inquiry->asked_at;

	if (error)
		close_inquiry(inquiry);
	else
		ask(inquiry, &inquiry->suspect->pni->nid, LEAST_TIMEOUT_MS + 4 * round_trip,
		    suspect_asked);
}

static void ask_witness(struct inquiry *inquiry)
{
	ask(inquiry, &inquiry->witness, WITNESS_TIMEOUT_MS, witness_asked);
}

static void open_inquiry(struct work_struct *work)
{
	struct inquiry *inquiry = container_of(work, struct inquiry, work);
	struct lnet *lnet = inquiry->suspect->pni->lnet;

	lnet_stat_inc(lnet, LNET_STAT_MISSING_ACK_INQUIRIES);
	ask_witness(inquiry);
	percpu_ref_put(&lnet->active);
}

/* Of the peer's other routed NIs, the healthiest, and then the one heard from last. */
static bool find_witness(const struct lnet_peer_ni *suspect, struct lnet_nid *nid)
{
	const struct lnet_peer_ni *best = NULL;
	const struct lnet_peer_nis *nis;
	const struct lnet_peer *peer;
	unsigned int i;

	rcu_read_lock();
	peer = lnet_peer_of(suspect);
	nis = peer ? lnet_peer_nis(peer) : NULL;
	for (i = 0; nis && i < nis->count; i++) {
		const struct lnet_peer_ni *pni = nis->ni[i];
		s64 lead = 1;

		if (pni == suspect || !lnet_route_alive(pni->lnet, lnet_nid_net(&pni->nid)))
			continue;
		if (best)
			lead = lnet_health_value(&pni->health) - lnet_health_value(&best->health);
		if (!lead)
			lead = READ_ONCE(pni->health.last_heard) -
			       READ_ONCE(best->health.last_heard);
		if (lead > 0)
			best = pni;
	}
	if (best)
		*nid = best->nid;
	rcu_read_unlock();
	return best;
}

void lnet_routing_overdue(struct lnet_peer_ni *dst, unsigned int waited_ms)
{
	struct lnet_peer_routing *state;
	struct inquiry *inquiry;
	struct lnet_nid witness;

	if (!lnet_setting(dst->lnet, ack_routed_puts))
		return;
	/* It is slow, not dead, if it has spoken meanwhile. */
	if (lnet_now() < READ_ONCE(dst->health.last_heard) + LNET_SILENCE_MS)
		return;
	if (!find_witness(dst, &witness))
		return;
	state = lnet_peer_routing(dst, GFP_ATOMIC | __GFP_NOWARN);
	if (!state ||
	    !lnet_errand_begin(state, LNET_ERRAND_INQUIRE, max(waited_ms / 2, (u32)GAP_MS)))
		return;
	inquiry = lnet_alloc(dst->lnet, GFP_ATOMIC | __GFP_NOWARN, kzalloc, sizeof(*inquiry));
	if (!inquiry) {
		lnet_errand_end(state, LNET_ERRAND_INQUIRE);
		return;
	}
	inquiry->suspect = state;
	inquiry->witness = witness;
	/* The work holds the instance until its first ping does. */
	INIT_WORK(&inquiry->work, open_inquiry);
	if (percpu_ref_tryget_live(&dst->lnet->active))
		queue_work(lnet_wq, &inquiry->work);
	else
		close_inquiry(inquiry);
}
