// SPDX-License-Identifier: GPL-2.0
// What messages, probes and drivers show of a path, noted for the judge.
#include <lnet/logic/path.h>

#include "lnet/logic/bounds.hpp"

using lnet::least;

namespace {

// Then a small message proves nothing.
bool may_swallow_packets(const lnet_path_status &path)
{
    return path.state >= LNET_PATH_SUSPECT &&
           (path.cause == LNET_CAUSE_STALLED || path.cause == LNET_CAUSE_UNANSWERED);
}

void forgive(lnet_path_status &path)
{
    path.failures = path.misses = 0;
    path.unanswered_since = 0;
}

} // namespace

bool lnet_path_passed(lnet_path_status *path, lnet_load *load, const lnet_passage *passage,
                      lnet_passage_end end, uint64_t now)
{
    lnet_load_end(load, passage, end, now);
    if (end > LNET_PASSAGE_LOST && passage->size <= LNET_LARGE_PAYLOAD &&
        may_swallow_packets(*path))
        end = LNET_PASSAGE_UNKNOWN;
    lnet_gauge_end(&path->gauge, passage, end, now);
    // Routers lose things, so this one may be sound. It has to show that.
    if (end == LNET_PASSAGE_LOST && path->first_hop && !path->doubted_at) {
        path->hinted = true;
        if (path->gauge.heard_at < passage->began && !path->unanswered_since)
            path->unanswered_since = passage->began;
        return true;
    }
    if (path->gauge.heard_at != now)
        return false;
    forgive(*path);
    return path->doubted_at || path->cause == LNET_CAUSE_UNTRIED;
}

// One reset connection fails all that it held, which counts once.
bool lnet_path_failed(lnet_path_status *path, uint64_t began)
{
    if (path->failures && (!path->doubted_at || began < path->doubted_at))
        return false;
    path->failures += path->failures < 2;
    return path->state != LNET_PATH_DEAD;
}

void lnet_path_probing(lnet_path_status *path, bool full, uint64_t now)
{
    path->probing = true;
    path->probe_is_full = full;
    path->hinted = false;
    path->probed_at = now;
    path->unanswered_since = path->unanswered_since ?: now;
}

// A probe that is merely late may be in a queue, and is for the judge to weigh like any message.
void lnet_path_probed(lnet_path_status *path, lnet_load *load, lnet_probe_end end, uint64_t now)
{
    path->probing = false;
    if (end == LNET_PROBE_ANSWERED) {
        lnet_gauge_probed(&path->gauge, load, path->probed_at, path->probe_is_full, now);
        if (path->probe_is_padded)
            lnet_gauge_carried_alone(&path->gauge, LNET_PROBE_SIZE, path->probed_at, now);
        if (path->state < LNET_PATH_DEAD)
            lnet_load_waited(load, now - path->probed_at, now);
        forgive(*path);
    } else if (path->gauge.heard_at < path->probed_at) {
        path->misses += path->misses < 16;
        if (end == LNET_PROBE_FAILED && (path->failures || !path->doubted_at))
            path->failures += path->failures < 2;
    }
}

void lnet_path_reprobing(lnet_path_status *path, uint64_t now)
{
    path->reprobing = true;
    path->reprobed_at = now;
}

void lnet_path_reprobed(lnet_path_status *path, const lnet_load *load, lnet_probe_end end,
                        uint64_t now)
{
    path->reprobing = false;
    if (end != LNET_PROBE_ANSWERED)
        return;
    lnet_gauge_probed(&path->gauge, load, path->reprobed_at, true, now);
    forgive(*path);
}

bool lnet_path_reported(lnet_path_status *path, lnet_path_cause cause, uint64_t since, uint64_t now)
{
    lnet_hop_silence &silence = path->silence;

    // Otherwise it is the same silence still.
    if (since > silence.reported_at || lnet_report_lapses_at(&silence) < now)
        silence.since = least(since, now);
    silence.reported_at = now;
    silence.cause = cause;
    if (path->state != LNET_PATH_DEAD || path->condemned_at <= path->aborted_at)
        return false;
    path->aborted_at = now;
    return true;
}
