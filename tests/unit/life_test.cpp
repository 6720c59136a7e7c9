// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <lnet/logic/life.h>
#include <lnet/logic/series.h>
#include <lnet/logic/tag.h>

#include <random>

namespace {

// A reliable message that has waited long, on a routed path with another beside it.
lnet_life_facts usual_facts()
{
    lnet_life_facts facts{};

    facts.timeout_ms = 150'000;
    facts.waited_us = 10'000'000;
    facts.patience.overdue_us = 50'000;
    facts.patience.lost_us = 1'000'000;
    facts.retry_count = 2;
    facts.payload = 4096;
    facts.is_tagged = facts.routed = facts.has_alternative = facts.can_afford_copy = true;
    return facts;
}

lnet_life in_state(int state)
{
    return {.state = uint8_t(state), .delivery = LNET_DELIVERY_RELIABLE};
}

TEST(Life, EveryEventInEveryState)
{
    // The next state's letter; a dot where nothing happens. The columns are the events, in order:
    // arrived cancelled misdirected rebooted expired postponed lost seen unseen stranded due, and
    // unsendable undiscovered chosen outdated doubted disowned turn sent failed.
    constexpr std::string_view states = "CQSDIAPLE";
    constexpr std::string_view table[LNET_LIFE_STATES] = {
        "EE......... EDQ......", // choosing
        "EE......... E..CICS..", // queued
        "EE......... ...CIC.AC", // sending
        "EE........C .........", // discovering
        "EE..E.C...C .........", // identifying
        "EECCECCACCA .........", // awaiting
        "EE..E.....C .........", // paused
        "EE......... .........", // listening
        "........... .........", // ended
    };
    const lnet_life_facts facts = usual_facts();

    for (int state = 0; state < LNET_LIFE_STATES; state++) {
        std::string row;

        for (int number = 0; number < LNET_LIFE_EVENTS; number++) {
            const auto event = lnet_life_event(number);
            lnet_life life = in_state(state);
            const lnet_step step =
                lnet_life_next(&life, event, lnet_life_needs_facts(event) ? &facts : nullptr);

            row += event == LNET_ON_UNSENDABLE ? " " : "";
            row += life.state == state && step.action == LNET_DO_WAIT ? '.' : states[life.state];
            EXPECT_EQ(step.action == LNET_DO_END, life.state == LNET_ENDED && state != LNET_ENDED);
        }
        EXPECT_EQ(row, table[state]) << states[state];
    }
}

TEST(Life, OnlyWhatCanBeResentKeepsItsSendEvent)
{
    const std::pair<lnet_delivery, lnet_life_action> cases[] = {
        {LNET_DELIVERY_UNANSWERED, LNET_DO_END},
        {LNET_DELIVERY_CHECKED, LNET_DO_REPORT_AND_AWAIT},
        {LNET_DELIVERY_ANSWERED, LNET_DO_REPORT_AND_AWAIT},
        {LNET_DELIVERY_PING, LNET_DO_AWAIT},
        {LNET_DELIVERY_RELIABLE, LNET_DO_AWAIT},
    };

    for (const auto &[delivery, action] : cases) {
        lnet_life life = {.state = LNET_SENDING, .delivery = uint8_t(delivery)};

        EXPECT_EQ(lnet_life_next(&life, LNET_ON_SENT, nullptr).action, action);
    }
}

TEST(Life, NothingIsResentForBeingQueued)
{
    lnet_life life = in_state(LNET_AWAITING);
    lnet_life_facts facts = usual_facts();

    facts.queued_us = facts.waited_us / 2;
    EXPECT_EQ(lnet_life_next(&life, LNET_ON_UNSEEN, &facts).action, LNET_DO_WAIT);
    facts = usual_facts();
    facts.routed = false;
    EXPECT_EQ(lnet_life_next(&life, LNET_ON_UNSEEN, &facts).action, LNET_DO_WAIT);
    EXPECT_EQ(lnet_life_next(&life, LNET_ON_POSTPONED, &facts).action, LNET_DO_HOLD_BACK);
    EXPECT_EQ(lnet_life_resends(&life), 0U);
}

TEST(Life, WhatIsUnseenOnAFallenPathIsLostEvenOverOneHop)
{
    lnet_life life = in_state(LNET_AWAITING);
    lnet_life_facts facts = usual_facts();

    facts.routed = false;
    facts.path_has_fallen = true;
    facts.can_afford_copy = false;
    facts.patience.lost_us = facts.waited_us + 1;
    EXPECT_EQ(lnet_life_next(&life, LNET_ON_UNSEEN, &facts).action, LNET_DO_WAIT);
    facts.waited_us++;
    EXPECT_EQ(lnet_life_next(&life, LNET_ON_UNSEEN, &facts).action, LNET_DO_RESEND);
}

TEST(Life, OverOneHopOnlyWhatMetNoQueueIsRepeatedForBeingUnseen)
{
    for (const bool has_alternative : {false, true}) {
        lnet_life life = in_state(LNET_AWAITING);
        lnet_life_facts facts = usual_facts();

        facts.routed = false;
        facts.met_no_queue = true;
        facts.has_alternative = has_alternative;

        const lnet_step step = lnet_life_next(&life, LNET_ON_UNSEEN, &facts);

        EXPECT_EQ(step.action, has_alternative ? LNET_DO_RESEND : LNET_DO_WAIT);
        EXPECT_EQ(step.spends_copy, has_alternative);
    }
}

TEST(Life, PausesGrowWhereThereIsNoOtherPath)
{
    lnet_life life = in_state(LNET_SENDING);
    lnet_life_facts facts = usual_facts();

    facts.has_alternative = false;
    for (const uint32_t pause_ms : {250, 500, 1000, 2000}) {
        EXPECT_EQ(lnet_life_next(&life, LNET_ON_FAILED, &facts).pause_ms, pause_ms);
        EXPECT_EQ(std::exchange(life.state, LNET_SENDING), LNET_PAUSED);
    }

    lnet_life unheard = life;
    lnet_life_facts no_caller = facts;

    no_caller.is_unheard = true;
    EXPECT_EQ(lnet_life_next(&unheard, LNET_ON_FAILED, &no_caller).pause_ms, 4000U);
    EXPECT_TRUE(lnet_life_next(&life, LNET_ON_FAILED, &facts).exhausted);
    EXPECT_EQ(life.state, LNET_ENDED);
}

TEST(Life, WhatMayHaveArrivedIsRepeatedOnlyIfACopyIsHarmless)
{
    for (unsigned seed = 1; seed <= 2000; seed++) {
        std::mt19937 random(seed);
        lnet_life life = {.delivery = uint8_t(random() % (LNET_DELIVERY_RELIABLE + 1))};
        lnet_life_facts facts = usual_facts();
        bool may_have_arrived = false;

        facts.is_tagged = life.delivery == LNET_DELIVERY_RELIABLE;
        facts.is_ping = life.delivery == LNET_DELIVERY_PING;
        while (life.state != LNET_ENDED && life.state != LNET_LISTENING) {
            const auto event =
                lnet_life_event(LNET_ON_MISDIRECTED + random() % (LNET_LIFE_EVENTS - 2));
            const bool was_sending = life.state == LNET_SENDING;

            facts.in_doubt = was_sending && random() % 2;
            facts.has_alternative = random() % 2;
            facts.is_patient = random() % 2;
            if (lnet_life_next(&life, event, &facts).action == LNET_DO_TRANSMIT) {
                ASSERT_TRUE(!may_have_arrived || facts.is_tagged || facts.is_ping) << seed;
            }
            may_have_arrived |= was_sending && (event == LNET_ON_SENT ||
                                                (event == LNET_ON_FAILED && facts.in_doubt));
            ASSERT_LE(life.failures, 2 * facts.retry_count) << seed;
        }
    }
}

TEST(Arrival, ACopyIsAnsweredAndNeverDelivered)
{
    const auto next = [](uint8_t type, uint8_t reception, bool failed = false) {
        return lnet_arrival_next({type, reception, true, true, false, failed});
    };

    EXPECT_EQ(next(LNET_MSG_PUT, LNET_WANTED), LNET_DELIVER_PUT);
    EXPECT_EQ(next(LNET_MSG_GET, LNET_WANTED), LNET_ANSWER_GET);
    EXPECT_EQ(next(LNET_MSG_GET, LNET_UNWANTED), LNET_CONFIRM_GET);
    EXPECT_EQ(next(LNET_MSG_REPLY, LNET_WANTED), LNET_DELIVER_REPLY);
    EXPECT_EQ(next(LNET_MSG_ACK, LNET_WANTED), LNET_TAKE_ACK);
    EXPECT_EQ(next(LNET_MSG_ACK, LNET_UNWANTED), LNET_FORGET);
    for (const uint8_t type : {LNET_MSG_PUT, LNET_MSG_GET}) {
        EXPECT_EQ(next(type, LNET_DUPLICATE), LNET_REPEAT_ANSWER);
        EXPECT_EQ(next(type, LNET_DUPLICATE, true), LNET_FORGET);
        EXPECT_EQ(next(type, LNET_WANTED, true), LNET_AWAIT_ANOTHER_COPY);
    }
}

TEST(Series, AnAverageArrivesAndABackoffStopsAtItsLimit)
{
    for (const uint32_t target : {0U, 1001U, UINT32_MAX}) {
        uint32_t mean = 1000;

        for (int step = 0; step < 200; step++)
            mean = lnet_average(mean, target, 8);
        EXPECT_EQ(mean, target);
    }
    EXPECT_EQ(lnet_average(100, 180, 8), 110U);
    EXPECT_EQ(lnet_backoff(250, 3, 4000), 2000U);
    for (const uint32_t times : {5, 63, 64, 1000})
        EXPECT_EQ(lnet_backoff(250, times, 4000), 4000U);
}

} // namespace
