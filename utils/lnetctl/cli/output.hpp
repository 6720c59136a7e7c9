// SPDX-License-Identifier: GPL-2.0
// What a command shows: one tree, printed as YAML in one of stock's layouts, or as JSON.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace lnetctl {

enum class Layout {
    wide,    // `net show`, `peer show`, `route show`
    classic, // `global show`, `udsp show`, `routing show`
    compact, // `ping`
};

// A map, unless made otherwise. A reference to a child lasts until its parent gets another.
class Node {
public:
    Node();
    Node(Node &&) noexcept;
    Node &operator=(Node &&) noexcept;
    ~Node();
    static Node new_list();

    // These add to a map, and return it. In a list, the key is ignored.
    Node &text(std::string_view key, std::string_view value);
    Node &quoted(std::string_view key, std::string_view value);
    // Printed as ! 'value'.
    Node &tagged(std::string_view key, std::string_view value);
    Node &number(std::string_view key, int64_t value);
    Node &decimal(std::string_view key, double value, int places);
    Node &boolean(std::string_view key, bool value);
    Node &null(std::string_view key);
    Node &add(std::string_view key, Node child);

    // These return the new child.
    Node &map(std::string_view key);
    Node &list(std::string_view key);
    Node &item(); // a map, in a list

    bool empty() const { return children_.empty(); }
    std::vector<std::string> keys() const;
    // For one of the root's children, where they differ.
    Node &lay_out(Layout layout);
    // Moves another map's or list's children to the end of this one's.
    Node &append(Node other);

    // YAML leaves out those of the root's children that are empty, as stock does.
    std::string yaml(Layout layout) const;
    std::string json() const;

private:
    enum class Kind : uint8_t {
        map,
        list,
        text,
        quoted,
        tagged,
        literal,
        null,
    };

    Node &child(std::string_view key, Kind kind, std::string_view value = {});
    void write_yaml(std::string &out, Layout layout, size_t indent) const;
    void write_yaml_children(std::string &out, Layout layout, size_t indent, bool begun) const;
    void write_json(std::string &out) const;

    std::string key_, value_;
    std::vector<Node> children_;
    Kind kind_ = Kind::map;
    bool has_layout_ = false;
    Layout layout_ = Layout::wide;
};

// As JSON after --json.
void print(const Node &root, Layout layout, FILE *to = stdout);
void write_output(std::string_view text, FILE *to = stdout);
void set_json_output(bool json);
bool json_output();

// A string that both YAML and JSON read back as @text.
std::string double_quoted(std::string_view text);
// With control characters escaped, for a terminal.
std::string printable(std::string_view text);

} // namespace lnetctl
