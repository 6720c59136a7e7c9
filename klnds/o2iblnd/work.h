/* SPDX-License-Identifier: GPL-2.0 */
/* What paths and connections do when woken, and the calls by which the core gives them work. */
#ifndef O2IB_WORK_H
#define O2IB_WORK_H

#include <linux/workqueue.h>
#include <lnet/driver.h>

void o2ib_path_work(struct work_struct *work);
void o2ib_conn_work(struct work_struct *work);

enum lnet_tx_status o2ib_send(struct lnet_xfer *xfer);
void o2ib_rx_resume(struct lnet_xfer *xfer);
void o2ib_probe(struct lnet_iface *iface, const struct lnet_nid *hop);
void o2ib_reset(struct lnet_iface *iface, const struct lnet_nid *hop);

#endif
