// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "device.h"

#include <linux/rhashtable.h>
#include <rdma/ib_cache.h>

#include "connect.h"
#include "path.h"

#define LISTEN_BACKLOG 1024
#define REBIND_INTERVAL HZ

/* Guards the list, and serialises binding with interfaces' coming and going. */
static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);

static struct o2ib_port *first_port(struct o2ib_device *device)
{
	return list_first_entry(&device->ports, struct o2ib_port, node);
}

static void set_failed(struct o2ib_device *device, bool failed)
{
	struct o2ib_port *port;

	lockdep_assert_held(&device->ports_lock);
	list_for_each_entry(port, &device->ports, node)
		lnet_iface_set_fault(port->iface, failed);
}

static void check_link(struct o2ib_device *device)
{
	enum ib_port_state state = IB_PORT_DOWN;

	mutex_lock(&device->ports_lock);
	ib_get_cached_port_state(device->ib, device->listener->port_num, &state);
	set_failed(device, state != IB_PORT_ACTIVE);
	mutex_unlock(&device->ports_lock);
}

static void report_failure(struct o2ib_device *device)
{
	mutex_lock(&device->ports_lock);
	set_failed(device, true);
	mutex_unlock(&device->ports_lock);
}

static void on_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct o2ib_device *device = container_of(handler, struct o2ib_device, events);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		report_failure(device);
	else if (event->event == IB_EVENT_PORT_ERR || event->event == IB_EVENT_PORT_ACTIVE)
		check_link(device);
}

void o2ib_device_rebind(struct o2ib_device *device)
{
	mod_delayed_work(system_dfl_wq, &device->rebind, 0);
}

/* A device's removal waits until the listener is destroyed, so that goes last. */
static int on_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return o2ib_on_request(id->context, id, &event->param.conn);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		o2ib_device_rebind(id->context);
	return 0;
}

static bool can_register(const struct ib_device *ib)
{
	return (ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) &&
	       ib->attrs.max_fast_reg_page_list_len >= O2IB_REGION_PAGES_MIN;
}

static int bind_device(struct o2ib_device *device, struct netlink_ext_ack *extack)
{
	struct o2ib_port *port = first_port(device);
	union lnet_address address = lnet_address_of(&device->address, o2ib_params.service);
	struct rdma_cm_id *id;
	int err;

	lockdep_assert_held(&devices_lock);
	id = rdma_create_id(device->ns, on_listener_event, device, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_bind_addr(id, (struct sockaddr *)&address);
	if (err == -EADDRINUSE) {
		NL_SET_ERR_MSG(extack, "the RDMA service port is in use");
		goto destroy_id;
	}
	if (err || !id->device) {
		NL_SET_ERR_MSG(extack, "the interface has no RDMA device");
		err = err ?: -ENODEV;
		goto destroy_id;
	}
	if (!can_register(id->device)) {
		NL_SET_ERR_MSG(extack, "the RDMA device cannot fast-register 1 MiB");
		err = -EOPNOTSUPP;
		goto destroy_id;
	}

	device->pd = ib_alloc_pd(id->device, 0);
	err = PTR_ERR_OR_ZERO(device->pd);
	if (err)
		goto destroy_id;
	err = o2ib_pool_init(&device->pool, device->pd,
			     o2ib_option(port->iface, O2IB_OPT_POOL_SIZE));
	if (err)
		goto free_pd;
	err = rdma_listen(id, LISTEN_BACKLOG);
	if (err)
		goto free_pool;

	device->listener = id;
	device->ib = id->device;
	device->ifindex = READ_ONCE(port->iface->ifindex);
	INIT_IB_EVENT_HANDLER(&device->events, device->ib, on_device_event);
	ib_register_event_handler(&device->events);
	return 0;

free_pool:
	o2ib_pool_destroy(&device->pool);
free_pd:
	ib_dealloc_pd(device->pd);
destroy_id:
	rdma_destroy_id(id);
	return err;
}

static void unbind_device(struct o2ib_device *device)
{
	lockdep_assert_held(&devices_lock);
	if (!device->listener)
		return;
	ib_unregister_event_handler(&device->events);
	o2ib_pool_destroy(&device->pool);
	ib_dealloc_pd(device->pd);
	rdma_destroy_id(device->listener);
	device->listener = NULL;
}

/* Under ports_lock, so that a request being judged sees the device stay. */
static void set_open(struct o2ib_port *port, bool open)
{
	struct o2ib_path *path;

	mutex_lock(&port->device->ports_lock);
	spin_lock(&port->lock);
	WRITE_ONCE(port->open, open && !port->stopped);
	list_for_each_entry(path, &port->paths, node)
		o2ib_path_kick_if_live(path);
	spin_unlock(&port->lock);
	mutex_unlock(&port->device->ports_lock);
}

static bool has_paths(struct o2ib_port *port)
{
	bool any;

	spin_lock(&port->lock);
	any = !list_empty(&port->paths);
	spin_unlock(&port->lock);
	return any;
}

static void rebind(struct work_struct *work)
{
	struct o2ib_device *device = container_of(work, struct o2ib_device, rebind.work);
	struct o2ib_port *port;

	mutex_lock(&devices_lock);
	if (list_empty(&device->ports))
		goto unlock;
	if (device->listener) {
		pr_info("%s: %s went away or changed\n", lnet_nid_text(&device->address),
			device->ib->name);
		report_failure(device);
		list_for_each_entry(port, &device->ports, node)
			set_open(port, false);
		list_for_each_entry(port, &device->ports, node)
			wait_event(port->emptied, !has_paths(port));
		unbind_device(device);
	}
	if (bind_device(device, NULL)) {
		queue_delayed_work(system_dfl_wq, &device->rebind, REBIND_INTERVAL);
		goto unlock;
	}
	list_for_each_entry(port, &device->ports, node)
		set_open(port, true);
	check_link(device);
unlock:
	mutex_unlock(&devices_lock);
}

void o2ib_devices_rebind_if(bool (*has_moved)(const struct o2ib_device *device))
{
	struct o2ib_device *device;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node)
		if (device->listener && has_moved(device))
			o2ib_device_rebind(device);
	mutex_unlock(&devices_lock);
}

static struct o2ib_device *find_or_make(struct net *ns, const struct lnet_nid *address)
{
	struct o2ib_device *device;

	list_for_each_entry(device, &devices, node)
		if (net_eq(device->ns, ns) && lnet_nid_same_address(&device->address, address))
			return device;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return NULL;
	device->ns = ns;
	device->address = *address;
	INIT_DELAYED_WORK(&device->rebind, rebind);
	mutex_init(&device->ports_lock);
	INIT_LIST_HEAD(&device->ports);
	list_add(&device->node, &devices);
	return device;
}

static int join_device(struct o2ib_port *port, struct netlink_ext_ack *extack)
{
	struct o2ib_device *device;
	int err;

	lockdep_assert_held(&devices_lock);
	device = find_or_make(port->iface->ns, &port->iface->nid);
	if (!device)
		return -ENOMEM;
	port->device = device;
	mutex_lock(&device->ports_lock);
	list_add_tail(&port->node, &device->ports);
	mutex_unlock(&device->ports_lock);

	if (list_is_singular(&device->ports)) {
		err = bind_device(device, extack);
		if (err)
			return err;
	} else if (!device->listener) {
		NL_SET_ERR_MSG(extack, "the interface has no RDMA device");
		return -ENODEV;
	}
	if (ibdev_to_node(device->ib) != NUMA_NO_NODE)
		lnet_iface_place(port->iface, ibdev_to_node(device->ib));
	set_open(port, true);
	check_link(device);
	return 0;
}

static void leave_device(struct o2ib_port *port)
{
	struct o2ib_device *device = port->device;
	bool last;

	mutex_lock(&devices_lock);
	mutex_lock(&device->ports_lock);
	list_del(&port->node);
	mutex_unlock(&device->ports_lock);
	last = list_empty(&device->ports);
	if (last) {
		list_del(&device->node);
		unbind_device(device);
	}
	mutex_unlock(&devices_lock);
	if (last) {
		cancel_delayed_work_sync(&device->rebind);
		kfree(device);
	}
}

int o2ib_port_start(struct lnet_iface *iface, struct netlink_ext_ack *extack)
{
	struct o2ib_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;
	err = o2ib_path_table_init(&port->table);
	if (err) {
		kfree(port);
		return err;
	}
	o2ib_tunables_settle(iface);
	port->iface = iface;
	port->end.nid4 = o2ib_short_name(&iface->nid);
	port->end.stamp = div_u64(iface->incarnation, NSEC_PER_USEC);
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->paths);
	init_waitqueue_head(&port->emptied);
	iface->priv = port;

	mutex_lock(&devices_lock);
	err = join_device(port, extack);
	mutex_unlock(&devices_lock);
	if (err)
		o2ib_port_release(iface);
	return err;
}

void o2ib_port_stop(struct lnet_iface *iface)
{
	struct o2ib_port *port = iface->priv;

	spin_lock(&port->lock);
	WRITE_ONCE(port->stopped, true);
	spin_unlock(&port->lock);
	set_open(port, false);
}

void o2ib_port_release(struct lnet_iface *iface)
{
	struct o2ib_port *port = iface->priv;

	wait_event(port->emptied, !has_paths(port));
	if (port->device)
		leave_device(port);
	rhashtable_destroy(&port->table);
	kfree(port);
}

struct o2ib_terms o2ib_port_offer(const struct o2ib_port *port, const struct lnet_nid *nid)
{
	/* A queue pair has 2 x depth receives, those for NOOPs, and one for draining it. */
	int most = (port->device->ib->attrs.max_qp_wr - O2IB_NOOPS_MAX - 1) / 2;

	return (struct o2ib_terms){
		.ends = { .local = port->end, .remote.nid4 = o2ib_short_name(nid) },
		.depth = clamp(min(port->iface->tunables.peer_credits, most), O2IB_DEPTH_MIN,
			       O2IB_DEPTH_MAX),
		.max_fragments = O2IB_FRAGMENTS_MAX,
		.bundles = READ_ONCE(o2ib_params.bundle),
		.revokes = true,
	};
}

void o2ib_devices_set_option(enum o2ib_option option, s32 value)
{
	struct o2ib_device *device;
	struct o2ib_port *port;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node)
		list_for_each_entry(port, &device->ports, node)
			WRITE_ONCE(port->iface->options[option], value);
	mutex_unlock(&devices_lock);
}
