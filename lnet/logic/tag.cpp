// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/tag.h>

namespace {

constexpr uint64_t marker = 0xe7;

} // namespace

bool lnet_tag_decode(lnet_tag *tag, const lnet_wire_handle *handle)
{
    const uint64_t first = handle->word[0], second = handle->word[1];

    if (first >> 56 != marker || !(first & LNET_TAG_SESSION_MARK) ||
        second >> 48 >= LNET_TAG_INDEXES)
        return false;
    *tag = {
        .session = first & LNET_TAG_SESSION_MASK,
        .sequence = uint32_t(second),
        .index = uint16_t(second >> 48),
        .incarnation = uint16_t(second >> 32),
        .flags = uint8_t(first >> 48),
    };
    return true;
}

void lnet_tag_encode(const lnet_tag *tag, lnet_wire_handle *handle)
{
    handle->word[0] = marker << 56 | uint64_t(tag->flags) << 48 | tag->session;
    handle->word[1] = uint64_t(tag->index) << 48 | uint64_t(tag->incarnation) << 32 | tag->sequence;
}

lnet_copy_kind lnet_arrival_judge(const lnet_arrival_record *record, const lnet_tag *tag,
                                  uint16_t incarnation)
{
    const auto ahead = int32_t(tag->sequence - record->sequence);

    if (record->state == LNET_ARRIVAL_UNUSED || ahead > 0)
        return tag->incarnation == incarnation ? LNET_COPY_FIRST : LNET_COPY_FOR_ANOTHER;
    if (ahead < 0)
        return LNET_COPY_STALE;
    if (record->state == LNET_ARRIVAL_OPEN)
        return LNET_COPY_FIRST;
    return record->state == LNET_ARRIVAL_RECEIVING ? LNET_COPY_RIVAL : LNET_COPY_REPEAT;
}

lnet_signal lnet_arrival_answer(const lnet_arrival_record *record, const lnet_tag *tag,
                                uint16_t incarnation)
{
    if (record->state == LNET_ARRIVAL_UNUSED || record->sequence != tag->sequence)
        return tag->incarnation == incarnation ? LNET_SIGNAL_UNSEEN : LNET_SIGNAL_REBOOTED;

    switch (record->state) {
    case LNET_ARRIVAL_ACKED:
        return LNET_SIGNAL_ACK;
    case LNET_ARRIVAL_TAKEN:
        return LNET_SIGNAL_TAKEN;
    case LNET_ARRIVAL_RECEIVING:
        return record->interrupted || record->stalled ? LNET_SIGNAL_UNSEEN : LNET_SIGNAL_BUSY;
    case LNET_ARRIVAL_ANSWERING:
        return LNET_SIGNAL_BUSY;
    default:
        return LNET_SIGNAL_UNSEEN;
    }
}

lnet_arrival_action lnet_arrival_next(lnet_arrival_facts facts)
{
    const bool wanted = facts.reception == LNET_WANTED;

    if (facts.failed)
        return facts.recorded && facts.reception != LNET_DUPLICATE ? LNET_AWAIT_ANOTHER_COPY
                                                                   : LNET_FORGET;
    if (facts.type == LNET_MSG_ACK)
        return wanted ? LNET_TAKE_ACK : LNET_FORGET;
    if (facts.type == LNET_MSG_REPLY)
        return LNET_DELIVER_REPLY;
    if (facts.reception > LNET_UNWANTED)
        return facts.reception == LNET_DUPLICATE ? LNET_REPEAT_ANSWER : LNET_ASK_AGAIN;
    if (facts.type == LNET_MSG_PUT)
        return LNET_DELIVER_PUT;
    if (!wanted)
        return facts.reliable ? LNET_CONFIRM_GET : LNET_FORGET;
    return facts.fetched ? LNET_FORGET : LNET_ANSWER_GET;
}
