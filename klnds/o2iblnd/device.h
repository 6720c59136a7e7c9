/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA device behind an IP address, and the LNet interfaces that use that address. */
#ifndef O2IB_DEVICE_H
#define O2IB_DEVICE_H

#include <lnet/address.h>
#include <linux/rhashtable-types.h>
#include <rdma/rdma_cm.h>

#include "logic/handshake.h"
#include "region.h"
#include "tunables.h"

/* One interface may be on several nets, which then share this. */
struct o2ib_device {
	struct list_head node;
	struct net *ns;
	struct lnet_nid address; /* its net does not count */
	struct delayed_work rebind;

	/* These change only while every port is closed and has no path. */
	struct rdma_cm_id *listener; /* NULL while the device is away */
	struct ib_device *ib;
	struct ib_pd *pd;
	struct o2ib_pool pool;
	struct ib_event_handler events;
	int ifindex;

	struct mutex ports_lock; /* changing @ports needs the global lock too */
	struct list_head ports;
};

/* The driver's side of an LNet interface. */
struct o2ib_port {
	struct lnet_iface *iface;
	struct o2ib_device *device;
	struct list_head node;
	struct o2ib_end end;
	struct rhashtable table; /* paths by NID */

	spinlock_t lock; /* guards the rest */
	bool open; /* paths may be made; when it is not, they close */
	bool stopped;
	struct list_head paths; /* until they are freed */
	wait_queue_head_t emptied;
};

int o2ib_port_start(struct lnet_iface *iface, struct netlink_ext_ack *extack);
void o2ib_port_stop(struct lnet_iface *iface);
void o2ib_port_release(struct lnet_iface *iface);

/* What the port offers the interface @nid. It must have a path, or be open under ports_lock. */
struct o2ib_terms o2ib_port_offer(const struct o2ib_port *port, const struct lnet_nid *nid);

/* Closes everything on the device, and looks for the address again. Any context. */
void o2ib_device_rebind(struct o2ib_device *device);
/* @has_moved may sleep, and sees only devices that are bound. */
void o2ib_devices_rebind_if(bool (*has_moved)(const struct o2ib_device *device));
void o2ib_devices_set_option(enum o2ib_option option, s32 value);

#endif
