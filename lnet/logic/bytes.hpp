// SPDX-License-Identifier: GPL-2.0
// Unaligned values in a buffer from or for the wire.
#pragma once

#include <lnet/types.h>

namespace lnet {

constexpr bool little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

inline uint32_t swapped(uint32_t value)
{
    return __builtin_bswap32(value);
}

inline uint64_t swapped(uint64_t value)
{
    return __builtin_bswap64(value);
}

template <typename T>
T load(const uint8_t *at)
{
    T value;

    __builtin_memcpy(&value, at, sizeof(value));
    return value;
}

template <typename T>
T load(const uint8_t *at, bool swap)
{
    return swap ? swapped(load<T>(at)) : load<T>(at);
}

template <typename T>
T load_le(const uint8_t *at)
{
    return load<T>(at, !little_endian);
}

template <typename T>
void store(uint8_t *at, const T &value)
{
    __builtin_memcpy(at, &value, sizeof(value));
}

template <typename T>
void store_le(uint8_t *at, T value)
{
    store(at, little_endian ? value : swapped(value));
}

} // namespace lnet
