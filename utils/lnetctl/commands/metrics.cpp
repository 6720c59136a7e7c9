// SPDX-License-Identifier: GPL-2.0
// Counters and health in Prometheus's text format.
#include <algorithm>
#include <map>

#include <lnet/version.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/doctor/node.hpp"

namespace lnetctl {
namespace {

// The format has no escape for most control characters, so they are spelt out.
std::string label(const char *name, const std::string &value)
{
    std::string text = std::string(name) + "=\"";
    for (const char c : printable(value))
        text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return text + '"';
}

// A metric's samples must be adjacent, in whatever order they are found.
class Exposition {
public:
    // A name that ends in _total is a counter's.
    void add(const std::string &name, const std::string &help, const std::string &labels,
             int64_t value)
    {
        text_of(name, help, name.ends_with("_total") ? "counter" : "gauge") +=
            sample(name, labels, std::to_string(value));
    }

    void add_histogram(const std::string &name, const std::string &help, const std::string &labels,
                       const std::vector<uint64_t> &buckets, uint64_t sum_ns)
    {
        std::string &text = text_of(name, help, "histogram");
        uint64_t count = 0;

        for (size_t i = 0; i < buckets.size(); i++) {
            const std::string bound = i + 1 < buckets.size()
                                          ? std::to_string(double(LNET_LATENCY_BOUND_NS(i)) / 1e9)
                                          : "+Inf";
            count += buckets[i];
            text +=
                sample(name + "_bucket", labels + "," + label("le", bound), std::to_string(count));
        }
        text += sample(name + "_sum", labels, std::to_string(double(sum_ns) / 1e9)) +
                sample(name + "_count", labels, std::to_string(count));
    }

    void write() const
    {
        for (const std::string &text : texts_)
            write_output(text);
    }

private:
    static std::string sample(const std::string &name, const std::string &labels,
                              const std::string &value)
    {
        return "lnet_" + name + (labels.empty() ? "" : "{" + labels + "}") + " " + value + "\n";
    }

    std::string &text_of(const std::string &name, const std::string &help, const char *type)
    {
        const size_t index = std::ranges::find(names_, name) - names_.begin();
        if (index == names_.size()) {
            names_.push_back(name);
            texts_.push_back("# HELP lnet_" + name + " " + help + "\n# TYPE lnet_" + name + " " +
                             type + "\n");
        }
        return texts_[index];
    }

    std::vector<std::string> names_, texts_;
};

constexpr const char *fates[] = {"sent", "received", "dropped"};

void add_node(Exposition &out, const Snapshot &node)
{
    for (const NamedValue &value : node.counters) {
        std::string name = value.name;
        const bool is_level = name.ends_with("_alloc") || name.ends_with("_max");
        if (name.ends_with("_count"))
            name.erase(name.rfind('_'));
        else if (name.ends_with("_length"))
            name.replace(name.rfind('_'), name.npos, "_bytes");
        out.add(is_level ? name : name + "_total", value.name + " of `lnetctl stats show`.", "",
                value.number);
    }
}

void add_ni(Exposition &out, const Attributes &ni)
{
    const NiSpec spec = spec_of(ni);
    const std::string labels =
        label("nid", nid_text(*spec.nid)) + "," + label("interface", spec.interface);
    const Attributes traffic = ni.nest(LNET_A_NI_TRAFFIC);
    for (int fate = 0; fate < 3; fate++) {
        const std::string by_fate = labels + "," + label("fate", fates[fate]);
        out.add("ni_messages_total", "Messages on a local interface.", by_fate,
                message_count(traffic, LNET_A_TRAFFIC_SENT + fate));
        out.add("ni_bytes_total", "Payload on a local interface.", by_fate,
                element(traffic.u64s(LNET_A_TRAFFIC_BYTES), fate));
    }
    out.add("ni_up", "Whether a local interface is up.", labels, ni.has(LNET_A_NI_UP));
    if (!ni.has(LNET_A_NI_HEALTH))
        return;
    const std::vector<uint64_t> latency = traffic.u64s(LNET_A_TRAFFIC_LATENCY);
    out.add_histogram("ni_latency_seconds", "How long requests took; a sample of them.", labels,
                      traffic.u64s(LNET_A_TRAFFIC_HISTOGRAM),
                      element(latency, 3) + element(latency, 7) + element(latency, 11));
    out.add("ni_health", "A local interface's health, 0 to 1000.", labels,
            ni.nest(LNET_A_NI_HEALTH).s32(LNET_A_HEALTH_VALUE));
    out.add("ni_credits", "Free credits; below zero, the length of the queue.", labels,
            ni.s32(LNET_A_NI_FREE_CREDITS));
    for (const NamedValue &value : ni.values(LNET_A_NI_COUNTER))
        out.add("ni_driver_statistic", "One of the driver's `lnd statistics`.",
                labels + "," + label("name", value.name), value.number);
}

void add_peers(Exposition &out, const std::vector<Peer> &peers, bool each)
{
    int64_t unwell = 0;
    for (const Peer &peer : peers) {
        for (const Attributes &ni : peer.nis) {
            const int32_t health = ni.nest(LNET_A_PEER_HEALTH).s32(LNET_A_HEALTH_VALUE);
            unwell += health < LNET_HEALTH_MAX;
            if (!each)
                continue;
            const std::string labels = label("peer", nid_text(peer.spec.primary)) + "," +
                                       label("nid", nid_text(ni.nid(LNET_A_PEER_NID)));
            out.add("peer_ni_health", "A peer interface's health, 0 to 1000.", labels, health);
            out.add("peer_ni_credits", "Free credits; below zero, the length of the queue.", labels,
                    ni.s32(LNET_A_PEER_FREE_CREDITS));
            for (int fate = 0; fate < 3; fate++)
                out.add("peer_ni_messages_total", "Messages to and from a peer interface.",
                        labels + "," + label("fate", fates[fate]),
                        message_count(ni.nest(LNET_A_PEER_TRAFFIC), LNET_A_TRAFFIC_SENT + fate));
        }
    }
    out.add("peers", "Known peers.", "", int64_t(peers.size()));
    out.add("peer_nis_unwell", "Peer interfaces below full health.", "", unwell);
}

void add_routing(Exposition &out, const Snapshot &node)
{
    for (const Route &route : node.routes)
        out.add("route_up", "Whether a route is up.",
                label("net", net_text(route.net)) + "," + label("gateway", nid_text(route.gateway)),
                route.up);
    const Routing &routing = node.routing;
    out.add("forwarding", "Whether this node is a router.", "", routing.enabled);
    out.add("draining", "Whether routing was turned off, and the node still forwards.", "",
            routing.draining);
    if (!routing.enabled)
        return;
    for (const auto &[name, pool] :
         {std::pair{"tiny", routing.tiny}, {"small", routing.small}, {"large", routing.large}}) {
        out.add("router_buffers", "The size of a pool of buffers.", label("pool", name),
                pool.buffers);
        out.add("router_credits", "Free buffers; below zero, the length of the queue.",
                label("pool", name), pool.credits);
    }
}

// By local NI, so that the number of series does not grow with the site.
void add_paths(Exposition &out, const Snapshot &node)
{
    std::map<std::string, int64_t[LNET_PATH_DEAD + 1]> counts;
    for (const Path &path : node.paths)
        counts[path.source][path.state]++;
    for (const auto &[source, by_state] : counts)
        for (uint8_t state = 0; state <= LNET_PATH_DEAD; state++)
            out.add("paths", "Paths in use that begin at a local interface.",
                    label("nid", source) + "," + label("state", lnet_path_state_text(state)),
                    by_state[state]);
}

void add_rules(Exposition &out, const Snapshot &node)
{
    for (const auto &[count, name] : {std::pair{node.rules.size(), "selection"},
                                      {node.drop_rules.size(), "drop"},
                                      {node.delay_rules.size(), "delay"}})
        out.add("rules", "Selection rules, and fault rules that are armed.", label("kind", name),
                int64_t(count));
    for (const Rule &rule : node.rules)
        if (!rule.name().empty())
            out.add("rule_steered_total", "Messages for which a named rule ruled some path out.",
                    label("name", rule.name()), int64_t(rule.counters().applied));
}

void add_drains(Exposition &out, const Snapshot &node)
{
    for (const Drain::Kind kind : {Drain::Kind::rail, Drain::Kind::peer, Drain::Kind::routing})
        out.add("drained", "Parts that are drained.", label("kind", Drain{kind}.kind_text()),
                std::ranges::count(node.drains, kind, &Drain::kind));
}

void add_findings(Exposition &out, const Snapshot &node)
{
    std::map<std::string, int64_t> counts;
    for (const Finding &finding : examine_node(node))
        counts[label("severity", text_of(finding.severity)) + "," +
               label("code", text_of(finding.code))]++;
    for (const auto &[labels, count] : counts)
        out.add("findings", "What `lnetctl doctor` finds.", labels, count);
}

Exposition gather(bool each_peer)
{
    Socket socket;
    const Snapshot node(socket);
    Exposition out;
    add_node(out, node);
    for (const Attributes &ni : node.nis)
        add_ni(out, ni);
    add_peers(out, node.peers, each_peer);
    add_routing(out, node);
    add_paths(out, node);
    add_rules(out, node);
    add_drains(out, node);
    add_findings(out, node);
    return out;
}

int metrics(const Arguments &arguments)
{
    if (json_output())
        throw Failure{EINVAL, "metrics has only Prometheus's format; `stats show` takes --json"};

    Exposition out;
    bool up = true;
    try {
        out = gather(arguments.has("peers"));
    } catch (const Failure &failure) {
        if (failure.error != ENODEV && failure.error != ENETDOWN)
            throw;
        up = false;
    }
    out.add("up", "Whether LNet is loaded and configured.", "", up);
    out.add("info", "The release of lnetctl.", label("version", LNET_RELEASE), 1);
    out.write();
    return 0;
}

const Commands commands{
    {.name = "metrics",
     .run = metrics,
     .summary = "Print counters and health for Prometheus",
     .errors = {"show", "metrics"},
     .options = {{"peers", 'p', {}, "also those of each peer NI"}},
     .example = "> /var/lib/prometheus/node-exporter/lnet.prom"},
};

} // namespace
} // namespace lnetctl
