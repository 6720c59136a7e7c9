// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <chrono>

namespace lnetctl {

// Seconds on a clock that is never set.
inline double now_s()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

} // namespace lnetctl
