// SPDX-License-Identifier: GPL-2.0
// Fields in the sender's byte order, and the header that starts every message.
#pragma once

#include "klnds/o2iblnd/logic/wire.h"

namespace o2ib {

constexpr uint32_t magic = 0x0be91b91;
constexpr uint16_t version = 0x12;

namespace at {
constexpr uint32_t magic = 0, version = 4, type = 6, credits = 7, size = 8, checksum = 12;
constexpr uint32_t source = 16, destination = 32, body = O2IB_HEADER_SIZE;
} // namespace at

// The caller checks the length first.
struct Reader {
    const uint8_t *bytes;
    bool swapped;

    // Needs the four bytes of the magic.
    static Reader of(const void *wire)
    {
        Reader reader{static_cast<const uint8_t *>(wire), false};
        reader.swapped = !reader.has_magic();
        return reader;
    }

    template <typename T>
    [[nodiscard]] T get(uint32_t offset) const
    {
        T value;
        __builtin_memcpy(&value, bytes + offset, sizeof(value));
        if constexpr (sizeof(T) == 1)
            return value;
        else if constexpr (sizeof(T) == 2)
            return swapped ? __builtin_bswap16(value) : value;
        else if constexpr (sizeof(T) == 4)
            return swapped ? __builtin_bswap32(value) : value;
        else
            return swapped ? __builtin_bswap64(value) : value;
    }

    [[nodiscard]] bool has_magic() const { return get<uint32_t>(at::magic) == magic; }

    [[nodiscard]] uint64_t opaque(uint32_t offset) const
    {
        return Reader{bytes, false}.get<uint64_t>(offset);
    }

    [[nodiscard]] o2ib_end end(uint32_t offset) const
    {
        return {get<uint64_t>(offset), get<uint64_t>(offset + 8)};
    }
};

struct Writer {
    uint8_t *bytes;

    template <typename T>
    void put(uint32_t offset, T value) const
    {
        __builtin_memcpy(bytes + offset, &value, sizeof(value));
    }

    void header(uint8_t type, uint8_t credits, uint32_t size, const o2ib_ends &ends) const
    {
        put(at::magic, magic);
        put(at::version, version);
        put(at::type, type);
        put(at::credits, credits);
        put(at::size, size);
        put(at::checksum, uint32_t{0});
        put(at::source, ends.local);
        put(at::destination, ends.remote);
    }
};

inline bool same(const o2ib_end &a, const o2ib_end &b)
{
    return a.nid4 == b.nid4 && a.stamp == b.stamp;
}

// Checks the magic, version, size and checksum. Null, or what is wrong.
const char *check_frame(const void *wire, uint32_t received);

} // namespace o2ib
