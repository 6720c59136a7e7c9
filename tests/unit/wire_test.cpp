// SPDX-License-Identifier: GPL-2.0
// The message header and the ping buffer.
#include <gtest/gtest.h>
#include <lnet/logic/header.h>

#include <lnet/logic/ping.h>

#include "nid_text.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;

uint64_t number_at(const Bytes &wire, size_t at, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, &wire.at(at), size);
    return value;
}

lnet_hdr a_put()
{
    return {.dst = {nid_of("10.0.0.1@tcp"), 12345},
            .src = {nid_of("10.0.0.2@tcp3"), 12345},
            .type = LNET_MSG_PUT,
            .payload_length = 7,
            .handle = {{1, 2}},
            .match_bits = 3,
            .hdr_data = 4,
            .portal = 5,
            .offset = 6};
}

TEST(Header, PutsEachFieldWhereStockDoes)
{
    const lnet_hdr hdr = a_put();
    Bytes wire(LNET_HDR_NID4);

    ASSERT_TRUE(lnet_hdr_encode(&hdr, wire.data(), LNET_HDR_NID4));
    EXPECT_EQ(number_at(wire, 0, 8), 0x000200000a000001U);
    EXPECT_EQ(number_at(wire, 8, 8), 0x000200030a000002U);
    EXPECT_EQ(number_at(wire, 16, 4), 12345U);
    EXPECT_EQ(number_at(wire, 24, 4), 1U);
    EXPECT_EQ(number_at(wire, 28, 4), 7U);
    for (size_t i = 0; i < 4; i++)
        EXPECT_EQ(number_at(wire, 32 + 8 * i, 8), i + 1);
    EXPECT_EQ(number_at(wire, 64, 4), 5U);
    EXPECT_EQ(number_at(wire, 68, 4), 6U);
}

TEST(Header, ARouterKeepsEveryByteOfTheBody)
{
    std::mt19937 random(1);

    for (uint32_t type = 0; type < LNET_MSG_TYPES; type++) {
        lnet_hdr hdr = a_put();
        Bytes wire(LNET_HDR_NID4), wide(LNET_HDR_NID16);

        hdr.type = type;
        hdr.payload_length = 0;
        ASSERT_TRUE(lnet_hdr_encode(&hdr, wire.data(), LNET_HDR_NID4));
        std::generate(wire.end() - 40, wire.end(), random);
        ASSERT_TRUE(lnet_hdr_decode(&hdr, wire.data(), LNET_HDR_NID4));
        ASSERT_TRUE(lnet_hdr_encode(&hdr, wide.data(), LNET_HDR_NID16));
        EXPECT_TRUE(std::equal(wire.end() - 56, wire.end(), wide.end() - 56)) << type;
    }
}

TEST(Header, RefusesWhatBreaksTheProtocol)
{
    const uint32_t cases[][2] = {
        {4, 0}, {LNET_MSG_ACK, 1}, {LNET_MSG_GET, 1}, {LNET_MSG_PUT, LNET_MTU + 1}};
    Bytes wire(LNET_HDR_NID16);
    lnet_hdr hdr;

    for (const auto &[type, length] : cases) {
        hdr = a_put();
        hdr.type = type;
        hdr.payload_length = length;
        ASSERT_TRUE(lnet_hdr_encode(&hdr, wire.data(), LNET_HDR_NID16));
        EXPECT_FALSE(lnet_hdr_decode(&hdr, wire.data(), LNET_HDR_NID16)) << type;
    }
    hdr = a_put();
    hdr.src.nid = nid_of("2001:db8::1@tcp");
    EXPECT_FALSE(lnet_hdr_encode(&hdr, wire.data(), LNET_HDR_NID4));
}

class PingData : public testing::Test {
protected:
    Bytes encode(uint32_t capabilities)
    {
        const lnet_ping_info info = {.features = 0x1e,
                                     .sequence = 9,
                                     .capabilities = capabilities,
                                     .incarnation = 77,
                                     .count = uint32_t(nids.size()),
                                     .entries = nids.data()};
        Bytes wire(LNET_PING_SIZE(nids.size()));

        wire.resize(lnet_ping_encode(&info, wire.data()));
        return wire;
    }

    // From a copy of the exact size, so that ASan sees any overrun.
    lnet_ping_result decode(const Bytes &wire, uint32_t room = 4)
    {
        const Bytes exact(wire.begin(), wire.end());

        got.entries = entries;
        return lnet_ping_decode(&got, room, exact.data(), exact.size());
    }

    std::vector<lnet_ping_entry> nids = {{nid_of("10.0.0.1@tcp"), 1}, {nid_of("10.0.0.2@o2ib"), 0}};
    lnet_ping_entry entries[4] = {};
    lnet_ping_info got = {};
};

TEST_F(PingData, WithoutCapabilitiesIsStocks)
{
    const Bytes wire = encode(0);

    ASSERT_EQ(wire.size(), 64U);
    EXPECT_EQ(number_at(wire, 0, 4), 0x70696e67U);
    EXPECT_EQ(number_at(wire, 4, 4), 0x1eU);
    EXPECT_EQ(number_at(wire, 12, 4), 3U);
    EXPECT_EQ(number_at(wire, 16, 8), 0x0009000000000000U);
    EXPECT_EQ(number_at(wire, 24, 4), 9U);
    EXPECT_EQ(number_at(wire, 40, 4), 0x15aac0deU);
    EXPECT_EQ(number_at(wire, 56, 4), 0xdeadfaceU);
}

TEST_F(PingData, KeepsALargePrimaryFirst)
{
    nids.insert(nids.begin(), {nid_of("2001:db8::1@tcp1"), 1});
    ASSERT_EQ(decode(encode(LNET_CAN_CONFIRM)), LNET_PING_OK);
    ASSERT_EQ(got.count, 3U);
    EXPECT_EQ(memcmp(entries, nids.data(), 3 * sizeof(*entries)), 0);
    EXPECT_EQ(got.capabilities, LNET_CAN_CONFIRM);
    EXPECT_EQ(got.incarnation, 77U);
}

TEST_F(PingData, IsReadInEitherByteOrder)
{
    Bytes wire = encode(0);

    for (size_t at = 0, size = 0; at < wire.size(); at += size) {
        size = at && at % 16 == 0 ? 8 : 4;
        std::reverse(&wire[at], &wire[at] + size);
    }
    ASSERT_EQ(decode(wire), LNET_PING_OK);
    EXPECT_EQ(got.sequence, 9U);
    EXPECT_EQ(memcmp(entries, nids.data(), 2 * sizeof(*entries)), 0);
}

TEST_F(PingData, ACutTrailerAnnouncesNothing)
{
    Bytes wire = encode(LNET_CAN_CONFIRM);

    wire.pop_back();
    ASSERT_EQ(decode(wire), LNET_PING_OK);
    EXPECT_EQ(got.capabilities, 0U);
    EXPECT_EQ(decode(wire, 1), LNET_PING_TOO_MANY);
    wire.resize(63);
    EXPECT_EQ(decode(wire), LNET_PING_INVALID);
}

TEST_F(PingData, DamageYieldsOnlyValidNids)
{
    std::mt19937 random(2);
    int accepted = 0;

    nids.push_back({nid_of("2001:db8::1@tcp1"), 1});
    for (int round = 0; round < 20000; round++) {
        Bytes wire = encode(LNET_CAN_CONFIRM);

        for (int i = 0; i < 3; i++)
            wire[random() % wire.size()] = uint8_t(random());
        wire.resize(wire.size() - random() % 24);
        if (decode(wire) != LNET_PING_OK)
            continue;
        accepted++;
        ASSERT_LE(got.count, 4U);
        for (uint32_t i = 0; i < got.count; i++)
            ASSERT_TRUE(lnet_nid_is_valid(&entries[i].nid));
    }
    EXPECT_GT(accepted, 1000);
}

} // namespace
