/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU partition that Lustre is told to use for a NID. */
#ifndef LNET_LOGIC_NID_PARTITION_H
#define LNET_LOGIC_NID_PARTITION_H

#include <lnet/types.h>

/* Scales the top half of a multiplicative hash, so that neighbouring addresses spread evenly. */
static inline uint32_t lnet_nid_partition(uint64_t nid4, uint32_t partitions)
{
	return (nid4 * 0x61c8864680b583ebULL >> 32) * partitions >> 32;
}

#endif
