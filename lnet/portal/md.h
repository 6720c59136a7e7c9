/* SPDX-License-Identifier: GPL-2.0 */
/* Memory descriptors: a caller's buffer, the operations on it, and its events. */
#ifndef LNET_PORTAL_MD_H
#define LNET_PORTAL_MD_H

#include <lnet/api.h>

#include "lnet/base/instance.h"

/* One message's use of a descriptor. */
struct lnet_operation {
	struct lnet_libmd *md;
	unsigned int offset, length;
	struct list_head node; /* under md->lock, while it is enlisted */
};

/*
 * A small bound one is reused with no grace period. So whoever finds one under RCU locks it, and checks
 * that it is the one that was meant. It is @unlinking from its end until it is published again.
 */
struct lnet_libmd {
	struct rhash_head hash;
	u64 cookie;
	struct lnet *lnet;
	refcount_t ref; /* the memory: one until its last event, and one for each of @waiting */
	bool attached; /* rather than bound */

	void *start, *user_ptr;
	lnet_handler_t handler;
	unsigned int options, length, max_size;
	int numa_node;
	bool auto_unlink;

	spinlock_t lock; /* guards the rest; nests outside msg->lock */
	struct lnet_me *me; /* until it takes no new operation */
	bool unlinking; /* it takes no new operation */
	bool aborted; /* by a caller, so nothing succeeds any more */
	bool handling, contended; /* its handler is running, and an event waits for that */
	int threshold;
	unsigned int busy; /* operations that may touch the buffer */
	unsigned int offset; /* of the next match */
	struct list_head waiting; /* operations that unlinking cancels */

	struct rcu_head rcu;
	unsigned int nr_bvec;
	struct bio_vec bvec[];
};

int lnet_md_cache_init(void);
void lnet_md_cache_exit(void);

int lnet_mds_create(struct lnet *lnet);
/* Unlinks every descriptor that callers have left. */
void lnet_mds_unlink_all(struct lnet *lnet);
void lnet_mds_destroy(struct lnet *lnet);
bool lnet_mds_name_handler(struct lnet *lnet, lnet_handler_t handler);

/* With its handle published; or an ERR_PTR(). */
struct lnet_libmd *lnet_md_create(struct lnet *lnet, const struct lnet_md *spec,
				  enum lnet_unlink unlink, struct lnet_me *me);
/* The caller keeps @md in being, as one of its operations or messages does. */
void lnet_md_abort(struct lnet_libmd *md);

/* Each of these begins an operation, which lnet_md_event() ends. */
int lnet_md_begin_send(struct lnet *lnet, struct lnet_operation *op, struct lnet_handle_md handle);
bool lnet_md_begin_response(struct lnet_libmd *md, unsigned int length);

enum lnet_match {
	LNET_MATCH_NONE,
	LNET_MATCH_OK,
	LNET_MATCH_DROP
};

/* Under RCU. */
enum lnet_match lnet_md_begin_match(struct lnet_libmd *md, const struct lnet_hdr *hdr,
				    struct lnet_operation *op);

/* Fills in the descriptor's part of @event, and delivers it. @md may be gone afterwards. */
void lnet_md_event(struct lnet_libmd *md, struct lnet_event *event);

/* Has @op cancelled if its descriptor is unlinked; and no longer. A send is enlisted from the start. */
void lnet_md_enlist(struct lnet_operation *op);
void lnet_md_delist(struct lnet_libmd *md, struct lnet_operation *op);
void lnet_md_put(struct lnet_libmd *md);

#endif
