/* SPDX-License-Identifier: GPL-2.0 */
/* The listener that a namespace's interfaces share, and the connections it has yet to place. */
#ifndef SOCKLND_ACCEPTOR_H
#define SOCKLND_ACCEPTOR_H

#include "iface.h"

int socklnd_acceptor_join(struct socklnd_iface *iface, struct netlink_ext_ack *extack);
/* No connection reaches the interface after this. */
void socklnd_acceptor_leave(struct socklnd_iface *iface);

#endif
