// SPDX-License-Identifier: GPL-2.0
// Choosing a path and building a table at native speed, by NIs at each end and by rules.
#include <benchmark/benchmark.h>

#include "tests/unit/selection_world.hpp"

namespace {

SelectionWorld world_for(const benchmark::State &state)
{
    SelectionWorld world;

    for (int i = 0; i < state.range(0); i++) {
        world.local.push_back({nid_of("10.0.1." + std::to_string(i) + "@tcp")});
        world.peer.push_back({nid_of("10.0.2." + std::to_string(i) + "@tcp")});
    }
    for (int i = 0; i < state.range(1); i++)
        world.add(
            {.dst = "10." + std::to_string(i / 250) + "." + std::to_string(i % 250) + ".*@tcp"});
    return world;
}

void choose(benchmark::State &state)
{
    SelectionWorld world = world_for(state);
    const udsp_query query = SelectionWorld::query();
    udsp_table *table = world.build();
    udsp_choice choice;

    while (state.KeepRunning())
        benchmark::DoNotOptimize(udsp_choose(table, &query, &choice));
}

void build_table(benchmark::State &state)
{
    SelectionWorld world = world_for(state);

    while (state.KeepRunning())
        benchmark::DoNotOptimize(world.build());
}

BENCHMARK(choose)->ArgNames({"NIs", "rules"})->ArgsProduct({{1, 2, 16}, {0, 1000}});
BENCHMARK(build_table)->ArgNames({"NIs", "rules"})->ArgsProduct({{2, 16}, {0, 1000}});

} // namespace
