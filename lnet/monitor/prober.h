/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where pings that ask "is it alive?" start, at one pace for the whole node. */
#ifndef LNET_MONITOR_PROBER_H
#define LNET_MONITOR_PROBER_H

#include "lnet/monitor/ping.h"

/* While probes wait, their kinds take turns, so that a flood of one starves no other. */
enum lnet_probe_kind {
	LNET_PROBE_DOUBT, /* messages are waiting for the verdict */
	LNET_PROBE_GATEWAY,
	LNET_PROBE_RECOVERY,
	LNET_PROBE_DEAD_PATH,
	LNET_PROBE_SPARE_PATH,
	LNET_PROBE_KINDS
};

/*
 * True if @probe has joined the queue: whatever keeps it in being is then begin()'s to let go. One
 * that is there already takes the earlier of its two kinds. Any context but an interrupt's.
 */
bool lnet_probe_ask(struct lnet *lnet, struct lnet_probe *probe, enum lnet_probe_kind kind);

int lnet_prober_create(struct lnet *lnet);
/* Sleeps. Once the instance has drained. */
void lnet_prober_destroy(struct lnet *lnet);

#endif
