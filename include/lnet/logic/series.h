/* SPDX-License-Identifier: GPL-2.0 */
/* The one moving average, and the one backoff. */
#ifndef LNET_LOGIC_SERIES_H
#define LNET_LOGIC_SERIES_H

#include <lnet/types.h>

/* @mean, moved towards @sample by one of @parts. It gets there in the end. */
static inline uint32_t lnet_average(uint32_t mean, uint32_t sample, uint32_t parts)
{
	if (sample < mean)
		return mean - (mean - sample - 1) / parts - 1;
	return sample == mean ? mean : mean + (sample - mean - 1) / parts + 1;
}

/* @first, doubled @times, up to @limit. */
static inline uint64_t lnet_backoff(uint64_t first, uint32_t times, uint64_t limit)
{
	if (!first)
		return 0;
	return times >= 64 || first > limit >> times ? limit : first << times;
}

#endif
