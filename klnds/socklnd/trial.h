/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a path new connections if one of them is dead, and the others are not. */
#ifndef SOCKLND_TRIAL_H
#define SOCKLND_TRIAL_H

#include "path.h"

/* For the path's work item, without the lock, after it has noted where each connection stands. */
void socklnd_trials_run(struct socklnd_path *path, u32 rtt_ms, u64 now);

#endif
