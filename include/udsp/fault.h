/* SPDX-License-Identifier: GPL-2.0 */
/* Fault rules: their arguments, and which of the messages that they match they act on. */
#ifndef UDSP_FAULT_H
#define UDSP_FAULT_H

#include <udsp/rule.h>

enum udsp_fault_argument {
	UDSP_RATE,
	UDSP_INTERVAL_S,
	UDSP_COUNT,
	UDSP_SEED,
	UDSP_LATENCY_MS, /* delay only */
	UDSP_RANDOM, /* this and the rest: drop only */
	UDSP_DROP_ALL,
	UDSP_FAILURES, /* a bit for each enum lnet_failure to pick from */
};

#define UDSP_FAULT_SECONDS_MAX 1000000U
#define UDSP_ALL_FAILURES ((1U << LNET_FAIL_ABANDONED) - (1U << LNET_FAIL_LOCAL_INTERRUPT))

/* Times are milliseconds on any one clock. */
struct udsp_schedule {
	uint64_t random;
	uint64_t seen, fired;
	uint64_t due, period_end; /* in messages for a rate, and in time for an interval */
};

LNET_C_BEGIN

/* These return what is wrong with the rule, or NULL. */
const char *udsp_drop_complete(struct udsp_rule *rule);
const char *udsp_delay_complete(struct udsp_rule *rule);

/* @entropy stands in for a seed that the rule does not have. */
void udsp_schedule_start(struct udsp_schedule *schedule, const struct udsp_rule *rule,
			 uint32_t entropy, uint64_t now);
/* A message has matched: does the rule act on it? */
bool udsp_schedule_fires(struct udsp_schedule *schedule, const struct udsp_rule *rule,
			 uint64_t now);
/* One of the rule's failures; LNET_FAIL_NONE if it has none. */
enum lnet_failure udsp_schedule_failure(struct udsp_schedule *schedule,
					const struct udsp_rule *rule);

LNET_C_END

#endif
