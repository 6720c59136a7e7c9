/* SPDX-License-Identifier: GPL-2.0 */
/* Message buffers, mapped for the device for as long as their connection lasts. */
#ifndef O2IB_BUFFER_H
#define O2IB_BUFFER_H

#include <rdma/ib_verbs.h>
#include <lnet/charge.h>

#include "logic/wire.h"

struct o2ib_buffer {
	void *data;
	u64 dma;
};

static inline int o2ib_buffer_alloc(struct o2ib_buffer *buffer, struct ib_device *ib,
				    enum dma_data_direction direction, struct mem_cgroup *memcg)
{
	void *data = lnet_on_account(memcg, kzalloc_node(O2IB_MESSAGE_MAX,
							 lnet_charged_gfp(memcg, GFP_KERNEL),
							 ibdev_to_node(ib)));

	if (!data)
		return -ENOMEM;
	buffer->dma = ib_dma_map_single(ib, data, O2IB_MESSAGE_MAX, direction);
	if (ib_dma_mapping_error(ib, buffer->dma)) {
		kfree(data);
		return -ENOMEM;
	}
	buffer->data = data;
	return 0;
}

static inline void o2ib_buffer_free(struct o2ib_buffer *buffer, struct ib_device *ib,
				    enum dma_data_direction direction)
{
	if (!buffer->data)
		return;
	ib_dma_unmap_single(ib, buffer->dma, O2IB_MESSAGE_MAX, direction);
	kfree(buffer->data);
}

#endif
