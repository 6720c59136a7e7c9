// SPDX-License-Identifier: GPL-2.0
/* The registry of drivers. */
#include <linux/kmod.h>

#include "lnet/topology/ni.h"

static DEFINE_MUTEX(drivers_lock);
static LIST_HEAD(drivers);

static struct lnet_driver *find_registered(u8 type)
{
	struct lnet_driver *driver;

	lockdep_assert_held(&drivers_lock);
	list_for_each_entry(driver, &drivers, node)
		if (driver->type == type)
			return driver;
	return NULL;
}

int lnet_driver_register(struct lnet_driver *driver)
{
	int error = 0;

	if (driver->type == LNET_TYPE_LO || driver->nr_options > LNET_DRIVER_OPTIONS_MAX ||
	    driver->nr_counters > LNET_DRIVER_COUNTERS_MAX)
		return -EINVAL;
	mutex_lock(&drivers_lock);
	if (find_registered(driver->type))
		error = -EEXIST;
	else
		list_add_tail(&driver->node, &drivers);
	mutex_unlock(&drivers_lock);
	return error;
}
EXPORT_SYMBOL(lnet_driver_register);

void lnet_driver_unregister(struct lnet_driver *driver)
{
	mutex_lock(&drivers_lock);
	list_del(&driver->node);
	mutex_unlock(&drivers_lock);
}
EXPORT_SYMBOL(lnet_driver_unregister);

static const struct lnet_driver *driver_get_loaded(u8 type)
{
	const struct lnet_driver *driver;

	mutex_lock(&drivers_lock);
	driver = find_registered(type);
	if (driver && !try_module_get(driver->owner))
		driver = NULL;
	mutex_unlock(&drivers_lock);
	return driver;
}

const struct lnet_driver *lnet_driver_get(u8 type)
{
	const struct lnet_driver *driver = driver_get_loaded(type);

	if (driver)
		return driver;
	request_module("lnet-driver-%u", type);
	return driver_get_loaded(type);
}

void lnet_driver_put(const struct lnet_driver *driver)
{
	module_put(driver->owner);
}
