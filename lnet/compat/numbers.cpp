// SPDX-License-Identifier: GPL-2.0
#include "lnet/compat/numbers.h"

#include "udsp/term.hpp"

#include <algorithm>
#include <span>

namespace {

using lnet::Scanner;
using Cpus = std::span<lnet_cpu>;

void skip_spaces(Scanner &in)
{
    while (in.take(' ') || in.take('\t') || in.take('\n')) {
    }
}

bool take_letter(Scanner &in, char capital)
{
    skip_spaces(in);
    return in.take(capital) || in.take(char(capital | 0x20));
}

// Hands each range of a bracketed list to @use, which may refuse it.
template <typename Use>
bool scan_list(Scanner &in, uint32_t max, Use use)
{
    skip_spaces(in);
    if (!in.take('['))
        return in.fail("expected '['");
    do {
        udsp_range range = {};

        skip_spaces(in);
        if (!udsp::scan_range(in, max, range) || !use(range))
            return false;
        skip_spaces(in);
    } while (in.take(','));
    return in.take(']') || in.fail("expected ',' or ']'");
}

bool holds(const udsp_range &range, int32_t number)
{
    const auto value = uint32_t(number);

    return number >= 0 && value >= range.first && value <= range.last &&
           (value - range.first) % range.step == 0;
}

bool online(const lnet_cpu &cpu)
{
    return cpu.node >= 0;
}

int32_t count_if(Cpus cpus, auto test)
{
    return int32_t(std::count_if(cpus.begin(), cpus.end(), test));
}

int32_t highest_node(Cpus cpus)
{
    int32_t highest = 0;

    for (const lnet_cpu &cpu : cpus)
        highest = std::max(highest, cpu.node);
    return highest;
}

int32_t split_by_node(Cpus cpus)
{
    int32_t count = 0;

    for (int32_t node = 0, last = highest_node(cpus); node <= last; node++) {
        bool used = false;

        for (lnet_cpu &cpu : cpus) {
            if (cpu.node == node) {
                cpu.partition = count;
                used = true;
            }
        }
        count += used;
    }
    return count;
}

// About two cores each, and all of one size.
int32_t usual_count(Cpus cpus)
{
    const int32_t total = count_if(cpus, online);
    const int32_t core = std::find_if(cpus.begin(), cpus.end(), online)->core;
    const int32_t threads =
        count_if(cpus, [core](const lnet_cpu &cpu) { return online(cpu) && cpu.core == core; });
    int32_t count = total <= 4 ? 1 : std::max(2, (total + 2 * threads - 1) / (2 * threads));

    while (total % count)
        count--;
    return count;
}

bool precedes(const lnet_cpu &a, const lnet_cpu &b)
{
    if (a.node != b.node)
        return a.node < b.node;
    return a.core != b.core ? a.core < b.core : &a < &b;
}

// Neighbours stay together: the threads of a core, then the cores of a node.
int32_t split_evenly(Cpus cpus, int32_t count)
{
    const int32_t total = count_if(cpus, online);

    for (lnet_cpu &cpu : cpus) {
        const auto earlier = [&cpu](const lnet_cpu &other) {
            return online(other) && precedes(other, cpu);
        };

        if (online(cpu))
            cpu.partition = count_if(cpus, earlier) * count / total;
    }
    return count;
}

// How many cores of its partition come before this CPU's.
int32_t core_position(Cpus cpus, const lnet_cpu &cpu)
{
    int32_t position = 0;

    for (int32_t core = -1;; position++) {
        int32_t next = cpu.core;

        for (const lnet_cpu &other : cpus)
            if (other.partition == cpu.partition && other.core > core)
                next = std::min(next, other.core);
        if (next == cpu.core)
            return position;
        core = next;
    }
}

// From the last core down, so that one which has left does not change the position of the next.
bool exclude(Scanner &in, Cpus cpus, bool by_core)
{
    const Scanner list = in;
    const auto max = uint32_t(cpus.size() - 1);

    if (!scan_list(in, max, [](const udsp_range &) { return true; }))
        return false;
    for (auto core = int32_t(max); core >= 0; core--) {
        for (lnet_cpu &cpu : cpus) {
            if (cpu.core != core || cpu.partition < 0)
                continue;

            const auto number = by_core ? core_position(cpus, cpu) : int32_t(&cpu - cpus.data());
            Scanner again = list;

            if (!scan_list(again, max, [=](const udsp_range &r) { return !holds(r, number); }))
                cpu.partition = -1;
        }
    }
    return true;
}

bool assign(Scanner &in, Cpus cpus, bool by_node, int32_t partition)
{
    const auto max = by_node ? UINT32_MAX : uint32_t(cpus.size() - 1);

    return scan_list(in, max, [&](const udsp_range &range) {
        for (lnet_cpu &cpu : cpus) {
            if (!online(cpu) || !holds(range, by_node ? cpu.node : int32_t(&cpu - cpus.data())))
                continue;
            if (cpu.partition >= 0 && cpu.partition != partition)
                return in.fail("a CPU is in two partitions");
            cpu.partition = partition;
        }
        return true;
    });
}

int32_t scan_partitions(Scanner &in, Cpus cpus, bool by_node)
{
    int32_t count = 0;

    for (; !in.done(); skip_spaces(in)) {
        uint32_t partition = 0;

        if (!in.number(partition, uint32_t(cpus.size() - 1)) ||
            !assign(in, cpus, by_node, int32_t(partition)))
            return -1;
        count = std::max(count, int32_t(partition) + 1);
    }
    return count;
}

int32_t scan_pattern(Scanner &in, Cpus cpus, int32_t wanted)
{
    const bool by_node = take_letter(in, 'N');
    const bool less_cpus = take_letter(in, 'X');
    const bool less_cores = !less_cpus && take_letter(in, 'C');

    if (!less_cpus && !less_cores && !in.done())
        return scan_partitions(in, cpus, by_node);

    const int32_t count = by_node && !wanted
                              ? split_by_node(cpus)
                              : split_evenly(cpus, wanted ? wanted : usual_count(cpus));

    if ((less_cpus || less_cores) && !exclude(in, cpus, less_cores))
        return -1;
    skip_spaces(in);
    return in.finish() ? count : -1;
}

} // namespace

int64_t lnet_numbers_expand(const char *text, size_t length, uint32_t min, uint32_t max,
                            uint32_t *values, uint32_t room)
{
    lnet_text_error error;
    Scanner in(text, length, error);
    int64_t count = 0;
    const auto add = [&](const udsp_range &range) {
        const int64_t members = int64_t((range.last - range.first) / range.step) + 1;

        for (int64_t i = 0; i < members && count + i < room; i++)
            values[count + i] = range.first + uint32_t(i) * range.step;
        count += members;
        return range.first >= min;
    };
    uint32_t number = 0;
    bool scanned = false;

    skip_spaces(in);
    if (in.take('*'))
        scanned = min <= max && add({min, max, 1});
    else if (in.peek() == '[')
        scanned = scan_list(in, max, add);
    else
        scanned = in.number(number, max) && add({number, number, 1});
    skip_spaces(in);
    return scanned && in.finish() ? count : -1;
}

int32_t lnet_partitions_plan(lnet_cpu *first, uint32_t nr_cpus, uint32_t wanted,
                             const char *pattern, size_t length, lnet_text_error *error)
{
    Scanner in(pattern, length, *error);
    const Cpus cpus(first, nr_cpus);

    for (lnet_cpu &cpu : cpus)
        cpu.partition = -1;
    if (std::max(wanted, 1U) > uint32_t(count_if(cpus, online))) {
        in.fail("cpu_npartitions is above the number of CPUs");
        return -1;
    }

    const int32_t count = scan_pattern(in, cpus, int32_t(wanted));

    for (int32_t partition = 0; partition < count; partition++) {
        if (!count_if(cpus, [=](const lnet_cpu &cpu) { return cpu.partition == partition; })) {
            in.fail("a partition is left with no CPU");
            return -1;
        }
    }
    return count;
}
