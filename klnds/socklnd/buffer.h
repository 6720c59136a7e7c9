/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers for many small frames. A connection borrows one only while it is busy. */
#ifndef SOCKLND_BUFFER_H
#define SOCKLND_BUFFER_H

#include <linux/sizes.h>
#include <linux/types.h>

#define SOCKLND_BUFFER_SIZE SZ_16K

enum socklnd_buffer_use {
	SOCKLND_FOR_READING,
	SOCKLND_FOR_WRITING,
	SOCKLND_BUFFER_USES
};

/* Does not sleep. NULL if memory is short: the caller must get on without. */
u8 *socklnd_buffer_borrow(enum socklnd_buffer_use use);
void socklnd_buffer_return(u8 *buffer, enum socklnd_buffer_use use);
void socklnd_buffers_free(void);

#endif
