// SPDX-License-Identifier: GPL-2.0
// What the verdicts on a peer's paths and the plan for their probes have in common.
#pragma once

#include <lnet/logic/path.h>
#include <lnet/logic/series.h>
#include <span>

#include "lnet/logic/bounds.hpp"

namespace lnet::judge {

using Path = lnet_path_status;
using Paths = std::span<Path *const>;

constexpr uint64_t ms = 1000, second = 1000 * ms;
constexpr uint64_t never = ~uint64_t(0);
constexpr uint64_t spare_interval = 30 * second;

// Another peer's lock guards a shared first hop.
inline lnet_hop_silence silence_of(const Path &path)
{
    const volatile lnet_hop_silence &silence = (path.first_hop ? *path.first_hop : path).silence;

    return {silence.since,     silence.reported_at, silence.given_up_at,
            silence.proven_at, silence.calm_at,     silence.cause};
}

// One look at all of a peer's paths.
class Review {
public:
    Review(Paths paths, const lnet_judge_facts &facts, uint64_t now)
        : paths_(paths), facts_(facts), now_(now), result_{.next_at = now + spare_interval}
    {
    }

protected:
    // If not, the judge comes back then.
    bool has_come(uint64_t time)
    {
        if (now_ < time)
            result_.next_at = least(result_.next_at, time);
        return now_ >= time;
    }

    bool is_reported(const Path &path, const lnet_hop_silence &silence) const
    {
        // A silence is over as soon as something gets through.
        if (silence.cause != LNET_CAUSE_STALLED &&
            most(path.gauge.heard_at, path.gauge.unproven_at) > silence.reported_at)
            return false;
        return silence.reported_at && lnet_report_lapses_at(&silence) > now_;
    }

    Paths paths_;
    const lnet_judge_facts &facts_;
    uint64_t now_;
    lnet_judgement result_;
    size_t place_ = 0;
    // The latest doubt that needs a witness.
    uint64_t asking_since_ = 0;
    const Path *asking_for_ = nullptr;
};

// Completes the judgement of @review, whose states are up to date.
lnet_judgement with_probes(const Review &review);

} // namespace lnet::judge
