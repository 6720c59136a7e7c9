// SPDX-License-Identifier: GPL-2.0
#include <algorithm>
#include <cstring>
#include <deque>
#include <gtest/gtest.h>
#include <random>
#include <vector>

#include "klnds/o2iblnd/logic/credits.h"
#include "klnds/o2iblnd/logic/handshake.h"
#include "klnds/o2iblnd/logic/stride.h"

namespace {

constexpr o2ib_end here{0x00050000c6120001, 1111}, there{0x00050000c6120002, 2222};
constexpr o2ib_ends inbound{here, there}, outbound{there, here};

// Builds messages field by field from the protocol's description, in either byte order.
struct Bytes : std::vector<uint8_t> {
    bool swapped = false;

    Bytes &set(size_t offset, size_t width, uint64_t value)
    {
        resize(std::max(size(), offset + width));
        for (size_t i = 0; i < width; i++)
            (*this)[offset + (swapped ? width - 1 - i : i)] = static_cast<uint8_t>(value >> 8 * i);
        return *this;
    }

    Bytes &opaque(size_t offset, uint64_t value)
    {
        std::memcpy(data() + offset, &value, sizeof(value));
        return *this;
    }
};

Bytes frame(uint8_t type, uint32_t size, bool swapped = false)
{
    Bytes bytes;
    bytes.swapped = swapped;
    bytes.resize(size);
    bytes.set(0, 4, 0x0be91b91).set(4, 2, 0x12).set(6, 1, type).set(8, 4, size);
    return bytes.set(16, 8, there.nid4)
        .set(24, 8, there.stamp)
        .set(32, 8, here.nid4)
        .set(40, 8, here.stamp);
}

Bytes put_ack(bool swapped = false)
{
    Bytes bytes = frame(O2IB_PUT_ACK, 96, swapped);
    bytes.set(7, 1, 3).opaque(48, 0x0102).opaque(56, 0x0304).set(64, 4, 0xabcd).set(68, 4, 2);
    return bytes.set(72, 4, 100).set(76, 8, 0x1000000007).set(84, 4, 4096).set(88, 8, 0x2000);
}

Bytes hello(uint8_t type, uint16_t depth, uint16_t fragments = 257, bool swapped = false)
{
    return frame(type, 56, swapped).set(48, 2, depth).set(50, 2, fragments).set(52, 4, 4096);
}

Bytes rejection(uint8_t why, uint16_t depth = 8, uint16_t fragments = 257)
{
    Bytes bytes;
    bytes.set(0, 4, 0x0be91b91).set(4, 2, 0x12).set(6, 1, why).set(8, 8, here.stamp);
    return bytes.set(16, 2, depth).set(18, 2, fragments).set(20, 4, 4096);
}

bool decodes(const Bytes &bytes)
{
    o2ib_message message;
    return !o2ib_decode(&message, bytes.data(), bytes.size(), &inbound);
}

o2ib_terms offer(uint16_t depth = 32)
{
    return {{here, {there.nid4, 0}}, depth, 257, true};
}

o2ib_reject judge(const Bytes &request)
{
    o2ib_terms terms = offer();
    return o2ib_judge_request(&terms, request.data(), request.size());
}

bool accepts_answer(const Bytes &answer)
{
    o2ib_terms terms = offer();
    return o2ib_judge_answer(&terms, answer.data(), answer.size());
}

o2ib_redial redial(const Bytes &reject, o2ib_terms &terms)
{
    o2ib_reject why;
    return o2ib_judge_reject(&terms, reject.data(), reject.size(), &why);
}

} // namespace

TEST(O2ibWire, DecodesEitherByteOrder)
{
    for (bool swapped : {false, true}) {
        const Bytes bytes = put_ack(swapped);
        o2ib_message message;
        ASSERT_STREQ(o2ib_decode(&message, bytes.data(), bytes.size(), &inbound), nullptr);
        EXPECT_EQ(message.credits, 3);
        EXPECT_EQ(message.cookie, 0x0102U);
        EXPECT_EQ(message.sink_cookie, 0x0304U);
        EXPECT_EQ(message.descriptor.key, 0xabcdU);
        EXPECT_EQ(message.descriptor.length, 4196U);
        EXPECT_EQ(o2ib_fragment_at(&message.descriptor, 0).address, 0x1000000007U);
        EXPECT_EQ(o2ib_fragment_at(&message.descriptor, 1).length, 4096U);
    }
}

TEST(O2ibWire, EncodesTheDocumentedLayouts)
{
    const auto encoded = [](const o2ib_message &message) {
        Bytes bytes;
        bytes.resize(O2IB_MESSAGE_MAX);
        bytes.resize(o2ib_encode(&message, bytes.data(), &outbound));
        return bytes;
    };
    const o2ib_fragment pieces[] = {{0x1000000007, 100}, {0x2000, 4096}};
    EXPECT_EQ(encoded({.type = O2IB_PUT_ACK,
                       .credits = 3,
                       .cookie = 0x0102,
                       .sink_cookie = 0x0304,
                       .sink = {pieces, 0xabcd, 2}}),
              put_ack());
    EXPECT_EQ(encoded({.type = O2IB_GET_REQ, .cookie = 9, .sink = {pieces + 1, 5, 1}}),
              frame(O2IB_GET_REQ, 148)
                  .opaque(120, 9)
                  .set(128, 4, 5)
                  .set(132, 4, 1)
                  .set(136, 4, 4096)
                  .set(140, 8, 0x2000));
    EXPECT_EQ(encoded({.type = O2IB_PUT_REQ, .cookie = 9}),
              frame(O2IB_PUT_REQ, 128).opaque(120, 9));
    EXPECT_EQ(encoded({.type = O2IB_GET_DONE, .status = -61, .cookie = 9}),
              frame(O2IB_GET_DONE, 60).opaque(48, 9).set(56, 4, static_cast<uint32_t>(-61)));
    EXPECT_EQ(encoded({.type = O2IB_NOOP}), frame(O2IB_NOOP, 48));
}

TEST(O2ibWire, RefusesWhatIsMalformed)
{
    ASSERT_TRUE(decodes(put_ack()));
    for (size_t offset : {0, 4, 6, 8, 12, 16, 24, 32, 40, 68})
        EXPECT_FALSE(decodes(put_ack().set(offset, 1, 0xee))) << offset;
    EXPECT_FALSE(decodes(put_ack().set(68, 4, 0)));
    EXPECT_FALSE(decodes(put_ack().set(68, 4, 3)));
    EXPECT_FALSE(decodes(put_ack().set(72, 4, 0xffffffff)));
    EXPECT_FALSE(decodes(put_ack().set(76, 8, ~uint64_t{0})));
    EXPECT_TRUE(decodes(frame(O2IB_PUT_ACK, 4096).set(68, 4, 257)));
    EXPECT_FALSE(decodes(frame(O2IB_PUT_ACK, 4096).set(68, 4, 258)));
    EXPECT_FALSE(decodes(frame(O2IB_PUT_DONE, 59)));
    EXPECT_FALSE(decodes(frame(O2IB_PUT_DONE, 60).set(56, 4, 0x80000000)));
    EXPECT_FALSE(decodes(frame(O2IB_IMMEDIATE, 119)));
    EXPECT_FALSE(decodes(hello(O2IB_CONNREQ, 8)));
}

TEST(O2ibWire, VerifiesAChecksumOfSignedOrUnsignedBytes)
{
    for (bool is_signed : {false, true}) {
        Bytes bytes = put_ack();
        uint32_t sum = 0;
        for (uint8_t byte : bytes)
            sum = (sum << 1 | sum >> 31) + (is_signed && byte > 127 ? byte - 256 : byte);
        EXPECT_TRUE(decodes(bytes.set(12, 4, sum)));
        EXPECT_FALSE(decodes(bytes.set(48, 1, 0x77)));
    }
}

TEST(O2ibWire, ChecksTheLnetHeaderAgainstItsCarrier)
{
    const auto suits = [](const lnet_hdr &hdr, const o2ib_message &message) {
        return !o2ib_check_carried(&hdr, &message, O2IB_HEADER_SIZE + LNET_HDR_NID4);
    };
    const o2ib_message immediate{.type = O2IB_IMMEDIATE, .size = 130};
    const o2ib_message get{.type = O2IB_GET_REQ, .descriptor = {.length = 5000}};
    EXPECT_TRUE(suits({.type = LNET_MSG_PUT, .payload_length = 10}, immediate));
    EXPECT_FALSE(suits({.type = LNET_MSG_PUT, .payload_length = 11}, immediate));
    EXPECT_FALSE(suits({.type = LNET_MSG_PUT, .payload_length = ~0U}, immediate));
    EXPECT_TRUE(suits({.type = LNET_MSG_REPLY}, {.type = O2IB_PUT_REQ}));
    EXPECT_FALSE(suits({.type = LNET_MSG_GET}, {.type = O2IB_PUT_REQ}));
    EXPECT_TRUE(suits({.type = LNET_MSG_GET, .length = 5000}, get));
    EXPECT_FALSE(suits({.type = LNET_MSG_GET, .length = 5001}, get));
    EXPECT_FALSE(suits({.type = LNET_MSG_PUT}, get));
}

// Each copy is exactly as long as it claims, so that the sanitiser sees any read past its end.
TEST(O2ibWire, StaysWithinDamagedMessages)
{
    std::mt19937 random(1);
    const Bytes samples[] = {put_ack(), put_ack(true), frame(O2IB_GET_REQ, 148).set(132, 4, 1),
                             hello(O2IB_CONNREQ, 8), rejection(O2IB_REJECT_DEPTH)};
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        Bytes damaged = samples[random() % std::size(samples)];
        damaged[random() % damaged.size()] = random();
        if (random() % 2) {
            const size_t size = random() % damaged.size();
            damaged.set(8, 4, size).resize(size);
        }
        const Bytes exact = damaged;
        o2ib_message message;
        if (!o2ib_decode(&message, exact.data(), exact.size(), &inbound) &&
            (message.type == O2IB_PUT_ACK || message.type == O2IB_GET_REQ)) {
            uint32_t length = 0;
            for (uint32_t n = 0; n < message.descriptor.nr_fragments; n++)
                length += o2ib_fragment_at(&message.descriptor, n).length;
            ASSERT_EQ(length, message.descriptor.length);
            accepted++;
        }
        o2ib_terms terms = offer();
        judge(exact);
        accepts_answer(exact);
        redial(exact, terms);
        ASSERT_GE(terms.depth, O2IB_DEPTH_MIN);
    }
    EXPECT_GT(accepted, 1000);
}

TEST(O2ibHandshake, AcceptsAnOfferAsItStands)
{
    for (bool swapped : {false, true}) {
        for (uint16_t theirs : {8, 32}) {
            const Bytes request = hello(O2IB_CONNREQ, theirs, 256, swapped).set(40, 8, 0);
            o2ib_terms terms = offer();
            ASSERT_EQ(o2ib_judge_request(&terms, request.data(), request.size()), O2IB_ACCEPT);
            EXPECT_EQ(terms.depth, theirs);
            EXPECT_EQ(terms.max_fragments, 256);
            EXPECT_EQ(terms.ends.remote.stamp, there.stamp);
            EXPECT_FALSE(terms.bundles);
        }
    }
}

TEST(O2ibHandshake, NeverAnswersWithLessThanWasOffered)
{
    for (uint16_t depth = O2IB_DEPTH_MIN; depth <= O2IB_DEPTH_MAX; depth++) {
        o2ib_terms dialler{{there, {here.nid4, 0}}, depth, 257}, listener = offer();
        Bytes request = hello(O2IB_CONNREQ, depth).set(40, 8, 0), answer = request;
        const o2ib_reject why = o2ib_judge_request(&listener, request.data(), request.size());
        ASSERT_EQ(why, depth > 32 ? O2IB_REJECT_DEPTH : O2IB_ACCEPT);
        if (why != O2IB_ACCEPT) {
            o2ib_encode_reject(&listener, why, answer.data());
            ASSERT_EQ(redial(answer, dialler), O2IB_REDIAL_NOW);
            o2ib_encode_hello(&dialler, O2IB_CONNREQ, request.data());
            ASSERT_EQ(o2ib_judge_request(&listener, request.data(), request.size()), O2IB_ACCEPT);
        }
        EXPECT_EQ(dialler.depth, std::min<uint16_t>(depth, 32));
        EXPECT_EQ(listener.depth, dialler.depth);
    }
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8, 258)), O2IB_REJECT_FRAGMENTS);
}

TEST(O2ibHandshake, DialsNoDeeperThanStockWouldOnTheSameDevice)
{
    const auto dialled = [](uint16_t depth, uint32_t max_requests) {
        o2ib_terms terms = offer(depth);
        o2ib_limit_dial(&terms, max_requests);
        return terms.depth;
    };
    EXPECT_EQ(dialled(128, 16383), 63);
    EXPECT_EQ(dialled(128, 32768), 126);
    EXPECT_EQ(dialled(32, 16383), 32);
    EXPECT_EQ(dialled(255, 1 << 30), 255);
    EXPECT_EQ(dialled(8, 100), O2IB_DEPTH_MIN);
}

TEST(O2ibHandshake, UsesAnExtensionOnlyIfBothEndsOfferIt)
{
    for (int offers = 0; offers < 4; offers++) {
        o2ib_terms dialler{{there, {here.nid4, 0}}, 8, 257, (offers & 1) != 0}, listener = offer();
        listener.bundles = offers & 2;
        dialler.revokes = !dialler.bundles;
        listener.revokes = !listener.bundles;
        uint8_t wire[O2IB_HELLO_SIZE];
        o2ib_encode_hello(&dialler, O2IB_CONNREQ, wire);
        ASSERT_EQ(o2ib_judge_request(&listener, wire, sizeof(wire)), O2IB_ACCEPT);
        o2ib_encode_hello(&listener, O2IB_CONNACK, wire);
        ASSERT_TRUE(o2ib_judge_answer(&dialler, wire, sizeof(wire)));
        EXPECT_EQ(dialler.bundles, offers == 3);
        EXPECT_EQ(listener.bundles, offers == 3);
        EXPECT_EQ(dialler.revokes, offers == 0);
        EXPECT_EQ(listener.revokes, offers == 0);
    }
}

TEST(O2ibHandshake, ReservesAConnectionOnlyIfTheAnswerSaysSo)
{
    for (bool asked : {false, true}) {
        o2ib_terms dialler{{here, {there.nid4, 0}}, 8, 257, false, asked}, to_stock = dialler;
        o2ib_terms listener{{there, {here.nid4, 0}}, 8, 257};
        Bytes wire = hello(O2IB_CONNACK, 8);
        ASSERT_TRUE(o2ib_judge_answer(&to_stock, wire.data(), wire.size()));
        EXPECT_FALSE(to_stock.reserved);

        o2ib_encode_hello(&dialler, O2IB_CONNREQ, wire.data());
        ASSERT_EQ(o2ib_judge_request(&listener, wire.data(), wire.size()), O2IB_ACCEPT);
        o2ib_encode_hello(&listener, O2IB_CONNACK, wire.data());
        ASSERT_TRUE(o2ib_judge_answer(&dialler, wire.data(), wire.size()));
        EXPECT_EQ(dialler.reserved, asked);
        EXPECT_EQ(listener.reserved, asked);
    }
}

TEST(O2ibHandshake, RejectsWithTheReasonThatStockActsOn)
{
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8).set(4, 2, 0x11)), O2IB_REJECT_VERSION);
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8).set(40, 8, 5)), O2IB_REJECT_STALE);
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 1)), O2IB_REJECT_DEPTH);
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8, 0)), O2IB_REJECT_FRAGMENTS);
    EXPECT_EQ(judge(hello(O2IB_CONNACK, 8)), O2IB_REJECT_FATAL);
    EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8).set(52, 4, 4097)), O2IB_REJECT_FATAL);
    for (size_t offset : {0, 16, 32})
        EXPECT_EQ(judge(hello(O2IB_CONNREQ, 8).set(offset, 1, 0xee)), O2IB_REJECT_FATAL);

    const o2ib_terms ours = offer(8);
    Bytes wire;
    wire.resize(O2IB_REJECT_SIZE);
    o2ib_encode_reject(&ours, O2IB_REJECT_STALE, wire.data());
    EXPECT_EQ(wire, rejection(5));
}

TEST(O2ibHandshake, TakesNoAnswerAboveItsOffer)
{
    EXPECT_TRUE(accepts_answer(hello(O2IB_CONNACK, 8)));
    EXPECT_FALSE(accepts_answer(hello(O2IB_CONNACK, 33)));
    EXPECT_FALSE(accepts_answer(hello(O2IB_CONNACK, 1)));
    EXPECT_FALSE(accepts_answer(hello(O2IB_CONNACK, 8, 258)));
    for (size_t offset : {16, 32, 40})
        EXPECT_FALSE(accepts_answer(hello(O2IB_CONNACK, 8).set(offset, 1, 0xee)));
}

TEST(O2ibHandshake, RedialsOnlyWhenThatCanHelp)
{
    o2ib_terms terms = offer();
    EXPECT_EQ(redial(rejection(7, 8), terms), O2IB_REDIAL_NOW);
    EXPECT_EQ(terms.depth, 8);
    EXPECT_EQ(redial(rejection(7, 8), terms), O2IB_REDIAL_NEVER);
    EXPECT_EQ(redial(rejection(7, 1), terms), O2IB_REDIAL_NEVER);
    EXPECT_EQ(redial(rejection(6, 8, 256), terms), O2IB_REDIAL_NOW);
    EXPECT_EQ(terms.max_fragments, 256);
    EXPECT_EQ(redial(rejection(5), terms), O2IB_REDIAL_NOW);
    for (uint8_t why : {1, 9})
        EXPECT_EQ(redial(rejection(why), terms), O2IB_REDIAL_LATER);
    for (uint8_t why : {0, 2, 3, 4, 8, 10})
        EXPECT_EQ(redial(rejection(why), terms), O2IB_REDIAL_NEVER);
}

TEST(O2ibStride, SettlesWhereACompletionComesInTime)
{
    const auto settled = [](uint32_t stride, uint64_t bytes_per_s) {
        for (int round = 0; round < 5; round++)
            stride = o2ib_next_stride(stride, stride, stride * 1'000'000ULL / bytes_per_s);
        return stride;
    };

    for (const uint32_t start : {O2IB_STRIDE_MIN, uint32_t(LNET_MTU)}) {
        EXPECT_EQ(settled(start, 10'000'000'000), LNET_MTU);
        EXPECT_EQ(settled(start, 4'000'000), 256U << 10);
        EXPECT_EQ(settled(start, 100'000), O2IB_STRIDE_MIN);
    }
    EXPECT_EQ(o2ib_next_stride(LNET_MTU, 4096, 900'000), LNET_MTU);
}

TEST(O2ibCredits, CatchesAPeerThatCheats)
{
    o2ib_credits credits;
    o2ib_credits_init(&credits, 2, 8, 4);
    const o2ib_message gift{.type = O2IB_NOOP, .credits = 1}, data{.type = O2IB_IMMEDIATE};
    EXPECT_STRNE(o2ib_credits_receive(&credits, &gift), nullptr);
    EXPECT_STREQ(o2ib_credits_receive(&credits, &data), nullptr);
    EXPECT_STREQ(o2ib_credits_receive(&credits, &data), nullptr);
    EXPECT_STRNE(o2ib_credits_receive(&credits, &data), nullptr);
}

TEST(O2ibCredits, ReturnsOneToAPeerWhoseOtherMessagesAreParked)
{
    o2ib_credits credits;
    o2ib_credits_init(&credits, 8, 8, 4);
    const o2ib_message data{.type = O2IB_IMMEDIATE};
    o2ib_credits_receive(&credits, &data);
    o2ib_credits_repost(&credits, O2IB_IMMEDIATE);
    for (int parked = 0; parked < 7; parked++) {
        EXPECT_FALSE(o2ib_credits_are_due(&credits));
        o2ib_credits_receive(&credits, &data);
    }
    EXPECT_TRUE(o2ib_credits_are_due(&credits));
    EXPECT_EQ(o2ib_credits_spend(&credits, O2IB_NOOP), 1);
}

namespace {

// One end of a simulated connection. It reads, reposts and sends in whatever order it is told to.
struct End {
    o2ib_credits credits;
    End *peer;
    uint32_t posted;
    int to_start = 300, completed = 0;
    std::deque<o2ib_message> unread;
    std::deque<o2ib_type> held, answers;

    void send(o2ib_type type)
    {
        ASSERT_GT(peer->posted--, 0U);
        peer->unread.push_back(
            {.type = static_cast<uint8_t>(type), .credits = o2ib_credits_spend(&credits, type)});
    }

    void repost(o2ib_type type)
    {
        posted++;
        o2ib_credits_repost(&credits, type);
    }

    void read(bool wanted)
    {
        const auto type = static_cast<o2ib_type>(unread.front().type);
        ASSERT_STREQ(o2ib_credits_receive(&credits, &unread.front()), nullptr);
        unread.pop_front();
        if (type == O2IB_NOOP || type == O2IB_PUT_REQ)
            repost(type);
        else
            held.push_back(type);
        if (type == O2IB_NOOP)
            o2ib_credits_noop_done(&peer->credits);
        else if (type == O2IB_PUT_REQ)
            answers.push_back(wanted ? O2IB_PUT_ACK : O2IB_PUT_NAK);
        else if (type == O2IB_PUT_ACK || type == O2IB_GET_REQ)
            answers.push_back(type == O2IB_PUT_ACK ? O2IB_PUT_DONE : O2IB_GET_DONE);
        else
            completed++;
    }

    void step(std::mt19937 &random)
    {
        constexpr o2ib_type openings[] = {O2IB_IMMEDIATE, O2IB_PUT_REQ, O2IB_GET_REQ};
        const o2ib_type opening = openings[random() % 3];
        const auto action = random() % 5;
        if (action == 0 && to_start && o2ib_credits_allow(&credits, opening)) {
            to_start--;
            send(opening);
        } else if (action == 1 && !unread.empty()) {
            read(random() % 4);
        } else if (action == 2 && !held.empty()) {
            repost(held.front());
            held.pop_front();
        } else if (action == 3 && !answers.empty()) {
            send(answers.front());
            answers.pop_front();
        } else if (o2ib_credits_are_due(&credits) && o2ib_credits_allow(&credits, O2IB_NOOP)) {
            send(O2IB_NOOP);
        }
    }
};

} // namespace

TEST(O2ibCredits, NeverOverrunTheReceiverAndNeverStall)
{
    std::mt19937 random(2);
    for (uint16_t depth : {2, 3, 8, 255}) {
        End a{.posted = o2ib_receive_buffers(depth)}, b = a;
        a.peer = &b;
        b.peer = &a;
        o2ib_credits_init(&a.credits, depth, 255, 254);
        o2ib_credits_init(&b.credits, depth, 8, 4);
        for (int i = 0; i < 30000 && !HasFatalFailure(); i++)
            (random() % 2 ? a : b).step(random);
        EXPECT_EQ(a.completed + b.completed, 600) << depth;
        EXPECT_EQ(a.credits.send + b.credits.owed, depth);
        EXPECT_EQ(a.credits.reserved, depth);
    }
}
