// SPDX-License-Identifier: GPL-2.0
/* Checking and changing settings. */
#include <lnet/logic/settings.h>
#include <lnet/setting_list.h>

#include "lnet/base/instance.h"

/* Serialises changes to any instance's settings. Readers take no lock. */
static DEFINE_MUTEX(settings_lock);

#define INITIAL(name, field, parameter, initial, min, max, flags, help) \
	.field = (LNET_SETTING_INVERTED & (flags)) ? !(initial) : (initial),
struct lnet_settings lnet_host_settings = { LNET_SETTINGS(INITIAL) };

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
