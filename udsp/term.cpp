// SPDX-License-Identifier: GPL-2.0
#include "udsp/term.hpp"

namespace udsp {
namespace {

using lnet::AddressForm;
using lnet::NetType;

bool add_range(Scanner &in, size_t position, RangePool &pool, udsp_numbers &numbers,
               const udsp_range &range)
{
    if (pool.used == pool.capacity)
        return in.fail_at(position, "too many numbers and ranges");
    if (!numbers.count++)
        numbers.start = uint8_t(pool.used);
    pool.range[pool.used++] = range;
    return true;
}

bool scan_numbers(Scanner &in, uint32_t max, RangePool &pool, udsp_numbers &numbers)
{
    udsp_range range = {};
    size_t start = in.position();

    if (in.take('*'))
        return true;
    if (!in.take('['))
        return in.number(range.first, max) &&
               add_range(in, start, pool, numbers, {range.first, range.first, 1});
    do {
        while (in.take(' ')) {
        }
        start = in.position();
        if (!scan_range(in, max, range) || !add_range(in, start, pool, numbers, range))
            return false;
    } while (in.take(','));
    return in.take(']') || in.fail("expected ',' or ']'");
}

const NetType *scan_nets(Scanner &in, RangePool &pool, udsp_term &term)
{
    const NetType *type = lnet::scan_net_type(in);

    if (!type)
        return nullptr;
    const bool scanned = in.done() ? add_range(in, in.position(), pool, term.net_number, {0, 0, 1})
                                   : scan_numbers(in, type->last_net(), pool, term.net_number);
    return scanned && in.finish() ? type : nullptr;
}

bool scan_prefix(Scanner &in, const NetType &type, udsp_term &term)
{
    Scanner address = in.take_until(in.find('/'));

    if (!lnet::scan_address(address, type, term.base))
        return false;

    const uint32_t width = (term.base.size + 4U) * 8;
    uint32_t bits = width;

    if (in.take('/') && !in.number(bits, width))
        return false;
    for (uint32_t bit = bits; bit < width; bit++)
        term.base.addr[bit / 8] &= uint8_t(~(0x80U >> bit % 8));
    term.form = UDSP_TERM_PREFIX;
    term.prefix_bits = uint8_t(bits);
    return in.finish();
}

bool scan_addresses(Scanner &in, const NetType &type, RangePool &pool, udsp_term &term)
{
    if (in.peek() == '*' && in.position() + 1 == in.end()) {
        term.form = UDSP_TERM_ANY_ADDRESS;
        return true;
    }
    if (!in.contains('[') && !in.contains('*'))
        return scan_prefix(in, type, term);
    if (type.form == AddressForm::zero || type.form == AddressForm::number) {
        term.form = UDSP_TERM_NUMBER;
        return scan_numbers(in, type.last_number(), pool, term.field[0]) && in.finish();
    }
    if (in.contains(':'))
        return in.fail_at(in.contains('[') ? in.find('[') : in.find('*'),
                          "an IPv6 address takes a prefix length, not a range");
    term.form = UDSP_TERM_OCTETS;
    for (int i = 0; i < 4; i++) {
        if (i && !in.take('.'))
            return in.fail("expected '.': an IPv4 address has four parts");
        if (!scan_numbers(in, 255, pool, term.field[i]))
            return false;
    }
    return in.finish();
}

bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n';
}

void skip_spaces(Scanner &in)
{
    while (is_space(in.peek()))
        in.skip();
}

} // namespace

bool take_item(Scanner &list, Scanner &item)
{
    skip_spaces(list);

    Scanner ahead = list;
    for (bool bracketed = false; !ahead.done(); ahead.skip()) {
        const char c = ahead.peek();
        if (c == '[' || c == ']' || c == '@')
            bracketed = c == '[';
        else if (!bracketed && (c == ',' || is_space(c)))
            break;
    }
    item = list.take_until(ahead.position());
    if (item.done())
        return item.fail("an item is missing");
    skip_spaces(list);
    if (!list.take(','))
        return true;
    return !list.done() || list.fail("an item is missing");
}

bool scan_range(Scanner &in, uint32_t max, udsp_range &range)
{
    if (!in.number(range.first, max))
        return false;
    range.last = range.first;
    range.step = 1;
    if (!in.take('-'))
        return true;

    size_t start = in.position();
    if (!in.number(range.last, max))
        return false;
    if (range.last < range.first)
        return in.fail_at(start, "the range ends before it starts");
    if (!in.take('/'))
        return true;
    start = in.position();
    return in.number(range.step, UINT32_MAX) &&
           (range.step || in.fail_at(start, "the step must be at least 1"));
}

bool scan_term(Scanner &in, Bare bare, RangePool &pool, udsp_term &term)
{
    const bool has_both = in.contains('@');

    if (!has_both && in.peek() == '*' && in.position() + 1 == in.end()) {
        term.form = UDSP_TERM_EVERYTHING;
        return true;
    }
    if (!has_both && bare == Bare::net && (in.contains('.') || in.contains(':')))
        return in.fail_at(in.end(), "expected '@' and a net");

    const bool has_address = has_both || bare == Bare::address;
    Scanner address = in.take_until(has_address ? in.find('@') : in.position());
    const NetType *type = &lnet::default_net_type();

    if (!has_address || in.take('@'))
        type = scan_nets(in, pool, term);
    else if (!add_range(in, in.position(), pool, term.net_number, {0, 0, 1}))
        return false;
    if (!type)
        return false;
    term.base.type = type->id;
    term.form = UDSP_TERM_NET;
    return !has_address || scan_addresses(address, *type, pool, term);
}

} // namespace udsp
