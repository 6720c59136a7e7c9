// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <lnet/logic/advert.h>
#include <random>

#include "tests/unit/nid_text.hpp"

namespace {

constexpr bool down = true, up = false;

lnet_advert_verdict hear(lnet_advert_record &record, bool is_down, uint64_t seen_at, uint64_t now,
                         bool healthy = false)
{
    const lnet_advert advert{
        .age_ms = uint32_t(now - seen_at), .life_s = LNET_ADVERT_LIFE_S, .down = is_down};
    return lnet_advert_accept(&record, &advert, healthy, now);
}

// As a router passes it on.
lnet_hdr across_the_wire(const lnet_hdr &hdr)
{
    uint8_t wire[LNET_HDR_NID4];
    lnet_hdr received;
    EXPECT_TRUE(lnet_hdr_encode(&hdr, wire, LNET_HDR_NID4));
    EXPECT_TRUE(lnet_hdr_decode(&received, wire, LNET_HDR_NID4));
    return received;
}

} // namespace

TEST(Advert, ManyRoutersSayingTheSameCountOnce)
{
    lnet_advert_record record{};
    EXPECT_EQ(hear(record, down, 1000, 1010), LNET_ADVERT_NEWS);
    for (uint64_t seen_at = 900; seen_at < 9000; seen_at += 100)
        EXPECT_EQ(hear(record, down, seen_at, 9000), LNET_ADVERT_REPEAT);
}

TEST(Advert, TheLatestObservationWinsInAnyOrder)
{
    lnet_advert_record record{};
    EXPECT_EQ(hear(record, up, 5000, 6000), LNET_ADVERT_NEWS);
    EXPECT_EQ(hear(record, down, 1000, 7000), LNET_ADVERT_STALE);
    EXPECT_FALSE(record.down);
    EXPECT_EQ(hear(record, down, 7500, 8000), LNET_ADVERT_NEWS);
    EXPECT_EQ(hear(record, up, 5000, 9000), LNET_ADVERT_STALE);
}

TEST(Advert, ASecondFailureIsNewsEvenIfTheRecoveryWentUnheard)
{
    lnet_advert_record record{};
    hear(record, down, 1000, 1000);
    EXPECT_EQ(hear(record, down, 1100, 20000, true), LNET_ADVERT_REPEAT);
    EXPECT_EQ(hear(record, down, 20000, 20000, true), LNET_ADVERT_NEWS);
}

TEST(Advert, AnObserverReportsOnlyChanges)
{
    lnet_advert_record record{};
    EXPECT_FALSE(lnet_advert_observe(&record, up, 10));
    EXPECT_TRUE(lnet_advert_observe(&record, down, 20));
    EXPECT_FALSE(lnet_advert_observe(&record, down, 100000));
    EXPECT_EQ(record.since, 20);
    EXPECT_TRUE(lnet_advert_observe(&record, up, 200000));
}

TEST(Advert, GossipCannotKeepItAlive)
{
    const lnet_nid nid = nid_of("10.0.0.1@tcp");
    lnet_advert_record records[2] = {};
    lnet_advert advert;
    uint64_t now = 1;

    lnet_advert_observe(&records[0], down, now);
    for (int from = 0; lnet_advert_from_record(&advert, &records[from], &nid, now); from ^= 1) {
        now += 30;
        lnet_advert_accept(&records[from ^ 1], &advert, false, now);
        ASSERT_LE(now, LNET_ADVERT_LIFE_S * 1000U);
    }
    EXPECT_GT(now, (LNET_ADVERT_LIFE_S - 2) * 1000U);
}

TEST(Advert, FetchingTheRestIsDeferredAndSharedUnlessThereWasNews)
{
    const lnet_advert last{}, one_of_many{.more = true};
    uint64_t at = 0;
    EXPECT_EQ(lnet_advert_fetch_delay(&last, LNET_ADVERT_NEWS, &at, 1000), -1);
    EXPECT_EQ(lnet_advert_fetch_delay(&one_of_many, LNET_ADVERT_REPEAT, &at, 1000), 0);
    EXPECT_EQ(lnet_advert_fetch_delay(&one_of_many, LNET_ADVERT_NEWS, &at, 1100), 0);
    EXPECT_EQ(lnet_advert_fetch_delay(&one_of_many, LNET_ADVERT_REPEAT, &at, 1200), 400);
    EXPECT_EQ(lnet_advert_fetch_delay(&one_of_many, LNET_ADVERT_REPEAT, &at, 1300), -1);
}

TEST(Advert, InterestLastsOneToTwoPeriods)
{
    constexpr uint64_t period = LNET_INTEREST_PERIOD_MS;
    lnet_interest interest{};
    lnet_interest_note(&interest, 7, 2 * period - 1);
    EXPECT_FALSE(lnet_interest_has(&interest, 8, 2 * period - 1));
    EXPECT_TRUE(lnet_interest_has(&interest, 7, 3 * period - 1));
    lnet_interest_note(&interest, 8, 2 * period);
    EXPECT_TRUE(lnet_interest_has(&interest, 7, 3 * period - 1));
    EXPECT_FALSE(lnet_interest_has(&interest, 7, 3 * period));
    lnet_interest_note(&interest, 9, 5 * period);
    EXPECT_FALSE(lnet_interest_has(&interest, 7, 5 * period));
    EXPECT_FALSE(lnet_interest_has(&interest, 8, 5 * period));
}

TEST(Advert, SignalsFitAnAckEvenForIPv6)
{
    const lnet_nid nid = nid_of("fd00:1:2:3:4:5:6:7@tcp9");
    lnet_hdr hdr;

    const lnet_advert advert{nid, 0x01020304, 99, down, true};
    lnet_advert heard;
    lnet_advert_encode(&advert, LNET_SIGNAL_ADVERT, &hdr);
    hdr = across_the_wire(hdr);
    EXPECT_EQ(lnet_hdr_signal(&hdr), LNET_SIGNAL_ADVERT);
    ASSERT_TRUE(lnet_advert_decode(&heard, &hdr));
    EXPECT_EQ(text_of(heard.nid), text_of(nid));
    EXPECT_EQ(std::tie(heard.age_ms, heard.life_s, heard.down, heard.more),
              std::tie(advert.age_ms, advert.life_s, advert.down, advert.more));

    const lnet_backlog backlog{nid, 0x01020304};
    lnet_backlog reported;
    lnet_backlog_encode(&backlog, &hdr);
    hdr = across_the_wire(hdr);
    EXPECT_EQ(lnet_hdr_signal(&hdr), LNET_SIGNAL_BACKLOG);
    ASSERT_TRUE(lnet_backlog_decode(&reported, &hdr));
    EXPECT_EQ(text_of(reported.nid), text_of(nid));
    EXPECT_EQ(reported.us, backlog.us);

    const lnet_nack nack{nid, {{0x1122334455667788, 0x99aabbccddeeff01}}, LNET_MSG_REPLY, true};
    lnet_nack refusal;
    lnet_nack_encode(&nack, &hdr);
    hdr = across_the_wire(hdr);
    EXPECT_EQ(hdr.handle.word[0] >> 56, 0xfeU) << "stock must not take it for a live handle";
    ASSERT_TRUE(lnet_nack_decode(&refusal, &hdr));
    EXPECT_EQ(text_of(refusal.nid), text_of(nid));
    EXPECT_EQ(std::tie(refusal.handle.word[0], refusal.handle.word[1], refusal.type),
              std::tie(nack.handle.word[0], nack.handle.word[1], nack.type));
    EXPECT_TRUE(refusal.blames_nid);
}

TEST(Advert, ADamagedTrailerIsNeverReadPastItsEnd)
{
    const lnet_advert advert{nid_of("fd00::1@tcp"), 5, 9, down};
    std::vector<uint8_t> whole(26);
    ASSERT_EQ(lnet_advert_write(&advert, whole.data(), 25), 0U);
    ASSERT_EQ(lnet_advert_write(&advert, whole.data(), 26), 26U);

    std::mt19937 random(1);
    for (int round = 0; round < 5000; round++) {
        std::vector<uint8_t> wire(whole.begin(), whole.end() - random() % 4 * (random() % 8));
        wire[random() % wire.size()] = uint8_t(random());
        lnet_advert read;
        const size_t size = lnet_advert_read(&read, wire.data(), wire.size());
        ASSERT_LE(size, wire.size());
        ASSERT_TRUE(!size || (lnet_nid_is_valid(&read.nid) && read.life_s <= LNET_ADVERT_LIFE_S));
    }
}
