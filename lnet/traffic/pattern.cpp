// SPDX-License-Identifier: GPL-2.0
#include "lnet/traffic/pattern.h"

namespace {

constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

uint64_t scramble(uint64_t value)
{
    value = (value + 1) * golden_ratio;
    return (value ^ value >> 32) * golden_ratio;
}

uint64_t little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

// Offers each unit of a stretch of the stream, with its distance from the start, until one is
// refused: single bytes at the ends, and words between.
template <typename Visit>
bool walk(uint32_t length, uint64_t seed, uint32_t position, Visit visit)
{
    uint64_t word = scramble(seed) + position / 8 * golden_ratio;
    size_t done = 0;

    const auto bytes_from = [&](uint32_t first) {
        for (uint32_t byte = first; byte < 8 && done < length; byte++)
            if (!visit(done++, uint8_t(word >> 8 * byte)))
                return false;
        word += golden_ratio;
        return true;
    };

    if (position % 8 && !bytes_from(position % 8))
        return false;
    for (; done + 8 <= length; done += 8, word += golden_ratio)
        if (!visit(done, little_endian(word)))
            return false;
    return bytes_from(0);
}

} // namespace

void traffic_fill(void *data, uint32_t length, uint64_t seed, uint32_t position)
{
    walk(length, seed, position, [data](size_t at, auto unit) {
        __builtin_memcpy(static_cast<char *>(data) + at, &unit, sizeof(unit));
        return true;
    });
}

bool traffic_matches(const void *data, uint32_t length, uint64_t seed, uint32_t position)
{
    return walk(length, seed, position, [data](size_t at, auto unit) {
        decltype(unit) found;
        __builtin_memcpy(&found, static_cast<const char *>(data) + at, sizeof(found));
        return found == unit;
    });
}

uint32_t traffic_get_offset(uint64_t match_bits, uint32_t size)
{
    return uint32_t(scramble(match_bits) >> 32) % (LNET_MTU - size + 1);
}
