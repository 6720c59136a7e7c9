// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/finding.hpp"

#include <algorithm>
#include <span>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr const char *severities[] = {"notice", "warning", "error"};
constexpr const char *codes[] = {
    "dead",          "swallows",      "flapping",     "lossy",       "slow",
    "delayed",       "drained",       "no-interface", "link-down",   "net-unused",
    "failing",       "shared-subnet", "route-down",   "unreachable", "rule-unmatched",
    "rule-shadowed", "rule-idle",     "rule-partial", "fault-rule",  "asymmetric",
    "duplicate-nid", "no-gateway",    "not-routing",  "dead-end",    "no-return"};
static_assert(std::size(codes) == size_t(Code::no_return) + 1);

size_t index_of(const char *what, const std::string &word, std::span<const char *const> names)
{
    const auto found = std::ranges::find(names, word);
    if (found == names.end())
        throw Failure{EINVAL, what + quote(word) + suggestion(word, {names.begin(), names.end()})};
    return size_t(found - names.begin());
}

void describe(Node &item, const Finding &finding)
{
    item.text("problem", finding.problem)
        .text("severity", text_of(finding.severity))
        .text("code", text_of(finding.code));
    Node &parts = item.list("parts");
    for (const std::string &part : finding.parts)
        parts.text({}, part);
    if (!finding.certain)
        item.boolean("certain", false);
    if (finding.age_us)
        item.text("since", since_text(*finding.age_us));
    if (!finding.evidence.empty())
        item.text("evidence", finding.evidence);
    item.text("remedy", finding.remedy);
}

} // namespace

const char *text_of(Severity severity)
{
    return severities[size_t(severity)];
}

const char *text_of(Code code)
{
    return codes[size_t(code)];
}

std::string list_text(const std::vector<std::string> &items, const char *conjunction)
{
    constexpr size_t most = 4;
    std::vector<std::string> shown(items.begin(),
                                   items.begin() + long(std::min(items.size(), most)));
    if (items.size() > most)
        shown.back() = std::to_string(items.size() - most + 1) + " more";

    std::string text;
    for (size_t i = 0; i < shown.size(); i++) {
        if (i)
            text += i + 1 < shown.size() ? ", " : std::string(" ") + conjunction + " ";
        text += shown[i];
    }
    return text;
}

Filter::Filter(const Arguments &arguments)
{
    for (const std::string &mute : arguments.all("mute")) {
        const size_t equals = mute.find('=');
        mutes_.push_back(
            {Code(index_of("--mute: there is no code ", mute.substr(0, equals), codes)),
             equals == mute.npos ? "" : mute.substr(equals + 1)});
    }
    if (arguments.has("fail-on"))
        fail_on_ = Severity(
            index_of("--fail-on: there is no severity ", arguments.text("fail-on"), severities));
}

bool Filter::mutes(const Finding &finding) const
{
    return std::ranges::any_of(mutes_, [&](const Mute &mute) {
        return mute.code == finding.code &&
               (mute.part.empty() || std::ranges::count(finding.parts, mute.part));
    });
}

int Filter::report(Node &root, Findings findings) const
{
    std::erase_if(findings, [&](const Finding &finding) { return mutes(finding); });
    Node &list = root.list("findings");
    for (const Severity severity : {Severity::error, Severity::warning, Severity::notice})
        for (const Finding &finding : findings)
            if (finding.severity == severity)
                describe(list.item(), finding);
    return std::ranges::any_of(findings,
                               [&](const Finding &one) { return one.severity >= fail_on_; });
}

} // namespace lnetctl
