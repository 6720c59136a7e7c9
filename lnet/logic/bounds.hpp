// SPDX-License-Identifier: GPL-2.0
// std::min and std::max for unsigned numbers of mixed widths.
#pragma once

#include <lnet/types.h>

namespace lnet {

constexpr uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

constexpr uint64_t most(uint64_t a, uint64_t b)
{
    return a < b ? b : a;
}

} // namespace lnet
