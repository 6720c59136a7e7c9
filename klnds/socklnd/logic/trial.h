/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether one connection is dead while its path's others work, as when it is hashed to a dead member
 * of a bond. Times are milliseconds. A zeroed trial has not begun.
 */
#ifndef SOCKLND_LOGIC_TRIAL_H
#define SOCKLND_LOGIC_TRIAL_H

#include <lnet/types.h>

struct socklnd_trial {
	uint64_t probed_ms;
	uint32_t probes; /* since it was last heard */
	uint64_t shunned_ms; /* since when new messages are to take another connection; or 0 */
};

struct socklnd_trial_facts {
	uint64_t stuck_ms; /* for so long it has owed an acknowledgement */
	uint64_t quiet_ms; /* and for so long nothing has come */
	uint64_t proven_ms; /* another connection has delivered what it was given after this time */
	uint32_t rtt_ms; /* the longest of the path's */
	bool careful; /* a wrong verdict is costly, or likely */
};

enum socklnd_verdict {
	SOCKLND_TRIAL_WAIT,
	SOCKLND_TRIAL_PROBE, /* send it a packet that must be answered, and the others something */
	SOCKLND_TRIAL_DEAD,
};

LNET_C_BEGIN

enum socklnd_verdict socklnd_trial_step(struct socklnd_trial *trial,
					const struct socklnd_trial_facts *facts, uint64_t now_ms);

LNET_C_END

#endif
