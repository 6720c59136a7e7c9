// SPDX-License-Identifier: GPL-2.0
// The strings of module parameters.
#include "lnet/setup/syntax.h"

#include "lnet/compat/numbers.h"
#include "tests/fuzz/fuzz.hpp"

namespace {

// The kernel counts, allocates that many, and parses again.
void check_networks(std::string_view text)
{
    lnet_text_error error{};
    const long count = lnet_networks_parse(text.data(), text.size(), nullptr, &error);
    if (count < 0)
        return check_refusal(error, text);
    std::vector<lnet_networks_item> items(count);
    const long filled = lnet_networks_parse(text.data(), text.size(), items.data(), &error);
    REQUIRE(count <= LNET_NETWORKS_ITEMS_MAX && filled == count);
    for (const lnet_networks_item &item : items)
        REQUIRE(memchr(item.name, 0, sizeof(item.name)));
}

void check_routes(std::string_view text)
{
    constexpr uint32_t limit = 256;
    lnet_text_error error{};
    const long count = lnet_routes_parse(text.data(), text.size(), nullptr, limit, &error);
    if (count < 0)
        return check_refusal(error, text);
    std::vector<lnet_routes_item> items(count);
    REQUIRE(count <= limit &&
            lnet_routes_parse(text.data(), text.size(), items.data(), count, &error) == count);
    for (const lnet_routes_item &item : items)
        REQUIRE(lnet_nid_is_valid(&item.gateway) && item.hops && item.hops <= 255);
}

void check_ip2nets(std::string_view text)
{
    constexpr std::string_view own = "10.0.0.2@tcp";
    lnet_nid address{};
    lnet_ip2nets result;
    lnet_text_error error{};
    lnet_nid_parse(&address, own.data(), own.size());
    if (!lnet_ip2nets_select(&result, text.data(), text.size(), &address, 1, &error))
        return check_refusal(error, text);
    REQUIRE(memchr(result.networks, 0, sizeof(result.networks)));
    check_networks(result.networks);
}

void check_partitions(std::string_view text, uint32_t wanted)
{
    std::vector<lnet_cpu> cpus(12);
    for (int32_t cpu = 0; cpu < 12; cpu++)
        cpus[cpu] = {.node = cpu == 5 ? -1 : cpu / 6, .core = cpu / 2};
    lnet_text_error error{};
    const int32_t count =
        lnet_partitions_plan(cpus.data(), cpus.size(), wanted, text.data(), text.size(), &error);
    if (count < 0)
        return check_refusal(error, text);
    REQUIRE(count > 0);
    for (const lnet_cpu &cpu : cpus)
        REQUIRE(cpu.partition >= -1 && cpu.partition < count &&
                (cpu.node >= 0 || cpu.partition < 0));
}

void check_numbers(std::string_view text)
{
    std::vector<uint32_t> values(8);
    const int64_t count =
        lnet_numbers_expand(text.data(), text.size(), 1, 1000, values.data(), values.size());
    for (int64_t i = 0; i < count && i < int64_t(values.size()); i++)
        REQUIRE(values[i] >= 1 && values[i] <= 1000);
}

} // namespace

void fuzz(std::string_view input)
{
    check_networks(input);
    check_routes(input);
    check_ip2nets(input);
    check_partitions(input, 0);
    check_partitions(input, 3);
    check_numbers(input);
}
