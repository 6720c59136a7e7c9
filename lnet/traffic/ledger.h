/* SPDX-License-Identifier: GPL-2.0 */
/* Which sequence numbers of a run have arrived. All zeroes is an empty ledger. */
#ifndef LNET_TRAFFIC_LEDGER_H
#define LNET_TRAFFIC_LEDGER_H

#include <lnet/types.h>

#define TRAFFIC_GAPS 1023

struct traffic_gap {
	uint64_t first, end;
};

struct traffic_ledger {
	uint64_t next; /* one past the highest that arrived */
	uint32_t gap_count;
	struct traffic_gap gaps[TRAFFIC_GAPS]; /* ascending; the oldest gives way to a new one */
};

LNET_C_BEGIN

/* Takes the low half of a sequence number. False if it had arrived before. */
bool traffic_ledger_enter(struct traffic_ledger *ledger, uint32_t low_half);

LNET_C_END

#endif
