// SPDX-License-Identifier: GPL-2.0
/*
 * A bond over two RDMA devices keeps its hardware address when it fails over, so the connection
 * manager says nothing. Its IP address moves to the other device a little after the bond's event.
 */
#include "bond.h"

#include "device.h"

#define LOOK_INTERVAL (HZ / 10)
#define LOOKS 30

static atomic_t looks_left;

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static bool has_moved(const struct o2ib_device *device)
{
	union lnet_address address = lnet_address_of(&device->address, 0);
	struct rdma_cm_id *id =
		rdma_create_id(device->ns, ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	bool moved;

	if (IS_ERR(id))
		return false;
	moved = !rdma_bind_addr(id, (struct sockaddr *)&address) && id->device &&
		(id->device != device->ib || id->port_num != device->listener->port_num);
	rdma_destroy_id(id);
	return moved;
}

static void look_for_addresses(struct work_struct *work)
{
	o2ib_devices_rebind_if(has_moved);
	if (atomic_dec_if_positive(&looks_left) > 0)
		queue_delayed_work(system_dfl_wq, to_delayed_work(work), LOOK_INTERVAL);
}

static DECLARE_DELAYED_WORK(look, look_for_addresses);

static int on_net_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event == NETDEV_BONDING_FAILOVER) {
		atomic_set(&looks_left, LOOKS);
		queue_delayed_work(system_dfl_wq, &look, LOOK_INTERVAL);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = on_net_event };

int o2ib_bonds_init(void)
{
	return register_netdevice_notifier(&notifier);
}

void o2ib_bonds_exit(void)
{
	unregister_netdevice_notifier(&notifier);
	cancel_delayed_work_sync(&look);
}
