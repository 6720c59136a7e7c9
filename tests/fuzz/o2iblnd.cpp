// SPDX-License-Identifier: GPL-2.0
// The RDMA driver's messages, hellos and rejections.
#include "klnds/o2iblnd/logic/handshake.h"
#include "tests/fuzz/fuzz.hpp"

namespace {

constexpr o2ib_terms offer{
    .ends = {{0x50000c6120001, 7}, {0x50000c6120002, 9}},
    .depth = 32,
    .max_fragments = O2IB_FRAGMENTS_MAX,
    .bundles = true,
    .reserved = true,
};

void check_terms(const o2ib_terms &terms)
{
    REQUIRE(terms.depth >= O2IB_DEPTH_MIN && terms.depth <= offer.depth);
    REQUIRE(terms.max_fragments >= 1 && terms.max_fragments <= offer.max_fragments);
}

void check_handshake(std::string_view input)
{
    o2ib_terms request = offer, answer = offer, rejection = offer;
    o2ib_reject why = O2IB_ACCEPT;
    o2ib_judge_request(&request, input.data(), input.size());
    o2ib_judge_answer(&answer, input.data(), input.size());
    o2ib_judge_reject(&rejection, input.data(), input.size(), &why);
    REQUIRE(strlen(o2ib_reject_text(why)));
    for (const o2ib_terms &terms : {request, answer, rejection})
        check_terms(terms);
}

void check_carried(std::string_view input, const o2ib_message &message)
{
    lnet_hdr hdr{};
    REQUIRE(message.size >= O2IB_HEADER_SIZE + LNET_HDR_NID4);
    if (lnet_hdr_decode(&hdr, input.data() + O2IB_HEADER_SIZE, LNET_HDR_NID4) &&
        !o2ib_check_carried(&hdr, &message, O2IB_HEADER_SIZE + LNET_HDR_NID4) &&
        message.type == O2IB_IMMEDIATE)
        REQUIRE(uint64_t(O2IB_HEADER_SIZE) + LNET_HDR_NID4 + hdr.payload_length <= message.size);
}

void check_descriptor(const o2ib_descriptor &descriptor)
{
    uint64_t length = 0;
    for (uint32_t i = 0; i < descriptor.nr_fragments; i++)
        length += o2ib_fragment_at(&descriptor, i).length;
    REQUIRE(descriptor.nr_fragments <= O2IB_FRAGMENTS_MAX && length == descriptor.length);
}

} // namespace

void fuzz(std::string_view input)
{
    check_handshake(input);

    o2ib_message message{};
    if (input.size() > O2IB_MESSAGE_MAX ||
        o2ib_decode(&message, input.data(), input.size(), &offer.ends))
        return;
    REQUIRE(message.size <= input.size());
    if (message.type == O2IB_PUT_ACK || message.type == O2IB_GET_REQ)
        check_descriptor(message.descriptor);
    if (message.type == O2IB_IMMEDIATE || message.type == O2IB_PUT_REQ ||
        message.type == O2IB_GET_REQ)
        check_carried(input, message);
}
