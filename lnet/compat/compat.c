// SPDX-License-Identifier: GPL-2.0
#include "lnet/compat/parts.h"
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
	int error = lnet_checksums_init();

	if (error)
		return error;
	error = lnet_ioctl_init();
	if (error)
		goto exit_checksums;
	error = lnet_lctl_init();
	if (error)
		goto exit_ioctl;
	return 0;

exit_ioctl:
	lnet_ioctl_exit();
exit_checksums:
	lnet_checksums_exit();
	return error;
}

void lnet_compat_exit(void)
{
	lnet_lctl_exit();
	lnet_ioctl_exit();
	lnet_checksums_exit();
}
