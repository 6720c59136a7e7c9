// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <lnet/logic/silence.h>
#include <lnet/version.h>
#include <net/net_namespace.h>

#include "lnet/compat/compat.h"
#include "lnet/control/debugfs.h"
#include "lnet/control/family.h"
#include "lnet/monitor/device.h"
#include "lnet/portal/md.h"
#include "lnet/router/forward.h"
#include "lnet/setup/registry.h"
#include "lnet/topology/cache.h"
#include "lnet/transfer/request.h"

/* The logic that drivers share. */
EXPORT_SYMBOL(lnet_hdr_decode);
EXPORT_SYMBOL(lnet_hdr_encode);
EXPORT_SYMBOL(lnet_silence_step);
EXPORT_SYMBOL(lnet_nid_format);
EXPORT_SYMBOL(lnet_net_format);
EXPORT_SYMBOL(lnet_nid_is_valid);

/* A driver cannot load before this module has. */
static void configure_after_load(struct work_struct *work)
{
	struct netlink_ext_ack extack = {};
	int error = lnet_configure(
		&init_net, &(struct lnet_configuration){ .from_parameters = true }, &extack);

	if (error)
		pr_err("lnet: config_on_load: %s (%d)\n", extack._msg ?: "error", error);
	module_put(THIS_MODULE);
}

static DECLARE_WORK(configure_work, configure_after_load);

static int __init lnet_init(void)
{
	int error;

	lnet_wq = alloc_workqueue("lnet", WQ_MEM_RECLAIM | WQ_HIGHPRI | WQ_UNBOUND, 0);
	if (!lnet_wq)
		return -ENOMEM;
	error = lnet_partitions_init();
	if (error)
		goto destroy_workqueue;
	error = lnet_msg_cache_init(
		max(sizeof(struct lnet_request_msg), sizeof(struct lnet_forward)));
	if (error)
		goto exit_partitions;
	error = lnet_md_cache_init();
	if (error)
		goto exit_cache;
	error = lnet_peer_cache_init();
	if (error)
		goto exit_md_cache;
	error = lnet_devices_init();
	if (error)
		goto exit_peer_cache;
	error = lnet_registry_init();
	if (error)
		goto exit_devices;
	error = lnet_netlink_init();
	if (error)
		goto exit_registry;
	error = lnet_compat_init();
	if (error)
		goto exit_netlink;
	error = lnet_debugfs_init();
	if (error)
		goto exit_compat;

	if (lnet_config_on_load) {
		__module_get(THIS_MODULE);
		queue_work(system_dfl_wq, &configure_work);
	}
	return 0;

exit_compat:
	lnet_compat_exit();
exit_netlink:
	lnet_netlink_exit();
exit_registry:
	lnet_registry_exit();
exit_devices:
	lnet_devices_exit();
exit_peer_cache:
	lnet_peer_cache_exit();
exit_md_cache:
	lnet_md_cache_exit();
exit_cache:
	lnet_msg_cache_exit();
exit_partitions:
	lnet_partitions_exit();
destroy_workqueue:
	destroy_workqueue(lnet_wq);
	return error;
}

/* A running instance holds the module, so there is none. */
static void __exit lnet_exit(void)
{
	flush_work(&configure_work);
	lnet_debugfs_exit();
	lnet_compat_exit();
	lnet_netlink_exit();
	lnet_registry_exit();
	lnet_devices_exit();
	destroy_workqueue(lnet_wq);
	rcu_barrier();
	lnet_peer_cache_exit();
	lnet_md_cache_exit();
	lnet_msg_cache_exit();
	lnet_partitions_exit();
}

module_init(lnet_init);
module_exit(lnet_exit);
MODULE_DESCRIPTION("LNet, the network layer of Lustre");
MODULE_VERSION(LNET_RELEASE);
MODULE_LICENSE("GPL");
