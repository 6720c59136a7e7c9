/* SPDX-License-Identifier: GPL-2.0 */
/* Finds each transfer its connection, and holds it until there is one. */
#ifndef SOCKLND_SEND_H
#define SOCKLND_SEND_H

#include "path.h"

enum lnet_tx_status socklnd_send(struct lnet_xfer *xfer);
/* For the path's work item: passes on the waiting transfers that have a connection now. */
void socklnd_send_waiting(struct socklnd_path *path);
/* The same: fails those that have not begun, and are cancelled or past their deadline. */
void socklnd_send_expire(struct socklnd_path *path);
/* The peer has read the spliced transfers with these cookies. -EPROTO if one is unknown. */
int socklnd_send_acknowledged(struct socklnd_path *path, const struct socklnd_cookies *cookies);

#endif
