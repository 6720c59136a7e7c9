// SPDX-License-Identifier: GPL-2.0
// A part is cleared by any sound path that crosses it. Of the rest, those that the most troubled
// paths share are named first, and those that cannot be told apart are named together.
#include "utils/lnetctl/doctor/paths.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <uapi/lnet/rules.h>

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
    const PathFacts *path;
    std::vector<Part> parts;
    uint64_t age_us;
    std::string evidence;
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

std::string name_of(const PathFacts &path)
{
    return path.source + " to " + path.destination +
           (path.gateway.empty() ? "" : " via " + path.gateway);
}

struct Wording {
    const char *verb, *remedy;
};

Wording wording_of(Code code)
{
    switch (code) {
    case Code::swallows:
        return {"passes small packets and swallows full ones",
                "compare the MTU of the interfaces and switch ports; `lnetctl ping --size` finds "
                "what passes"};
    case Code::flapping:
        return {"keeps dying and returning", "reseat or replace the cable"};
    case Code::lossy:
        return {"keeps stalling, as when packets are lost",
                "read the error counters of the interface and its switch port"};
    case Code::slow:
        return {"has become slow", "check the link's speed, its errors, and what else loads it"};
    default:
        return {"delivers nothing", "check the cable, the switch port and that the node runs; "
                                    "`lnetctl ping --all-paths` tries each path"};
    }
}

class Locator {
public:
    explicit Locator(const std::vector<PathFacts> &paths) : paths_(paths)
    {
        for (const PathFacts &path : paths) {
            if (path.gateway.empty())
                primary_of_[path.destination] = path.peer;
            uint32_t &fastest = fastest_.try_emplace(path.peer, UINT32_MAX).first->second;
            if (path.best_ns_per_kib && path.state == LNET_PATH_GOOD)
                fastest = std::min(fastest, path.ns_per_kib);
        }
    }

    Findings run()
    {
        // What crosses a part that is already named is no more news.
        for (const Code code :
             {Code::flapping, Code::dead, Code::swallows, Code::lossy, Code::slow})
            locate(code);
        return std::move(findings_);
    }

private:
    // Beside its own past, so that unequal rails are no fault; beside others, so that load is none.
    bool is_slow(const PathFacts &path) const
    {
        return path.best_ns_per_kib && path.ns_per_kib > slowdown * path.best_ns_per_kib &&
               path.ns_per_kib > slowdown * fastest_.at(path.peer);
    }

    std::optional<Code> trouble_of(const PathFacts &path) const
    {
        if (path.deaths >= deaths_of_a_flap)
            return Code::flapping;
        if (path.state == LNET_PATH_DEAD || path.overdue_us > long_overdue_us)
            return path.cause == LNET_CAUSE_STALLED ? Code::swallows : Code::dead;
        if (path.state == LNET_PATH_DEGRADED && path.cause == LNET_CAUSE_UNSTEADY)
            return Code::lossy;
        return is_slow(path) ? std::optional(Code::slow) : std::nullopt;
    }

    std::vector<Part> parts_of(const PathFacts &path) const
    {
        if (path.gateway.empty())
            return {{Place::own_rail, path.source}, {Place::neighbour, path.destination}};
        const auto primary = primary_of_.find(path.gateway);
        return {{Place::own_rail, path.source},
                {Place::neighbour, path.gateway},
                {Place::beyond, primary == primary_of_.end() ? path.gateway : primary->second},
                {Place::far_rail, path.destination}};
    }

    Symptom symptom_of(const PathFacts &path, Code code) const
    {
        Symptom symptom{&path, parts_of(path), std::max(path.age_us, path.overdue_us),
                        lnet_path_cause_text(path.cause)};
        if (code == Code::slow) {
            symptom.evidence = "it has 1/" +
                               std::to_string(path.ns_per_kib / path.best_ns_per_kib) +
                               " of its best rate";
            symptom.age_us = UINT64_MAX;
        } else if (code == Code::flapping) {
            symptom.evidence = "it has died " + std::to_string(path.deaths) + " times in a row";
            symptom.age_us = UINT64_MAX;
        } else if (path.state == LNET_PATH_GOOD) {
            symptom.evidence = "it has long been overdue";
            symptom.age_us = path.overdue_us;
        }
        if (code != Code::slow && lnet_cause_is_about_hop(path.cause))
            symptom.parts.resize(2);
        return symptom;
    }

    // How long ago a sound path last crossed each part. Only a measured one shows its speed.
    std::map<Part, uint64_t> crossings(Code code) const
    {
        std::map<Part, uint64_t> latest;
        for (const PathFacts &path : paths_) {
            if (path.state != LNET_PATH_GOOD || trouble_of(path) ||
                (code == Code::slow && (!path.best_ns_per_kib ||
                                        path.ns_per_kib > slowdown / 2 * fastest_.at(path.peer))))
                continue;
            for (const Part &part : parts_of(path)) {
                uint64_t &age_us = latest.try_emplace(part, UINT64_MAX).first->second;
                age_us = std::min(age_us, path.heard_us);
            }
        }
        return latest;
    }

    void locate(Code code)
    {
        std::vector<Symptom> symptoms;
        for (const PathFacts &path : paths_)
            if (trouble_of(path) == code &&
                std::ranges::none_of(parts_of(path),
                                     [&](const Part &part) { return named_.contains(part); }))
                symptoms.push_back(symptom_of(path, code));

        const std::map<Part, uint64_t> crossed = crossings(code);
        std::map<Part, std::vector<Symptom *>> suspects;
        std::vector<Symptom *> between;
        for (Symptom &symptom : symptoms) {
            std::erase_if(symptom.parts, [&](const Part &part) {
                return crossed.contains(part) && crossed.at(part) < symptom.age_us;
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
        if (!between.empty())
            name_link(code, between);
    }

    Finding &add(Code code, const std::vector<Symptom *> &symptoms, const std::string &where)
    {
        const Wording wording = wording_of(code);
        Finding finding{Severity::warning, code, {}, where + " " + wording.verb, wording.remedy};
        std::vector<std::string> names;
        uint64_t age_us = 0;

        for (Symptom *symptom : symptoms) {
            symptom->explained = true;
            names.push_back(name_of(*symptom->path));
            age_us = std::max(age_us, symptom->age_us);
        }
        finding.evidence = list_text(names, "and") + ": " + symptoms[0]->evidence;
        if (age_us != UINT64_MAX)
            finding.age_us = age_us;
        return findings_.emplace_back(std::move(finding));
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
        finding.certain = std::ranges::any_of(
            symptoms, [&](const Symptom *one) { return one->parts.size() == shared.size(); });
        if (shared.size() == 1 && shared[0].first == Place::own_rail)
            finding.severity = Severity::error;
        for (const Part &part : shared) {
            named_.insert(part);
            if (!std::ranges::count(finding.parts, part.second))
                finding.parts.push_back(part.second);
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

    const std::vector<PathFacts> &paths_;
    std::map<std::string, std::string> primary_of_;
    std::map<std::string, uint32_t> fastest_; // each peer's least ns_per_kib
    std::set<Part> named_;
    Findings findings_;
};

} // namespace

std::vector<PathFacts> read_path_facts(Socket &socket)
{
    std::vector<PathFacts> paths;
    for (const Attributes &path : socket.dump(Request(LNET_CMD_PATH_DUMP), "cannot read the paths"))
        paths.push_back({
            .peer = nid_text(path.nid(LNET_A_PATH_PRIMARY)),
            .source = nid_text(path.nid(LNET_A_PATH_SOURCE)),
            .gateway = path.has(LNET_A_PATH_GATEWAY) ? nid_text(path.nid(LNET_A_PATH_GATEWAY)) : "",
            .destination = nid_text(path.nid(LNET_A_PATH_DESTINATION)),
            .state = path.u8(LNET_A_PATH_STATE),
            .cause = path.u8(LNET_A_PATH_CAUSE_NUMBER),
            .age_us = path.u64(LNET_A_PATH_AGE_US),
            .heard_us =
                path.has(LNET_A_PATH_HEARD_US) ? path.u64(LNET_A_PATH_HEARD_US) : UINT64_MAX,
            .overdue_us = path.u64(LNET_A_PATH_OVERDUE_US),
            .deaths = path.u32(LNET_A_PATH_DEATHS),
            .ns_per_kib = path.u32(LNET_A_PATH_NS_PER_KIB),
            .best_ns_per_kib = path.u32(LNET_A_PATH_BEST_NS_PER_KIB),
        });
    return paths;
}

Findings locate_faults(const std::vector<PathFacts> &paths)
{
    return Locator(paths).run();
}

} // namespace lnetctl
