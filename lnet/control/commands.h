/* SPDX-License-Identifier: GPL-2.0 */
/* Every command. LNET_NL_COMMAND(x) stands for `const struct lnet_nl_op lnet_nl_x`. */

/* Selection and fault rules */
LNET_NL_COMMAND(rule_add)
LNET_NL_COMMAND(rule_del)
LNET_NL_COMMAND(rule_move)
LNET_NL_COMMAND(rule_reset)
LNET_NL_COMMAND(rule_dump)
LNET_NL_COMMAND(explain)
LNET_NL_COMMAND(path_dump)

/* The core */
LNET_NL_COMMAND(configure)
LNET_NL_COMMAND(unconfigure)
LNET_NL_COMMAND(instance_get)
LNET_NL_COMMAND(settings_get)
LNET_NL_COMMAND(settings_set)
LNET_NL_COMMAND(stats_get)
LNET_NL_COMMAND(stats_reset)
LNET_NL_COMMAND(ni_add)
LNET_NL_COMMAND(ni_del)
LNET_NL_COMMAND(ni_set)
LNET_NL_COMMAND(ni_dump)
LNET_NL_COMMAND(peer_add)
LNET_NL_COMMAND(peer_del)
LNET_NL_COMMAND(peer_set)
LNET_NL_COMMAND(peer_dump)
LNET_NL_COMMAND(ping)
LNET_NL_COMMAND(discover)
LNET_NL_COMMAND(stage)
LNET_NL_COMMAND(commit)

/* Routing */
LNET_NL_COMMAND(route_add)
LNET_NL_COMMAND(route_del)
LNET_NL_COMMAND(route_set)
LNET_NL_COMMAND(route_dump)
LNET_NL_COMMAND(router_get)
LNET_NL_COMMAND(router_set)
