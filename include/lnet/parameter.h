/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LNET_PARAMETER_H
#define LNET_PARAMETER_H

#include <linux/kernel.h>

/* For a module parameter that stock does not check: a site's options must still load. */
static inline int lnet_parameter_clamp(const char *name, s64 value, int least, int most)
{
	const int nearest = clamp_t(s64, value, least, most);

	if (nearest != value)
		printk(KERN_WARNING KBUILD_MODNAME ": %s must be from %d to %d; using %d\n", name,
		       least, most, nearest);
	return nearest;
}

#endif
