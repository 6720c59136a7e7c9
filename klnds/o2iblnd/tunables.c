// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "tunables.h"

#include <linux/moduleparam.h>
#include <lnet/parameter.h>

#include "device.h"
#include "logic/handshake.h"

#define PEER_CREDITS_MIN 8

struct o2ib_params o2ib_params = {
	.ipif_name = "ib0",
	.service = 987,
	.retry_count = 5,
	.rnr_retry_count = 6,
	.keepalive = 100,
	.use_privileged_port = 1,
	.bundle = 1,
};

static struct lnet_tunables default_tunables = {
	.peer_timeout = 180,
	.peer_credits = 8,
	.credits = 256,
};

static s32 defaults[O2IB_OPTIONS] = {
	[O2IB_OPT_MAP_ON_DEMAND] = 1,	[O2IB_OPT_POOL_SIZE] = 512,
	[O2IB_OPT_FLUSH_TRIGGER] = 384, [O2IB_OPT_FMR_CACHE] = 1,
	[O2IB_OPT_NTX] = 512,		[O2IB_OPT_CONNS_PER_PEER] = 1,
	[O2IB_OPT_TIMEOUT] = 50,	[O2IB_OPT_TOS] = -1,
	[O2IB_OPT_RESERVED_TOS] = -1,	[O2IB_OPT_SKIP_ROUTING] = LNET_UNSET,
};

static int nscheds, wrq_sge = 2, dev_failover, cksum;

static int set_up_to(const char *text, const struct kernel_param *param, int most)
{
	int value, err = kstrtoint(text, 0, &value);

	if (!err)
		WRITE_ONCE(*(int *)param->arg, lnet_parameter_clamp(param->name, value, 0, most));
	return err;
}

static int set_count(const char *text, const struct kernel_param *param)
{
	return set_up_to(text, param, INT_MAX);
}

static const struct kernel_param_ops param_ops_count = { .set = set_count, .get = param_get_uint };
#define param_check_count param_check_uint

#define PARAM(name, variable, type, mode, text)         \
	module_param_named(name, variable, type, mode); \
	MODULE_PARM_DESC(name, text)

PARAM(service, o2ib_params.service, uint, 0444, "RDMA port");
PARAM(ipif_name, o2ib_params.ipif_name, charp, 0444, "No effect: name the interface");
PARAM(ib_mtu, o2ib_params.ib_mtu, uint, 0444, "Path MTU, 256 to 4096; 0 for the route's");
PARAM(retry_count, o2ib_params.retry_count, count, 0644, "Retransmissions without an answer");
PARAM(rnr_retry_count, o2ib_params.rnr_retry_count, count, 0644, "Retries at a full receiver");
PARAM(keepalive, o2ib_params.keepalive, count, 0644, "Idle seconds before a keepalive; 0 for none");
PARAM(use_privileged_port, o2ib_params.use_privileged_port, int, 0644, "Dial from below 1024");
PARAM(require_privileged_port, o2ib_params.require_privileged_port, int, 0644,
      "Accept only from below 1024");
PARAM(use_fastreg_gaps, o2ib_params.use_fastreg_gaps, int, 0444,
      "Register scattered buffers exactly, where the device can");
PARAM(bundle, o2ib_params.bundle, int, 0644, "Offer to send small messages together");
PARAM(credits, default_tunables.credits, int, 0444, "Sends in flight on an interface");
PARAM(peer_credits, default_tunables.peer_credits, int, 0444, "Sends in flight to a peer");
PARAM(peer_buffer_credits, default_tunables.peer_buffer_credits, int, 0444,
      "Router buffers for a peer");
PARAM(peer_timeout, default_tunables.peer_timeout, int, 0444,
      "Seconds until a silent peer is down");
PARAM(peer_credits_hiw, defaults[O2IB_OPT_HIGH_WATER], int, 0444, "Credits to return unprompted");
PARAM(concurrent_sends, defaults[O2IB_OPT_CONCURRENT_SENDS], int, 0444,
      "Send buffers for a connection");
PARAM(conns_per_peer, defaults[O2IB_OPT_CONNS_PER_PEER], int, 0444, "Connections to dial");
PARAM(fmr_pool_size, defaults[O2IB_OPT_POOL_SIZE], int, 0444, "Idle memory regions to keep");
PARAM(tos, defaults[O2IB_OPT_TOS], int, 0444, "Type of service; -1 for the default");
PARAM(reserved_tos, defaults[O2IB_OPT_RESERVED_TOS], int, 0444,
      "That of reserved connections; -1 to open none");
PARAM(map_on_demand, defaults[O2IB_OPT_MAP_ON_DEMAND], int, 0444, "Obsolete");
PARAM(fmr_flush_trigger, defaults[O2IB_OPT_FLUSH_TRIGGER], int, 0444, "Obsolete");
PARAM(fmr_cache, defaults[O2IB_OPT_FMR_CACHE], int, 0444, "Obsolete");
PARAM(ntx, defaults[O2IB_OPT_NTX], int, 0444, "Obsolete");
PARAM(nscheds, nscheds, int, 0444, "Obsolete");
PARAM(wrq_sge, wrq_sge, int, 0444, "Obsolete");
PARAM(dev_failover, dev_failover, int, 0444, "Obsolete");
PARAM(cksum, cksum, int, 0644, "Obsolete");

static int set_timeout(const char *text, const struct kernel_param *param)
{
	int err = set_up_to(text, param, LNET_OPTION_TIMEOUT_MAX);

	if (!err)
		o2ib_devices_set_option(O2IB_OPT_TIMEOUT, defaults[O2IB_OPT_TIMEOUT]);
	return err;
}

unsigned int o2ib_default_timeout(void)
{
	return READ_ONCE(defaults[O2IB_OPT_TIMEOUT]);
}

module_param_call(timeout, set_timeout, param_get_int, &defaults[O2IB_OPT_TIMEOUT], 0644);
MODULE_PARM_DESC(timeout, "Seconds to wait for progress; 0 for LNet's lnd_timeout");

const struct lnet_driver_option o2ib_options[] = { LNET_O2IB_OPTIONS(LNET_OPTION_ENTRY) };

const char *const o2ib_counters[O2IB_COUNTERS] = {
	[O2IB_CONNECTIONS_OPENED] = "connections_opened",
	[O2IB_CONNECTIONS_CLOSED] = "connections_closed",
	[O2IB_DIALS_FAILED] = "dials_failed",
	[O2IB_REQUESTS_REJECTED] = "requests_rejected",
	[O2IB_PROTOCOL_ERRORS] = "protocol_errors",
	[O2IB_RESERVED_SENDS] = "reserved_sends",
};

int o2ib_params_check(void)
{
	unsigned int mtu = o2ib_params.ib_mtu;

	if (!o2ib_params.service || o2ib_params.service > U16_MAX) {
		pr_err("service must be 1 to 65535\n");
		return -EINVAL;
	}
	if (mtu && (!is_power_of_2(mtu) || mtu < 256 || mtu > 4096)) {
		pr_err("ib_mtu must be 0, 256, 512, 1024, 2048 or 4096\n");
		return -EINVAL;
	}
	for (int i = 0; i < O2IB_OPTIONS; i++) {
		const struct lnet_driver_option *option = &o2ib_options[i];

		if (defaults[i] == LNET_UNSET)
			continue;
		if (i != O2IB_OPT_TOS && i != O2IB_OPT_RESERVED_TOS) {
			defaults[i] = lnet_parameter_clamp(option->name, defaults[i], option->min,
							   option->max);
		} else if (defaults[i] < option->min || defaults[i] > option->max) {
			pr_err("%s must be %d to %d\n", option->name, option->min, option->max);
			return -EINVAL;
		}
	}
	return 0;
}

static void default_to(s32 *value, s32 fallback)
{
	if (*value == LNET_UNSET)
		*value = fallback;
}

/* In the exports of older releases, 0 asks for the default. */
static bool zero_is_unset(enum o2ib_option option)
{
	return option != O2IB_OPT_TIMEOUT && option != O2IB_OPT_SKIP_ROUTING &&
	       o2ib_options[option].min == 0;
}

void o2ib_tunables_settle(struct lnet_iface *iface)
{
	struct lnet_tunables *tunables = &iface->tunables;
	s32 *options = iface->options, depth;

	default_to(&tunables->peer_timeout, default_tunables.peer_timeout);
	default_to(&tunables->peer_credits, default_tunables.peer_credits);
	default_to(&tunables->peer_buffer_credits, default_tunables.peer_buffer_credits);
	default_to(&tunables->credits, default_tunables.credits);
	for (int i = 0; i < O2IB_OPTIONS; i++)
		if (options[i] == LNET_UNSET || (!options[i] && zero_is_unset(i)))
			options[i] = READ_ONCE(defaults[i]);

	tunables->credits = max(tunables->credits, O2IB_DEPTH_MIN);
	depth = clamp(tunables->peer_credits, PEER_CREDITS_MIN, O2IB_DEPTH_MAX);
	depth = min(depth, tunables->credits);
	tunables->peer_credits = depth;
	options[O2IB_OPT_HIGH_WATER] = clamp(options[O2IB_OPT_HIGH_WATER], depth / 2, depth - 1);
	options[O2IB_OPT_CONCURRENT_SENDS] =
		clamp(options[O2IB_OPT_CONCURRENT_SENDS] ?: depth, depth / 2, 2 * depth);
	options[O2IB_OPT_MAP_ON_DEMAND] = 1;
	options[O2IB_OPT_CONNS_PER_PEER] = max(options[O2IB_OPT_CONNS_PER_PEER], 1);
	/* Stock lacks it, so it is shown only if it was given, here or to the module. */
	if (options[O2IB_OPT_RESERVED_TOS] < 0 && defaults[O2IB_OPT_RESERVED_TOS] < 0)
		options[O2IB_OPT_RESERVED_TOS] = LNET_UNSET;
}
