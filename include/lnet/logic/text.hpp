// SPDX-License-Identifier: GPL-2.0
// Reading and writing text without a C library.
#pragma once

#include <lnet/logic/nid.h>

namespace lnet {

// A cursor over part of a text. Positions count from the start of the whole.
class Scanner {
public:
    Scanner(const char *text, size_t length, lnet_text_error &error)
        : text_(text), end_(length), error_(&error)
    {
    }

    size_t position() const { return at_; }
    size_t end() const { return end_; }
    bool done() const { return at_ == end_; }
    char peek(size_t ahead = 0) const { return at_ + ahead < end_ ? text_[at_ + ahead] : '\0'; }
    void skip(size_t count = 1) { at_ += count; }

    bool take(char c)
    {
        if (done() || peek() != c)
            return false;
        skip();
        return true;
    }

    bool take(const char *word)
    {
        size_t length = 0;
        for (; word[length]; length++)
            if (peek(length) != word[length])
                return false;
        skip(length);
        return true;
    }

    // Where @c next occurs, or end().
    size_t find(char c) const
    {
        size_t at = at_;
        while (at < end_ && text_[at] != c)
            at++;
        return at;
    }

    bool contains(char c) const { return find(c) != end_; }

    // Hands the text before @position to a scanner of its own.
    Scanner take_until(size_t position)
    {
        Scanner part = *this;
        part.end_ = at_ = position;
        return part;
    }

    // The value of the next character as a digit, or -1.
    int digit(unsigned base) const
    {
        const char c = peek();
        const char lower = char(c | 0x20);
        if (c >= '0' && c <= '9')
            return c - '0';
        return base == 16 && lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
    }

    // Decimal, or hexadecimal after "0x".
    [[nodiscard]] bool number(uint32_t &value, uint32_t max)
    {
        const size_t start = at_;
        const unsigned base = take("0x") ? 16 : 10;
        if (digit(base) < 0)
            return fail("expected a number");
        uint64_t sum = 0;
        for (; digit(base) >= 0; skip()) {
            sum = sum * base + unsigned(digit(base));
            if (sum > max)
                return fail_at(start, max == 255     ? "the number is above 255"
                                      : max == 65535 ? "the number is above 65535"
                                                     : "the number is too large");
        }
        value = uint32_t(sum);
        return true;
    }

    [[nodiscard]] bool finish() { return done() || fail("unexpected character"); }

    // Both record the error, and return false.
    bool fail(const char *reason) { return fail_at(at_, reason); }
    bool fail_at(size_t position, const char *reason)
    {
        *error_ = {reason, uint32_t(position)};
        return false;
    }

private:
    const char *text_;
    size_t at_ = 0;
    size_t end_;
    lnet_text_error *error_;
};

// Fills a buffer, cutting what does not fit. The buffer is always terminated.
class Writer {
public:
    Writer(char *buffer, size_t size) : at_(buffer), room_(size)
    {
        if (room_)
            *at_ = '\0';
    }

    void put(char c)
    {
        if (room_ < 2)
            return;
        *at_++ = c;
        *at_ = '\0';
        room_--;
    }

    void put(const char *text)
    {
        while (*text)
            put(*text++);
    }

    void number(uint32_t value, uint32_t base = 10)
    {
        uint32_t scale = 1;
        while (value / scale >= base)
            scale *= base;
        for (; scale; scale /= base)
            put("0123456789abcdef"[value / scale % base]);
    }

private:
    char *at_;
    size_t room_;
};

} // namespace lnet
