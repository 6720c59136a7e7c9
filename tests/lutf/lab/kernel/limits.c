// SPDX-License-Identifier: GPL-2.0
/* Makes the guest's RDMA devices report the limits of another, where those are lower. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static int requests = INT_MAX, pieces = INT_MAX;
module_param(requests, int, 0444);
MODULE_PARM_DESC(requests, "Work requests in a queue");
module_param(pieces, int, 0444);
MODULE_PARM_DESC(pieces, "Pieces of memory in a work request");

static int lower(struct ib_device *device)
{
	device->attrs.max_qp_wr = min(device->attrs.max_qp_wr, requests);
	device->attrs.max_send_sge = min(device->attrs.max_send_sge, pieces);
	return 0;
}

static struct ib_client client = { .name = "lab_limits", .add = lower };

static int __init limits_init(void)
{
	return ib_register_client(&client);
}

static void __exit limits_exit(void)
{
	ib_unregister_client(&client);
}

module_init(limits_init);
module_exit(limits_exit);
MODULE_DESCRIPTION("Lower limits for RDMA devices, in the LNet lab");
MODULE_LICENSE("GPL");
