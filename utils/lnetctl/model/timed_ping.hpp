// SPDX-License-Identifier: GPL-2.0
// Pings that are repeated and timed, path by path.
#pragma once

#include "utils/lnetctl/model/ping.hpp"

namespace lnetctl {

// With none of the last three, LNet chooses the path of each ping.
struct TimedPing {
    Inquiry inquiry;
    uint32_t count = 1;
    uint32_t size = 0;
    bool all_paths = false;
    std::optional<lnet_nid> via;
};

// Prints an entry for each path. Returns the exit status.
int run_timed_ping(const TimedPing &ping);

} // namespace lnetctl
