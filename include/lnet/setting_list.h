/* SPDX-License-Identifier: GPL-2.0 */
/* Every setting, for the kernel and for lnetctl, in the order that `global show` has. */
#ifndef LNET_SETTING_LIST_H
#define LNET_SETTING_LIST_H

enum lnet_setting_flag {
	LNET_SETTING_STOCK = 0x1, /* stock's `global show` has it */
	LNET_SETTING_SWITCH = 0x2, /* any value but 0 means 1 */
	LNET_SETTING_INVERTED = 0x4, /* the field and the parameter say the opposite of the name */
	LNET_SETTING_OBSOLETE = 0x8, /* accepted, and left as it is */
	LNET_SETTING_HIDDEN = 0x10, /* only a parameter: another command shows and sets it */
	LNET_SETTING_PORTALS =
		0x20, /* a u64 with a bit for each portal, which users spell as a list */
	LNET_SETTING_LENIENT = 0x40, /* its parameter takes any number, as stock's does */
};

#define LNET_SETTING_MAX 0x7fffffff
/* A smaller max_interfaces means the default. */
#define LNET_INTERFACES_MIN 16
#define LNET_INTERFACES_DEFAULT 200

/* Lustre's request portals but for its locks': 6, 7, 12, 13, 23, 24, 26 and 28 to 32. */
#define LNET_REQUEST_PORTALS 0x1f58030c0LL

/* X(name, field of struct lnet_settings, module parameter, default, min, max, flags, help) */
/* clang-format off */
#define LNET_SETTINGS(X) \
	X(numa_range, numa_range, lnet_numa_range, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_STOCK | LNET_SETTING_LENIENT, \
	  "NUMA distances below this count as equal") \
	X(max_interfaces, max_interfaces, lnet_interfaces_max, LNET_INTERFACES_DEFAULT, 0, \
	  LNET_SETTING_MAX, LNET_SETTING_STOCK, "The most NIDs that this node or a peer may have") \
	X(discovery, discovery_disabled, lnet_peer_discovery_disabled, 1, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_STOCK | LNET_SETTING_SWITCH | LNET_SETTING_INVERTED, \
	  "Discovery of peers' NIDs") \
	X(drop_asym_route, drop_asym_route, lnet_drop_asym_route, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_STOCK | LNET_SETTING_SWITCH, \
	  "Drop what arrives through a router that no route names") \
	X(retry_count, retry_count, lnet_retry_count, 2, 0, LNET_SETTING_MAX, LNET_SETTING_STOCK, \
	  "How often a failed message is sent again") \
	X(transaction_timeout, transaction_timeout, lnet_transaction_timeout, 150, 1, 1000000, \
	  LNET_SETTING_STOCK | LNET_SETTING_LENIENT, \
	  "Seconds to wait for a response") \
	X(health_sensitivity, health_sensitivity, lnet_health_sensitivity, 100, 0, 1000, \
	  LNET_SETTING_STOCK, "The health that a failure costs") \
	X(recovery_interval, recovery_interval, lnet_recovery_interval, 1, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_STOCK | LNET_SETTING_OBSOLETE, "Obsolete: recovery backs off by itself") \
	X(router_sensitivity, router_sensitivity, router_sensitivity_percentage, 100, 0, 100, \
	  LNET_SETTING_STOCK, "No effect") \
	X(response_tracking, response_tracking, lnet_response_tracking, 3, 0, 3, \
	  LNET_SETTING_STOCK, "Time out responses to: 1 GETs, 2 PUTs, 3 both") \
	X(recovery_limit, recovery_limit, lnet_recovery_limit, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_STOCK | LNET_SETTING_LENIENT, \
	  "Seconds of silence that end a peer NI's recovery; 0 for never") \
	X(max_recovery_ping_interval, max_recovery_ping_interval, lnet_max_recovery_ping_interval, \
	  900, 1, LNET_SETTING_MAX, LNET_SETTING_STOCK, "The most seconds between recovery pings") \
	X(lock_prim_nid, lock_prim_nid, lock_prim_nid, 1, 0, 1, LNET_SETTING_LENIENT, \
	  "The first NID that Lustre names for a peer stays its primary") \
	X(fast_failover, fast_failover, fast_failover, 1, 0, 1, 0, \
	  "Leave a silent path as soon as the peer answers on another") \
	X(exactly_once, exactly_once, exactly_once, 1, 0, 1, 0, \
	  "Offer peers exactly-once delivery across failures") \
	X(max_peers, max_peers, max_peers, 1000000, 1, LNET_SETTING_MAX, 0, \
	  "The most peers to keep") \
	X(peer_idle_timeout, peer_idle_timeout, peer_idle_timeout, 3600, 0, 1000000, 0, \
	  "Idle seconds after which a learnt peer that no service knows is forgotten; 0 for never") \
	X(max_messages, max_messages, max_messages, 0, 0, LNET_SETTING_MAX, 0, \
	  "Beyond this many, none is parked and no answer queued; 0 for an eighth of memory") \
	X(verify_peers, verify_peers, verify_peers, 1, 0, 1, 0, \
	  "Believe a configured peer's NIDs only from its own addresses, or from a gateway") \
	X(overtaking, overtaking, overtaking, 1, 0, 1, 0, \
	  "Expedited messages pass ordinary ones") \
	X(reserved_connection, reserved_connection, reserved_connection, 1, 0, 1, 0, \
	  "Expedited messages get their own connection, from an NI that has a reserved_tos") \
	X(receiver_windows, receiver_windows, receiver_windows, 1, 0, 1, 0, \
	  "Set senders' windows, and keep to those that peers set") \
	X(window_portals, window_portals, window_portals, LNET_REQUEST_PORTALS, -__INT64_MAX__ - 1, \
	  __INT64_MAX__, LNET_SETTING_PORTALS, "The portals whose PUTs wait for a window, or none") \
	X(default_window, default_window, default_window, 4, 1, 8192, 0, \
	  "Requests in flight to a peer that has not set a window lately") \
	X(budget_min, budget_min, budget_min, 16, 1, 8192, 0, \
	  "The fewest requests that this node's senders share") \
	X(budget_max, budget_max, budget_max, 4096, 1, 8192, 0, \
	  "The most requests that this node's senders share") \
	X(target_delay_ms, target_delay_ms, target_delay_ms, 20, 1, 60000, 0, \
	  "The queueing delay that the budget aims at") \
	X(slot_timeout, slot_timeout, slot_timeout, 10, 1, 3600, 0, \
	  "Seconds for which a service may hold a request's slot") \
	X(alive_router_check_interval, alive_router_check_interval, alive_router_check_interval, \
	  60, -LNET_SETTING_MAX, 1000000, LNET_SETTING_LENIENT, \
	  "Seconds between checks of a gateway; 0 for none") \
	X(router_ping_timeout, router_ping_timeout, router_ping_timeout, 50, 0, 1000000, \
	  LNET_SETTING_LENIENT, "Seconds to wait for a gateway's answer") \
	X(avoid_asym_router_failure, avoid_asym_router_failure, avoid_asym_router_failure, 1, 0, \
	  LNET_SETTING_MAX, LNET_SETTING_SWITCH, \
	  "A route is down if its gateway has no interface up on the remote net") \
	X(check_routers_before_use, check_routers_before_use, check_routers_before_use, 0, 0, \
	  LNET_SETTING_MAX, LNET_SETTING_SWITCH, \
	  "A new gateway is down until it answers") \
	X(auto_down, auto_down, auto_down, 1, 0, LNET_SETTING_MAX, LNET_SETTING_SWITCH, \
	  "A neighbour is down when its driver says so") \
	X(peer_buffer_credits, peer_buffer_credits, peer_buffer_credits, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_LENIENT, \
	  "Router buffers for each neighbour, where its net sets none") \
	X(route_min_health, route_min_health, route_min_health, 1, 0, 1000, 0, \
	  "The health below which a gateway's interface counts as down") \
	X(ack_routed_puts, ack_routed_puts, ack_routed_puts, 0, 0, 1, 0, \
	  "Ask for an ACK on every routed PUT") \
	X(mr_forwarding, mr_forwarding, mr_forwarding, 1, 0, 2, 0, \
	  "A router picks the destination's interface: 0 never, 1 if it is unwell, 2 always") \
	X(origin_rules, origin_rules, origin_rules, 1, 0, 1, 0, \
	  "A router applies the rules that name a message's origin") \
	X(router_nacks, router_nacks, router_nacks, 1, 0, 1, 0, \
	  "A router tells the sender of what it could not deliver") \
	X(router_adverts, router_adverts, router_adverts, 1, 0, 1, 0, \
	  "A router advertises its neighbours' dead interfaces") \
	X(tiny_router_buffers, tiny_router_buffers, tiny_router_buffers, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_HIDDEN, "Router buffers for messages with no payload; 0 for the default") \
	X(small_router_buffers, small_router_buffers, small_router_buffers, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_HIDDEN, "Router buffers of one page; 0 for the default") \
	X(large_router_buffers, large_router_buffers, large_router_buffers, 0, 0, LNET_SETTING_MAX, \
	  LNET_SETTING_HIDDEN, "Router buffers of 1 MiB; 0 for the default")
/* clang-format on */

#endif
