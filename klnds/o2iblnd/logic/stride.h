/* SPDX-License-Identifier: GPL-2.0 */
/* How much may be written between two completions, which are the only sign that a slow path lives. */
#ifndef O2IB_LOGIC_STRIDE_H
#define O2IB_LOGIC_STRIDE_H

#include "klnds/o2iblnd/logic/wire.h"

#define O2IB_STRIDE_MIN (64U << 10)
#define O2IB_STRIDE_US 75000U

LNET_C_BEGIN

/* After @bytes have taken @us. It is a power of two, and no more than a message. */
uint32_t o2ib_next_stride(uint32_t stride, uint32_t bytes, uint32_t us);

LNET_C_END

#endif
