/* SPDX-License-Identifier: GPL-2.0 */
/* Stock's tables in /sys/kernel/debug/lnet, for the instance that serves the reader's namespace. */
#ifndef LNET_CONTROL_DEBUGFS_H
#define LNET_CONTROL_DEBUGFS_H

#include <linux/types.h>

struct lnet;
struct seq_file;

struct lnet_table {
	const char *name;
	/* Under lnet->mutex. With @any_time, show() is also called when there is no @lnet. */
	void (*show)(struct seq_file *file, struct lnet *lnet);
	void (*reset)(struct lnet *lnet); /* what a write does; may be NULL */
	bool any_time;
};

/* Ends with one that has no name. */
extern const struct lnet_table lnet_tables[];

int lnet_debugfs_init(void);
void lnet_debugfs_exit(void);

#endif
