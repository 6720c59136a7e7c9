// SPDX-License-Identifier: GPL-2.0
// The rate of every path among many nodes.
#include <algorithm>
#include <cstring>
#include <list>
#include <set>
#include <stdexcept>

#include "utils/lnetctl/cli/remote.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/commands/traffic_job.hpp"
#include "utils/lnetctl/config/fields.hpp"
#include "utils/lnetctl/model/ping.hpp"
#include "utils/lnetctl/model/ways.hpp"

namespace lnetctl {
namespace {

using Nids = std::vector<lnet_nid>;

constexpr uint32_t most_nodes = 256, window = 4;
constexpr uint64_t patience_s = 5;
constexpr const char *report_start = "{";

struct Cell {
    std::string from, via, to;
    double mb_per_s = 0;
    std::string error;
    bool outlier = false;

    std::string row() const { return via.empty() ? from : from + " via " + via; }
    // Those between the same two nets ought to be alike.
    std::string kind() const { return from.substr(from.find('@')) + to.substr(to.find('@')); }
};

using Cells = std::vector<Cell>;

struct Load {
    uint32_t size, portal;
    uint64_t duration_ns;
};

Cell measure(const Way &way, const Load &load)
{
    Cell cell{nid_text(way.from), way.is_routed() ? nid_text(way.hop) : "", nid_text(way.to)};
    Job job(Request(LNET_TRAFFIC_CMD_RUN)
                .u32(LNET_TRAFFIC_A_PORTAL, load.portal)
                .nid(LNET_TRAFFIC_A_TO, way.to)
                .nid(LNET_TRAFFIC_A_SOURCE, way.from)
                .nid(LNET_TRAFFIC_A_VIA, way.hop)
                .u32(LNET_TRAFFIC_A_OPS, LNET_TRAFFIC_PUT)
                .u32(LNET_TRAFFIC_A_SIZES, load.size)
                .u32(LNET_TRAFFIC_A_OFFSETS, 0)
                .u32(LNET_TRAFFIC_A_WINDOW, window)
                .u64(LNET_TRAFFIC_A_DURATION_NS, load.duration_ns)
                .u64(LNET_TRAFFIC_A_TIMEOUT_NS, patience_s * ns_per_s)
                .flag(LNET_TRAFFIC_A_NO_REPORT),
            "cannot send to " + cell.to);
    TrafficStatus status;

    while (!(status = job.status()).ended())
        job.wait(1);
    cell.mb_per_s = double(status[LNET_TRAFFIC_BYTES]) * 1e3 /
                    double(std::max<int64_t>(status[LNET_TRAFFIC_ELAPSED_NS], 1));
    if (!status.flawless(false))
        cell.error = std::to_string(status[LNET_TRAFFIC_FAILED]) + " of " +
                     std::to_string(status[LNET_TRAFFIC_SENT]) + " messages failed";
    return cell;
}

Cells measure_from_here(const Nids &targets, const Load &load)
{
    const std::vector<Attributes> answers =
        collect_answers({.targets = targets, .timeout_ms = patience_s * 1000});
    WayFinder finder;
    Cells cells;

    for (size_t i = 0; i < targets.size(); i++) {
        const Nids told = answers[i].nids(LNET_A_PING_NIDS);
        const std::vector<Way> ways = finder.ways_to(told.empty() ? Nids{targets[i]} : told);
        if (std::ranges::any_of(ways,
                                [](const Way &way) { return lnet_nid_equal(&way.from, &way.to); }))
            continue;

        // This makes the connections, and spares a dead path the wait for each message.
        std::vector<Request> pings;
        pings.reserve(ways.size());
        for (const Way &way : ways)
            pings.push_back(way.ping(patience_s * 1000));
        for (size_t place = 0; const Attributes &answer : ask_all(pings)) {
            const Way &way = ways[place++];
            if (const int error = answer.s32(LNET_A_PING_ERROR))
                cells.push_back({nid_text(way.from), way.is_routed() ? nid_text(way.hop) : "",
                                 nid_text(way.to), 0, strerror(-error)});
            else
                cells.push_back(measure(way, load));
        }
    }
    return cells;
}

std::string last_words(const std::string &output)
{
    const std::string text = output.substr(0, output.find_last_not_of("\r\n.") + 1);
    return text.empty() ? "it printed nothing" : printable(text.substr(text.rfind('\n') + 1));
}

// Whatever its shell prints first is passed over.
Cells read_cells(const std::string &output, const lnet_nid &from, const lnet_nid &to)
{
    Cells cells;
    try {
        const Value documents =
            parse_yaml(output.substr(std::min(output.find(report_start), output.size())));
        for (const Value &item :
             Fields(documents.children.at(0), {"matrix"}).require("matrix").children) {
            const Fields fields(item, {"from", "via", "to", "MB_per_s", "error", "outlier"});
            const auto nid = [&](const char *key) { return nid_text(nid_of(fields.require(key))); };
            cells.push_back({nid("from"), fields.find("via") ? nid("via") : "", nid("to"),
                             strtod(fields.require("MB_per_s").text.c_str(), nullptr),
                             fields.find("error") ? printable(fields.find("error")->text) : ""});
        }
    } catch (const Mistake &) {
        return {{nid_text(from), "", nid_text(to), 0, last_words(output)}};
    } catch (const std::out_of_range &) {
        return {{nid_text(from), "", nid_text(to), 0, last_words(output)}};
    }
    return cells;
}

// In each round, no node sends to two others or receives from two.
Cells measure_from(const Nids &sources, const Nids &targets, const Load &load,
                   const std::string &shell, size_t at_once)
{
    const size_t rounds = std::max(sources.size(), targets.size());
    const std::string command = "--json traffic matrix --size " + std::to_string(load.size) +
                                " --portal " + std::to_string(load.portal) + " --duration " +
                                std::to_string(double(load.duration_ns) / 1e9) + " --to ";
    struct Pair {
        const lnet_nid &from, &to;
    };
    Cells cells;

    for (size_t round = 0; round < rounds; round++) {
        for (size_t next = 0; next < sources.size();) {
            std::list<Remote> runs;
            std::vector<Pair> pairs;
            for (; next < sources.size() && pairs.size() < at_once; next++) {
                if (const size_t target = (next + round) % rounds; target < targets.size()) {
                    pairs.push_back({sources[next], targets[target]});
                    runs.emplace_back(shell, sources[next], command + nid_text(targets[target]));
                }
            }
            for (auto pair = pairs.begin(); Remote & run : runs) {
                std::ranges::move(read_cells(run.read_until(), pair->from, pair->to),
                                  std::back_inserter(cells));
                pair++;
            }
        }
    }
    return cells;
}

// Under half of what the better quarter of its kind reach, since one bad rail slows many paths.
void mark_outliers(Cells &cells)
{
    std::map<std::string, std::vector<double>> rates;
    for (const Cell &cell : cells)
        rates[cell.kind()].push_back(cell.mb_per_s);
    for (auto &[kind, its] : rates)
        std::ranges::sort(its, std::greater());
    for (Cell &cell : cells) {
        const std::vector<double> &its = rates[cell.kind()];
        cell.outlier = !cell.error.empty() || cell.mb_per_s < its[(its.size() - 1) / 4] / 2;
    }
}

void draw(const Cells &cells)
{
    std::map<std::string, std::map<std::string, const Cell *>> rows;
    std::set<std::string> columns;
    int width = int(strlen("MB/s"));

    for (const Cell &cell : cells) {
        rows[cell.row()][cell.to] = &cell;
        columns.insert(cell.to);
        width = std::max(width, int(cell.row().size()));
    }
    printf("%-*s", width, "MB/s");
    for (const std::string &column : columns)
        printf("  %s", column.c_str());
    for (auto &[name, row] : rows) {
        printf("\n%-*s", width, name.c_str());
        for (const std::string &column : columns) {
            const int room = int(column.size()) + 1;
            const Cell *cell = row[column];
            if (!cell || !cell->error.empty())
                printf("%*s", room, cell ? "failed" : "-");
            else
                printf("%*.1f", room, cell->mb_per_s);
            putchar(cell && cell->outlier ? '*' : ' ');
        }
    }
    putchar('\n');
    for (const Cell &cell : cells)
        if (!cell.error.empty())
            printf("%s to %s: %s\n", cell.row().c_str(), cell.to.c_str(), cell.error.c_str());
}

void print_json(const Cells &cells)
{
    Node root;
    Node &list = root.list("matrix");
    for (const Cell &cell : cells) {
        Node &item = list.item().text("from", cell.from);
        if (!cell.via.empty())
            item.text("via", cell.via);
        item.text("to", cell.to)
            .decimal("MB_per_s", cell.mb_per_s, 3)
            .boolean("outlier", cell.outlier);
        if (!cell.error.empty())
            item.text("error", cell.error);
    }
    print(root, Layout::compact);
}

int matrix(const Arguments &arguments)
{
    const Nids targets = parse_nids("--to", arguments.text("to"), most_nodes);
    const Nids sources =
        arguments.has("from") ? parse_nids("--from", arguments.text("from"), most_nodes) : Nids{};
    const Load load{
        arguments.has("size") ? parse_bytes("--size", arguments.text("size"), 1, LNET_MTU)
                              : LNET_MTU,
        uint32_t(arguments.optional_number("portal", LNET_TRAFFIC_FIRST_PORTAL, LNET_PORTALS - 1)
                     .value_or(default_portal)),
        std::max(parse_time(arguments, "duration", ns_per_s, ns_per_s), ns_per_ms)};
    const auto at_once =
        size_t(arguments.optional_number("at-once", 1, most_nodes).value_or(most_nodes));
    if (!sources.empty() && !arguments.has("shell"))
        throw Failure{EINVAL, "--from needs --shell, such as ssh"};

    std::list<Remote> servers;
    for (const lnet_nid &target : arguments.has("shell") ? targets : Nids{})
        servers.emplace_back(arguments.text("shell"), target,
                             "traffic serve --until-input --portal " + std::to_string(load.portal));
    for (size_t i = 0; Remote & server : servers)
        if (const std::string &output = server.read_until("ready\n");
            i++, !output.ends_with("ready\n"))
            warn("no server was started on " + nid_text(targets[i - 1]) + ": " +
                 last_words(output));

    Cells cells = sources.empty()
                      ? measure_from_here(targets, load)
                      : measure_from(sources, targets, load, arguments.text("shell"), at_once);
    mark_outliers(cells);
    json_output() ? print_json(cells) : draw(cells);
    return std::ranges::any_of(cells, &Cell::outlier);
}

const Commands commands{
    {.name = "traffic matrix",
     .run = matrix,
     .summary = "Measure each path among many nodes, and mark the outliers\nThe exit status is 1 "
                "if there are any.",
     .errors = {"run", "traffic"},
     .options = {{"to", 0, "NIDS", "one NID of each server"},
                 {"from", 0, "NIDS", "one NID of each client; this node unless given"},
                 {"shell", 0, "COMMAND",
                  "starts the servers and clients, as COMMAND ADDRESS lnetctl ..."},
                 {"at-once", 0, "N", "the most clients to run side by side"},
                 {"size", 0, "BYTES", "of each PUT (1M)"},
                 {"duration", 0, "SECONDS", "for each path (1)"},
                 {"portal", 0, "P", "the servers' portal (40)"}},
     .example = "--shell ssh --from '10.0.0.[1-8]@tcp' --to '10.1.0.[1-4]@tcp1'"},
};

} // namespace
} // namespace lnetctl
