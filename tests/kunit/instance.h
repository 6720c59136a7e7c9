/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture: an instance with only 0@lo in test->priv, which no namespace can see. */
#ifndef LNET_TESTS_INSTANCE_H
#define LNET_TESTS_INSTANCE_H

#include <kunit/test.h>
#include <net/net_namespace.h>

#include "lnet/setup/registry.h"

static inline int instance_init(struct kunit *test)
{
	struct lnet *lnet = lnet_instance_start(&init_net, false);

	test->priv = IS_ERR(lnet) ? NULL : lnet;
	return PTR_ERR_OR_ZERO(lnet);
}

static inline void instance_exit(struct kunit *test)
{
	if (test->priv)
		lnet_instance_stop(test->priv);
}

#endif
