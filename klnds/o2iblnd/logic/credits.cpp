// SPDX-License-Identifier: GPL-2.0
#include "klnds/o2iblnd/logic/credits.h"

namespace {

bool expects_answer(uint8_t type)
{
    return type == O2IB_PUT_REQ || type == O2IB_GET_REQ;
}

bool costs_credit(uint8_t type)
{
    return type == O2IB_IMMEDIATE || expects_answer(type);
}

} // namespace

void o2ib_credits_init(o2ib_credits *credits, uint16_t depth, uint16_t offered, uint16_t high_water)
{
    auto mark = static_cast<uint16_t>(uint32_t{high_water} * depth / offered);
    if (mark >= depth)
        mark = depth - 1;
    *credits = {.depth = depth,
                .high_water = mark ? mark : uint16_t{1},
                .send = depth,
                .reserved = depth,
                .granted = depth};
}

bool o2ib_credits_allow(const o2ib_credits *credits, o2ib_type type)
{
    if (type == O2IB_NOOP)
        return credits->noops < O2IB_NOOPS_MAX;
    return (!costs_credit(type) || credits->send) && (!expects_answer(type) || credits->reserved);
}

uint8_t o2ib_credits_spend(o2ib_credits *credits, o2ib_type type)
{
    credits->send -= costs_credit(type);
    credits->reserved -= expects_answer(type);
    credits->noops += type == O2IB_NOOP;
    // A PUT_REQ's credit stays behind for its PUT_DONE, of which a PUT_NAK means there is none.
    credits->owed += type == O2IB_PUT_NAK;

    const uint16_t returned = credits->owed;
    credits->granted += returned;
    credits->owed = 0;
    return static_cast<uint8_t>(returned);
}

// Parked messages can keep the mark out of reach, so a peer that has run out is told of any credit.
bool o2ib_credits_are_due(const o2ib_credits *credits)
{
    return credits->owed >= (credits->granted ? credits->high_water : 1);
}

const char *o2ib_credits_receive(o2ib_credits *credits, const o2ib_message *message)
{
    if (credits->send + message->credits > credits->depth)
        return "the peer returned credits that it did not owe";
    if (costs_credit(message->type) && !credits->granted)
        return "the peer sent without a credit";
    credits->send += message->credits;
    credits->granted -= costs_credit(message->type);
    return nullptr;
}

void o2ib_credits_repost(o2ib_credits *credits, o2ib_type type)
{
    credits->owed += type == O2IB_IMMEDIATE || type == O2IB_GET_REQ || type == O2IB_PUT_DONE;
    credits->reserved += type == O2IB_PUT_ACK || type == O2IB_PUT_NAK || type == O2IB_GET_DONE;
}
