/* SPDX-License-Identifier: GPL-2.0 */
/* Blame and recovery. Times are milliseconds on any one clock. */
#ifndef LNET_LOGIC_HEALTH_H
#define LNET_LOGIC_HEALTH_H

#include <lnet/types.h>

struct lnet_blame {
	bool local, remote;
	bool resend; /* stock would try again */
};

struct lnet_recovery_limits {
	uint32_t max_interval_s;
	uint32_t limit_s; /* 0: for ever */
};

struct lnet_recovery {
	uint64_t next_ping;
	uint32_t ping_count;
	bool aged_out;
	bool settled; /* it has backed off all the way */
};

/* What is known of an interface when its ping falls due. */
struct lnet_recovery_facts {
	uint64_t last_heard;
	uint64_t last_used; /* when a message last went to any NID of its peer; 0 for never */
	int32_t health;
	bool local;
	bool ever_heard;
	bool down; /* its status, where its peer has other NIs that would hide its return */
};

enum lnet_recovery_step {
	LNET_RECOVERY_PING,
	LNET_RECOVERY_WAIT, /* until next_ping */
	LNET_RECOVERY_END,
};

/* Spreads out the pings of those that have backed off all the way. */
struct lnet_rota {
	uint64_t last_turn_us; /* the latest that is scheduled */
	uint32_t settled;
};

/* A bucket of tokens, for probes of all kinds. */
struct lnet_pacer {
	uint64_t drained_at_us;
};

/* With a burst, still under 200 in any second. */
#define LNET_PROBES_PER_S 175
#define LNET_PROBE_BURST 20

LNET_C_BEGIN

struct lnet_blame lnet_failure_blame(enum lnet_failure failure);
const char *lnet_failure_name(enum lnet_failure failure);

/* False if the interface is not worth recovering. */
bool lnet_recovery_begin(struct lnet_recovery *recovery, const struct lnet_recovery_facts *facts,
			 const struct lnet_recovery_limits *limits, uint64_t now);
enum lnet_recovery_step lnet_recovery_next(struct lnet_recovery *recovery, struct lnet_rota *rota,
					   const struct lnet_recovery_facts *facts,
					   const struct lnet_recovery_limits *limits, uint64_t now);
/* A ping succeeded, a message came, or the link came up. */
void lnet_recovery_hasten(struct lnet_recovery *recovery, struct lnet_rota *rota, uint64_t now);
void lnet_recovery_end(struct lnet_recovery *recovery, struct lnet_rota *rota);
/* How long until a ping may go. */
uint32_t lnet_pacer_delay(const struct lnet_pacer *pacer, uint64_t now);
void lnet_pacer_count(struct lnet_pacer *pacer, uint64_t now);

LNET_C_END

#endif
