/* SPDX-License-Identifier: GPL-2.0 */
/* A transfer's pages, mapped for the device. A sink is registered, and so is a scattered source. */
#ifndef O2IB_REGION_H
#define O2IB_REGION_H

#include <linux/scatterlist.h>
#include <lnet/driver.h>
#include <rdma/ib_verbs.h>

#include "logic/wire.h"

/* The pages of the largest message, when it starts in the middle of one. */
#define O2IB_REGION_PAGES_MIN (LNET_MTU / SZ_4K + 1)

struct o2ib_pool {
	struct ib_pd *pd;
	spinlock_t lock; /* guards the rest */
	struct list_head idle;
	unsigned int nr_idle, kept;
	unsigned int least_idle; /* since the last trimming */
	struct delayed_work trim;
};

/* What one connection has taken from the pool, so that busy ones share no lock. */
struct o2ib_spares {
	struct o2ib_pool *pool;
	struct list_head regions;
};

struct o2ib_region {
	struct list_head node;
	struct ib_mr *mr; /* made when it is first needed */
	bool registered; /* the device may honour its key */
	bool left_valid; /* @key was a source's, and has not been invalidated */
	u32 key; /* of its last registration */
	enum dma_data_direction direction;
	int nr_entries, nr_mapped;
	struct o2ib_sink sink;
	struct o2ib_fragment whole; /* sink.fragments, unless there are gaps */
	struct scatterlist span; /* a registered source, as its key shows it */
	struct scatterlist entries[O2IB_FRAGMENTS_MAX];
};

int o2ib_regions_init(void);
void o2ib_regions_exit(void);

int o2ib_pool_init(struct o2ib_pool *pool, struct ib_pd *pd, unsigned int size);
void o2ib_pool_destroy(struct o2ib_pool *pool);
void o2ib_spares_init(struct o2ib_spares *spares, struct o2ib_pool *pool);
void o2ib_spares_return(struct o2ib_spares *spares);

/*
 * These return an ERR_PTR(). After -ENOMEM a later attempt may succeed. If the region is @registered,
 * the caller posts that, and clears it once the device has done with the key.
 */
struct o2ib_region *o2ib_region_for_source(struct o2ib_spares *spares, const struct lnet_xfer *xfer,
					   unsigned int length, unsigned int max_pieces);
struct o2ib_region *o2ib_region_for_sink(struct o2ib_spares *spares, const struct lnet_xfer *xfer,
					 unsigned int max_fragments);
/* No work request may still name it. A key that is still registered is destroyed. */
void o2ib_region_put(struct o2ib_spares *spares, struct o2ib_region *region);

#endif
