// SPDX-License-Identifier: GPL-2.0
#include "wire.h"

#include <lnet/logic/nid.h>

namespace {

constexpr uint32_t request_magic = 0xacce7100;
constexpr uint32_t hello_magic = 0x45726963;
constexpr uint32_t request_nid4 = 1;
constexpr uint32_t request_nid16 = 2;
constexpr uint32_t frame_noop = 0xc0;
constexpr uint32_t frame_message = 0xc1;
constexpr uint32_t max_addresses = 16;
constexpr size_t word = sizeof(uint32_t);

class Reader {
public:
    Reader(const void *wire, bool swapped) : at_(static_cast<const uint8_t *>(wire)), swap_(swapped)
    {
    }

    uint32_t u32()
    {
        const auto value = take<uint32_t>();
        return swap_ ? __builtin_bswap32(value) : value;
    }

    uint64_t u64()
    {
        const auto value = take<uint64_t>();
        return swap_ ? __builtin_bswap64(value) : value;
    }

    lnet_nid nid(bool large)
    {
        lnet_nid nid;

        if (large)
            return take<lnet_nid>();
        lnet_nid_from_nid4(&nid, u64());
        return nid;
    }

    // Also learns the sender's byte order.
    bool magic(uint32_t expected)
    {
        const auto value = take<uint32_t>();

        swap_ = value != expected;
        return !swap_ || __builtin_bswap32(value) == expected;
    }

    bool swapped() const { return swap_; }

private:
    template <typename T>
    T take()
    {
        T value;

        __builtin_memcpy(&value, at_, sizeof(value));
        at_ += sizeof(value);
        return value;
    }

    const uint8_t *at_;
    bool swap_;
};

class Writer {
public:
    explicit Writer(void *wire) : start_(static_cast<uint8_t *>(wire)) {}

    void u32(uint32_t value) { put(value); }
    void u64(uint64_t value) { put(value); }
    void nid(const lnet_nid &nid, bool large) { large ? put(nid) : put(lnet_nid_to_nid4(&nid)); }
    size_t size() const { return size_; }

private:
    template <typename T>
    void put(const T &value)
    {
        __builtin_memcpy(start_ + size_, &value, sizeof(value));
        size_ += sizeof(value);
    }

    uint8_t *start_;
    size_t size_ = 0;
};

bool lacks(size_t size, size_t wanted, size_t *needed)
{
    *needed = wanted;
    return size < wanted;
}

void encode_frame(uint32_t type, uint64_t first, uint64_t second, void *wire)
{
    Writer out(wire);

    out.u32(type);
    out.u32(0);
    out.u64(first);
    out.u64(second);
}

bool decode_noop(socklnd_frame &frame, uint64_t first, uint64_t second)
{
    if (second == 0 || (first == 0 && second == SOCKLND_COOKIE_KEEPALIVE))
        return true;
    if (first == 0) {
        frame.acknowledged[0] = {second, 1};
    } else if (first <= second) {
        frame.acknowledged[0] = {first, second - first + 1};
    } else {
        frame.acknowledged[0] = {second, 1};
        frame.acknowledged[1] = {first, 1};
    }
    return frame.acknowledged[0].first >= SOCKLND_COOKIE_FIRST;
}

} // namespace

size_t socklnd_request_encode(const lnet_nid *target, void *wire)
{
    const bool large = target && lnet_nid_is_large(target);
    Writer out(wire);

    out.u32(request_magic);
    out.u32(large ? request_nid16 : request_nid4);
    out.nid(target ? *target : lnet_nid{}, large);
    return out.size();
}

socklnd_parse socklnd_request_decode(lnet_nid *target, const void *wire, size_t size,
                                     size_t *needed)
{
    Reader in(wire, false);

    if (lacks(size, word, needed))
        return SOCKLND_PARSE_MORE;
    if (!in.magic(request_magic))
        return Reader(wire, false).magic(hello_magic) ? SOCKLND_PARSE_VERSION
                                                      : SOCKLND_PARSE_GARBAGE;
    if (lacks(size, 2 * word, needed))
        return SOCKLND_PARSE_MORE;

    const uint32_t version = in.u32();

    if (version != request_nid4 && version != request_nid16)
        return SOCKLND_PARSE_VERSION;
    if (lacks(size, version == request_nid4 ? 16 : SOCKLND_REQUEST_MAX, needed))
        return SOCKLND_PARSE_MORE;
    *target = in.nid(version == request_nid16);
    return lnet_nid_is_valid(target) ? SOCKLND_PARSE_DONE : SOCKLND_PARSE_GARBAGE;
}

size_t socklnd_hello_encode(const socklnd_hello *hello, void *wire)
{
    const bool large = hello->version == SOCKLND_VERSION_NID16;
    Writer out(wire);

    out.u32(hello_magic);
    out.u32(hello->version);
    out.nid(hello->src.nid, large);
    out.nid(hello->dst.nid, large);
    out.u32(hello->src.pid);
    out.u32(hello->dst.pid);
    out.u64(hello->incarnation);
    out.u64(0); // the receiver's incarnation, which nobody checks
    out.u32(hello->type);
    out.u32(0); // addresses that follow
    return out.size();
}

socklnd_parse socklnd_hello_decode(socklnd_hello *hello, const void *wire, size_t size,
                                   size_t *needed)
{
    Reader in(wire, false);

    if (lacks(size, word, needed))
        return SOCKLND_PARSE_MORE;
    if (!in.magic(hello_magic))
        return SOCKLND_PARSE_GARBAGE;
    if (lacks(size, 2 * word, needed))
        return SOCKLND_PARSE_MORE;
    hello->swapped = in.swapped();
    hello->version = in.u32();

    const bool large = hello->version == SOCKLND_VERSION_NID16;
    const size_t fixed = large ? 80 : 56;

    if (!large && hello->version != SOCKLND_VERSION_NID4)
        return SOCKLND_PARSE_VERSION;
    if (lacks(size, fixed, needed))
        return SOCKLND_PARSE_MORE;
    hello->src.nid = in.nid(large);
    hello->dst.nid = in.nid(large);
    hello->src.pid = in.u32();
    hello->dst.pid = in.u32();
    hello->incarnation = in.u64();
    in.u64();
    hello->type = in.u32();

    const uint32_t addresses = large ? 0 : in.u32();

    if (lnet_nid_is_any(&hello->src.nid) || addresses > max_addresses ||
        (hello->type >= SOCKLND_TYPES && hello->type != SOCKLND_REFUSED))
        return SOCKLND_PARSE_GARBAGE;
    return lacks(size, fixed + addresses * word, needed) ? SOCKLND_PARSE_MORE : SOCKLND_PARSE_DONE;
}

socklnd_type socklnd_type_mirror(socklnd_type type)
{
    if (type == SOCKLND_BULK_IN)
        return SOCKLND_BULK_OUT;
    return type == SOCKLND_BULK_OUT ? SOCKLND_BULK_IN : type;
}

void socklnd_frame_encode_message(uint64_t request, void *wire)
{
    encode_frame(frame_message, request, 0, wire);
}

void socklnd_frame_encode_noop(uint64_t acknowledged, void *wire)
{
    encode_frame(frame_noop, 0, acknowledged, wire);
}

bool socklnd_frame_decode(socklnd_frame *frame, const void *wire, bool swapped)
{
    Reader in(wire, swapped);
    const uint32_t type = in.u32();
    const uint32_t checksum = in.u32();
    const uint64_t first = in.u64();
    const uint64_t second = in.u64();

    frame->has_message = type == frame_message;
    frame->request = frame->has_message ? first : 0;
    frame->acknowledged[0] = frame->acknowledged[1] = {};
    if (checksum != 0)
        return false;
    if (!frame->has_message)
        return type == frame_noop && decode_noop(*frame, first, second);
    if (second != 0)
        frame->acknowledged[0] = {second, 1};
    return true;
}
