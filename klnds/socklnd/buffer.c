// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <linux/slab.h>

#include "buffer.h"

static DEFINE_PER_CPU(u8 *[SOCKLND_BUFFER_USES], spare);

u8 *socklnd_buffer_borrow(enum socklnd_buffer_use use)
{
	return this_cpu_xchg(spare[use], NULL) ?:
		       kmalloc(SOCKLND_BUFFER_SIZE, GFP_NOWAIT | __GFP_NOWARN);
}

void socklnd_buffer_return(u8 *buffer, enum socklnd_buffer_use use)
{
	buffer = this_cpu_xchg(spare[use], buffer);
	if (unlikely(buffer))
		kfree(buffer);
}

void socklnd_buffers_free(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		for (int use = 0; use < SOCKLND_BUFFER_USES; use++)
			kfree(per_cpu(spare[use], cpu));
}
