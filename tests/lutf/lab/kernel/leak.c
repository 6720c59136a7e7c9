// SPDX-License-Identifier: GPL-2.0
/* Leaks memory as it loads, to show that the lab would notice. */
#include <linux/module.h>
#include <linux/slab.h>

static void *latest;

static int __init leak_init(void)
{
	/* Several, since a stale pointer on a stack can hide one. */
	for (int i = 0; i < 8; i++)
		WRITE_ONCE(latest, kzalloc(2048, GFP_KERNEL));
	return 0;
}

static void __exit leak_exit(void)
{
}

module_init(leak_init);
module_exit(leak_exit);
MODULE_DESCRIPTION("A memory leak, for the LNet lab's own test");
MODULE_LICENSE("GPL");
