// SPDX-License-Identifier: GPL-2.0
// What echoes show of one first hop. Times are seconds, and infinite for an echo that was lost.
#pragma once

#include <cmath>

#include "utils/lnetctl/doctor/finding.hpp"

namespace lnetctl {

struct Readings {
    std::vector<double> small; // sent at even intervals
    double interval = 0;
    std::vector<double> full; // the first of each pair that was sent back to back
    std::vector<double> gaps; // between a pair's answers
    uint32_t full_size = 0;
    uint32_t largest_passed = 0; // if the full ones were all lost

    // What LNet has seen there, or 0.
    double least_ever = 0, peak_bytes_per_s = 0;
    double rail_bytes_per_s = 0;   // meanwhile, in its busier direction
    uint32_t in_flight = 0;        // messages
    double sibling_s_per_byte = 0; // the best of the others to that peer on that net
    double net_s_per_byte = 0;     // the same, to any peer
    bool shares_a_queue = false;   // a loaded hop to the same NID takes about as long

    double least() const;
    // Others' packets were not in the way.
    bool is_unqueued() const;
    bool passes_full() const;
    bool is_rail_busy() const;
    bool has_company() const { return !is_unqueued() || is_rail_busy(); }
    bool is_loaded() const { return is_rail_busy() || in_flight > 2; }
    // At its slowest link, which sets the gaps; 0 if that is unknown.
    double s_per_byte() const;
    bool seems_slow() const;
};

struct Verdict {
    std::optional<Code> fault;
    bool sound = false;   // neither, if the readings settle nothing
    bool answers = false; // a ping, where that was in doubt
    bool certain = true;  // of its fault
    std::string evidence;
    // As in its readings.
    bool passes_full = false, queued = false;
    double least = INFINITY, s_per_byte = 0;
};

// From the small ones alone.
Verdict judge_losses(const Readings &readings);
Verdict judge(const Readings &readings);

} // namespace lnetctl
