// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <lnet/logic/forward.h>

#include "lnet/router/buffer.h"

/* Dropping a message is better than waking the OOM killer for it. */
#define BUFFER_GFP (GFP_NOIO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define CHUNK_GFP (GFP_NOWAIT | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC)
#define CHUNK_SIZE SZ_64K
/* How far to look for a buffer that needs no clearing. */
#define SEARCH_MAX 16

/* As long as the longest message that it has held. */
struct lnet_large_buffer {
	struct list_head node;
	u64 idle_since;
	struct lnet_nid writer; /* the neighbour that had it last */
	unsigned int clean; /* this many bytes, from its start, are zeroes or came from @writer */
	unsigned int size, count;
	struct bio_vec vec[DIV_ROUND_UP(LNET_MTU, PAGE_SIZE)];
};

void lnet_buffers_init(struct lnet_buffers *buffers)
{
	spin_lock_init(&buffers->lock);
	INIT_LIST_HEAD(&buffers->idle);
}

static void free_large(struct lnet_buffers *buffers, struct lnet_large_buffer *large)
{
	unsigned int i;

	for (i = 0; i < large->count; i++)
		put_page(large->vec[i].bv_page);
	atomic_long_sub(large->size, &buffers->large_bytes);
	kfree(large);
}

void lnet_buffers_trim(struct lnet_buffers *buffers, unsigned int idle_ms)
{
	struct lnet_large_buffer *large, *next;
	LIST_HEAD(unwanted);

	spin_lock(&buffers->lock);
	list_for_each_entry_safe_reverse(large, next, &buffers->idle, node) {
		if (lnet_now_ms() - large->idle_since < idle_ms)
			break;
		list_move(&large->node, &unwanted);
	}
	spin_unlock(&buffers->lock);

	list_for_each_entry_safe(large, next, &unwanted, node) {
		free_large(buffers, large);
		cond_resched();
	}
}

static struct lnet_large_buffer *choose(struct lnet_buffers *buffers, const struct lnet_xfer *xfer)
{
	struct lnet_large_buffer *large;
	int left = xfer->flags & LNET_XFER_UNCOUNTED ? SEARCH_MAX : 0;

	lockdep_assert_held(&buffers->lock);
	list_for_each_entry(large, &buffers->idle, node) {
		if (!left--)
			break;
		if (lnet_nid_equal(&large->writer, &xfer->hop.nid))
			return large;
	}
	return list_first_entry_or_null(&buffers->idle, struct lnet_large_buffer, node);
}

static struct lnet_large_buffer *take_idle(struct lnet_buffers *buffers,
					   const struct lnet_xfer *xfer)
{
	struct lnet_large_buffer *large;

	spin_lock(&buffers->lock);
	large = choose(buffers, xfer);
	if (large)
		list_del(&large->node);
	spin_unlock(&buffers->lock);
	return large;
}

static struct page *get_pages(const struct lnet_iface *iface, gfp_t gfp, unsigned int order)
{
	return lnet_on_account(iface->memcg,
			       alloc_pages(lnet_charged_gfp(iface->memcg, gfp), order));
}

static int grow(struct lnet_buffers *buffers, struct lnet_large_buffer *large,
		const struct lnet_xfer *xfer)
{
	const unsigned int size = xfer->hdr.payload_length;

	while (large->size < size) {
		struct page *page = NULL;
		struct bio_vec *vec;

		if (size - large->size >= CHUNK_SIZE)
			page = get_pages(xfer->iface, CHUNK_GFP, get_order(CHUNK_SIZE));
		if (!page)
			page = get_pages(xfer->iface, BUFFER_GFP, 0);
		if (!page)
			return -ENOMEM;
		vec = &large->vec[large->count++];
		*vec = (struct bio_vec){ .bv_page = page, .bv_len = page_size(page) };
		large->size += vec->bv_len;
		atomic_long_add(vec->bv_len, &buffers->large_bytes);
	}
	return 0;
}

/*
 * A neighbour that writes by RDMA may leave some of its payload out, and what was there before is
 * then forwarded wherever it likes. It learns nothing from its own bytes, so those may stay.
 */
static void hand_over(struct lnet_large_buffer *large, const struct lnet_xfer *xfer)
{
	struct iov_iter rest;

	if (!lnet_nid_equal(&large->writer, &xfer->hop.nid)) {
		large->writer = xfer->hop.nid;
		large->clean = 0;
	}
	if (!(xfer->flags & LNET_XFER_UNCOUNTED) || large->clean >= xfer->length)
		return;
	lnet_xfer_iter(xfer, &rest, ITER_DEST);
	iov_iter_advance(&rest, large->clean);
	large->clean += iov_iter_zero(iov_iter_count(&rest), &rest);
}

static int attach_large(struct lnet_buffers *buffers, struct lnet_buffer *buffer,
			struct lnet_xfer *xfer)
{
	struct lnet_large_buffer *large = take_idle(buffers, xfer);

	if (!large)
		large = lnet_charged(xfer->iface->memcg, BUFFER_GFP, kzalloc, sizeof(*large));
	if (!large)
		return -ENOMEM;
	if (grow(buffers, large, xfer)) {
		free_large(buffers, large);
		return -ENOMEM;
	}
	buffer->large = large;
	xfer->bvec = large->vec;
	xfer->nr_bvec = large->count;
	hand_over(large, xfer);
	return 0;
}

static int attach_small(struct lnet_buffer *buffer, struct lnet_xfer *xfer)
{
	gfp_t zeroed = xfer->flags & LNET_XFER_UNCOUNTED ? __GFP_ZERO : 0;

	buffer->small = lnet_charged(xfer->iface->memcg, BUFFER_GFP | zeroed, kmalloc,
				     xfer->hdr.payload_length);
	if (!buffer->small)
		return -ENOMEM;
	buffer->small_vec.bv_page = virt_to_page(buffer->small);
	buffer->small_vec.bv_offset = offset_in_page(buffer->small);
	buffer->small_vec.bv_len = xfer->hdr.payload_length;
	xfer->bvec = &buffer->small_vec;
	xfer->nr_bvec = 1;
	return 0;
}

int lnet_buffer_attach(struct lnet_buffers *buffers, struct lnet_buffer *buffer,
		       struct lnet_xfer *xfer)
{
	xfer->bvec = NULL;
	xfer->nr_bvec = 0;
	xfer->offset = 0;
	xfer->length = xfer->hdr.payload_length;

	switch (lnet_pool_for(xfer->length)) {
	case LNET_POOL_SMALL:
		return attach_small(buffer, xfer);
	case LNET_POOL_LARGE:
		return attach_large(buffers, buffer, xfer);
	default:
		return 0;
	}
}

void lnet_buffer_release(struct lnet_buffers *buffers, struct lnet_buffer *buffer)
{
	struct lnet_large_buffer *large = buffer->large;

	if (buffer->small)
		kfree(buffer->small);
	if (!large)
		return;
	/* Packets of a closed connection may yet leave, with whatever these pages then hold. */
	if (unlikely(buffer->abandoned)) {
		free_large(buffers, large);
		return;
	}
	spin_lock(&buffers->lock);
	large->idle_since = lnet_now_ms();
	list_add(&large->node, &buffers->idle);
	spin_unlock(&buffers->lock);
}
