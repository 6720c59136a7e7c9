/* SPDX-License-Identifier: GPL-2.0 */
/* An interface's paths. Holding a path's lock keeps it alive. */
#ifndef SOCKLND_TABLE_H
#define SOCKLND_TABLE_H

#include "path.h"

int socklnd_table_init(struct socklnd_iface *iface);
/* Stops every path, admits no new one, and waits until all are gone. */
void socklnd_table_drain(struct socklnd_iface *iface);
void socklnd_table_destroy(struct socklnd_iface *iface);

/*
 * The path, locked; or an ERR_PTR(). It may sleep only to @create one. sparse cannot follow a lock
 * that comes with a pointer, so callers __acquire() it once they have checked.
 */
struct socklnd_path *socklnd_table_lock(struct socklnd_iface *iface,
					const struct lnet_processid *id, bool create);
/* Frees a path that has no connection, from its work item, unless something has come up. */
void socklnd_table_retire(struct socklnd_path *path);
void socklnd_table_visit(struct lnet_iface *core, lnet_connection_visitor_t visit, void *context);

#endif
