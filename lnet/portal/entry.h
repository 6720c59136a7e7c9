/* SPDX-License-Identifier: GPL-2.0 */
/* Match entries. They are found under RCU, so a message locks only the descriptor that it fits. */
#ifndef LNET_PORTAL_ENTRY_H
#define LNET_PORTAL_ENTRY_H

#include <linux/rhashtable-types.h>

#include "lnet/portal/md.h"

/* An incoming PUT or GET that looks for its descriptor. */
struct lnet_matching {
	const struct lnet_hdr *hdr;
	const struct lnet_nid *initiator;
	struct lnet_operation *op; /* set on a match */
	const struct lnet_ni *ni; /* where it arrived; only compared */
	/* Under its portal's lock. The two flags start false. */
	struct list_head node;
	bool parked;
	bool abandoned; /* its connection has closed */
};

struct lnet_match_key {
	u64 bits;
	u64 portal;
};

struct lnet_me {
	struct lnet *lnet;
	struct lnet_match_key key;
	u64 ignore_bits;
	struct lnet_processid id;
	bool unlink; /* it goes with its descriptor */
	struct lnet_libmd __rcu *md; /* cleared under that descriptor's lock */
	struct lnet_lane *lane; /* NULL for one that names one sender and all its bits */
	union {
		struct list_head node; /* with a lane */
		struct {
			struct rhlist_head hash;
			s64 order; /* among equal keys, lower matches first */
		};
	};
	struct rcu_head rcu;
};

int lnet_entries_create(struct lnet *lnet);
/* After the last descriptor. */
void lnet_entries_destroy(struct lnet *lnet);

/* For an entry with no descriptor. */
void lnet_me_remove(struct lnet_me *me);
/* Under md->lock: @md has an entry, and leaves it. */
void lnet_me_detach(struct lnet_libmd *md);

/* Its entries each name one sender and one set of match bits, as those for replies do. */
bool lnet_portal_is_unique(const struct lnet *lnet, u32 portal);

/* The first is called under RCU; the second tries a whole portal. */
enum lnet_match lnet_me_try(struct lnet_me *me, const struct lnet_matching *matching);
enum lnet_match lnet_entries_match(struct lnet *lnet, const struct lnet_matching *matching);

#endif
