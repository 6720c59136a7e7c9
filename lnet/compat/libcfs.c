// SPDX-License-Identifier: GPL-2.0
/* Living beside Lustre's libcfs.ko, which may load before this module, after it, or never. */
#include <linux/module.h>

#include "lnet/compat/parts.h"

bool lnet_libcfs_parameter(const char *name, char *page)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobject = modules ? kset_find_obj(modules, "libcfs") : NULL;
	struct module *libcfs;
	bool found = false;

	if (!kobject)
		return false;
	libcfs = container_of(kobject, struct module_kobject, kobj)->mod;
	if (libcfs && try_module_get(libcfs)) {
		kernel_param_lock(libcfs);
		for (unsigned int i = 0; !found && i < libcfs->num_kp; i++)
			found = !strcmp(libcfs->kp[i].name, name) &&
				libcfs->kp[i].ops->get(page, &libcfs->kp[i]) > 0;
		kernel_param_unlock(libcfs);
		module_put(libcfs);
	}
	kobject_put(kobject);
	return found;
}
