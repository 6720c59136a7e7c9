/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LNET_CORE_STATS_H
#define LNET_CORE_STATS_H

#include <linux/percpu.h>
#include <lnet/types.h>

struct lnet;

enum lnet_stat {
	LNET_STAT_MSGS_ALLOC,
	LNET_STAT_MSGS_MAX,
	LNET_STAT_RST_ALLOC,
	LNET_STAT_ERRORS,
	LNET_STAT_SEND_COUNT,
	LNET_STAT_RESEND_COUNT,
	LNET_STAT_RESPONSE_TIMEOUT_COUNT,
	LNET_STAT_FAILED_RESENDS,
	LNET_STAT_SUCCESSFUL_RESENDS,
	LNET_STAT_RECV_COUNT,
	LNET_STAT_ROUTE_COUNT,
	LNET_STAT_DROP_COUNT,
	LNET_STAT_SEND_LENGTH,
	LNET_STAT_RECV_LENGTH,
	LNET_STAT_ROUTE_LENGTH,
	LNET_STAT_DROP_LENGTH,
	/* Stock has none of these. */
	LNET_STAT_FAILOVERS,
	LNET_STAT_DUPLICATES,
	LNET_STAT_TAKEOVERS,
	LNET_STAT_SIGNALS_SENT,
	LNET_STAT_SIGNALS_RECEIVED,
	LNET_STAT_RECOVERY_PINGS,
	LNET_STAT_PROTOCOL_ERRORS,
	LNET_STAT_LIMIT_REFUSALS,
	/* Routing's. */
	LNET_STAT_MISSING_ACK_INQUIRIES,
	LNET_STAT_MISSING_ACKS_CHARGED,
	LNET_STAT_FORWARDS_RESCUED,
	LNET_STAT_FORWARDS_BALANCED,
	LNET_STAT_FORWARDS_BY_RULE,
	LNET_STAT_DISCOVERY_HOLDS,
	LNET_STAT_NACKS_SENT,
	LNET_STAT_NACKS_RECEIVED,
	LNET_STAT_ADVERTS_SENT,
	LNET_STAT_ADVERTS_ACCEPTED,
	LNET_STAT_ADVERTS_REPEATED,
	LNET_STAT_ADVERTS_REFUSED,
	LNET_STAT_BUFFER_DROPS,
	LNET_STAT_LOOP_DROPS,
	LNET_STAT_ASYMMETRIC_DROPS,
	/* One for each enum lnet_failure, from here on. */
	LNET_STAT_FAILURE,
	LNET_STATS = LNET_STAT_FAILURE + LNET_FAILURES
};

struct lnet_stats {
	u64 value[LNET_STATS];
};

#define lnet_stat_add(lnet, stat, n) this_cpu_add((lnet)->stats->value[stat], n)
#define lnet_stat_inc(lnet, stat) lnet_stat_add(lnet, stat, 1)

/* What became of a message at one interface. */
enum lnet_fate { LNET_SENT, LNET_RECEIVED, LNET_DROPPED, LNET_FATES };

void lnet_stats_read(struct lnet *lnet, struct lnet_stats *total);
/* The instance's, its NIs' and its peers'. The caller holds lnet->mutex. */
void lnet_stats_reset(struct lnet *lnet);

#endif
