/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of numbers, such as [0,2-6/2], and the CPU partitions that are written with them. */
#ifndef LNET_COMPAT_NUMBERS_H
#define LNET_COMPAT_NUMBERS_H

#include <lnet/logic/nid.h>

struct lnet_cpu {
	int32_t node; /* -1 if it is offline */
	int32_t core; /* the same for the threads of one core */
	int32_t partition; /* the result; -1 for none */
};

LNET_C_BEGIN

/*
 * A bracketed list, one number, or a star for all from @min to @max. Writes the first @room values,
 * and returns how many there are; or -1.
 */
int64_t lnet_numbers_expand(const char *text, size_t length, uint32_t min, uint32_t max,
			    uint32_t *values, uint32_t room);

/* Applies cpu_npartitions and cpu_pattern to a machine. Returns how many partitions; or -1. */
int32_t lnet_partitions_plan(struct lnet_cpu *cpus, uint32_t nr_cpus, uint32_t wanted,
			     const char *pattern, size_t length, struct lnet_text_error *error);

LNET_C_END

#endif
