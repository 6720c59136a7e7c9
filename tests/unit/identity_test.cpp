// SPDX-License-Identifier: GPL-2.0
// Whose description it is, and which of the NIDs in it are believed.
#include <gtest/gtest.h>
#include <lnet/logic/identity.h>

namespace {

TEST(Identity, APeerIsWhicheverNodeHasItsPrimaryNid)
{
    const struct {
        const char *who;
        lnet_likeness likeness;
        lnet_likeness_verdict verdict;
    } cases[] = {
        {"the usual", {.lists_primary = true, .primary_up = true}, LNET_SAME_NODE},
        {"its first link is down", {.lists_primary = true}, LNET_SAME_NODE},
        {"it has renumbered while running", {.same_incarnation = true}, LNET_SAME_NODE},
        {"a partner that took an address over", {}, LNET_OTHER_NODE},
        {"the same, with the peer dead", {.primary_unreachable = true}, LNET_OTHER_NODE},
        {"it has only the peer's second NID", {.begins_with_member = true}, LNET_ASK_PRIMARY},
        {"and the first answers",
         {.begins_with_member = true, .primary_answered = true},
         LNET_OTHER_NODE},
        {"and the first is gone",
         {.begins_with_member = true, .primary_unreachable = true},
         LNET_SAME_NODE},
        {"the former owner of the primary",
         {.lists_primary = true, .disowned = true},
         LNET_OTHER_NODE},
        {"which has it back",
         {.lists_primary = true, .primary_up = true, .disowned = true},
         LNET_SAME_NODE},
    };

    for (const auto &each : cases)
        EXPECT_EQ(lnet_likeness_judge(&each.likeness), each.verdict) << each.who;
}

TEST(Identity, ANidLeavesAPeerThatHasSpokenOnlyByItsOwnWord)
{
    const struct {
        lnet_claim claim;
        lnet_claim_verdict verdict;
    } cases[] = {
        {{.up = true}, LNET_CLAIM_GRANT},
        {{}, LNET_CLAIM_GRANT},
        {{.ours = true, .up = true, .trusted = true}, LNET_CLAIM_REFUSE},
        {{.up = true, .owner_configured = true, .mutual = true}, LNET_CLAIM_REFUSE},
        {{.up = true, .owner_described = true}, LNET_CLAIM_ASK},
        {{.up = true, .owner_described = true, .mutual = true}, LNET_CLAIM_GRANT},
        {{.up = true, .owner_described = true, .trusted = true}, LNET_CLAIM_GRANT},
        {{.owner_described = true, .mutual = true, .trusted = true}, LNET_CLAIM_IGNORE},
    };

    for (const auto &each : cases)
        EXPECT_EQ(lnet_claim_judge(&each.claim), each.verdict) << &each - cases;
}

} // namespace
