// SPDX-License-Identifier: GPL-2.0
#include "trial.h"

namespace {

// Longer than a delayed acknowledgement.
constexpr uint64_t interval_ms = 100;
// Linux answers one probe in 500 ms. So a connection that only loses its large packets is heard.
constexpr uint32_t probes_needed = 6, probes_needed_if_reserved = 45;

} // namespace

socklnd_verdict socklnd_trial_step(socklnd_trial *trial, const socklnd_trial_facts *facts,
                                   uint64_t now_ms)
{
    // The margin is for TCP's coarse clock.
    if (facts->silent_ms < now_ms - trial->probed_ms + interval_ms / 2)
        trial->probes = 0;
    if (trial->probes
            ? now_ms < trial->probed_ms + interval_ms || facts->proven_ms < trial->probed_ms
            : facts->silent_ms < interval_ms + 2 * facts->rtt_ms)
        return SOCKLND_TRIAL_WAIT;
    if (trial->probes == (facts->reserved ? probes_needed_if_reserved : probes_needed))
        return SOCKLND_TRIAL_DEAD;
    trial->probes++;
    trial->probed_ms = now_ms;
    return SOCKLND_TRIAL_PROBE;
}
