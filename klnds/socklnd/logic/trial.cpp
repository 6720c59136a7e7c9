// SPDX-License-Identifier: GPL-2.0
#include "trial.h"

namespace {

// Both are longer than a delayed acknowledgement.
constexpr uint64_t first_wait_ms = 100, interval_ms = 50;
constexpr uint32_t probes_needed = 5;
// How far into the silence the last must have been sent. Linux answers one probe in 500 ms, so a
// connection that only loses its large packets is heard by then.
constexpr uint64_t limit_ms = 540;
// A peer that is short of memory or CPU can neglect one connection for seconds.
constexpr uint64_t careful_limit_ms = 4500;

} // namespace

socklnd_verdict socklnd_trial_step(socklnd_trial *trial, const socklnd_trial_facts *facts,
                                   uint64_t now_ms)
{
    const uint64_t silent_ms =
        facts->stuck_ms < facts->quiet_ms ? facts->stuck_ms : facts->quiet_ms;
    const uint64_t since_probe_ms = now_ms - trial->probed_ms;

    // Only progress ends that: the peer's retransmissions are heard though ours are lost.
    if (facts->stuck_ms < now_ms - trial->shunned_ms + first_wait_ms)
        trial->shunned_ms = 0;
    // The margin is for TCP's coarse clock.
    if (silent_ms < since_probe_ms + first_wait_ms / 2)
        trial->probes = 0;
    if (trial->probes ? since_probe_ms < interval_ms || facts->proven_ms < trial->probed_ms
                      : silent_ms < first_wait_ms + 2 * facts->rtt_ms)
        return SOCKLND_TRIAL_WAIT;
    if (trial->probes >= probes_needed && silent_ms >= since_probe_ms + limit_ms) {
        trial->shunned_ms = now_ms;
        if (!facts->careful || silent_ms >= careful_limit_ms)
            return SOCKLND_TRIAL_DEAD;
    }
    trial->probes++;
    trial->probed_ms = now_ms;
    return SOCKLND_TRIAL_PROBE;
}
