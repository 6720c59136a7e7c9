// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/health.h>

namespace {

struct Failure {
    const char *name;
    lnet_blame blame;
};

constexpr Failure failures[LNET_FAILURES] = {
    {"ok", {}},
    {"local_interrupt", {.local = true, .resend = true}},
    {"local_dropped", {.local = true, .resend = true}},
    {"local_aborted", {.local = true, .resend = true}},
    {"local_no_route", {.local = true, .resend = true}},
    {"local_error", {.local = true}},
    {"local_timeout", {.local = true, .resend = true}},
    {"remote_error", {.remote = true}},
    {"remote_dropped", {.remote = true, .resend = true}},
    {"remote_timeout", {.remote = true}},
    {"network_timeout", {.local = true, .remote = true}},
    {"abandoned", {.resend = true}},
};

// Longer than TCP's least retransmission timeout, so that one lost packet convicts nobody.
constexpr uint64_t grace_ms = 250;
constexpr uint64_t least_ask_interval_ms = 200, most_ask_interval_ms = 2000;

} // namespace

lnet_blame lnet_failure_blame(lnet_failure failure)
{
    return failures[failure].blame;
}

const char *lnet_failure_name(lnet_failure failure)
{
    return failures[failure].name;
}

// The peer must answer elsewhere twice, a grace apart, while this path says nothing. A peer that
// pauses, and then answers on one path just before the other, so convicts neither.
lnet_inquiry_step lnet_inquiry_next(lnet_inquiry *inquiry, uint64_t silent_since,
                                    uint64_t elsewhere, uint32_t rtt_ms, uint64_t now)
{
    const uint64_t grace = grace_ms + 2 * uint64_t(rtt_ms);

    if (inquiry->opened <= silent_since)
        *inquiry = {.opened = now};
    if (inquiry->answered && now > inquiry->answered + 3 * grace &&
        inquiry->latest < inquiry->answered + grace)
        *inquiry = {.opened = now};
    inquiry->latest = elsewhere;

    if (!inquiry->answered && elsewhere >= inquiry->opened)
        inquiry->answered = elsewhere;

    const uint64_t needed = inquiry->answered ? inquiry->answered + grace : inquiry->opened;

    if (inquiry->answered && elsewhere >= needed)
        return LNET_INQUIRY_DEAD;
    if (now < needed)
        return LNET_INQUIRY_WAIT;
    if (inquiry->asked >= needed) {
        uint64_t interval = inquiry->asked - needed + least_ask_interval_ms;

        if (interval > most_ask_interval_ms)
            interval = most_ask_interval_ms;
        if (now < inquiry->asked + interval)
            return LNET_INQUIRY_WAIT;
    }
    inquiry->asked = now;
    return LNET_INQUIRY_ASK;
}
