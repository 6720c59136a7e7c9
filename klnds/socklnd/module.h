/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOCKLND_MODULE_H
#define SOCKLND_MODULE_H

#include <linux/jiffies.h>
#include <linux/workqueue.h>

/* Connections run on the first. Paths and acceptors run on the second, and may wait for them. */
extern struct workqueue_struct *socklnd_io_wq, *socklnd_control_wq;

/* The logic's clock. */
static inline u64 socklnd_now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

#endif
