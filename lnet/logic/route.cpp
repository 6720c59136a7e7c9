// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/route.h>
#include <lnet/logic/series.h>

namespace {

lnet_side side_on(const lnet_ping_info &info, uint32_t net)
{
    lnet_side side = LNET_SIDE_MISSING;
    for (uint32_t i = 0; i < info.count; i++) {
        if (lnet_nid_net(&info.entries[i].nid) != net)
            continue;
        if (info.entries[i].up)
            return LNET_SIDE_UP;
        side = LNET_SIDE_DOWN;
    }
    return side;
}

lnet_route_state judge_report(const lnet_route_facts &facts)
{
    const lnet_route_report &report = facts.report;
    if (report.not_forwarding)
        return LNET_ROUTE_NOT_FORWARDING;
    if (report.near_side == LNET_SIDE_DOWN || report.near_side == LNET_SIDE_MISSING)
        return LNET_ROUTE_NEAR_SIDE_DOWN;
    if (facts.avoid_asymmetry && report.far_side == LNET_SIDE_DOWN)
        return LNET_ROUTE_FAR_SIDE_DOWN;
    if (facts.avoid_asymmetry && report.far_side == LNET_SIDE_MISSING && facts.hops == 1)
        return LNET_ROUTE_FAR_SIDE_MISSING;
    return LNET_ROUTE_UP;
}

} // namespace

lnet_route_report lnet_route_interpret(const lnet_ping_info *info, uint32_t near_net,
                                       uint32_t far_net)
{
    return {.near_side = uint8_t(side_on(*info, near_net)),
            .far_side = uint8_t(side_on(*info, far_net)),
            .not_forwarding = (info->features & LNET_PING_NOT_ROUTER) != 0};
}

lnet_route_state lnet_route_judge(const lnet_route_facts *facts)
{
    if (facts->contact == LNET_CONTACT_NO_ANSWER)
        return LNET_ROUTE_NO_ANSWER;
    if (facts->check_before_use && facts->report.near_side == LNET_SIDE_UNKNOWN)
        return LNET_ROUTE_UNCHECKED;
    if (const lnet_route_state state = judge_report(*facts); state != LNET_ROUTE_UP)
        return state;
    if (facts->health < facts->min_health)
        return facts->health_checked ? LNET_ROUTE_UNHEALTHY : LNET_ROUTE_AILING;
    return facts->contact == LNET_CONTACT_DISCONNECTED ? LNET_ROUTE_DISCONNECTED : LNET_ROUTE_UP;
}

bool lnet_route_single_hop(const lnet_route_report *report, int32_t hops)
{
    return hops == 1 || report->far_side == LNET_SIDE_UP || report->far_side == LNET_SIDE_DOWN;
}

const char *lnet_route_state_text(lnet_route_state state)
{
    switch (state) {
    case LNET_ROUTE_UP:
        return "the gateway is alive";
    case LNET_ROUTE_DISCONNECTED:
        return "the driver lost the gateway";
    case LNET_ROUTE_UNCHECKED:
        return "the gateway has not been checked yet";
    case LNET_ROUTE_NO_ANSWER:
        return "the gateway does not answer";
    case LNET_ROUTE_AILING:
    case LNET_ROUTE_UNHEALTHY:
        return "the gateway's health is below route_min_health";
    case LNET_ROUTE_NOT_FORWARDING:
        return "the gateway has routing off";
    case LNET_ROUTE_NEAR_SIDE_DOWN:
        return "the gateway has no interface up on the local net";
    case LNET_ROUTE_FAR_SIDE_DOWN:
        return "the gateway has no interface up on the remote net";
    case LNET_ROUTE_FAR_SIDE_MISSING:
        return "hop is 1, but the gateway is not on the remote net";
    }
    return "unknown";
}

uint32_t lnet_gateway_check_delay(int32_t interval_s, uint32_t backoffs, uint32_t troubled,
                                  uint32_t random)
{
    constexpr uint32_t longest_s = 24 * 3600;
    constexpr uint32_t idle_retry_s = 60;

    if (interval_s <= 0 && !backoffs)
        return 0;
    uint32_t seconds = interval_s > 0 ? uint32_t(interval_s) : idle_retry_s;
    if (seconds > longest_s)
        seconds = longest_s;

    const uint32_t spread_s = troubled / 2 < seconds ? troubled / 2 : seconds;
    if (backoffs)
        seconds = lnet_backoff(1, backoffs - 1, seconds);
    // Many are checked at random times, so that the first to return is still soon found.
    if (backoffs && spread_s > seconds)
        return seconds * 1000 + random % ((spread_s - seconds) * 1000);
    // Early, never late: a router withdraws an interface that is not pinged in time.
    return seconds * 1000 - random % (seconds * 125);
}
