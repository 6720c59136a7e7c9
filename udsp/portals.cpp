// SPDX-License-Identifier: GPL-2.0
// Sets of portals as text.
#include "udsp/term.hpp"

#include <initializer_list>
#include <udsp/rule.h>

namespace udsp {
namespace {

constexpr uint64_t bit(uint32_t portal)
{
    return uint64_t(1) << portal;
}

constexpr uint64_t set_of(std::initializer_list<uint32_t> portals)
{
    uint64_t set = 0;
    for (uint32_t portal : portals)
        set |= bit(portal);
    return set;
}

struct Service {
    char name[5];
    uint64_t portals;
};

// Requests, replies and bulk. Portal 24 is in neither of the first two, since both serve it.
constexpr Service services[] = {
    {"mdt", set_of({10, 12, 13, 14, 23, 29, 30, 32})},
    {"ost", set_of({4, 6, 7, 8, 28, 31})},
    {"mgs", set_of({25, 26, 27, 33})},
    {"ldlm", set_of({15, 16, 17, 18})},
};

bool scan_portals(Scanner &in, uint64_t &portals)
{
    for (const Service &service : services) {
        if (in.take(service.name)) {
            portals |= service.portals;
            return in.finish();
        }
    }
    if (in.digit(10) < 0 && in.peek() != '[')
        return in.fail("expected a portal's number, or mdt, ost, mgs or ldlm");

    const bool bracketed = in.take('[');
    do {
        const size_t start = in.position();
        udsp_range range = {};

        if (!scan_range(in, UINT32_MAX, range))
            return false;
        if (range.last >= LNET_PORTALS)
            return in.fail_at(start, "portals run from 0 to 63");
        for (uint64_t portal = range.first; portal <= range.last; portal += range.step)
            portals |= bit(uint32_t(portal));
    } while (in.take(','));
    return (!bracketed || in.take(']') || in.fail("expected ',' or ']'")) && in.finish();
}

} // namespace
} // namespace udsp

using namespace udsp;

bool udsp_portals_parse(uint64_t *portals, const char *text, size_t length, lnet_text_error *error)
{
    Scanner list(text, length, *error);

    *portals = 0;
    do {
        Scanner item = list;

        if (!take_item(list, item) || !scan_portals(item, *portals))
            return false;
    } while (!list.done());
    return true;
}

char *udsp_portals_format(uint64_t portals, char *buffer, size_t size)
{
    lnet::Writer out(buffer, size);
    const char *separator = "";

    for (const Service &service : services) {
        if ((portals & service.portals) != service.portals)
            continue;
        portals &= ~service.portals;
        out.put(separator);
        out.put(service.name);
        separator = ",";
    }
    for (uint32_t portal = 0; portal < LNET_PORTALS; portal++) {
        const uint32_t first = portal;

        if (!(portals & bit(portal)))
            continue;
        while (portal + 1 < LNET_PORTALS && portals & bit(portal + 1))
            portal++;
        out.put(separator);
        out.number(first);
        if (portal > first) {
            out.put('-');
            out.number(portal);
        }
        separator = ",";
    }
    return buffer;
}
