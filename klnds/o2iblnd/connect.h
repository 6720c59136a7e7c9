/* SPDX-License-Identifier: GPL-2.0 */
/* Making connections, in both directions. */
#ifndef O2IB_CONNECT_H
#define O2IB_CONNECT_H

#include "path.h"

/* The listener's handler. An error makes the connection manager destroy @id. */
int o2ib_on_request(struct o2ib_device *device, struct rdma_cm_id *id,
		    const struct rdma_conn_param *request);

/* These are for the path's work. */
void o2ib_connect_take_callers(struct o2ib_path *path);
void o2ib_connect_advance(struct o2ib_path *path);
void o2ib_dial(struct o2ib_path *path);

static inline bool o2ib_should_dial(const struct o2ib_path *path)
{
	if (likely(o2ib_path_is_connected(path)))
		return path->reserved == O2IB_RESERVED_WANTED;
	return !o2ib_any_conn(&path->opening, false) && !list_empty(&path->queue);
}

#endif
