// SPDX-License-Identifier: GPL-2.0
// Configuration files: reading one, checking it, planning its import, and explaining a path by it.
#include <netdb.h>

#include "tests/fuzz/fuzz.hpp"
#include "utils/lnetctl/config/forecast.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/config/rehearsal.hpp"

using namespace lnetctl;

// An address may be a host's name, and made-up names must not go to a name server.
extern "C" int __wrap_getaddrinfo(const char *, const char *, const addrinfo *, addrinfo **)
{
    return EAI_NONAME;
}

namespace {

void explain(const Config &config, const lnet_nid &target)
{
    lnet_nid address{};
    lnet_nid_parse(&address, "10.0.0.1", 8);
    const Attributes question(Request().nid(LNET_A_EXPLAIN_TARGET, target).payload());
    try {
        REQUIRE(forecast(config, {{"eth0", address}}, question).has(LNET_A_EXPLAIN_PATHS));
    } catch (const Failure &failure) {
        REQUIRE(failure.error == ENOENT || failure.error == EHOSTUNREACH);
    }
}

} // namespace

void fuzz(std::string_view input)
{
    Config config;
    try {
        config = parse_config(input);
    } catch (const Mistake &mistake) {
        REQUIRE(!mistake.description.empty() && mistake.place.line <= input.size() + 2);
        return;
    }
    try {
        rehearse_anywhere(config);
    } catch (const Failure &failure) {
        REQUIRE(failure.description.starts_with("cannot "));
    }
    std::vector<Failure> conflicts;
    const Transaction plan = plan_import(config, {}, conflicts);
    REQUIRE(plan.steps().size() + conflicts.size() >= config.routes.size());
    if (!config.peers.empty())
        explain(config, config.peers.back().primary);
}
