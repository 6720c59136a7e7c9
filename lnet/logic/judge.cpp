// SPDX-License-Identifier: GPL-2.0
// The one place where a path changes state. A path is only ever compared with its peer's others, so
// a peer that is busy or gone condemns none.
#include "lnet/logic/judge.hpp"

namespace lnet::judge {
namespace {

constexpr uint64_t least_grace = 5 * ms;
// Longer than TCP's least retransmission timeout, so that one lost packet condemns nothing.
constexpr uint64_t between_witnesses = 250 * ms;
// Until a path is dead: if nothing at all comes back, if something does, and where what is in doubt
// cannot be sent again. After a pause of 2 s, TCP may wait as long again before it retransmits.
constexpr uint64_t silence_limit = 400 * ms, stall_limit = 1 * second, careful_limit = 4500 * ms;
// A server that has just restarted can take seconds to greet each of its clients.
constexpr uint64_t dial_limit = 7500 * ms;
constexpr uint64_t stalls_remembered = 20 * second, backoffs_remembered = 30 * second;
// A path that has died in silence must outlast the next turn of a flapping link before it is
// trusted.
constexpr uint8_t backoffs_of_a_death = 2;
constexpr uint64_t longest_hold = 8 * second, longest_blind_hold = 256 * second;
// More than this is not allowed for queues, where the first hop is in trouble.
constexpr uint64_t longest_excuse = 1500 * ms;
// A router reports its queue's age, and draining it may take this many times as long.
constexpr uint64_t report_margin = 4;
// Nothing tells a routed path's judge of its first hop's silence.
constexpr uint64_t between_looks = 100 * ms;

class Judge : Review {
public:
    using Review::Review;

    lnet_judgement run()
    {
        for (place_ = 0; place_ < paths_.size(); place_++)
            review(*paths_[place_]);
        result_.listens = asking_since_ && paths_.size() > 1;
        return with_probes(*this);
    }

private:
    void set(Path &path, lnet_path_state state, uint8_t cause)
    {
        if (path.state != state) {
            path.since = now_;
            result_.changed |= uint64_t(1) << place_;
            if (state == LNET_PATH_DEAD) {
                path.deaths = least(lnet_recent_deaths(&path, now_) + 1, 100);
                path.died_at = now_;
                if (path.deaths == 1)
                    path.first_died_at = now_;
            }
        }
        path.state = state;
        path.cause = cause;
    }

    // Over one hop the transport knows best: a late answer there means a busy receiver.
    bool is_overdue(const Path &path)
    {
        const lnet_gauge &gauge = path.gauge;
        uint64_t owes_since = gauge.awaited ? gauge.moved_at : never;

        if (path.unanswered_since)
            owes_since = least(owes_since, path.unanswered_since);
        if (!path.first_hop || owes_since == never)
            return false;
        has_come(now_ + most(between_looks, facts_.queue_us / 4));
        // What is only handed on shows nothing of the queues in which a probe waits.
        return has_come(owes_since + lnet_gauge_patience(&gauge, facts_.queue_us) +
                        (gauge.unproven_at ? 2 * lnet_gauge_backlog(&gauge, now_) : 0));
    }

    // A dead path needs new witnesses if it falls silent again, on a new connection; or if the
    // trouble turns out to be in its first hop, which holds on to messages until that is proven.
    static bool reopens(const Path &path, const lnet_hop_silence &silence)
    {
        return path.state == LNET_PATH_DEAD &&
               (silence.since > path.doubted_at ||
                (path.cause == LNET_CAUSE_UNANSWERED && silence.cause != LNET_CAUSE_DIALLING &&
                 path.doubted_at <= path.condemned_at));
    }

    void review(Path &path)
    {
        const lnet_hop_silence silence = silence_of(path);
        const bool reported = is_reported(path, silence);
        const bool silent =
            reported && (silence.cause == LNET_CAUSE_DIALLING ||
                         has_come(silence.since + most(least(queue_at(silence), stall_limit),
                                                       queue_at(silence) / 2)));

        if (reported)
            has_come(lnet_report_lapses_at(&silence));
        else if (path.doubted_at && !path.failures &&
                 path.gauge.heard_at > most(path.doubted_at, silence.reported_at))
            acquit(path);
        if (path.doubted_at ? reported && reopens(path, silence)
                            : path.failures || silent || is_overdue(path)) {
            path.doubted_at = now_;
            path.witnessed_at = 0;
            result_.changed |= uint64_t(1) << place_;
        }

        if (path.failures)
            set(path,
                path.failures > 1 || path.state == LNET_PATH_DEAD ? LNET_PATH_DEAD
                                                                  : LNET_PATH_SUSPECT,
                path.state == LNET_PATH_DEAD ? path.cause : uint8_t(LNET_CAUSE_FAILED));
        if (reported && !path.first_hop &&
            silence.proven_at > most(silence.since, path.condemned_at)) {
            path.doubted_at = path.doubted_at ?: now_;
            condemn(path, silence.cause);
        } else if (path.doubted_at > path.condemned_at && facts_.fails_over &&
                   (reported || (path.first_hop && path.state != LNET_PATH_DEAD))) {
            weigh(path, reported ? silence
                                 : lnet_hop_silence{.since = path.doubted_at,
                                                    .cause = LNET_CAUSE_UNANSWERED});
        } else if (!path.doubted_at && path.gauge.heard_at && has_come(path.held_until)) {
            set(path, LNET_PATH_GOOD, LNET_CAUSE_DELIVERS);
        }
    }

    // When the peer last showed by some other way that it is there.
    uint64_t heard_elsewhere(const Path &path, const lnet_hop_silence &silence) const
    {
        uint64_t heard = 0;

        if (silence.given_up_at >= silence.since)
            return now_;
        for (const Path *other : paths_) {
            if (other == &path || other->state == LNET_PATH_DEAD)
                continue;
            heard = most(heard, most(other->gauge.heard_at, facts_.answered_at));
            // A gateway's silence is none of the peer's doing, and another's receipt will do.
            if (lnet_cause_is_about_hop(silence.cause) && other->first_hop != path.first_hop)
                heard = most(heard, other->gauge.unproven_at);
        }
        return heard;
    }

    uint64_t queue_at(const lnet_hop_silence &silence) const
    {
        return most(facts_.queue_us, silence.calm_at - least(now_, silence.calm_at));
    }

    // One that has not been measured is taken for a few times slower than the slowest that has.
    uint64_t hidden_queue(const Path &path) const
    {
        const uint64_t own = lnet_gauge_hidden_queue(&path.gauge);
        uint64_t others = 0;

        // Its gateway has just reported a queue, and its rate is only that of the first hop.
        if (path.cause == LNET_CAUSE_UNANSWERED &&
            path.doubted_at < path.gauge.clear_at + longest_excuse)
            return most(
                own, least(report_margin * lnet_gauge_backlog(&path.gauge, now_), longest_excuse));
        if (path.gauge.best_ns_per_kib)
            return own;
        for (const Path *other : paths_)
            if (other->gauge.best_ns_per_kib)
                others = most(others, 1 + 4 * lnet_gauge_hidden_queue(&other->gauge));
        return others ? least(own, others) : own;
    }

    uint64_t condemnable_at(const Path &path, const lnet_hop_silence &silence) const
    {
        const uint64_t queue = most(queue_at(silence), hidden_queue(path));
        const uint64_t limit = silence_limit + least(queue, longest_excuse);

        // A spare dials only for as long as each of its probes waits.
        if (silence.cause == LNET_CAUSE_DIALLING)
            return (path.misses ? least(silence.since, path.doubted_at) : silence.since) +
                   dial_limit;
        if (!facts_.confirms)
            return silence.since + careful_limit;
        if (silence.cause == LNET_CAUSE_UNANSWERED)
            return silence.since + stall_limit + queue;
        return silence.since +
               (silence.cause == LNET_CAUSE_SILENT ? limit : most(stall_limit, limit));
    }

    void want_witness(const Path &path, uint64_t since)
    {
        if (since > asking_since_) {
            asking_since_ = since;
            asking_for_ = &path;
        }
    }

    // Others may cross the port that swallows them, and what is stuck must not be resent that way.
    void try_full_packets(uint64_t since)
    {
        for (Path *path : paths_)
            path->hinted |= !path->doubted_at && path->gauge.full_at < since;
    }

    // A peer that pauses answers on one path just before the other, so the first answer elsewhere
    // only starts a grace, which is longer the slower that answer was.
    void weigh(Path &path, const lnet_hop_silence &silence)
    {
        const uint64_t elsewhere = heard_elsewhere(path, silence);

        if (!path.witnessed_at && elsewhere <= path.doubted_at)
            return want_witness(path, path.doubted_at);
        if (!path.witnessed_at)
            path.witnessed_at = elsewhere;
        if (!has_come(path.witnessed_at + least_grace +
                      least(2 * uint64_t(path.gauge.delay_us.value), between_witnesses) +
                      least(path.witnessed_at - path.doubted_at, longest_excuse)) ||
            (silence.reported_at && silence.reported_at <= path.witnessed_at))
            return;
        if (silence.cause == LNET_CAUSE_STALLED && path.cause != LNET_CAUSE_STALLED)
            try_full_packets(silence.since);
        if (path.state != LNET_PATH_DEAD)
            set(path, LNET_PATH_SUSPECT, silence.cause);

        const uint64_t due =
            most(condemnable_at(path, silence), path.witnessed_at + between_witnesses);

        // What a router has lost is sent again without a verdict, so that can wait for a probe.
        if (!has_come(due) || (silence.cause == LNET_CAUSE_UNANSWERED && !path.misses))
            return;
        if (elsewhere + between_witnesses / 2 < due)
            want_witness(path, due);
        else if (!silence.reported_at || silence.reported_at >= due)
            condemn(path, silence.cause);
    }

    void condemn(Path &path, uint8_t cause)
    {
        path.condemned_at = now_;
        result_.condemned |= uint64_t(1) << place_;
        if (path.state != LNET_PATH_DEAD || cause != LNET_CAUSE_DIALLING)
            set(path, LNET_PATH_DEAD, cause);
    }

    uint8_t recent_stalls(const Path &path) const
    {
        return path.stalled_at && now_ < path.stalled_at + stalls_remembered ? path.stalls : 0;
    }

    bool stalls_more_than_another(const Path &path) const
    {
        for (const Path *other : paths_)
            if (other->state == LNET_PATH_GOOD && recent_stalls(*other) + 2 <= path.stalls)
                return true;
        return false;
    }

    // Each relapse keeps it out for twice as long.
    void hold(Path &path, uint8_t cause, uint8_t least_backoffs, uint64_t longest)
    {
        if (now_ > path.held_until + backoffs_remembered)
            path.backoffs = 0;
        path.backoffs = most(path.backoffs, least_backoffs);
        path.held_until = now_ + lnet_backoff(second, path.backoffs, longest);
        path.backoffs += path.backoffs < 16;
        set(path, LNET_PATH_DEGRADED, cause);
    }

    void acquit(Path &path)
    {
        // A dial may simply take long, and so may a queue.
        const bool stalled = path.state == LNET_PATH_SUSPECT && path.cause != LNET_CAUSE_DIALLING &&
                             path.cause != LNET_CAUSE_FAILED &&
                             now_ > path.doubted_at + hidden_queue(path);

        path.doubted_at = path.witnessed_at = 0;
        path.acquitted_at = now_;
        if (path.state == LNET_PATH_DEAD) {
            // A small probe cannot show that a path has stopped swallowing full packets.
            const bool blind = !facts_.confirms && path.cause == LNET_CAUSE_STALLED;

            hold(path, LNET_CAUSE_RETURNING,
                 path.cause == LNET_CAUSE_FAILED || path.unplugged ? 0
                                                                   : backoffs_of_a_death + blind,
                 blind ? longest_blind_hold : longest_hold);
        } else if (stalled) {
            path.stalls = least(recent_stalls(path) + 1, 100);
            path.stalled_at = now_;
            if (now_ < path.held_until || stalls_more_than_another(path))
                hold(path, LNET_CAUSE_UNSTEADY, 0, longest_hold);
        }
        if (path.state > LNET_PATH_DEGRADED && now_ < path.held_until)
            set(path, LNET_PATH_DEGRADED, LNET_CAUSE_UNSTEADY);
        path.unplugged = false;
    }
};

// Whether every path that shares this end with @dead is in trouble too.
bool all_fail(Paths paths, const Path &dead, lnet_nid Path::*end)
{
    for (const Path *path : paths)
        if (lnet_nid_equal(&(path->*end), &(dead.*end)) && path->state < LNET_PATH_SUSPECT)
            return false;
    return true;
}

} // namespace
} // namespace lnet::judge

using namespace lnet::judge;

lnet_judgement lnet_judge(lnet_path_status *const *paths, uint32_t count,
                          const lnet_judge_facts *facts, uint64_t now)
{
    return Judge({paths, count}, *facts, now).run();
}

lnet_path_blame lnet_judge_blame(lnet_path_status *const *all, uint32_t count,
                                 const lnet_path_status *dead)
{
    const Paths paths(all, count);

    // The driver's own failures are charged as they happen, and a lost link is nobody's.
    if (dead->cause == LNET_CAUSE_FAILED || dead->unplugged)
        return LNET_BLAME_NOBODY;
    if (!lnet_cause_is_about_hop(dead->cause))
        return all_fail(paths, *dead, &Path::destination) ? LNET_BLAME_DESTINATION
                                                          : LNET_BLAME_NOBODY;
    if (all_fail(paths, *dead, &Path::hop))
        return LNET_BLAME_HOP;
    return all_fail(paths, *dead, &Path::source) ? LNET_BLAME_SOURCE : LNET_BLAME_NOBODY;
}

const char *lnet_path_state_text(uint8_t state)
{
    static constexpr const char *texts[] = {"good", "degraded", "suspect", "dead"};

    return texts[state];
}

const char *lnet_path_cause_text(uint8_t cause)
{
    static constexpr const char *texts[] = {
        "it has not been tried",
        "it delivers",
        "its first hop is silent",
        "its first hop answers, but data does not get through",
        "its first hop has not connected yet",
        "nothing comes back from beyond the gateway",
        "sending on it has failed",
        "it keeps stalling",
        "it works again, and must stay so for a while",
    };

    return texts[cause];
}
