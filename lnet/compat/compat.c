// SPDX-License-Identifier: GPL-2.0
#include "lnet/compat/lctl/lctl.h"
#include "lnet/setup/registry.h"

struct lnet *lnet_host_enter(void)
{
	struct lnet *lnet;

	rcu_read_lock();
	lnet = lnet_host();
	if (lnet && !percpu_ref_tryget_live(&lnet->active))
		lnet = NULL;
	rcu_read_unlock();
	return lnet;
}

void lnet_host_leave(struct lnet *lnet)
{
	percpu_ref_put(&lnet->active);
}

int lnet_compat_init(void)
{
	int error = lnet_libcfs_init();

	if (error)
		return error;
	error = lnet_lctl_init();
	if (error)
		lnet_libcfs_exit();
	return error;
}

void lnet_compat_exit(void)
{
	lnet_lctl_exit();
	lnet_libcfs_exit();
}
