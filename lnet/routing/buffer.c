// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <lnet/logic/forward.h>

#include "lnet/health/health.h"
#include "lnet/routing/buffer.h"

/* Dropping a message is better than waking the OOM killer for it. */
#define BUFFER_GFP (GFP_NOIO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define CHUNK_GFP (GFP_NOWAIT | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC)
#define CHUNK_SIZE SZ_64K

/* As long as the longest message that it has held. */
struct lnet_large_buffer {
	struct list_head node;
	u64 idle_since;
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
		if (lnet_now() - large->idle_since < idle_ms)
			break;
		list_move(&large->node, &unwanted);
	}
	spin_unlock(&buffers->lock);

	list_for_each_entry_safe(large, next, &unwanted, node) {
		free_large(buffers, large);
		cond_resched();
	}
}

static int grow(struct lnet_buffers *buffers, struct lnet_large_buffer *large, unsigned int size)
{
	while (large->size < size) {
		struct page *page = NULL;
		struct bio_vec *vec;

		if (size - large->size >= CHUNK_SIZE)
			page = alloc_pages(CHUNK_GFP, get_order(CHUNK_SIZE));
		if (!page)
			page = alloc_page(BUFFER_GFP);
		if (!page)
			return -ENOMEM;
		vec = &large->vec[large->count++];
		*vec = (struct bio_vec){ .bv_page = page, .bv_len = page_size(page) };
		large->size += vec->bv_len;
		atomic_long_add(vec->bv_len, &buffers->large_bytes);
	}
	return 0;
}

static int attach_large(struct lnet_buffers *buffers, struct lnet_buffer *buffer,
			struct lnet_xfer *xfer)
{
	struct lnet_large_buffer *large;

	spin_lock(&buffers->lock);
	large = list_first_entry_or_null(&buffers->idle, struct lnet_large_buffer, node);
	if (large)
		list_del(&large->node);
	spin_unlock(&buffers->lock);

	if (!large)
		large = kzalloc(sizeof(*large), BUFFER_GFP);
	if (!large)
		return -ENOMEM;
	if (grow(buffers, large, xfer->hdr.payload_length)) {
		free_large(buffers, large);
		return -ENOMEM;
	}
	buffer->large = large;
	xfer->bvec = large->vec;
	xfer->nr_bvec = large->count;
	return 0;
}

static int attach_small(struct lnet_buffer *buffer, struct lnet_xfer *xfer)
{
	buffer->small = kmalloc(xfer->hdr.payload_length, BUFFER_GFP);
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
	if (buffer->small)
		kfree(buffer->small);
	if (!buffer->large)
		return;
	spin_lock(&buffers->lock);
	buffer->large->idle_since = lnet_now();
	list_add(&buffer->large->node, &buffers->idle);
	spin_unlock(&buffers->lock);
}
