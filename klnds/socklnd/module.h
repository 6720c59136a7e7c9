/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOCKLND_MODULE_H
#define SOCKLND_MODULE_H

#include <linux/workqueue.h>

/* Connections run on the first. Paths and acceptors run on the second, and may wait for them. */
extern struct workqueue_struct *socklnd_io_wq, *socklnd_control_wq;

#endif
