// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <memory>
#include <set>

#include "lnet/traffic/ledger.h"
#include "lnet/traffic/meter.h"
#include "lnet/traffic/pattern.h"

TEST(TrafficPattern, AnyPartMatchesTheWholeAndNothingElse)
{
    uint8_t whole[48];
    traffic_fill(whole, sizeof(whole), 7, 0);

    for (uint32_t start = 0; start < 17; start++) {
        for (uint32_t length = 0; start + length <= sizeof(whole); length++) {
            std::vector<uint8_t> part(length);
            traffic_fill(part.data(), length, 7, start);
            ASSERT_TRUE(std::equal(part.begin(), part.end(), whole + start));
            ASSERT_TRUE(traffic_matches(part.data(), length, 7, start));
            for (uint8_t &byte : part) {
                byte ^= 0x10;
                ASSERT_FALSE(traffic_matches(part.data(), length, 7, start));
                byte ^= 0x10;
            }
        }
    }
    EXPECT_FALSE(traffic_matches(whole, sizeof(whole), 8, 0));
    EXPECT_FALSE(traffic_matches(whole, sizeof(whole), 7, 8));
    EXPECT_EQ(traffic_get_offset(12345, LNET_MTU), 0U);
}

TEST(TrafficLedger, AgreesWithASetAcrossTheWrap)
{
    for (const uint64_t first : {0ULL, (1ULL << 32) - 5000}) {
        const auto ledger = std::make_unique<traffic_ledger>();
        std::set<uint64_t> seen;
        unsigned seed = 1;

        ledger->next = first;
        for (uint64_t step = 0; step < 30000; step++) {
            const uint64_t sequence = first + step / 4 + rand_r(&seed) % 300;
            ASSERT_EQ(traffic_ledger_enter(ledger.get(), sequence), seen.insert(sequence).second);
        }
    }
}

TEST(TrafficLedger, ForgetsOnlyItsOldestGap)
{
    const auto ledger = std::make_unique<traffic_ledger>();

    for (uint32_t gap = 0; gap <= TRAFFIC_GAPS; gap++)
        ASSERT_TRUE(traffic_ledger_enter(ledger.get(), 4 * gap + 3));
    EXPECT_FALSE(traffic_ledger_enter(ledger.get(), 1));
    EXPECT_TRUE(traffic_ledger_enter(ledger.get(), 5));
    EXPECT_TRUE(traffic_ledger_enter(ledger.get(), 6));
    EXPECT_TRUE(traffic_ledger_enter(ledger.get(), 8));
}

class TrafficMeter : public testing::Test {
protected:
    void end(uint64_t sent_at, uint64_t ended_at, uint32_t error = 0)
    {
        const traffic_outcome outcome{sent_at, ended_at, 10, error};
        traffic_meter_ended(meter.get(), &outcome);
    }

    uint64_t read(lnet_traffic_figure figure, uint64_t now = 0)
    {
        uint64_t figures[LNET_TRAFFIC_FIGURES] = {};
        traffic_meter_read(meter.get(), now, figures);
        return figures[figure];
    }

    std::unique_ptr<traffic_meter> meter = std::make_unique<traffic_meter>();
};

TEST_F(TrafficMeter, PercentilesAreRoundedUpALittle)
{
    for (uint64_t i = 1; i <= 1000; i++) {
        traffic_meter_sent(meter.get(), i << 30);
        end(i << 30, (i << 30) + i * 1000);
    }
    EXPECT_EQ(read(LNET_TRAFFIC_MIN_NS), 1000U);
    EXPECT_EQ(read(LNET_TRAFFIC_MEAN_NS), 500500U);
    EXPECT_NEAR(read(LNET_TRAFFIC_P50_NS), 508000, 8000);
    EXPECT_NEAR(read(LNET_TRAFFIC_P90_NS), 914400, 14400);
    EXPECT_EQ(read(LNET_TRAFFIC_P999_NS) / 1000, 999U);
    EXPECT_EQ(read(LNET_TRAFFIC_STALL_NS), 1000000U);
    EXPECT_EQ(read(LNET_TRAFFIC_BYTES), 10000U);
}

TEST_F(TrafficMeter, AStallOutlastsFailures)
{
    traffic_meter_sent(meter.get(), 100);
    end(100, 200, ETIMEDOUT);
    traffic_meter_sent(meter.get(), 210);
    EXPECT_EQ(read(LNET_TRAFFIC_STALL_NS, 250), 150U);
    end(210, 260);
    EXPECT_EQ(read(LNET_TRAFFIC_STALL_NS), 160U);
    EXPECT_EQ(read(LNET_TRAFFIC_WORST_NS), 100U);
    EXPECT_EQ(meter->errors[ETIMEDOUT], 1U);
}
