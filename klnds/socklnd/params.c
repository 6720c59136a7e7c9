// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <lnet/parameter.h>
#include <net/tcp.h>

#include "logic/link.h"
#include "params.h"

struct socklnd_params socklnd_params __read_mostly = {
	.sock_timeout = 50,
	.credits = 256,
	.peer_credits = 8,
	.peer_timeout = 180,
	.min_reconnectms = 1000,
	.max_reconnectms = 60000,
	.min_bulk = 1024,
	.zc_min_payload = 16384,
	.linger_us = 50,
	.round_robin = 1,
	.keepalive = 30,
	.keepalive_idle = 30,
	.keepalive_intvl = 5,
	.keepalive_count = 5,
	.max_ungreeted = 16384,
	.tos = -1,
};

struct ranged_param {
	int *value;
	int min, max;
};

static int set_ranged(const char *text, const struct kernel_param *kp)
{
	const struct ranged_param *param = kp->arg;
	int value;

	if (!text || kstrtoint(text, 0, &value))
		return -EINVAL;
	if (param->value == &socklnd_params.tos && (value < param->min || value > param->max)) {
		pr_err("ksocklnd: tos must be from %d to %d\n", param->min, param->max);
		return -EINVAL;
	}
	WRITE_ONCE(*param->value, lnet_parameter_clamp(kp->name, value, param->min, param->max));
	return 0;
}

static int get_ranged(char *buffer, const struct kernel_param *kp)
{
	const struct ranged_param *param = kp->arg;

	return sysfs_emit(buffer, "%d\n", READ_ONCE(*param->value));
}

static const struct kernel_param_ops ranged_ops = { .set = set_ranged, .get = get_ranged };

#define PARAM(name, min, max, mode, text)                                                    \
	static struct ranged_param name##_range = { (int *)&socklnd_params.name, min, max }; \
	module_param_cb(name, &ranged_ops, &name##_range, mode);                             \
	MODULE_PARM_DESC(name, text)

#define DAY 86400

PARAM(sock_timeout, 0, DAY, 0644, "seconds without progress that close a path; 0 for LNet's own");
PARAM(credits, 1, INT_MAX, 0444, "concurrent sends on an interface");
PARAM(peer_credits, 1, INT_MAX, 0444, "concurrent sends to one peer");
PARAM(peer_buffer_credits, 0, INT_MAX, 0444, "router buffers for one peer");
PARAM(peer_timeout, 0, INT_MAX, 0444, "seconds of silence after which a router doubts a peer");
PARAM(conns_per_peer, 0, SOCKLND_CONNS_PER_TYPE_MAX, 0644,
      "bulk connections each way; 0 goes by the link's speed");
PARAM(min_reconnectms, 0, INT_MAX, 0644, "first pause after a failure to connect");
PARAM(max_reconnectms, 0, INT_MAX, 0644, "longest pause after a failure to connect");
PARAM(min_bulk, 0, INT_MAX, 0644, "smallest frame for a bulk connection");
PARAM(zc_min_payload, 0, INT_MAX, 0644, "smallest payload to send without copying");
PARAM(tx_buffer_size, 0, INT_MAX, 0644, "socket send buffer; 0 lets TCP size it");
PARAM(rx_buffer_size, 0, INT_MAX, 0644, "socket receive buffer; 0 lets TCP size it");
PARAM(nagle, 0, INT_MAX, 0644, "use Nagle's algorithm");
PARAM(linger_us, 0, 10000, 0644, "longest wait of a small frame in a stream for the next");
PARAM(round_robin, 0, INT_MAX, 0644, "take equally loaded connections in turn");
PARAM(keepalive, 0, DAY, 0644, "idle seconds before a keepalive frame; 0 for none");
PARAM(keepalive_idle, 0, MAX_TCP_KEEPIDLE, 0644, "idle seconds before TCP probes; 0 for none");
PARAM(keepalive_intvl, 0, MAX_TCP_KEEPINTVL, 0644, "seconds between TCP's probes");
PARAM(keepalive_count, 0, MAX_TCP_KEEPCNT, 0644, "unanswered probes that close a connection");
PARAM(max_ungreeted, 1, INT_MAX, 0644, "connections in a namespace that have yet to say hello");
PARAM(tos, -1, 255, 0444, "IP type of service; -1 leaves it alone");

/* Sites' configuration files name these. */
#define OBSOLETE(name, value, mode)                        \
	static int name##_value = value;                   \
	module_param_named(name, name##_value, int, mode); \
	MODULE_PARM_DESC(name, "accepted, and without effect")

OBSOLETE(nscheds, 0, 0444);
OBSOLETE(nconnds, 4, 0444);
OBSOLETE(nconnds_max, 64, 0444);
OBSOLETE(typed_conns, 1, 0444);
OBSOLETE(eager_ack, 0, 0644);
OBSOLETE(enable_csum, 0, 0644);
OBSOLETE(inject_csum_error, 0, 0644);
OBSOLETE(enable_irq_affinity, 0, 0644);
OBSOLETE(nonblk_zcack, 1, 0644);
OBSOLETE(zc_recv, 0, 0644);
OBSOLETE(zc_recv_min_nfrags, 16, 0644);
OBSOLETE(backoff_init, 3, 0644);
OBSOLETE(backoff_max, 3, 0644);
OBSOLETE(protocol, 3, 0644);

module_param_named(skip_mr_route_setup, socklnd_params.skip_mr_route_setup, uint, 0444);
MODULE_PARM_DESC(skip_mr_route_setup, "leave IP routing and ARP settings alone");
