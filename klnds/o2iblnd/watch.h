/* SPDX-License-Identifier: GPL-2.0 */
/* What a path does as time passes: silence, timeouts and keepalives. For the path's work only. */
#ifndef O2IB_WATCH_H
#define O2IB_WATCH_H

#include "path.h"

void o2ib_watch(struct o2ib_path *path);
/* Sets the timer, or retires a path that has nothing left. */
void o2ib_watch_schedule(struct o2ib_path *path);

#endif
