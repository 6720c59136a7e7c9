// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <lnet/version.h>

#include "buffer.h"
#include "iface.h"
#include "module.h"
#include "watch.h"
#include "params.h"
#include "receive.h"
#include "send.h"
#include "table.h"

#define SOCKLND_NET_TYPE 2

struct workqueue_struct *socklnd_io_wq __read_mostly, *socklnd_control_wq __read_mostly;

static bool leaves_routing_alone(const struct lnet_iface *iface)
{
	return socklnd_params.skip_mr_route_setup ||
	       READ_ONCE(iface->options[SOCKLND_OPTION_SKIP_ROUTING]) == 1;
}

static struct lnet_driver socklnd_driver = {
	.owner = THIS_MODULE,
	.type = SOCKLND_NET_TYPE,
	.large_nids = true,
	.dials_itself = true,
	.options = socklnd_options,
	.nr_options = SOCKLND_OPTIONS,
	.counters = socklnd_counter_names,
	.nr_counters = SOCKLND_COUNTERS,
	.start = socklnd_iface_start,
	.stop = socklnd_iface_stop,
	.release = socklnd_iface_release,
	.timeout = socklnd_iface_timeout,
	.default_timeout = socklnd_default_timeout,
	.leaves_routing_alone = leaves_routing_alone,
	.send = socklnd_send,
	.rx_resume = socklnd_rx_resume,
	.probe = socklnd_probe,
	.reset = socklnd_reset,
	.visit_connections = socklnd_table_visit,
	.count_packets = socklnd_count_packets,
};

static int __init socklnd_init(void)
{
	int error = -ENOMEM;

	socklnd_io_wq = alloc_workqueue("socklnd_io", WQ_MEM_RECLAIM | WQ_PERCPU, 0);
	if (!socklnd_io_wq)
		return error;
	socklnd_control_wq = alloc_workqueue("socklnd_control", WQ_MEM_RECLAIM | WQ_PERCPU, 0);
	if (!socklnd_control_wq)
		goto destroy_io;
	error = lnet_driver_register(&socklnd_driver);
	if (error)
		goto destroy_control;
	return 0;

destroy_control:
	destroy_workqueue(socklnd_control_wq);
destroy_io:
	destroy_workqueue(socklnd_io_wq);
	return error;
}

static void __exit socklnd_exit(void)
{
	lnet_driver_unregister(&socklnd_driver);
	destroy_workqueue(socklnd_control_wq);
	destroy_workqueue(socklnd_io_wq);
	socklnd_buffers_free();
	/* A listener's callback may still be on its way out. */
	synchronize_rcu();
}

module_init(socklnd_init);
module_exit(socklnd_exit);

MODULE_DESCRIPTION("LNet over TCP");
MODULE_VERSION(LNET_RELEASE);
MODULE_LICENSE("GPL");
MODULE_ALIAS_LNET_DRIVER(SOCKLND_NET_TYPE);
