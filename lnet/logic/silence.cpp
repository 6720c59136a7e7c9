// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/silence.h>

namespace {

// Until one has been measured.
constexpr uint32_t assumed_rtt_us = 100'000;

lnet_liveness judge(const lnet_silence &silence, const lnet_silence_sample &sample)
{
    const uint32_t rtt_ms = (silence.rtt_us ? silence.rtt_us : assumed_rtt_us) / 1000;

    if (silence.quiet_ms >= sample.limit_ms + 4 * rtt_ms)
        return LNET_PATH_SILENT;
    return silence.quiet_ms > rtt_ms ? LNET_PATH_QUIET : LNET_PATH_ALIVE;
}

} // namespace

lnet_liveness lnet_silence_step(lnet_silence *silence, const lnet_silence_sample *sample,
                                uint64_t now_ms)
{
    if (sample->rtt_us)
        silence->rtt_us = sample->rtt_us;
    if (!sample->outstanding) {
        silence->since_ms = 0;
        silence->quiet_ms = 0;
        return LNET_PATH_IDLE;
    }

    if (silence->since_ms == 0 || sample->sign_ms > silence->since_ms) {
        silence->since_ms = now_ms;
        silence->quiet_ms = 0;
    } else if (now_ms < silence->next_ms) {
        return LNET_PATH_ALIVE;
    } else {
        // Time for which this node stood still asked the peer nothing, and is not held against it.
        const uint64_t elapsed = now_ms - silence->sampled_ms;

        silence->quiet_ms += elapsed < sample->tick_ms ? elapsed : sample->tick_ms;
    }

    const lnet_liveness liveness = judge(*silence, *sample);

    // Asking twice as often makes it that much less likely that every question is lost.
    silence->sampled_ms = now_ms;
    silence->next_ms =
        now_ms + (liveness == LNET_PATH_QUIET ? sample->tick_ms / 2 : sample->tick_ms);
    return liveness;
}
