// SPDX-License-Identifier: GPL-2.0
#include "region.h"

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "tunables.h"

/* At least, so that transfers go on when memory is short. */
#define POOL_RESERVE 16U
/* The most that a large fmr_pool_size makes in advance. */
#define MADE_AT_START 2048U
/* Making or destroying a key can stall a device, so more are kept while bursts need them. */
#define TRIM_INTERVAL (300 * HZ)
/* Each fragment of a scattered sink may straddle two pages. */
#define REGION_PAGES (2 * O2IB_REGION_PAGES_MIN - 2)

/* Where a peer sees every sink begin. The device's address can be the kernel's own. */
#define SINK_BASE SZ_1G

static struct kmem_cache *region_cache;

int o2ib_regions_init(void)
{
	region_cache = KMEM_CACHE(o2ib_region, 0);
	return region_cache ? 0 : -ENOMEM;
}

void o2ib_regions_exit(void)
{
	kmem_cache_destroy(region_cache);
}

static int make_key(struct o2ib_region *region, struct ib_pd *pd)
{
	const struct ib_device_attr *limits = &pd->device->attrs;
	bool gaps = o2ib_params.use_fastreg_gaps && (limits->kernel_cap_flags & IBK_SG_GAPS_REG);
	unsigned int noio = memalloc_noio_save();
	struct ib_mr *mr;

	mr = ib_alloc_mr(pd, gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
			 min_t(u32, REGION_PAGES, limits->max_fast_reg_page_list_len));
	memalloc_noio_restore(noio);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	region->mr = mr;
	return 0;
}

static void destroy_key(struct o2ib_region *region)
{
	if (region->mr)
		ib_dereg_mr(region->mr);
	region->mr = NULL;
	region->registered = region->left_valid = false;
}

static void free_all(struct list_head *regions)
{
	struct o2ib_region *region, *next;

	list_for_each_entry_safe(region, next, regions, node) {
		destroy_key(region);
		kmem_cache_free(region_cache, region);
	}
	INIT_LIST_HEAD(regions);
}

static void trim(struct work_struct *work)
{
	struct o2ib_pool *pool = container_of(work, struct o2ib_pool, trim.work);
	LIST_HEAD(unused);

	spin_lock(&pool->lock);
	for (; pool->least_idle && pool->nr_idle > pool->kept; pool->least_idle--, pool->nr_idle--)
		list_move(pool->idle.prev, &unused);
	pool->least_idle = pool->nr_idle;
	if (pool->nr_idle > pool->kept)
		queue_delayed_work(system_dfl_wq, &pool->trim, TRIM_INTERVAL);
	spin_unlock(&pool->lock);
	free_all(&unused);
}

int o2ib_pool_init(struct o2ib_pool *pool, struct ib_pd *pd, unsigned int size)
{
	int err = 0;

	pool->pd = pd;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->idle);
	INIT_DELAYED_WORK(&pool->trim, trim);
	pool->kept = max(size, POOL_RESERVE);
	pool->least_idle = 0;
	for (pool->nr_idle = 0; !err && pool->nr_idle < min(pool->kept, MADE_AT_START);
	     pool->nr_idle++) {
		struct o2ib_region *region = kmem_cache_zalloc(region_cache, GFP_KERNEL);

		if (region)
			list_add(&region->node, &pool->idle);
		err = region ? make_key(region, pd) : -ENOMEM;
	}
	if (err)
		o2ib_pool_destroy(pool);
	return err;
}

void o2ib_pool_destroy(struct o2ib_pool *pool)
{
	cancel_delayed_work_sync(&pool->trim);
	free_all(&pool->idle);
}

void o2ib_spares_init(struct o2ib_spares *spares, struct o2ib_pool *pool)
{
	spares->pool = pool;
	INIT_LIST_HEAD(&spares->regions);
}

void o2ib_spares_return(struct o2ib_spares *spares)
{
	struct o2ib_pool *pool = spares->pool;

	if (list_empty(&spares->regions))
		return;
	spin_lock(&pool->lock);
	for (; !list_empty(&spares->regions); pool->nr_idle++)
		list_move(spares->regions.next, &pool->idle);
	if (pool->nr_idle > pool->kept)
		queue_delayed_work(system_dfl_wq, &pool->trim, TRIM_INTERVAL);
	spin_unlock(&pool->lock);
}

static struct o2ib_region *take(struct o2ib_spares *spares)
{
	struct o2ib_pool *pool = spares->pool;
	struct o2ib_region *region;

	if (list_empty(&spares->regions)) {
		spin_lock(&pool->lock);
		if (pool->nr_idle) {
			list_move(pool->idle.next, &spares->regions);
			pool->nr_idle--;
			pool->least_idle = min(pool->least_idle, pool->nr_idle);
		}
		spin_unlock(&pool->lock);
	}
	region = list_first_entry_or_null(&spares->regions, struct o2ib_region, node);
	if (!region)
		return kmem_cache_zalloc(region_cache, LNET_GFP_WRITEBACK | __GFP_NOWARN);
	list_del(&region->node);
	return region;
}

static int list_pages(struct o2ib_region *region, const struct lnet_xfer *xfer, unsigned int length)
{
	const struct bio_vec *vec = xfer->bvec;
	unsigned int skip = xfer->offset;
	int count = 0;

	sg_init_table(region->entries, min(xfer->nr_bvec, O2IB_FRAGMENTS_MAX));
	for (; length; vec++) {
		unsigned int start = vec->bv_offset + skip, size;

		if (skip >= vec->bv_len) {
			skip -= vec->bv_len;
			continue;
		}
		if (count == O2IB_FRAGMENTS_MAX)
			return -EMSGSIZE;
		size = min(length, vec->bv_len - skip);
		sg_set_page(&region->entries[count++], vec->bv_page + (start >> PAGE_SHIFT), size,
			    offset_in_page(start));
		length -= size;
		skip = 0;
	}
	sg_mark_end(&region->entries[count - 1]);
	region->nr_entries = count;
	return 0;
}

static struct o2ib_region *map(struct o2ib_spares *spares, const struct lnet_xfer *xfer,
			       unsigned int length, enum dma_data_direction direction)
{
	struct o2ib_region *region = take(spares);
	int err;

	if (!region)
		return ERR_PTR(-ENOMEM);
	err = list_pages(region, xfer, length);
	if (!err) {
		region->direction = direction;
		region->sink = (struct o2ib_sink){ .fragments = &region->whole };
		region->nr_mapped = ib_dma_map_sg(spares->pool->pd->device, region->entries,
						  region->nr_entries, direction);
		if (region->nr_mapped > 0)
			return region;
		err = -ENOMEM;
	}
	list_add(&region->node, &spares->regions);
	return ERR_PTR(err);
}

/* Under a key, one write takes it all. Without one, it still goes, in several. */
struct o2ib_region *o2ib_region_for_source(struct o2ib_spares *spares, const struct lnet_xfer *xfer,
					   unsigned int length, unsigned int max_pieces)
{
	struct o2ib_region *region = map(spares, xfer, length, DMA_TO_DEVICE);

	if (IS_ERR(region) || region->nr_mapped <= max_pieces ||
	    (!region->mr && make_key(region, spares->pool->pd)) ||
	    ib_map_mr_sg(region->mr, region->entries, region->nr_mapped, NULL, SZ_4K) !=
		    region->nr_mapped)
		return region;
	ib_update_fast_reg_key(region->mr, ib_inc_rkey(region->mr->rkey));
	sg_init_table(&region->span, 1);
	sg_dma_address(&region->span) = region->mr->iova;
	sg_dma_len(&region->span) = length;
	region->registered = true;
	return region;
}

static u64 sink_address(const struct o2ib_region *region)
{
	return SINK_BASE + (sg_dma_address(region->entries) & (SZ_4K - 1));
}

/*
 * A key covers a run of whole pages, but for its two ends. So a sink with gaps is registered with
 * its inner edges rounded outwards, and the descriptor lists the pieces to fill.
 */
static int cover_with_gaps(struct o2ib_region *region)
{
	int count = region->nr_mapped, covered, i;
	struct scatterlist *rounded, *entry;
	struct o2ib_fragment *pieces;
	u64 position = sink_address(region);
	u32 nr = 0;

	pieces = kmalloc_array(count, sizeof(*pieces), GFP_NOIO | __GFP_NOWARN);
	rounded = kmalloc_array(count, sizeof(*rounded), GFP_NOIO | __GFP_NOWARN);
	if (!pieces || !rounded) {
		kfree(pieces);
		kfree(rounded);
		return -ENOMEM;
	}
	sg_init_table(rounded, count);
	for_each_sg(region->entries, entry, count, i) {
		u64 start = sg_dma_address(entry), end = start + sg_dma_len(entry);
		u64 from = i ? round_down(start, SZ_4K) : start;
		u64 to = i < count - 1 ? round_up(end, SZ_4K) : end;
		u64 address = position + (start - from);

		sg_dma_address(&rounded[i]) = from;
		sg_dma_len(&rounded[i]) = to - from;
		position += to - from;
		if (nr && pieces[nr - 1].address + pieces[nr - 1].length == address)
			pieces[nr - 1].length += end - start;
		else
			pieces[nr++] = (struct o2ib_fragment){ address, end - start };
	}
	covered = ib_map_mr_sg(region->mr, rounded, count, NULL, SZ_4K);
	region->mr->iova = sink_address(region);
	kfree(rounded);
	region->sink.fragments = pieces;
	region->sink.nr_fragments = nr;
	return covered == count ? 0 : -EMSGSIZE;
}

static int cover(struct o2ib_region *region)
{
	struct ib_mr *mr = region->mr;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	region->sink.key = mr->rkey;
	if (ib_map_mr_sg(mr, region->entries, region->nr_mapped, NULL, SZ_4K) != region->nr_mapped)
		return cover_with_gaps(region);
	mr->iova = sink_address(region);
	region->whole = (struct o2ib_fragment){ mr->iova, mr->length };
	region->sink.nr_fragments = 1;
	return 0;
}

struct o2ib_region *o2ib_region_for_sink(struct o2ib_spares *spares, const struct lnet_xfer *xfer,
					 unsigned int max_fragments)
{
	struct o2ib_region *region = map(spares, xfer, xfer->length, DMA_FROM_DEVICE);
	int err;

	if (IS_ERR(region))
		return region;
	err = region->mr ? 0 : make_key(region, spares->pool->pd);
	if (!err)
		err = cover(region);
	if (!err && region->sink.nr_fragments > max_fragments)
		err = -EMSGSIZE;
	if (err) {
		o2ib_region_put(spares, region);
		return ERR_PTR(err);
	}
	region->registered = true;
	return region;
}

void o2ib_region_put(struct o2ib_spares *spares, struct o2ib_region *region)
{
	if (region->registered)
		destroy_key(region);
	ib_dma_unmap_sg(spares->pool->pd->device, region->entries, region->nr_entries,
			region->direction);
	if (region->sink.fragments != &region->whole)
		kfree(region->sink.fragments);
	list_add(&region->node, &spares->regions);
}
