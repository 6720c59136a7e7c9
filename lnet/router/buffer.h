/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that a forwarded message waits in. Allocated on demand, and kept while in demand. */
#ifndef LNET_ROUTER_BUFFER_H
#define LNET_ROUTER_BUFFER_H

#include <lnet/driver.h>

struct lnet_buffers {
	spinlock_t lock; /* guards the list */
	struct list_head idle; /* large ones, the most recently used first */
	atomic_long_t large_bytes;
};

struct lnet_buffer {
	struct lnet_large_buffer *large;
	void *small;
	struct bio_vec small_vec;
	bool abandoned; /* an attempt to send it has failed */
};

void lnet_buffers_init(struct lnet_buffers *buffers);
/* Frees those that have been idle for @idle_ms. */
void lnet_buffers_trim(struct lnet_buffers *buffers, unsigned int idle_ms);

/*
 * Fills a zeroed @buffer with room for @xfer's payload, and points @xfer at it. What is left
 * unwritten of an LNET_XFER_UNCOUNTED one is zeroes, or bytes that its neighbour sent earlier.
 */
int lnet_buffer_attach(struct lnet_buffers *buffers, struct lnet_buffer *buffer,
		       struct lnet_xfer *xfer);
void lnet_buffer_release(struct lnet_buffers *buffers, struct lnet_buffer *buffer);

#endif
