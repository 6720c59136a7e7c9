// SPDX-License-Identifier: GPL-2.0
// Which of a peer's paths to probe, and with what.
#include "lnet/logic/judge.hpp"

namespace lnet::judge {
namespace {

constexpr uint64_t longest_probe_interval = 4 * second;
// So that those which fell idle together are not probed together.
constexpr uint64_t between_spares = spare_interval / 2 / LNET_PATHS_MAX;
constexpr uint64_t heavy_load = 250 * ms;
constexpr uint64_t second_probe_after = 750 * ms;
constexpr uint64_t between_proofs = 2 * second;
constexpr int witnesses_asked = 4;

class Planner : Review {
public:
    explicit Planner(const Review &review) : Review(review) {}

    lnet_judgement run()
    {
        for (place_ = 0; place_ < paths_.size(); place_++)
            plan_probe(*paths_[place_]);
        if (asking_since_ && facts_.wanted)
            ask_witnesses();
        if (facts_.queue_us > heavy_load && result_.probe)
            keep_one();
        return result_;
    }

private:
    enum Urgency : bool {
        can_wait,
        urgent
    };
    enum Size : bool {
        small,
        full
    };

    void probe(size_t place, Urgency urgency, Size size)
    {
        result_.probe |= uint64_t(1) << place;
        result_.urgent |= uint64_t(urgency) << place;
        result_.full |= uint64_t(size) << place;
    }

    // Probes must never be much of a load that is heavy already.
    bool has_passed(uint64_t since, uint64_t interval)
    {
        return has_come(since + interval + 2 * facts_.queue_us);
    }

    bool has_good_path() const
    {
        for (const Path *path : paths_)
            if (path->state == LNET_PATH_GOOD)
                return true;
        return false;
    }

    // A router may have lost the first in a fault that it has since found a way round.
    void plan_second_probe(const Path &path)
    {
        if (path.state == LNET_PATH_SUSPECT && path.cause == LNET_CAUSE_UNANSWERED &&
            path.reprobed_at < path.probed_at && !path.reprobing &&
            has_come(path.probed_at + most(second_probe_after, facts_.queue_us)))
            probe(place_, urgent, full);
    }

    void plan_probe(const Path &path)
    {
        const lnet_gauge &gauge = path.gauge;
        const uint64_t known_at = most(gauge.heard_at, most(path.probed_at, path.since));
        const bool just_doubted = path.doubted_at && !path.failures && path.state != LNET_PATH_DEAD;

        if (path.probing)
            return plan_second_probe(path);
        if (!(facts_.carries && path.doubted_at) &&
            (paths_.size() == 1 || !(facts_.in_use || (facts_.wanted && just_doubted))))
            return;
        if (path.first_hop && lnet_worst_state(path.first_hop) == LNET_PATH_DEAD) {
            has_come(now_ + second);
            return;
        }
        if (path.doubted_at) {
            const uint64_t first = path.state == LNET_PATH_DEAD ? 250 * ms : 25 * ms;
            const uint64_t since =
                gauge.awaited ? most(path.probed_at, path.doubted_at) : path.probed_at;
            const uint64_t pause = lnet_backoff(first, path.misses, longest_probe_interval);

            // What is stuck there is a probe already, unless a router has lost it.
            if (!is_reported(path, silence_of(path)) &&
                has_come(since + most(pause, facts_.queue_us)))
                probe(place_, urgent, full);
        } else if (path.hinted) {
            // One loss draws copies for seconds, and a router takes each of them for a hint.
            if (has_passed(path.probed_at, 100 * ms) &&
                (!gauge.unproven_at || has_come(gauge.full_at + between_proofs)))
                probe(place_, urgent, full);
        } else if (now_ < path.held_until && has_good_path()) {
            if (has_passed(known_at, second / 2))
                probe(place_, can_wait, small);
        } else if (gauge.unproven_at > gauge.heard_at) {
            if (has_passed(known_at, second))
                probe(place_, can_wait, small);
        } else if (has_come(known_at + spare_interval - place_ * between_spares)) {
            probe(place_, can_wait, full);
        }
    }

    // Under a heavy load a peer gets one probe at a time, however many of its paths are in doubt.
    void keep_one()
    {
        uint64_t latest = 0, stalest = never, kept = 0;

        for (size_t place = 0; const Path *path : paths_) {
            latest = most(latest, path->probed_at);
            if (result_.probe >> place & 1 && path->probed_at < stalest) {
                stalest = path->probed_at;
                kept = uint64_t(1) << place;
            }
            place++;
        }
        result_.probe = has_come(latest + most(facts_.queue_us, facts_.longest_wait_us)) ? kept : 0;
        has_come(now_ + facts_.queue_us);
    }

    // Those that have least in common with the path in doubt, and then that were asked least
    // lately.
    uint64_t rank_as_witness(const Path &path) const
    {
        const uint64_t shared = lnet_nid_equal(&path.source, &asking_for_->source) +
                                lnet_nid_equal(&path.hop, &asking_for_->hop) +
                                lnet_nid_equal(&path.destination, &asking_for_->destination);

        return shared << 60 | path.probed_at;
    }

    // Ever more rarely, while none answers.
    void ask_witnesses()
    {
        const uint64_t pause =
            most(least(most((now_ - asking_since_) / 2, 100 * ms), 2 * second), facts_.queue_us);
        int asked = 0;

        for (const Path *path : paths_)
            asked += path->probing && !path->doubted_at;
        for (; asked < witnesses_asked; asked++) {
            uint64_t best = never;
            size_t its_place = 0;

            for (size_t place = 0; const Path *path : paths_) {
                if (!path->doubted_at && !path->probing && !(result_.urgent >> place & 1) &&
                    has_come(path->probed_at +
                             (path->probed_at < asking_since_ ? facts_.queue_us : pause)) &&
                    rank_as_witness(*path) < best) {
                    best = rank_as_witness(*path);
                    its_place = place;
                }
                place++;
            }
            if (best == never)
                return;
            probe(its_place, urgent, small);
        }
    }
};

} // namespace

lnet_judgement with_probes(const Review &review)
{
    return Planner(review).run();
}

} // namespace lnet::judge

using namespace lnet::judge;

// A late answer is no longer heard, so this is generous.
uint64_t lnet_probe_timeout(const lnet_path_status *path, uint64_t queue_us)
{
    return lnet_backoff(2 * second, path->misses, longest_probe_interval) +
           2 * lnet_gauge_patience(&path->gauge, queue_us);
}
