// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/settings.h>

const char *lnet_settings_conflict(const lnet_linked_settings *settings)
{
    if (settings->budget_min > settings->budget_max)
        return "budget_min must not be above budget_max";
    if (settings->retry_count && !settings->health_sensitivity)
        return "retry_count must be 0 while health_sensitivity is 0";
    if (settings->transaction_timeout <= settings->retry_count)
        return "transaction_timeout must be above retry_count";
    return nullptr;
}
