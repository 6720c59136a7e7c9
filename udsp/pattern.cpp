// SPDX-License-Identifier: GPL-2.0
#include "udsp/term.hpp"

#include <span>

namespace udsp {
namespace {

std::span<const udsp_term> terms(const udsp_pattern &pattern)
{
    return {pattern.term, pattern.nr_terms};
}

bool holds(const udsp_pattern &pattern, udsp_numbers numbers, uint32_t value)
{
    for (const udsp_range &range : std::span(pattern.range + numbers.start, numbers.count))
        if (value >= range.first && value <= range.last && (value - range.first) % range.step == 0)
            return true;
    return numbers.count == 0;
}

bool net_matches(const udsp_pattern &pattern, const udsp_term &term, uint32_t net)
{
    return net >> 16 == term.base.type && holds(pattern, term.net_number, net & 0xffff);
}

bool has_prefix(const lnet_nid &nid, const udsp_term &term)
{
    const unsigned whole = term.prefix_bits / 8U;
    const unsigned rest = term.prefix_bits % 8U;

    for (unsigned i = 0; i < whole; i++)
        if (nid.addr[i] != term.base.addr[i])
            return false;
    return !rest || (nid.addr[whole] ^ term.base.addr[whole]) >> (8 - rest) == 0;
}

bool nid_matches(const udsp_pattern &pattern, const udsp_term &term, const lnet_nid &nid)
{
    if (term.form == UDSP_TERM_EVERYTHING)
        return true;
    if (term.form == UDSP_TERM_NET || !net_matches(pattern, term, lnet_nid_net(&nid)))
        return false;
    if (term.form == UDSP_TERM_ANY_ADDRESS)
        return true;
    if (nid.size != term.base.size)
        return false;
    if (term.form == UDSP_TERM_PREFIX)
        return has_prefix(nid, term);
    if (term.form == UDSP_TERM_NUMBER)
        return holds(pattern, term.field[0], lnet::address_word(nid));
    for (int i = 0; i < 4; i++)
        if (!holds(pattern, term.field[i], nid.addr[i]))
            return false;
    return true;
}

} // namespace
} // namespace udsp

using namespace udsp;

bool udsp_pattern_parse(udsp_pattern *pattern, const char *text, size_t length,
                        lnet_text_error *error)
{
    Scanner list(text, length, *error);
    RangePool pool = {pattern->range, UDSP_PATTERN_RANGES_MAX};

    __builtin_memset(pattern, 0, sizeof(*pattern));
    if (length > UDSP_PATTERN_TEXT_MAX)
        return list.fail_at(UDSP_PATTERN_TEXT_MAX, "a pattern has at most 511 characters");
    do {
        Scanner item = list;

        if (pattern->nr_terms == UDSP_PATTERN_TERMS_MAX)
            return list.fail("a pattern has at most 16 items");
        if (!take_item(list, item) ||
            !scan_term(item, Bare::net, pool, pattern->term[pattern->nr_terms++]))
            return false;
    } while (!list.done());
    pattern->nr_ranges = pool.used;
    __builtin_memcpy(pattern->text, text, length);
    return true;
}

bool udsp_pattern_names_net(const udsp_pattern *pattern, uint32_t net)
{
    for (const udsp_term &term : terms(*pattern))
        if (term.form == UDSP_TERM_NET && net_matches(*pattern, term, net))
            return true;
    return false;
}

bool udsp_pattern_names_nid(const udsp_pattern *pattern, const lnet_nid *nid)
{
    for (const udsp_term &term : terms(*pattern))
        if (nid_matches(*pattern, term, *nid))
            return true;
    return false;
}

bool udsp_pattern_covers(const udsp_pattern *pattern, const lnet_nid *nid)
{
    return udsp_pattern_names_nid(pattern, nid) ||
           udsp_pattern_names_net(pattern, lnet_nid_net(nid));
}

bool udsp_pattern_equal(const udsp_pattern *a, const udsp_pattern *b)
{
    return a->nr_terms == b->nr_terms && a->nr_ranges == b->nr_ranges &&
           !__builtin_memcmp(a->term, b->term, a->nr_terms * sizeof(udsp_term)) &&
           !__builtin_memcmp(a->range, b->range, a->nr_ranges * sizeof(udsp_range));
}
