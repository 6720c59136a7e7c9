// SPDX-License-Identifier: GPL-2.0
// A part is cleared by any sound path that crosses it. Of the rest, those that the most troubled
// paths share are named first, and those that cannot be told apart are named together.
#include "utils/lnetctl/doctor/paths.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

// A peer's only path is never condemned, so it is judged here, with room for a long queue.
constexpr uint64_t long_overdue_us = 10'000'000;
constexpr uint32_t deaths_of_a_flap = 3;
constexpr uint64_t slowdown = 5;

enum class Place {
    own_rail,
    neighbour,
    beyond,
    far_rail,
};

// A NID; for a gateway's far side, its primary one.
using Part = std::pair<Place, std::string>;

struct Symptom {
    const Path *path;
    std::vector<Part> parts;
    uint64_t age_us;
    std::string evidence;
    bool tried = false; // by echoes
    bool explained = false;
};

std::string name_of(const Part &part)
{
    switch (part.first) {
    case Place::own_rail:
        return "this node's rail " + part.second;
    case Place::beyond:
        return "the far side of router " + part.second;
    default:
        return "the rail of " + part.second;
    }
}

std::string net_of(const std::string &nid)
{
    return nid.substr(nid.find('@') + 1);
}

struct Wording {
    const char *verb, *remedy;
};

Wording wording_of(Code code)
{
    switch (code) {
    case Code::swallows:
        return {"passes small packets and swallows full ones",
                "give the interfaces and the switch ports the same MTU"};
    case Code::flapping:
        return {"keeps dying and returning", "reseat or replace the cable"};
    case Code::lossy:
        return {"loses packets", "read the error counters of the interface and its switch port"};
    case Code::delayed:
        return {"has a long delay",
                "look for a detour, a rate limit or a full queue in the switches"};
    case Code::slow:
        return {"is slow", "check the link's speed, its errors, and what else loads it"};
    default:
        return {"delivers nothing", "check the cable, the switch port and that the node runs; "
                                    "`lnetctl ping --all-paths` tries each path"};
    }
}

class Locator {
public:
    Locator(const std::vector<Path> &paths, const Verdicts &verdicts, const FarSides &far_sides)
        : paths_(paths), verdicts_(verdicts), far_sides_(far_sides)
    {
        for (const Path &path : paths) {
            by_first_hop_[{path.source, path.hop()}].push_back(&path);
            if (path.gateway.empty())
                primary_of_[path.destination] = path.peer;
            uint32_t &fastest = fastest_.try_emplace(path.peer, UINT32_MAX).first->second;
            if (path.ns_per_kib && path.state == LNET_PATH_GOOD)
                fastest = std::min(fastest, path.ns_per_kib);
        }
        for (const Path &path : paths)
            if (path.in_flight > 1 && !lags(path))
                busy_nets_.insert({net_of(path.source), net_of(path.destination)});
    }

    Findings run()
    {
        // What crosses a part that is already named is no more news.
        for (const bool tried : {true, false})
            for (const Code code : {Code::flapping, Code::swallows, Code::dead, Code::lossy,
                                    Code::slow, Code::delayed})
                locate(code, tried);
        return std::move(findings_);
    }

private:
    const Verdict &verdict_on(const Path &path) const
    {
        static const Verdict none;
        const auto found = verdicts_.find({path.source, path.hop()});
        return found == verdicts_.end() ? none : found->second;
    }

    // Beside its own past, so that unequal rails are no fault; beside others, so that load is none.
    bool lags(const Path &path) const
    {
        return path.peak_ns_per_kib && path.ns_per_kib > slowdown * path.peak_ns_per_kib &&
               path.ns_per_kib > slowdown * fastest_.at(path.peer);
    }

    // With under a second's bytes of late, its rate rests on a few messages, which may have met
    // others' queues. Echoes know better.
    bool is_left_to_echoes(const Path &path) const
    {
        return std::isfinite(verdict_on(path).least) &&
               double(path.carried) < path.mib_per_s() * (1 << 20);
    }

    // It may also be waiting behind the messages of a quicker path on the same net.
    bool is_slow(const Path &path) const
    {
        return lags(path) && !is_left_to_echoes(path) &&
               !busy_nets_.contains(net_of(path.source)) &&
               !busy_nets_.contains(net_of(path.destination));
    }

    // By what LNet has seen.
    std::optional<Code> history_of(const Path &path) const
    {
        if (path.deaths >= deaths_of_a_flap)
            return Code::flapping;
        if (path.state == LNET_PATH_DEAD ||
            (path.overdue_us > long_overdue_us &&
             (path.in_flight || path.reported_ago < long_overdue_us)))
            return cause_of(path) == LNET_CAUSE_STALLED ? Code::swallows : Code::dead;
        // A router's queue stalls a path just as loss does, and other nodes may have filled it.
        if (path.state == LNET_PATH_DEGRADED && path.cause == LNET_CAUSE_UNSTEADY &&
            path.gateway.empty())
            return Code::lossy;
        return is_slow(path) ? std::optional(Code::slow) : std::nullopt;
    }

    static uint8_t cause_of(const Path &path)
    {
        return path.state == LNET_PATH_GOOD && path.report ? path.report : path.cause;
    }

    static bool is_about_first_hop(const Path &path, Code code)
    {
        return path.gateway.empty() ||
               (code != Code::slow && lnet_cause_is_about_hop(cause_of(path)));
    }

    // A trial overrules it. Echoes are too small to show that a fast rail has slowed.
    std::optional<Code> trouble_of(const Path &path) const
    {
        const Verdict &verdict = verdict_on(path);
        const std::optional<Code> history = history_of(path);

        if (verdict.fault)
            return verdict.fault;
        // A full queue has room for small packets only, and can starve one connection for long.
        if (history == Code::swallows && verdict.queued && path.state != LNET_PATH_DEAD)
            return {};
        if (history && is_about_first_hop(path, *history) &&
            (history == Code::dead ? verdict.answers : verdict.sound && history != Code::slow))
            return {};
        return history;
    }

    std::vector<Part> parts_of(const Path &path) const
    {
        if (path.gateway.empty())
            return {{Place::own_rail, path.source}, {Place::neighbour, path.destination}};
        const auto primary = primary_of_.find(path.gateway);
        return {{Place::own_rail, path.source},
                {Place::neighbour, path.gateway},
                {Place::beyond, primary == primary_of_.end() ? path.gateway : primary->second},
                {Place::far_rail, path.destination}};
    }

    // When it was last itself. For a first hop, that shows in all the paths that begin with it.
    uint64_t onset_of(const Path &path, Code code) const
    {
        const auto own = [code](const Path *one) {
            if (code == Code::flapping)
                return one->deaths ? one->first_death_ago : never;
            return code == Code::dead ? one->heard_ago : one->at_peak_ago;
        };
        if (!path.gateway.empty())
            return own(&path);
        return own(std::ranges::min(by_first_hop_.at({path.source, path.hop()}), {}, own));
    }

    Symptom symptom_of(const Path &path, Code code) const
    {
        const Verdict &verdict = verdict_on(path);
        Symptom symptom{&path, parts_of(path), onset_of(path, code),
                        lnet_path_cause_text(cause_of(path))};

        if (verdict.fault) {
            symptom.evidence = verdict.evidence;
            symptom.tried = true;
            return symptom;
        }
        if (code == Code::slow) {
            symptom.evidence = "it has 1/" +
                               std::to_string(path.ns_per_kib / path.peak_ns_per_kib) +
                               " of its best rate";
        } else if (code == Code::flapping) {
            symptom.evidence = "it has died " + std::to_string(path.deaths) + " times in a row";
        } else if (path.state == LNET_PATH_GOOD) {
            symptom.evidence = "it has long been overdue";
            symptom.age_us = path.overdue_us;
        } else {
            symptom.age_us = std::max(path.changed_ago, path.overdue_us);
        }
        if (is_about_first_hop(path, code))
            symptom.parts.resize(2);
        else if (verdict.sound && code != Code::slow)
            symptom.parts.erase(symptom.parts.begin(), symptom.parts.begin() + 2);
        if (verdict.sound && path.gateway.empty() && code == Code::dead)
            symptom.evidence +=
                ", though echoes pass: LNet may be stopped there, or its port filtered";
        return symptom;
    }

    // One that has no past to compare with seems sound, however slow it is.
    bool is_clearly_better(const Verdict &verdict, Code code) const
    {
        if (code == Code::dead)
            return std::isfinite(verdict.least);
        if (code == Code::swallows)
            return verdict.passes_full;
        return verdict.sound && std::ranges::none_of(verdicts_, [&](const auto &entry) {
                   const Verdict &bad = entry.second;
                   return bad.fault == code &&
                          (code == Code::slow
                               ? 2 * verdict.s_per_byte > bad.s_per_byte
                               : code == Code::delayed && 3 * verdict.least > bad.least);
               });
    }

    // How long ago a sound path last crossed each part. Only a measured one shows its speed.
    std::map<Part, uint64_t> crossings(Code code, bool tried) const
    {
        std::map<Part, uint64_t> latest;
        for (const Path &path : paths_) {
            if (tried ? !path.gateway.empty() || !is_clearly_better(verdict_on(path), code)
                      : path.state != LNET_PATH_GOOD || trouble_of(path) ||
                            (code == Code::slow &&
                             (!path.ns_per_kib ||
                              path.ns_per_kib > slowdown / 2 * fastest_.at(path.peer))))
                continue;
            for (const Part &part : parts_of(path)) {
                uint64_t &age_us = latest.try_emplace(part, never).first->second;
                age_us = std::min(age_us, tried ? 0 : path.heard_ago);
            }
        }
        return latest;
    }

    void locate(Code code, bool tried)
    {
        std::vector<Symptom> symptoms;
        for (const Path &path : paths_)
            if (trouble_of(path) == code && verdict_on(path).fault.has_value() == tried &&
                (!tried || path.gateway.empty()) &&
                std::ranges::none_of(parts_of(path), [&](const Part &part) {
                    return (tried ? named_alone_ : named_).contains(part);
                }))
                symptoms.push_back(symptom_of(path, code));

        const std::map<Part, uint64_t> crossed = crossings(code, tried);
        std::map<Part, std::vector<Symptom *>> suspects;
        std::vector<Symptom *> between;
        for (Symptom &symptom : symptoms) {
            std::erase_if(symptom.parts, [&](const Part &part) {
                return crossed.contains(part) && (tried || crossed.at(part) < symptom.age_us);
            });
            for (const Part &part : symptom.parts)
                suspects[part].push_back(&symptom);
            if (symptom.parts.empty())
                between.push_back(&symptom);
        }

        std::multimap<size_t, std::vector<Symptom *> *, std::greater<>> by_count;
        for (auto &[part, its] : suspects)
            by_count.emplace(its.size(), &its);
        for (const auto &[count, its] : by_count) {
            std::erase_if(*its, [](const Symptom *symptom) { return symptom->explained; });
            if (!its->empty())
                name_shared_parts(code, *its);
        }
        // Under load, any one path may stall.
        if (!between.empty() && (tried || code != Code::lossy))
            name_link(code, between);
    }

    Finding &add(Code code, const std::vector<Symptom *> &symptoms, const std::string &where)
    {
        const Wording wording = wording_of(code);
        Finding finding{Severity::warning, code, {}, where + " " + wording.verb, wording.remedy};
        std::vector<std::string> names;

        for (Symptom *symptom : symptoms) {
            symptom->explained = true;
            names.push_back(symptom->path->name());
            // A path that has never worked tells nothing of when the others stopped.
            if (symptom->age_us != never)
                finding.age_us = std::max(finding.age_us.value_or(0), symptom->age_us);
        }
        finding.evidence = list_text(names, "and") + ": " + symptoms[0]->evidence;
        return findings_.emplace_back(std::move(finding));
    }

    // A path that passes now may cross a part that fails at times, or owe it to a router's detour.
    bool is_plain(const Symptom &symptom, Code code) const
    {
        return symptom.tried ? verdict_on(*symptom.path).certain
                             : code == Code::dead && is_about_first_hop(*symptom.path, code);
    }

    std::vector<std::string> nids_of(const Part &part) const
    {
        const auto far_side = far_sides_.find(part.second);
        if (part.first == Place::beyond && far_side != far_sides_.end() &&
            !far_side->second.empty())
            return far_side->second;
        return {part.second};
    }

    void name_shared_parts(Code code, const std::vector<Symptom *> &symptoms)
    {
        std::vector<Part> shared = symptoms[0]->parts;
        for (const Symptom *symptom : symptoms)
            std::erase_if(shared, [&](const Part &part) {
                return !std::ranges::count(symptom->parts, part);
            });

        std::vector<std::string> names;
        names.reserve(shared.size());
        for (const Part &part : shared)
            names.push_back(name_of(part));
        Finding &finding = add(code, symptoms, list_text(names, "or"));
        // Otherwise each path might have a fault of its own.
        finding.certain = std::ranges::any_of(symptoms, [&](const Symptom *one) {
            return one->parts.size() == shared.size() && is_plain(*one, code);
        });
        if (shared.size() == 1 && shared[0].first == Place::own_rail)
            finding.severity = Severity::error;
        for (const Part &part : shared) {
            named_.insert(part);
            if (shared.size() == 1)
                named_alone_.insert(part);
            for (const std::string &nid : nids_of(part))
                if (!std::ranges::count(finding.parts, nid))
                    finding.parts.push_back(nid);
        }
    }

    void name_link(Code code, const std::vector<Symptom *> &symptoms)
    {
        std::set<std::string> ends;
        for (const Symptom *symptom : symptoms)
            for (const Part &part : parts_of(*symptom->path))
                ends.insert(part.second);
        Finding &finding =
            add(code, symptoms, "a link between switches, which only some paths cross,");
        finding.parts.assign(ends.begin(), ends.end());
        finding.certain = false;
    }

    const std::vector<Path> &paths_;
    const Verdicts &verdicts_;
    const FarSides &far_sides_;
    std::map<std::string, std::string> primary_of_;
    std::map<std::string, uint32_t> fastest_; // each peer's least ns_per_kib
    std::map<Verdicts::key_type, std::vector<const Path *>> by_first_hop_;
    std::set<std::string> busy_nets_;
    std::set<Part> named_, named_alone_;
    Findings findings_;
};

} // namespace

Findings locate_faults(const std::vector<Path> &paths, const Verdicts &verdicts,
                       const FarSides &far_sides)
{
    return Locator(paths, verdicts, far_sides).run();
}

} // namespace lnetctl
