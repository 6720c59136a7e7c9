// SPDX-License-Identifier: GPL-2.0
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

#include "acceptor.h"
#include "iface.h"
#include "params.h"
#include "table.h"

const struct lnet_driver_option socklnd_options[] = { LNET_TCP_OPTIONS(LNET_OPTION_ENTRY) };

const char *const socklnd_counter_names[SOCKLND_COUNTERS] = {
	[SOCKLND_CONNECTIONS] = "connections",
	[SOCKLND_ACCEPTED] = "accepted",
	[SOCKLND_DIALLED] = "dialled",
	[SOCKLND_DIAL_FAILURES] = "dial_failures",
	[SOCKLND_REJECTED_GARBAGE] = "rejected_garbage",
	[SOCKLND_REJECTED_TRUNCATED] = "rejected_truncated",
	[SOCKLND_REJECTED_SILENT] = "rejected_silent",
	[SOCKLND_REJECTED_INSECURE] = "rejected_insecure",
	[SOCKLND_REJECTED_WRONG_NID] = "rejected_wrong_nid",
	[SOCKLND_REJECTED_OVERFLOW] = "rejected_overflow",
	[SOCKLND_PROTOCOL_ERRORS] = "protocol_errors",
	[SOCKLND_TIMEOUTS] = "timeouts",
	[SOCKLND_PATHS_ABANDONED] = "paths_abandoned",
	[SOCKLND_PROBES] = "probes",
	[SOCKLND_ZERO_COPY_SENDS] = "zero_copy_sends",
	[SOCKLND_RESERVED_SENDS] = "reserved_sends",
};
static_assert(SOCKLND_COUNTERS <= LNET_DRIVER_COUNTERS_MAX);

/* In Mbit/s, or 0. */
static u32 link_speed(const struct lnet_iface *core)
{
	struct ethtool_link_ksettings settings;
	struct net_device *dev;
	u32 speed = 0;

	rtnl_lock();
	dev = __dev_get_by_index(core->ns, READ_ONCE(core->ifindex));
	if (dev && !__ethtool_get_link_ksettings(dev, &settings) &&
	    settings.base.speed != (u32)SPEED_UNKNOWN)
		speed = settings.base.speed;
	rtnl_unlock();
	return speed;
}

static void set_default(s32 *value, s32 fallback)
{
	if (*value == LNET_UNSET)
		*value = fallback;
}

static void apply_defaults(struct socklnd_iface *iface)
{
	struct lnet_iface *core = iface->core;
	struct lnet_tunables *tunables = &core->tunables;
	s32 *options = core->options;

	set_default(&tunables->credits, socklnd_params.credits);
	set_default(&tunables->peer_credits, socklnd_params.peer_credits);
	set_default(&tunables->peer_buffer_credits, socklnd_params.peer_buffer_credits);
	set_default(&tunables->peer_timeout, socklnd_params.peer_timeout);
	tunables->peer_credits = min(tunables->peer_credits, tunables->credits);

	iface->default_conns = READ_ONCE(socklnd_params.conns_per_peer);
	if (!iface->default_conns)
		iface->default_conns = socklnd_conns_for_speed(link_speed(core));
	options[SOCKLND_OPTION_CONNS_PER_PEER] = socklnd_iface_conns_per_peer(iface);
	set_default(&options[SOCKLND_OPTION_TOS], socklnd_params.tos);
	/* A full export spells the default out, and it must go on following the parameter. */
	if (options[SOCKLND_OPTION_TIMEOUT] == socklnd_default_timeout())
		options[SOCKLND_OPTION_TIMEOUT] = LNET_UNSET;
}

int socklnd_iface_start(struct lnet_iface *core, struct netlink_ext_ack *extack)
{
	struct socklnd_iface *iface;
	int error;

	iface = kzalloc(sizeof(*iface), GFP_KERNEL);
	if (!iface)
		return -ENOMEM;
	iface->core = core;
	core->priv = iface;
	atomic64_set(&iface->incarnation, core->incarnation);
	apply_defaults(iface);

	error = socklnd_table_init(iface);
	if (error)
		goto free;
	error = socklnd_acceptor_join(iface, extack);
	if (error)
		goto destroy_table;
	return 0;

destroy_table:
	socklnd_table_destroy(iface);
free:
	core->priv = NULL;
	kfree(iface);
	return error;
}

void socklnd_iface_stop(struct lnet_iface *core)
{
	socklnd_acceptor_leave(core->priv);
	socklnd_table_drain(core->priv);
}

void socklnd_iface_release(struct lnet_iface *core)
{
	socklnd_table_destroy(core->priv);
	kfree(core->priv);
}

unsigned int socklnd_default_timeout(void)
{
	return READ_ONCE(socklnd_params.sock_timeout);
}

unsigned int socklnd_iface_timeout(const struct lnet_iface *core)
{
	s32 seconds = READ_ONCE(core->options[SOCKLND_OPTION_TIMEOUT]);

	return seconds == LNET_UNSET ? socklnd_default_timeout() : seconds;
}

unsigned int socklnd_iface_timeout_ms(const struct socklnd_iface *iface)
{
	unsigned int seconds = socklnd_iface_timeout(iface->core);

	return (seconds ?: lnet_iface_default_timeout(iface->core)) * MSEC_PER_SEC;
}

unsigned int socklnd_iface_conns_per_peer(const struct socklnd_iface *iface)
{
	s32 conns = READ_ONCE(iface->core->options[SOCKLND_OPTION_CONNS_PER_PEER]);

	return conns > 0 ? conns : iface->default_conns;
}
