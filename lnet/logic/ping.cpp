// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/nid.h>
#include <lnet/logic/ping.h>

#include "lnet/logic/bytes.hpp"

namespace lnet {
namespace {

constexpr uint32_t ping_magic = 0x70696e67, trailer_magic = 0x4c4e5831;
constexpr uint32_t status_up = 0x15aac0de, status_down = 0xdeadface;
constexpr uint32_t large_entries = 0x20, primary_is_large = 0x40, has_trailer = 1U << 31;
constexpr uint32_t plain_features =
    LNET_PING_NI_STATUS | LNET_PING_NOT_ROUTER | LNET_PING_MULTI_RAIL | LNET_PING_DISCOVERY;
constexpr uint64_t loopback_nid4 = uint64_t(LNET_NET_LO) << 32;

constexpr size_t head_size = 16, entry_size = 16, trailer_size = 16;
constexpr size_t large_entry_size = 4 + sizeof(lnet_nid), least_large_entry_size = 12;

class Decoder {
public:
    Decoder(lnet_ping_info &info, uint32_t room, const uint8_t *wire, size_t length)
        : info(info), room(room), wire(wire), length(length)
    {
    }

    lnet_ping_result decode()
    {
        if (length < head_size + entry_size)
            return LNET_PING_INVALID;
        swap = load<uint32_t>(wire) != ping_magic;

        const uint32_t features = word(4);
        const uint64_t small_end = head_size + uint64_t(word(12)) * entry_size;
        const uint64_t end = features & large_entries ? word(28) & ~3U : small_end;

        if (word(0) != ping_magic || !(features & LNET_PING_NI_STATUS) || !word(12) ||
            load<uint64_t>(wire + head_size, swap) != loopback_nid4 || end < small_end)
            return LNET_PING_INVALID;
        if (end > length)
            return word(12) - 1 > room || end > LNET_PING_SIZE(size_t(room)) ? LNET_PING_TOO_MANY
                                                                             : LNET_PING_INVALID;

        info = {
            .features = features & plain_features, .sequence = word(24), .entries = info.entries};
        read_small(small_end);

        const uint32_t first_large = info.count;

        read_large(small_end, end);
        if (features & primary_is_large && first_large < info.count)
            make_primary(first_large);
        if (features & has_trailer)
            read_trailer(end);
        return overflowed ? LNET_PING_TOO_MANY : LNET_PING_OK;
    }

private:
    uint32_t word(size_t at) const { return load<uint32_t>(wire + at, swap); }

    void add(const lnet_nid &nid, uint32_t status)
    {
        if (overflowed || !lnet_nid_is_valid(&nid) || lnet_nid_is_lo(&nid))
            return;
        for (uint32_t i = 0; i < info.count; i++)
            if (lnet_nid_equal(&info.entries[i].nid, &nid))
                return;
        overflowed = info.count == room;
        if (!overflowed)
            info.entries[info.count++] = {nid, status == status_up};
    }

    void read_small(size_t end)
    {
        for (size_t at = head_size + entry_size; at < end; at += entry_size) {
            lnet_nid nid;

            lnet_nid_from_nid4(&nid, load<uint64_t>(wire + at, swap));
            add(nid, word(at + 8));
        }
    }

    void read_large(size_t at, size_t end)
    {
        while (at + least_large_entry_size <= end) {
            const size_t nid_size = wire[at + 4] + size_t(8);
            lnet_nid nid = {};

            if (at + 4 + nid_size > end)
                return;
            if (nid_size <= sizeof(nid)) {
                __builtin_memcpy(&nid, wire + at + 4, nid_size);
                add(nid, word(at));
            }
            at += 4 + (nid_size + 3) / 4 * 4;
        }
    }

    void make_primary(uint32_t index)
    {
        const lnet_ping_entry primary = info.entries[index];

        for (; index; index--)
            info.entries[index] = info.entries[index - 1];
        info.entries[0] = primary;
    }

    void read_trailer(size_t at)
    {
        if (length - at < trailer_size || word(at) != trailer_magic)
            return;
        info.capabilities = word(at + 4);
        info.incarnation = word(at + 8);

        const uint32_t extra = word(at + 12);

        if (extra && extra <= LNET_PING_EXTRA_MAX && extra <= length - at - trailer_size) {
            info.extra = wire + at + trailer_size;
            info.extra_length = extra;
        }
    }

    lnet_ping_info &info;
    const uint32_t room;
    const uint8_t *const wire;
    const size_t length;
    bool swap = false;
    bool overflowed = false;
};

uint8_t *write_entries(const lnet_ping_info &info, uint8_t *at, bool large)
{
    for (uint32_t i = 0; i < info.count; i++) {
        const lnet_ping_entry &entry = info.entries[i];
        const uint32_t status = entry.up ? status_up : status_down;

        if (lnet_nid_is_large(&entry.nid) != large)
            continue;
        if (large) {
            store(at, status);
            store(at + 4, entry.nid);
        } else {
            store(at, lnet_nid_to_nid4(&entry.nid));
            store(at + 8, status);
            store(at + 12, uint32_t(0));
        }
        at += large ? large_entry_size : entry_size;
    }
    return at;
}

uint8_t *write_trailer(const lnet_ping_info &info, uint8_t *at)
{
    store(at, trailer_magic);
    store(at + 4, info.capabilities);
    store(at + 8, info.incarnation);
    store(at + 12, info.extra_length);
    if (info.extra_length)
        __builtin_memcpy(at + trailer_size, info.extra, info.extra_length);
    return at + trailer_size + info.extra_length;
}

} // namespace
} // namespace lnet

using namespace lnet;

lnet_ping_result lnet_ping_decode(lnet_ping_info *info, uint32_t room, const void *wire,
                                  size_t length)
{
    return Decoder(*info, room, static_cast<const uint8_t *>(wire), length).decode();
}

size_t lnet_ping_encode(const lnet_ping_info *info, void *wire)
{
    auto *start = static_cast<uint8_t *>(wire);
    uint8_t *small_end = write_entries(*info, start + head_size + entry_size, false);
    uint8_t *end = write_entries(*info, small_end, true);
    uint32_t features = info->features;

    if (end != small_end)
        features |= large_entries;
    if (info->count && lnet_nid_is_large(&info->entries[0].nid))
        features |= primary_is_large;
    if (info->capabilities)
        features |= has_trailer;

    store(start, ping_magic);
    store(start + 4, features);
    store(start + 8, uint32_t(LNET_PID_LUSTRE));
    store(start + 12, uint32_t((small_end - start - head_size) / entry_size));
    store(start + 16, loopback_nid4);
    store(start + 24, info->sequence);
    store(start + 28, uint32_t(end != small_end ? end - start : 0));
    return (info->capabilities ? write_trailer(*info, end) : end) - start;
}
