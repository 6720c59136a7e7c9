/* SPDX-License-Identifier: GPL-2.0 */
/* The settings that constrain each other, for the kernel and for lnetctl's checks. */
#ifndef LNET_LOGIC_SETTINGS_H
#define LNET_LOGIC_SETTINGS_H

#include <lnet/types.h>

struct lnet_linked_settings {
	uint32_t retry_count, transaction_timeout, health_sensitivity;
	uint32_t budget_min, budget_max;
};

LNET_C_BEGIN

/* Why they cannot hold together; NULL if they can. */
const char *lnet_settings_conflict(const struct lnet_linked_settings *settings);

LNET_C_END

#endif
