// SPDX-License-Identifier: GPL-2.0
// A quick hash, the same in the kernel and in user space.
#pragma once

#include <lnet/types.h>

namespace lnet {

inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

inline uint64_t mix(uint64_t hash, const lnet_nid &nid)
{
    uint64_t words[3] = {};
    __builtin_memcpy(words, &nid, sizeof(nid));
    return mix(mix(mix(hash, words[0]), words[1]), words[2]);
}

} // namespace lnet
