// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/output.hpp"

#include <cstring>
#include <strings.h>

#include "utils/lnetctl/cli/failure.hpp"

namespace lnetctl {
namespace {

bool json_wanted;

struct Indents {
    size_t map, dash, item;
};

Indents indents(Layout layout)
{
    switch (layout) {
    case Layout::wide:
        return {6, 0, 6};
    case Layout::classic:
        return {4, 4, 6};
    default:
        return {2, 0, 2};
    }
}

// Takes one character off @text. A byte that is not UTF-8 stands for itself.
uint32_t take_character(std::string_view &text, bool &valid)
{
    const auto lead = uint8_t(text[0]);
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
    constexpr uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t code = length == 1 ? lead : lead & (0xffU >> (length + 1));

    valid = length == 1 ? lead < 0x80 : lead < 0xf8 && length <= text.size();
    for (size_t i = 1; valid && i < length; i++) {
        valid = (text[i] & 0xc0) == 0x80;
        code = code << 6 | (text[i] & 0x3f);
    }
    valid = valid && code >= smallest[length] && code <= 0x10ffff && (code >> 11) != 0x1b;
    text.remove_prefix(valid ? length : 1);
    return valid ? code : lead;
}

bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || code == 0xfffe || code == 0xffff;
}

std::string escaped(std::string_view text, std::string_view special)
{
    std::string out;
    while (!text.empty()) {
        const char *start = text.data();
        bool valid = false;
        const uint32_t code = take_character(text, valid);
        if (!valid || is_control(code)) {
            char escape[16];
            snprintf(escape, sizeof(escape), "\\u%04x", code);
            out += escape;
            continue;
        }
        if (special.find(*start) != std::string_view::npos)
            out += '\\';
        out.append(start, text.data());
    }
    return out;
}

// Would YAML read it back as this same string, without quotes?
bool is_plain(std::string_view text)
{
    if (text.empty() || strchr("-?:,[]{}#&*!|>'\"%@`~=< ", text[0]) || text.back() == ' ' ||
        text.back() == ':')
        return false;
    for (size_t i = 0; i < text.size(); i++) {
        const auto c = uint8_t(text[i]);
        if (c < 0x20 || c >= 0x7f || (c == ':' && text[i + 1] == ' ') ||
            (c == '#' && text[i - 1] == ' '))
            return false;
    }
    for (const char *word : {"true", "false", "yes", "no", "on", "off", "null", ".inf", ".nan"})
        if (text.size() == strlen(word) && !strncasecmp(text.data(), word, text.size()))
            return false;
    const bool like_number =
        strchr("0123456789+.", text[0]) &&
        text.find_first_not_of("0123456789abcdefABCDEFxoTZ_+-.: ") == text.npos;
    return !like_number;
}

// Indexed maps have numbers for keys.
std::string yaml_key(const std::string &key)
{
    const bool index = !key.empty() && key.find_first_not_of("0123456789") == key.npos;
    return index || is_plain(key) ? key : double_quoted(key);
}

std::string yaml_tagged(const std::string &text)
{
    const bool simple = escaped(text, "'") == text;
    return simple ? "! '" + text + "'" : "! " + double_quoted(text);
}

} // namespace

std::string double_quoted(std::string_view text)
{
    return '"' + escaped(text, "\"\\") + '"';
}

std::string printable(std::string_view text)
{
    return escaped(text, "");
}

Node::Node() = default;
Node::Node(Node &&) noexcept = default;
Node &Node::operator=(Node &&) noexcept = default;
Node::~Node() = default;

Node Node::new_list()
{
    Node node;
    node.kind_ = Kind::list;
    return node;
}

Node &Node::child(std::string_view key, Kind kind, std::string_view value)
{
    Node &node = children_.emplace_back();
    node.key_ = key;
    node.kind_ = kind;
    node.value_ = value;
    return node;
}

Node &Node::text(std::string_view key, std::string_view value)
{
    child(key, Kind::text, value);
    return *this;
}

Node &Node::quoted(std::string_view key, std::string_view value)
{
    child(key, Kind::quoted, value);
    return *this;
}

Node &Node::tagged(std::string_view key, std::string_view value)
{
    child(key, Kind::tagged, value);
    return *this;
}

Node &Node::number(std::string_view key, int64_t value)
{
    child(key, Kind::literal, std::to_string(value));
    return *this;
}

Node &Node::decimal(std::string_view key, double value, int places)
{
    char digits[64];
    snprintf(digits, sizeof(digits), "%.*f", places, value);
    child(key, Kind::literal, digits);
    return *this;
}

Node &Node::boolean(std::string_view key, bool value)
{
    child(key, Kind::literal, value ? "true" : "false");
    return *this;
}

Node &Node::null(std::string_view key)
{
    child(key, Kind::null, "null");
    return *this;
}

Node &Node::add(std::string_view key, Node child)
{
    child.key_ = key;
    children_.push_back(std::move(child));
    return *this;
}

std::vector<std::string> Node::keys() const
{
    std::vector<std::string> keys;
    keys.reserve(children_.size());
    for (const Node &child : children_)
        keys.push_back(child.key_);
    return keys;
}

Node &Node::map(std::string_view key)
{
    return child(key, Kind::map);
}

Node &Node::list(std::string_view key)
{
    return child(key, Kind::list);
}

Node &Node::item()
{
    return child({}, Kind::map);
}

Node &Node::lay_out(Layout layout)
{
    has_layout_ = true;
    layout_ = layout;
    return *this;
}

Node &Node::append(Node other)
{
    for (Node &node : other.children_)
        children_.push_back(std::move(node));
    return *this;
}

// The value, on a line that holds its key at @indent and the colon.
void Node::write_yaml(std::string &out, Layout layout, size_t indent) const
{
    if (kind_ == Kind::map || kind_ == Kind::list) {
        if (empty()) {
            out += kind_ == Kind::map ? " {}\n" : " []\n";
            return;
        }
        out += '\n';
        const Indents step = indents(layout);
        write_yaml_children(out, layout, indent + (kind_ == Kind::map ? step.map : step.dash),
                            false);
        return;
    }
    if (kind_ == Kind::null) {
        out += '\n';
        return;
    }
    out += ' ';
    if (kind_ == Kind::tagged)
        out += yaml_tagged(value_);
    else if (kind_ == Kind::literal || (kind_ == Kind::text && is_plain(value_)))
        out += value_;
    else
        out += double_quoted(value_);
    out += '\n';
}

// @begun: the first line already has its indentation.
void Node::write_yaml_children(std::string &out, Layout layout, size_t indent, bool begun) const
{
    const size_t after_dash = indents(layout).item - indents(layout).dash;

    for (const Node &node : children_) {
        if (!begun)
            out.append(indent, ' ');
        begun = false;
        if (kind_ == Kind::map) {
            out += yaml_key(node.key_);
            out += ':';
            node.write_yaml(out, layout, indent);
        } else if (node.empty()) {
            out += '-';
            node.write_yaml(out, layout, indent);
        } else {
            out += '-';
            out.append(after_dash - 1, ' ');
            node.write_yaml_children(out, layout, indent + after_dash, true);
        }
    }
}

std::string Node::yaml(Layout layout) const
{
    std::string out;
    for (const Node &node : children_) {
        if (node.empty() && (node.kind_ == Kind::map || node.kind_ == Kind::list))
            continue;
        out += yaml_key(node.key_) + ':';
        node.write_yaml(out, node.has_layout_ ? node.layout_ : layout, 0);
    }
    return out;
}

void Node::write_json(std::string &out) const
{
    if (kind_ != Kind::map && kind_ != Kind::list) {
        out += kind_ == Kind::literal || kind_ == Kind::null ? value_ : double_quoted(value_);
        return;
    }
    out += kind_ == Kind::map ? '{' : '[';
    for (const Node &node : children_) {
        if (&node != children_.data())
            out += ", ";
        if (kind_ == Kind::map)
            out += double_quoted(node.key_) + ": ";
        node.write_json(out);
    }
    out += kind_ == Kind::map ? '}' : ']';
}

std::string Node::json() const
{
    std::string out;
    write_json(out);
    return out + '\n';
}

void print(const Node &root, Layout layout, FILE *to)
{
    write_output(json_wanted ? root.json() : root.yaml(layout), to);
}

void write_output(std::string_view text, FILE *to)
{
    if (fwrite(text.data(), 1, text.size(), to) != text.size() || fflush(to))
        throw Failure{errno, std::string("cannot write the output: ") + strerror(errno)};
}

void set_json_output(bool json)
{
    json_wanted = json;
}

bool json_output()
{
    return json_wanted;
}

} // namespace lnetctl
