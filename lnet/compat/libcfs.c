// SPDX-License-Identifier: GPL-2.0
/* Finding Lustre's libcfs.ko, which may load before this module, after it, or never. */
#include <linux/module.h>

#include "lnet/compat/parts.h"

struct module *lnet_libcfs_get(void)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobject = modules ? kset_find_obj(modules, "libcfs") : NULL;
	struct module *libcfs;

	if (!kobject)
		return NULL;
	libcfs = container_of(kobject, struct module_kobject, kobj)->mod;
	/* One that is still loading may yet fail, and go whoever holds it. */
	if (libcfs && (libcfs->state != MODULE_STATE_LIVE || !try_module_get(libcfs)))
		libcfs = NULL;
	kobject_put(kobject);
	return libcfs;
}

bool lnet_libcfs_parameter(const char *name, char *page)
{
	struct module *libcfs = lnet_libcfs_get();
	bool found = false;

	if (!libcfs)
		return false;
	kernel_param_lock(libcfs);
	for (unsigned int i = 0; !found && i < libcfs->num_kp; i++)
		found = !strcmp(libcfs->kp[i].name, name) &&
			libcfs->kp[i].ops->get(page, &libcfs->kp[i]) > 0;
	kernel_param_unlock(libcfs);
	module_put(libcfs);
	return found;
}
