// SPDX-License-Identifier: GPL-2.0
#include "klnds/o2iblnd/logic/frame.hpp"

namespace o2ib {
namespace {

constexpr uint32_t cookie_size = 8;
constexpr uint32_t put_descriptor = at::body + 16;
constexpr uint32_t status = at::body + 8;
constexpr uint32_t descriptor_head = 8, fragment_size = 12;
constexpr int32_t max_errno = 4095;

static_assert(at::body + LNET_HDR_NID16 + cookie_size + descriptor_head +
                  fragment_size * O2IB_FRAGMENTS_MAX <=
              O2IB_MESSAGE_MAX);

// Where the LNet header ends, in a message that has one.
uint32_t after_header(const o2ib_ends &ends)
{
    return at::body + (ends.local.nid4 >> 56 ? LNET_HDR_NID16 : LNET_HDR_NID4);
}

// The size without fragments or payload; 0 for a type that has no place on a connection.
uint32_t fixed_size(uint8_t type, const o2ib_ends &ends)
{
    switch (type) {
    case O2IB_NOOP:
        return at::body;
    case O2IB_IMMEDIATE:
        return after_header(ends);
    case O2IB_PUT_REQ:
        return after_header(ends) + cookie_size;
    case O2IB_PUT_ACK:
        return put_descriptor + descriptor_head;
    case O2IB_GET_REQ:
        return after_header(ends) + cookie_size + descriptor_head;
    case O2IB_PUT_NAK:
    case O2IB_PUT_DONE:
    case O2IB_GET_DONE:
        return status + 4;
    default:
        return 0;
    }
}

// Stock sums plain chars, whose sign depends on its architecture and kernel.
template <typename Char>
uint32_t checksum(const uint8_t *bytes, uint32_t size)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < size; i++) {
        const bool in_field = i >= at::checksum && i < at::checksum + 4;
        sum = (sum << 1 | sum >> 31) + (in_field ? 0 : static_cast<Char>(bytes[i]));
    }
    return sum ? sum : 1;
}

const char *decode_descriptor(o2ib_descriptor &descriptor, const Reader &in, uint32_t offset,
                              uint32_t size)
{
    const uint32_t first = offset + descriptor_head;
    descriptor = {in.bytes + first, in.get<uint32_t>(offset), in.get<uint32_t>(offset + 4), 0,
                  in.swapped};
    if (descriptor.nr_fragments < 1 || descriptor.nr_fragments > O2IB_FRAGMENTS_MAX)
        return "a descriptor has too few or too many fragments";
    if (first + descriptor.nr_fragments * fragment_size > size)
        return "a descriptor is cut short";
    for (uint32_t i = 0; i < descriptor.nr_fragments; i++) {
        const o2ib_fragment fragment = o2ib_fragment_at(&descriptor, i);
        if (fragment.address + fragment.length < fragment.address ||
            __builtin_add_overflow(descriptor.length, fragment.length, &descriptor.length))
            return "a descriptor overflows";
    }
    return nullptr;
}

uint32_t encode_sink(const o2ib_sink &sink, const Writer &out, uint32_t offset)
{
    out.put(offset, sink.key);
    out.put(offset + 4, sink.nr_fragments);
    offset += descriptor_head;
    for (uint32_t i = 0; i < sink.nr_fragments; i++, offset += fragment_size) {
        out.put(offset, sink.fragments[i].length);
        out.put(offset + 4, sink.fragments[i].address);
    }
    return offset;
}

const char *decode_body(o2ib_message &message, const Reader &in, uint32_t request_cookie)
{
    switch (message.type) {
    case O2IB_PUT_REQ:
        message.cookie = in.opaque(request_cookie);
        return nullptr;
    case O2IB_GET_REQ:
        message.cookie = in.opaque(request_cookie);
        return decode_descriptor(message.descriptor, in, request_cookie + cookie_size,
                                 message.size);
    case O2IB_PUT_ACK:
        message.cookie = in.opaque(at::body);
        message.sink_cookie = in.opaque(at::body + 8);
        return decode_descriptor(message.descriptor, in, put_descriptor, message.size);
    case O2IB_PUT_NAK:
    case O2IB_PUT_DONE:
    case O2IB_GET_DONE:
        message.cookie = in.opaque(at::body);
        message.status = static_cast<int32_t>(in.get<uint32_t>(status));
        return message.status < -max_errno ? "a status is no error number" : nullptr;
    default:
        return nullptr;
    }
}

} // namespace

const char *check_frame(const void *wire, uint32_t received)
{
    if (received < O2IB_HEADER_SIZE)
        return "a message is shorter than its header";
    const Reader in = Reader::of(wire);
    if (!in.has_magic())
        return "a message has the wrong magic";
    if (in.get<uint16_t>(at::version) != version)
        return "a message has the wrong version";
    const auto size = in.get<uint32_t>(at::size);
    if (size < O2IB_HEADER_SIZE || size > received)
        return "a message has the wrong size";
    const auto sum = in.get<uint32_t>(at::checksum);
    if (sum && sum != checksum<uint8_t>(in.bytes, size) && sum != checksum<int8_t>(in.bytes, size))
        return "a message has the wrong checksum";
    return nullptr;
}

} // namespace o2ib

using namespace o2ib;

const char *o2ib_decode(o2ib_message *message, const void *wire, uint32_t received,
                        const o2ib_ends *ends)
{
    if (const char *fault = check_frame(wire, received))
        return fault;
    const Reader in = Reader::of(wire);
    if (!same(in.end(at::source), ends->remote) || !same(in.end(at::destination), ends->local))
        return "a message belongs to another connection";

    message->type = in.get<uint8_t>(at::type);
    message->credits = in.get<uint8_t>(at::credits);
    message->size = in.get<uint32_t>(at::size);
    const uint32_t least = fixed_size(message->type, *ends);
    if (!least)
        return "a message has an unknown type";
    if (message->size < least)
        return "a message is too short for its type";
    return decode_body(*message, in, after_header(*ends));
}

uint32_t o2ib_encode(const o2ib_message *message, void *wire, const o2ib_ends *ends)
{
    const Writer out{static_cast<uint8_t *>(wire)};
    const uint32_t request_cookie = after_header(*ends);
    uint32_t size = fixed_size(message->type, *ends);

    switch (message->type) {
    case O2IB_IMMEDIATE:
        size = message->size;
        break;
    case O2IB_PUT_REQ:
        out.put(request_cookie, message->cookie);
        break;
    case O2IB_GET_REQ:
        out.put(request_cookie, message->cookie);
        size = encode_sink(message->sink, out, request_cookie + cookie_size);
        break;
    case O2IB_PUT_ACK:
        out.put(at::body, message->cookie);
        out.put(at::body + 8, message->sink_cookie);
        size = encode_sink(message->sink, out, put_descriptor);
        break;
    case O2IB_PUT_NAK:
    case O2IB_PUT_DONE:
    case O2IB_GET_DONE:
        out.put(at::body, message->cookie);
        out.put(status, message->status);
        break;
    default:
        break;
    }
    out.header(message->type, message->credits, size, *ends);
    return size;
}

o2ib_fragment o2ib_fragment_at(const o2ib_descriptor *descriptor, uint32_t index)
{
    const Reader in{descriptor->wire + index * fragment_size, descriptor->swapped};
    return {in.get<uint64_t>(4), in.get<uint32_t>(0)};
}

const char *o2ib_check_carried(const lnet_hdr *hdr, const o2ib_message *message, uint32_t offset)
{
    switch (message->type) {
    case O2IB_IMMEDIATE:
        return uint64_t{offset} + hdr->payload_length > message->size ? "a payload is cut short"
                                                                      : nullptr;
    case O2IB_PUT_REQ:
        return hdr->type != LNET_MSG_PUT && hdr->type != LNET_MSG_REPLY
                   ? "a PUT_REQ carries neither a PUT nor a REPLY"
                   : nullptr;
    default:
        if (hdr->type != LNET_MSG_GET)
            return "a GET_REQ carries no GET";
        return hdr->length > message->descriptor.length ? "a GET asks for more than its sink holds"
                                                        : nullptr;
    }
}
