// SPDX-License-Identifier: GPL-2.0
// Lists that stand for each of their NIDs.
#include "udsp/term.hpp"

#include <algorithm>
#include <span>

namespace udsp {
namespace {

constexpr uint32_t ranges_per_item = 48;

uint64_t size_of(const udsp_range &range)
{
    return uint64_t((range.last - range.first) / range.step) + 1;
}

// One item of a list, as the product of its sets of numbers.
class Product {
public:
    bool parse(Scanner &item)
    {
        RangePool pool = {ranges_, ranges_per_item};
        Scanner whole = item;

        if (item.contains('*'))
            return item.fail_at(item.find('*'), "a list of NIDs cannot have a wildcard");
        if (!scan_term(item, Bare::address, pool, term_))
            return false;
        if (term_.form == UDSP_TERM_PREFIX && whole.find('/') < whole.find('@'))
            return whole.fail_at(whole.find('/'), "a list of NIDs cannot have a prefix length");
        return true;
    }

    // Saturates just above what 32 bits hold.
    uint64_t size() const
    {
        constexpr uint64_t many = uint64_t(1) << 32;
        uint64_t product = count(term_.net_number);

        for (udsp_numbers field : fields())
            if (__builtin_mul_overflow(product, count(field), &product))
                return many;
        return std::min(product, many);
    }

    // The last field runs fastest, and the net slowest. size() must fit 32 bits.
    lnet_nid at(uint32_t index) const
    {
        lnet_nid nid = term_.base;

        if (term_.form == UDSP_TERM_NUMBER)
            lnet::set_address_word(nid, draw(term_.field[0], index));
        for (int i = 3; term_.form == UDSP_TERM_OCTETS && i >= 0; i--)
            nid.addr[i] = uint8_t(draw(term_.field[i], index));
        lnet_nid_set_net(&nid, uint32_t(nid.type) << 16 | draw(term_.net_number, index));
        return nid;
    }

private:
    std::span<const udsp_numbers> fields() const
    {
        const size_t used = term_.form == UDSP_TERM_OCTETS ? 4 : term_.form == UDSP_TERM_NUMBER;
        return {term_.field, used};
    }

    std::span<const udsp_range> ranges(udsp_numbers numbers) const
    {
        return {ranges_ + numbers.start, numbers.count};
    }

    uint64_t count(udsp_numbers numbers) const
    {
        uint64_t sum = 0;
        for (const udsp_range &range : ranges(numbers))
            sum += size_of(range);
        return sum;
    }

    // Takes one digit off a mixed-radix @index, and returns the number that it stands for.
    uint32_t draw(udsp_numbers numbers, uint32_t &index) const
    {
        const uint32_t radix = std::max(uint32_t(count(numbers)), 1U);
        uint32_t nth = index % radix;

        index /= radix;
        for (const udsp_range &range : ranges(numbers)) {
            if (nth < size_of(range))
                return range.first + nth * range.step;
            nth -= uint32_t(size_of(range));
        }
        return 0;
    }

    udsp_term term_ = {};
    udsp_range ranges_[ranges_per_item] = {};
};

} // namespace
} // namespace udsp

long udsp_expand_nids(const char *text, size_t length, lnet_nid *nids, uint32_t limit,
                      lnet_text_error *error)
{
    lnet::Scanner list(text, length, *error);
    uint32_t total = 0;

    do {
        const size_t start = list.position();
        lnet::Scanner item = list;
        udsp::Product product;

        if (!udsp::take_item(list, item) || !product.parse(item))
            return -1;

        const uint64_t size = product.size();
        if (size > limit - total) {
            list.fail_at(start, "the list has too many NIDs");
            return -1;
        }
        for (uint32_t i = 0; nids && i < size; i++)
            nids[total + i] = product.at(i);
        total += uint32_t(size);
    } while (!list.done());
    return long(total);
}
