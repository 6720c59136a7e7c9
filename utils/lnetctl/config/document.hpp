// SPDX-License-Identifier: GPL-2.0
// A YAML file as a tree in which everything knows its place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lnetctl {

struct Place {
    uint32_t line = 0, column = 0; // from 1
};

// What is wrong with a file.
struct Mistake {
    Place place;
    std::string description;
};

struct Value {
    enum class Kind : uint8_t {
        empty,
        scalar,
        list,
        map,
    };

    Kind kind = Kind::empty;
    Place place, key_place;
    std::string key; // as it was written; for a map's child
    std::string text;
    std::vector<Value> children;

    // Whatever the case, and whether words are joined by spaces, hyphens or underscores.
    bool is(std::string_view name) const;
    [[noreturn]] void refuse(std::string why) const;
    [[noreturn]] void refuse_key(std::string why) const;
};

// Throws a Mistake if more than @most lines begin with @key. Much quicker than parsing them.
void limit_entries(std::string_view text, std::string_view key, size_t most, const char *why);

// A list of the text's documents, with aliases expanded. Throws a Mistake.
// The children of a value for which @unread is true are dropped, to save memory.
Value parse_yaml(std::string_view text, bool (*unread)(const Value &) = nullptr);

} // namespace lnetctl
