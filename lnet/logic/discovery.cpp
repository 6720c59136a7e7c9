// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/discovery.h>

namespace {

lnet_discovery_step next_step(lnet_discovery &state, const lnet_discovery_facts &facts)
{
    const bool push_due = state.want_push || (facts.enabled && state.pushed != facts.sequence);

    if (state.want_ping || !state.known) {
        state.want_ping = false;
        state.running = LNET_DISCOVERY_PING;
        return LNET_DISCOVERY_PING;
    }
    state.want_push = false;
    if (push_due && facts.accepts_push) {
        state.pushing = facts.sequence;
        state.running = LNET_DISCOVERY_PUSH;
        return LNET_DISCOVERY_PUSH;
    }
    state.running = state.failed = LNET_DISCOVERY_NOTHING;
    return LNET_DISCOVERY_DONE;
}

} // namespace

lnet_discovery_step lnet_discovery_request(lnet_discovery *state, bool ping, bool push,
                                           const lnet_discovery_facts *facts)
{
    // The reply to a ping under way is as good as another's.
    state->want_ping |= ping && state->running != LNET_DISCOVERY_PING;
    state->want_push |= push;
    return state->running ? LNET_DISCOVERY_NOTHING : next_step(*state, *facts);
}

lnet_discovery_step lnet_discovery_advance(lnet_discovery *state, bool succeeded,
                                           const lnet_discovery_facts *facts)
{
    if (!succeeded) {
        state->failed = state->running;
        state->running = LNET_DISCOVERY_NOTHING;
        state->want_ping = state->want_push = false;
        return LNET_DISCOVERY_FAILED;
    }
    if (state->running == LNET_DISCOVERY_PING)
        state->known = true;
    else
        state->pushed = state->pushing;
    return next_step(*state, *facts);
}
