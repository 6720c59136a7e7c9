// SPDX-License-Identifier: GPL-2.0
#include "silence.h"

namespace {

// Until one has been measured.
constexpr uint32_t assumed_rtt_us = 100'000;

socklnd_liveness judge(const socklnd_silence &silence, const socklnd_sample &sample)
{
    const uint32_t rtt_ms = (silence.rtt_us ? silence.rtt_us : assumed_rtt_us) / 1000;

    if (silence.quiet_ms >= sample.limit_ms + 4 * rtt_ms)
        return SOCKLND_SILENT;
    return silence.quiet_ms > rtt_ms ? SOCKLND_QUIET : SOCKLND_ALIVE;
}

} // namespace

socklnd_liveness socklnd_silence_step(socklnd_silence *silence, const socklnd_sample *sample,
                                      uint64_t now_ms)
{
    if (sample->rtt_us)
        silence->rtt_us = sample->rtt_us;
    if (!sample->outstanding) {
        silence->since_ms = 0;
        silence->quiet_ms = 0;
        return SOCKLND_IDLE;
    }

    if (silence->since_ms == 0 || sample->sign_ms > silence->since_ms) {
        silence->since_ms = now_ms;
        silence->quiet_ms = 0;
    } else if (now_ms < silence->next_ms) {
        return SOCKLND_ALIVE;
    } else {
        // Time for which this node stood still asked the peer nothing, and is not held against it.
        const uint64_t elapsed = now_ms - silence->sampled_ms;

        silence->quiet_ms += elapsed < sample->tick_ms ? elapsed : sample->tick_ms;
    }

    const socklnd_liveness liveness = judge(*silence, *sample);

    // Asking twice as often makes it that much less likely that every question is lost.
    silence->sampled_ms = now_ms;
    silence->next_ms = now_ms + (liveness == SOCKLND_QUIET ? sample->tick_ms / 2 : sample->tick_ms);
    return liveness;
}
