// SPDX-License-Identifier: GPL-2.0
/* LNet over InfiniBand and RoCE. docs/drivers.md describes it. */
#include <linux/module.h>
#include <lnet/version.h>

#include "bond.h"
#include "path.h"
#include "work.h"

#define LNET_TYPE_O2IB 5

static unsigned int timeout_of(const struct lnet_iface *iface)
{
	return o2ib_option(iface, O2IB_OPT_TIMEOUT);
}

static bool leaves_routing_alone(const struct lnet_iface *iface)
{
	return o2ib_option(iface, O2IB_OPT_SKIP_ROUTING) == 1;
}

static struct lnet_driver driver = {
	.owner = THIS_MODULE,
	.type = LNET_TYPE_O2IB,
	.large_nids = true,
	.small_nids_first = true, /* stock's RDMA protocol has no others */
	.options = o2ib_options,
	.nr_options = O2IB_OPTIONS,
	.counters = o2ib_counters,
	.nr_counters = O2IB_COUNTERS,
	.start = o2ib_port_start,
	.stop = o2ib_port_stop,
	.release = o2ib_port_release,
	.timeout = timeout_of,
	.default_timeout = o2ib_default_timeout,
	.leaves_routing_alone = leaves_routing_alone,
	.send = o2ib_send,
	.rx_resume = o2ib_rx_resume,
	.probe = o2ib_probe,
	.reset = o2ib_reset,
	.visit_connections = o2ib_paths_visit,
};

static int __init o2ib_init(void)
{
	int err = o2ib_params_check() ?: o2ib_regions_init();

	if (err)
		return err;
	err = o2ib_paths_init();
	if (err)
		goto exit_regions;
	err = o2ib_bonds_init();
	if (err)
		goto exit_paths;
	err = lnet_driver_register(&driver);
	if (err)
		goto exit_bonds;
	return 0;

exit_bonds:
	o2ib_bonds_exit();
exit_paths:
	o2ib_paths_exit();
exit_regions:
	o2ib_regions_exit();
	return err;
}

static void __exit o2ib_exit(void)
{
	lnet_driver_unregister(&driver);
	o2ib_bonds_exit();
	o2ib_paths_exit();
	o2ib_regions_exit();
}

module_init(o2ib_init);
module_exit(o2ib_exit);
MODULE_DESCRIPTION("LNet driver for InfiniBand and RoCE");
MODULE_VERSION(LNET_RELEASE);
MODULE_LICENSE("GPL");
MODULE_ALIAS_LNET_DRIVER(LNET_TYPE_O2IB);
