// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/silence.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;
using lnet::most;

namespace {

// Until one has been measured.
constexpr uint32_t assumed_rtt_us = 100'000;
constexpr uint32_t longest_tick_ms = 50, longest_eased_tick_ms = 500;
// As coarse as a kernel's timers may be.
constexpr uint64_t punctual_ms = 10;

// Sampling more often than answers can come tells nothing. Nor does it once a silence has lasted,
// and a failed switch silences thousands of paths. On a node that is short of CPU, sampling must
// not take the rest.
uint32_t tick_for(const lnet_silence &silence, const lnet_silence_sample &sample, uint64_t late_ms)
{
    const uint64_t more = silence.rtt_us / 1000 + silence.quiet_ms / 256 * 16;
    const uint64_t usual = least(sample.tick_ms + more, most(sample.tick_ms, longest_tick_ms));
    const uint64_t eased = most(most(16 * late_ms, sample.queued_rtt_us / 1000),
                                sample.dialling ? silence.quiet_ms / 4 : 0);

    return most(usual, least(eased, longest_eased_tick_ms));
}

lnet_liveness judge(const lnet_silence &silence, const lnet_silence_sample &sample)
{
    const uint32_t rtt_ms = most(silence.rtt_us ?: assumed_rtt_us, sample.queued_rtt_us) / 1000;

    if (silence.quiet_ms >= sample.limit_ms + 4 * rtt_ms)
        return LNET_HOP_SILENT;
    return silence.quiet_ms > rtt_ms ? LNET_HOP_QUIET : LNET_HOP_ALIVE;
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
        return LNET_HOP_IDLE;
    }

    const uint64_t due_ms = silence->since_ms ? silence->next_ms + punctual_ms : now_ms;
    const uint32_t late_ms = least(now_ms - least(due_ms, now_ms), longest_eased_tick_ms);
    // Once may have been a pause.
    const uint32_t tick_ms = tick_for(*silence, *sample, least(late_ms, silence->late_ms));

    if (silence->since_ms == 0 || sample->sign_ms > silence->since_ms) {
        silence->since_ms = now_ms;
        silence->quiet_ms = 0;
    } else if (now_ms < silence->next_ms) {
        return LNET_HOP_ALIVE;
    } else {
        // Time for which this node stood still asked the peer nothing, and is not held against it.
        const uint64_t elapsed = now_ms - silence->sampled_ms;

        silence->quiet_ms += least(elapsed, tick_ms);
    }

    const lnet_liveness liveness = judge(*silence, *sample);

    // Asking twice as often makes it that much less likely that every question is lost.
    silence->late_ms = most(late_ms, silence->late_ms / 2);
    silence->sampled_ms = now_ms;
    silence->next_ms = now_ms + (liveness == LNET_HOP_QUIET ? tick_ms / 2 : tick_ms);
    return liveness;
}
