// SPDX-License-Identifier: GPL-2.0
// Typed reading of a document's values. All of it throws a Mistake.
#pragma once

#include <initializer_list>

#include <lnet/types.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/config/document.hpp"

namespace lnetctl {

using Names = std::initializer_list<const char *>;

// A map whose keys are all known and given once. An empty value counts as an empty map.
class Fields {
public:
    // State is passed over: those keys that an export has @shown, and the @ignored ones that
    // stock or another command prints.
    Fields(const Value &map, Names known, Names ignored = {},
           const std::vector<std::string> &shown = {});

    // Null if it is absent.
    const Value *find(const char *key) const;
    const Value &require(const char *key) const;

private:
    const Value &map_;
};

[[noreturn]] void refuse_unknown_key(const Value &child, const std::vector<std::string> &known);
// The children of a map, or none of an empty value.
const std::vector<Value> &keys_of(const Value &map);
// A list's items. A lone map counts as a list of one.
std::vector<const Value *> entries_of(const Value &list);
// From a map with the keys 0, 1, ..., in that order; or from a list, or a lone value.
std::vector<const Value *> indexed_values(const Value &value);

const std::string &text_of(const Value &value);
std::string lower_text_of(const Value &value);
int64_t number_of(const Value &value, int64_t min, int64_t max);
// Also true, yes, on and their opposites, for 1 and 0.
int64_t number_or_truth_of(const Value &value, int64_t min, int64_t max);
uint32_t net_of(const Value &value);
lnet_nid nid_of(const Value &value);
std::vector<lnet_nid> nids_of(const Value &value, uint32_t limit);

// Calls @parse, and gives a Failure that it throws the place of @value.
template <typename Parse>
auto parse_at(const Value &value, Parse parse)
{
    try {
        return parse();
    } catch (const Failure &failure) {
        value.refuse("invalid value: " + failure.description);
    }
}

} // namespace lnetctl
