// SPDX-License-Identifier: GPL-2.0
/* The module parameters that stand for the host's settings, and acting on a change. */
#include <linux/module.h>
#include <lnet/parameter.h>
#include <lnet/setting_list.h>
#include <net/net_namespace.h>
#include <udsp/rule.h>

#include "lnet/setup/registry.h"
#include "lnet/topology/ageing.h"
#include "lnet/topology/route.h"

#define INDEX(name, ...) INDEX_##name,
enum {
	LNET_SETTINGS(INDEX)
};

void lnet_settings_changed(struct lnet *lnet, bool tell_peers)
{
	lockdep_assert_held(&lnet->mutex);
	if (tell_peers)
		lnet_announce(lnet);
	lnet_gateways_changed(lnet);
	lnet_ageing_schedule(lnet);
}

static void host_settings_changed(bool tell_peers)
{
	struct lnet *lnet;

	/* Parameters given at load are set before there is anything to look up. */
	if (THIS_MODULE->state != MODULE_STATE_LIVE)
		return;
	lnet = lnet_get(&init_net);
	if (!lnet)
		return;
	mutex_lock(&lnet->mutex);
	if (lnet->running)
		lnet_settings_changed(lnet, tell_peers);
	mutex_unlock(&lnet->mutex);
	lnet_put(lnet);
}

static int parse_portals(const char *text, s64 *value)
{
	struct lnet_text_error error;
	u64 portals = 0;

	if (!sysfs_streq(text, "none") &&
	    !udsp_portals_parse(&portals, text, strcspn(text, "\n"), &error))
		return -EINVAL;
	*value = portals;
	return 0;
}

static int set_parameter(const char *text, const struct kernel_param *parameter)
{
	struct lnet_setting_change change = { .type = parameter->arg };
	struct netlink_ext_ack extack = {};
	int result = change.type->flags & LNET_SETTING_PORTALS ?
			     parse_portals(text, &change.value) :
			     kstrtos64(text, 0, &change.value);

	if (result)
		return result;
	if (change.type->flags & LNET_SETTING_INVERTED)
		change.value = !change.value;
	else if (change.type->flags & LNET_SETTING_SWITCH)
		change.value = !!change.value;
	else if (change.type->flags & LNET_SETTING_LENIENT)
		change.value = lnet_parameter_clamp(parameter->name, change.value, change.type->min,
						    change.type->max);
	result = lnet_settings_change(&lnet_host_settings, &change, 1, &extack);
	if (result < 0) {
		pr_err("lnet: %s: %s\n", parameter->name, extack._msg);
		return result;
	}
	host_settings_changed(result);
	return 0;
}

static int get_parameter(char *text, const struct kernel_param *parameter)
{
	const struct lnet_setting_type *type = parameter->arg;
	char list[4 * LNET_PORTALS];
	s64 value = lnet_setting_read(&lnet_host_settings, type);

	if (!(type->flags & LNET_SETTING_PORTALS))
		return sprintf(text, "%lld\n",
			       type->flags & LNET_SETTING_INVERTED ? !value : value);
	return sprintf(text, "%s\n",
		       value ? udsp_portals_format(value, list, sizeof(list)) : "none");
}

static const struct kernel_param_ops setting_ops = { .set = set_parameter, .get = get_parameter };

#define PARAMETER(name, field, parameter, initial, min, max, flags, help)                   \
	module_param_cb(parameter, &setting_ops, (void *)&lnet_setting_types[INDEX_##name], \
			(LNET_SETTING_HIDDEN & (flags)) ? 0444 : 0644);                     \
	MODULE_PARM_DESC(parameter, help);
LNET_SETTINGS(PARAMETER)

static const char *const accept_modes[] = {
	[LNET_ACCEPT_SECURE] = "secure",
	[LNET_ACCEPT_ALL] = "all",
	[LNET_ACCEPT_NONE] = "none",
};

static struct lnet_accept_params accept = { .port = 988, .backlog = 127, .timeout = 5 };

static int set_accept_mode(const char *text, const struct kernel_param *parameter)
{
	int mode = sysfs_match_string(accept_modes, text);

	if (mode < 0)
		return mode;
	accept.mode = mode;
	return 0;
}

static int get_accept_mode(char *text, const struct kernel_param *parameter)
{
	return sprintf(text, "%s\n", accept_modes[accept.mode]);
}

static int get_bulk_port(char *text, const struct kernel_param *parameter)
{
	return sprintf(text, "%u\n", accept.bulk_port ?: accept.port);
}

static const struct kernel_param_ops mode_ops = { .set = set_accept_mode, .get = get_accept_mode };
static const struct kernel_param_ops bulk_ops = { .set = param_set_ushort, .get = get_bulk_port };

module_param_cb(accept, &mode_ops, NULL, 0444);
MODULE_PARM_DESC(accept, "Whose connections to accept: secure (ports below 1024), all or none");
module_param_named(accept_port, accept.port, ushort, 0444);
MODULE_PARM_DESC(accept_port, "The TCP port, which all nodes must share");
module_param_cb(accept_port_bulk, &bulk_ops, &accept.bulk_port, 0444);
MODULE_PARM_DESC(accept_port_bulk, "The TCP port for bulk connections; by default accept_port");
module_param_named(accept_backlog, accept.backlog, uint, 0444);
MODULE_PARM_DESC(accept_backlog, "Connections that may wait to be accepted");
module_param_named(accept_timeout, accept.timeout, uint, 0644);
MODULE_PARM_DESC(accept_timeout, "Seconds that a new connection has to introduce itself");

void lnet_accept_params(struct lnet_accept_params *params)
{
	*params = accept;
	params->bulk_port = accept.bulk_port ?: accept.port;
}
EXPORT_SYMBOL_GPL(lnet_accept_params);
