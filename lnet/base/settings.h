/* SPDX-License-Identifier: GPL-2.0 */
/* Tunables. The host's are the module's parameters; a private instance starts with a copy. */
#ifndef LNET_BASE_SETTINGS_H
#define LNET_BASE_SETTINGS_H

#include <linux/compiler.h>
#include <linux/minmax.h>
#include <linux/types.h>

struct lnet_settings {
	u32 numa_range;
	u32 max_interfaces;
	u32 discovery_disabled;
	u32 drop_asym_route;
	u32 retry_count;
	u32 transaction_timeout;
	u32 health_sensitivity;
	u32 recovery_interval;
	u32 router_sensitivity;
	u32 response_tracking;
	u32 recovery_limit;
	u32 max_recovery_ping_interval;
	u32 lock_prim_nid;
	u32 fast_failover;
	u32 exactly_once;
	u32 max_peers;
	u32 peer_idle_timeout;
	u32 max_messages;
	u32 verify_peers;

	u32 overtaking;
	u32 reserved_connection;
	u32 receiver_windows;
	u64 window_portals;
	u32 default_window;
	u32 budget_min, budget_max;
	u32 target_delay_ms;
	u32 slot_timeout;

	s32 alive_router_check_interval;
	u32 router_ping_timeout;
	u32 avoid_asym_router_failure;
	u32 check_routers_before_use;
	u32 auto_down;
	u32 peer_buffer_credits;
	u32 route_min_health;
	u32 ack_routed_puts;
	u32 mr_forwarding; /* 0 off, 1 partial, 2 full */
	u32 origin_rules;
	u32 router_nacks;
	u32 router_adverts;
	u32 tiny_router_buffers, small_router_buffers, large_router_buffers; /* 0: the default */
};

extern struct lnet_settings lnet_host_settings;

struct lnet;
struct netlink_ext_ack;

/* One line of <lnet/setting_list.h>. */
struct lnet_setting_type {
	const char *name;
	size_t offset;
	s64 min, max;
	unsigned int flags;
};

extern const struct lnet_setting_type lnet_setting_types[];
extern const unsigned int lnet_nr_setting_types;

/* As `lnetctl set` and `global show` spell it. */
s64 lnet_setting_read(const struct lnet_settings *settings, const struct lnet_setting_type *type);

struct lnet_setting_change {
	const struct lnet_setting_type *type;
	s64 value;
};

/* All or nothing. Returns 1 if peers must be told, else 0 or an error. */
int lnet_settings_change(struct lnet_settings *settings, const struct lnet_setting_change *changes,
			 unsigned int count, struct netlink_ext_ack *extack);

#define lnet_setting(lnet, name) READ_ONCE((lnet)->settings->name)

static inline u32 lnet_settings_lnd_timeout(const struct lnet_settings *settings)
{
	return max(1U, (READ_ONCE(settings->transaction_timeout) - 1) /
			       (READ_ONCE(settings->retry_count) + 1));
}

#endif
