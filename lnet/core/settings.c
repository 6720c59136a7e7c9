// SPDX-License-Identifier: GPL-2.0
/* Checking and changing settings, and the module parameters that stand for the host's. */
#include <linux/module.h>
#include <lnet/driver.h>
#include <lnet/logic/settings.h>
#include <lnet/setting_list.h>
#include <net/net_namespace.h>
#include <udsp/rule.h>

#include "lnet/core/instance.h"
#include "lnet/peer/ageing.h"
#include "lnet/routing/routing.h"

/* Serialises changes to any instance's settings. Readers take no lock. */
static DEFINE_MUTEX(settings_lock);

#define INITIAL(name, field, parameter, initial, min, max, flags, help) \
	.field = (LNET_SETTING_INVERTED & (flags)) ? !(initial) : (initial),
struct lnet_settings lnet_host_settings = { LNET_SETTINGS(INITIAL) };

#define INDEX(name, ...) INDEX_##name,
enum {
	LNET_SETTINGS(INDEX)
};

#define TYPE(name, field, parameter, initial, min, max, flags, help) \
	{ #name, offsetof(struct lnet_settings, field), min, max, flags },
const struct lnet_setting_type lnet_setting_types[] = { LNET_SETTINGS(TYPE) };
const unsigned int lnet_nr_setting_types = ARRAY_SIZE(lnet_setting_types);

static s32 *field_of(const struct lnet_settings *settings, const struct lnet_setting_type *type)
{
	return (void *)settings + type->offset;
}

static u64 *portals_of(const struct lnet_settings *settings, const struct lnet_setting_type *type)
{
	return (void *)settings + type->offset;
}

s64 lnet_setting_read(const struct lnet_settings *settings, const struct lnet_setting_type *type)
{
	s64 value = type->flags & LNET_SETTING_PORTALS ? READ_ONCE(*portals_of(settings, type)) :
							 (s64)READ_ONCE(*field_of(settings, type));

	return type->flags & LNET_SETTING_INVERTED ? !value : value;
}

static int store(struct lnet_settings *settings, const struct lnet_setting_change *change,
		 struct netlink_ext_ack *extack)
{
	const struct lnet_setting_type *type = change->type;
	s32 *field = field_of(settings, type);

	if (change->value < type->min || change->value > type->max) {
		NL_SET_ERR_MSG(extack, "the value is out of range");
		return -EINVAL;
	}
	if (type->flags & LNET_SETTING_OBSOLETE) {
		if (change->value != *field)
			pr_notice_once("lnet: %s is obsolete, and has no effect\n", type->name);
	} else if (type->flags & LNET_SETTING_PORTALS) {
		*portals_of(settings, type) = change->value;
	} else if (type->flags & LNET_SETTING_INVERTED) {
		*field = !change->value;
	} else {
		*field = type->flags & LNET_SETTING_SWITCH ? !!change->value : change->value;
	}
	return 0;
}

static int reconcile(struct lnet_settings *new, const struct lnet_settings *old,
		     struct netlink_ext_ack *extack)
{
	const char *conflict;

	if (new->max_interfaces < LNET_INTERFACES_MIN)
		new->max_interfaces = LNET_INTERFACES_DEFAULT;
	if (old->health_sensitivity && !new->health_sensitivity)
		new->retry_count = 0;

	conflict = lnet_settings_conflict(&(struct lnet_linked_settings){
		.retry_count = new->retry_count,
		.transaction_timeout = new->transaction_timeout,
		.health_sensitivity = new->health_sensitivity,
		.budget_min = new->budget_min,
		.budget_max = new->budget_max,
	});
	if (conflict && extack)
		extack->_msg = conflict;
	return conflict ? -EINVAL : 0;
}

/* What a ping's reply tells peers of the settings. */
static unsigned int announced(const struct lnet_settings *settings)
{
	return settings->discovery_disabled | settings->exactly_once << 1 |
	       settings->router_nacks << 2 | settings->router_adverts << 3 |
	       settings->receiver_windows << 4 | settings->reserved_connection << 5;
}

int lnet_settings_change(struct lnet_settings *settings, const struct lnet_setting_change *changes,
			 unsigned int count, struct netlink_ext_ack *extack)
{
	struct lnet_settings new;
	unsigned int i;
	int result = 0;

	mutex_lock(&settings_lock);
	new = *settings;
	for (i = 0; i < count && !result; i++)
		result = store(&new, &changes[i], extack);
	if (!result)
		result = reconcile(&new, settings, extack);
	if (!result) {
		result = announced(&new) != announced(settings);
		for (i = 0; i < lnet_nr_setting_types; i++) {
			const struct lnet_setting_type *type = &lnet_setting_types[i];

			if (type->flags & LNET_SETTING_PORTALS)
				WRITE_ONCE(*portals_of(settings, type), *portals_of(&new, type));
			else if (*field_of(settings, type) != *field_of(&new, type))
				WRITE_ONCE(*field_of(settings, type), *field_of(&new, type));
		}
	}
	mutex_unlock(&settings_lock);
	return result;
}

void lnet_settings_changed(struct lnet *lnet, bool tell_peers)
{
	lockdep_assert_held(&lnet->mutex);
	if (tell_peers)
		lnet_announce(lnet);
	lnet_routing_gateway_changed(lnet);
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
	u64 portals;

	if (!(type->flags & LNET_SETTING_PORTALS))
		return sprintf(text, "%d\n", READ_ONCE(*field_of(&lnet_host_settings, type)));
	portals = lnet_setting_read(&lnet_host_settings, type);
	return sprintf(text, "%s\n",
		       portals ? udsp_portals_format(portals, list, sizeof(list)) : "none");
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
