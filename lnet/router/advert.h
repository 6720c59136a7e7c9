/* SPDX-License-Identifier: GPL-2.0 */
/* Advertisements of the health of NIs behind routers: making, keeping and passing them on. */
#ifndef LNET_ROUTER_ADVERT_H
#define LNET_ROUTER_ADVERT_H

#include <lnet/logic/advert.h>
#include <lnet/logic/ping.h>

#include "lnet/transfer/arrival.h"

struct lnet_peer_routing;

struct lnet_adverts {
	spinlock_t lock; /* guards these, every advertised NI, and the rest of each listener */
	struct list_head advertised; /* the latest news first; each holds its peer NI */
	unsigned int nr_advertised;
	u64 serial; /* counts news */
	struct list_head listeners; /* in the order of their turns */
	unsigned int nr_listeners, nr_to_visit;
	u64 fetch_at, suspected_at;
	bool stopped;
	struct delayed_work tell_work, expire_work;
};

/* An NI that there is word of. */
struct lnet_advertised {
	struct lnet_advert_record record; /* record.down may be read without the lock */
	struct list_head node; /* empty if there is none */
	u64 serial;
	u32 key; /* its peer's, in listeners' interests */
	bool owner_untold;
	bool charged; /* another router's word has cost it health */
};

/* A neighbour that sends through this router, and understands advertisements. */
struct lnet_listener {
	struct lnet_peer_ni *pni; /* not referenced */
	struct list_head node;
	u64 told; /* the serial that it has heard up to */
	u64 told_at;
	spinlock_t interest_lock; /* nests inside adverts->lock */
	struct lnet_interest interest;
};

void lnet_adverts_init(struct lnet_adverts *adverts);
void lnet_adverts_stop(struct lnet_adverts *adverts);

/* @pni has lost its full health, or regained it. Does not sleep. */
void lnet_adverts_observe(struct lnet_peer_ni *pni);
void lnet_adverts_receive(struct lnet_arrival *arrival);
void lnet_adverts_read_trailer(struct lnet_peer_ni *gateway, const struct lnet_ping_info *info);
size_t lnet_adverts_write_trailer(struct lnet *lnet, void *extra, size_t room);

/* A message from the neighbour @from is being forwarded to @to. */
void lnet_adverts_note_use(struct lnet_peer_routing *from, struct lnet_peer_routing *to,
			   bool transit, u64 now);
void lnet_listener_free(struct lnet_listener *listener);
/* Under adverts->lock: there is news for the listeners. */
void lnet_listeners_wake(struct lnet_adverts *adverts);
void lnet_listeners_tell(struct work_struct *work);

/* A gateway cannot reach one of our own NIs: ask the others to try it. */
void lnet_suspicion_spread(struct lnet_peer_ni *reporter, const struct lnet_advert *advert);
void lnet_suspicion_receive(struct lnet_arrival *arrival);

/* The key of the peer that has @pni; false if it has no other NI, so that there is no choice. */
bool lnet_advert_key(const struct lnet_peer_ni *pni, u32 *key);

#endif
