/* SPDX-License-Identifier: GPL-2.0 */
/* Messages to 0@lo, and to this node's other NIDs, which never reach a network driver. */
#ifndef LNET_TRANSFER_LOOPBACK_H
#define LNET_TRANSFER_LOOPBACK_H

#include <lnet/driver.h>

extern const struct lnet_driver lnet_loopback_driver;

enum lnet_tx_status lnet_loopback_send(struct lnet_xfer *tx);
void lnet_loopback_resume(struct lnet_xfer *rx);

#endif
