// SPDX-License-Identifier: GPL-2.0
#include "klnds/o2iblnd/logic/stride.h"

uint32_t o2ib_next_stride(uint32_t stride, uint32_t bytes, uint32_t us)
{
    const auto is_quick = [=](uint64_t size) {
        return size * us <= uint64_t(bytes) * O2IB_STRIDE_US;
    };

    // A few bytes show the delay, and not the rate.
    if (bytes < O2IB_STRIDE_MIN / 2)
        return stride;
    // By steps, since a shaper lets a burst through at any speed.
    if (stride < LNET_MTU && is_quick(2 * stride))
        return 2 * stride;
    // A short write that was not late in itself says little of a long one.
    while (us > O2IB_STRIDE_US && stride > O2IB_STRIDE_MIN && !is_quick(stride))
        stride /= 2;
    return stride;
}
