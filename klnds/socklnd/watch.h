/* SPDX-License-Identifier: GPL-2.0 */
/* Watches a path for silence and for lack of progress, and keeps an idle one alive. */
#ifndef SOCKLND_WATCH_H
#define SOCKLND_WATCH_H

#include "path.h"

/* For the path's work item. Returns when to call again, or 0 if the path has nothing at all. */
u64 socklnd_watch_run(struct socklnd_path *path);
/* Asks for a sign of life on every connection that can send at once. The lock is held. */
void socklnd_watch_ask(struct socklnd_path *path);

void socklnd_probe(struct lnet_iface *core, const struct lnet_nid *hop);
void socklnd_reset(struct lnet_iface *core, const struct lnet_nid *hop);
void socklnd_count_packets(struct lnet_iface *core, const struct lnet_nid *hop,
			   struct lnet_packets *packets);

#endif
