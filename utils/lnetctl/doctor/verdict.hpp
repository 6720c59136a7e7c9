// SPDX-License-Identifier: GPL-2.0
// What echoes show of one first hop. Times are seconds, and infinite for an echo that was lost.
#pragma once

#include <cmath>

#include "utils/lnetctl/doctor/finding.hpp"

namespace lnetctl {

struct Readings {
    std::vector<double> small; // sent at even intervals
    double interval = 0;
    std::vector<double> full; // sent one at a time
    uint32_t full_size = 0;
    uint32_t largest_passed = 0; // if the full ones were all lost

    // What LNet has seen there, or 0.
    double least_ever = 0, peak_bytes_per_s = 0;
    double rail_bytes_per_s = 0;   // meanwhile, in its busier direction
    double sibling_s_per_byte = 0; // the best of the others to that peer on that net

    double least() const;
    // Others' packets were not in the way.
    bool is_unqueued() const;
    // What a byte adds to a round trip; 0 if that is unknown.
    double s_per_byte() const;
    bool seems_slow() const;
};

struct Verdict {
    std::optional<Code> fault;
    bool sound = false; // neither, if the readings settle nothing
    std::string evidence;
    double least = 0, s_per_byte = 0; // as in its readings
};

// From the small ones alone.
Verdict judge_losses(const Readings &readings);
Verdict judge(const Readings &readings);

} // namespace lnetctl
