// SPDX-License-Identifier: GPL-2.0
// Pinging for the time that it takes.
#pragma once

#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/model/ping.hpp"

namespace lnetctl {

// The results of one ping, several times over.
struct Timing {
    uint32_t sent = 0, answered = 0, least_us = UINT32_MAX, most_us = 0;
    uint64_t total_us = 0;
    int error = 0;     // the last
    Attributes answer; // the last good one

    void describe(Node &item) const;
};

std::vector<Timing> time_pings(const std::vector<Request> &pings, uint32_t count);

struct TimedPing {
    Inquiry inquiry;
    uint32_t count = 1;
    uint32_t size = 0; // 0: a plain ping
    bool all_paths = false;
    std::optional<lnet_nid> via;
};

// Prints a row for each target or path. Returns the exit status.
int run_timed_ping(const TimedPing &ping);

} // namespace lnetctl
