// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/drain.h"

#include "lnet/monitor/ping.h"

#define BETWEEN_REMINDERS_MS 500

void lnet_drain_ni(struct lnet_ni *ni, bool drained)
{
	lockdep_assert_held(&ni->lnet->mutex);
	WRITE_ONCE(ni->drained, drained);
	queue_work(lnet_wq, &ni->link_work);
	flush_work(&ni->link_work);
}

void lnet_drain_peer_ni(struct lnet_peer_ni *pni, bool drained)
{
	lockdep_assert_held(&pni->lnet->mutex);
	WRITE_ONCE(pni->health.condition.link_failed, drained);
	lnet_outdate_tables(pni->lnet);
}

void lnet_drain_router(struct lnet *lnet, bool drained)
{
	lockdep_assert_held(&lnet->mutex);
	WRITE_ONCE(lnet->router_drained, drained);
	lnet_announce(lnet);
}

/* A message that was on its way may have overtaken the news, and so shown the NI to be up. */
void lnet_drain_ignored(struct lnet_ni *ni, struct lnet_peer_ni *user)
{
	bool remind;

	spin_lock(&ni->lock);
	ni->user = user->nid;
	ni->used_ms = lnet_now_ms();
	remind = ni->used_ms >= ni->reminded_ms + BETWEEN_REMINDERS_MS;
	if (remind)
		ni->reminded_ms = ni->used_ms;
	spin_unlock(&ni->lock);
	if (remind)
		lnet_discover_soon(user, true);
}
