// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/document.hpp"

#include <cstring>
#include <unordered_map>
#include <yaml.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr int max_depth = 32;
constexpr size_t max_values = 40'000'000; // keys count too
// What anchors may hold and aliases may stand for, all told.
constexpr size_t max_copied_bytes = size_t(32) << 20;

char folded(char c)
{
    return c == '_' || c == '-' ? ' ' : c >= 'A' && c <= 'Z' ? char(c | 0x20) : c;
}

Place place_of(const yaml_mark_t &mark)
{
    return {uint32_t(mark.line + 1), uint32_t(mark.column + 1)};
}

std::string_view trimmed(std::string_view text)
{
    const size_t first = text.find_first_not_of(" \t\r\n");
    return first == text.npos ? ""
                              : text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

class Loader {
public:
    Loader(std::string_view text, bool (*unread)(const Value &)) : text_(text), unread_(unread)
    {
        yaml_parser_initialize(&parser_);
        yaml_parser_set_input_string(&parser_, reinterpret_cast<const uint8_t *>(text.data()),
                                     text.size());
    }
    Loader(const Loader &) = delete;
    Loader &operator=(const Loader &) = delete;

    ~Loader()
    {
        yaml_event_delete(&event_);
        yaml_parser_delete(&parser_);
    }

    Value load()
    {
        Value documents{.kind = Value::Kind::list};
        while (advance() != YAML_STREAM_END_EVENT) {
            if (event_.type != YAML_DOCUMENT_START_EVENT)
                continue;
            advance();
            documents.children.push_back(load_value(0));
        }
        return documents;
    }

private:
    yaml_event_type_t advance()
    {
        yaml_event_delete(&event_);
        if (!yaml_parser_parse(&parser_, &event_))
            throw syntax_mistake();
        return event_.type;
    }

    std::string_view line_text(size_t line) const
    {
        std::string_view rest = text_;
        for (; line && rest.find('\n') != rest.npos; line--)
            rest.remove_prefix(rest.find('\n') + 1);
        return rest.substr(0, rest.find('\n'));
    }

    Mistake encoding_mistake() const
    {
        Place place{1, 1};
        for (const char c : text_.substr(0, parser_.problem_offset))
            place = c == '\n' ? Place{place.line + 1, 1} : Place{place.line, place.column + 1};
        return {place, std::string(parser_.problem) + "; save the file as plain UTF-8 text"};
    }

    Mistake syntax_mistake() const
    {
        if (parser_.error == YAML_MEMORY_ERROR)
            throw Failure{ENOMEM, "out of memory"};
        if (parser_.error == YAML_READER_ERROR)
            return encoding_mistake();

        const std::string_view line = line_text(parser_.problem_mark.line);
        const std::string problem = parser_.problem;
        const char *fix = "check the indentation, and that each key ends in a colon and a space";
        if (line.find('\t') != line.npos)
            fix = "YAML is indented with spaces, not tabs";
        else if (line.starts_with("```"))
            fix = "remove the lines of backticks, which are Markdown's";
        else if (problem.starts_with("found unexpected"))
            fix = "close the quote";
        else if (line.find_first_of("[*@") != line.npos && parser_.context &&
                 !strstr(parser_.context, "collection"))
            fix = "check the indentation, and quote a value that starts with '[', '*' or '@'";
        return {place_of(parser_.problem_mark), problem + "; " + fix};
    }

    void charge_copy(const Value &value, Place place, int depth)
    {
        copied_bytes_ += sizeof(value) + value.key.size() + value.text.size();
        if (copied_bytes_ > max_copied_bytes || depth > max_depth)
            throw Mistake{place, "the aliases stand for too much; write the values out"};
        for (const Value &child : value.children)
            charge_copy(child, place, depth + 1);
    }

    Value load_alias(Place place, int depth)
    {
        const std::string name = reinterpret_cast<const char *>(event_.data.alias.anchor);
        const auto found = anchors_.find(name);
        if (found == anchors_.end())
            throw Mistake{place, "no anchor is called " + quote(name) +
                                     "; quote a value that starts with '*'"};
        charge_copy(found->second, place, depth);
        return found->second;
    }

    void load_scalar(Value &value) const
    {
        const auto &scalar = event_.data.scalar;
        value.text = trimmed({reinterpret_cast<const char *>(scalar.value), scalar.length});
        const bool is_null = scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                             (value.text.empty() || value.text == "~" || value.text == "null");
        value.kind = is_null ? Value::Kind::empty : Value::Kind::scalar;
    }

    // What `<<` names supplies the keys that the map lacks.
    static void merge(Value &map, Value defaults)
    {
        if (defaults.kind == Value::Kind::list) {
            for (Value &one : defaults.children)
                merge(map, std::move(one));
            return;
        }
        if (defaults.kind != Value::Kind::map ||
            map.children.size() + defaults.children.size() > 1024)
            defaults.refuse("`<<` takes a map, or a list of them, of at most 1024 keys");
        for (Value &child : defaults.children) {
            bool present = false;
            for (const Value &own : map.children)
                present = present || own.is(child.key);
            if (!present)
                map.children.push_back(std::move(child));
        }
    }

    void load_map(Value &map, int depth)
    {
        std::vector<Value> merged;
        while (advance() != YAML_MAPPING_END_EVENT) {
            Value key = load_value(depth + 1);
            if (key.kind != Value::Kind::scalar)
                key.refuse("expected a key; if this is a template, it has not been filled in");
            advance();
            Value child = load_value(depth + 1);
            child.key = std::move(key.text);
            child.key_place = key.place;
            if (unread_ && unread_(child))
                child.children = std::vector<Value>();
            (child.key == "<<" ? merged : map.children).push_back(std::move(child));
        }
        for (Value &defaults : merged)
            merge(map, std::move(defaults));
    }

    // It begins at the current event.
    Value load_value(int depth)
    {
        Value value{.place = place_of(event_.start_mark)};
        if (depth > max_depth)
            value.refuse("the file is nested more than 32 deep");
        if (++values_ > max_values)
            value.refuse("the file has more than 40 million keys and values");
        if (event_.type == YAML_ALIAS_EVENT)
            return load_alias(value.place, depth);

        const yaml_char_t *label = event_.type == YAML_SCALAR_EVENT ? event_.data.scalar.anchor
                                   : event_.type == YAML_MAPPING_START_EVENT
                                       ? event_.data.mapping_start.anchor
                                       : event_.data.sequence_start.anchor;
        const std::string anchor = label ? reinterpret_cast<const char *>(label) : "";
        if (event_.type == YAML_SCALAR_EVENT) {
            load_scalar(value);
        } else if (event_.type == YAML_MAPPING_START_EVENT) {
            value.kind = Value::Kind::map;
            load_map(value, depth);
        } else {
            value.kind = Value::Kind::list;
            while (advance() != YAML_SEQUENCE_END_EVENT)
                value.children.push_back(load_value(depth + 1));
        }
        if (!anchor.empty()) {
            charge_copy(value, value.place, depth);
            anchors_[anchor] = value;
        }
        return value;
    }

    std::string_view text_;
    bool (*unread_)(const Value &);
    yaml_parser_t parser_{};
    yaml_event_t event_{};
    std::unordered_map<std::string, Value> anchors_;
    size_t values_ = 0, copied_bytes_ = 0;
};

bool same_key(std::string_view key, std::string_view name)
{
    if (key.size() != name.size())
        return false;
    for (size_t i = 0; i < name.size(); i++)
        if (folded(key[i]) != folded(name[i]))
            return false;
    return true;
}

} // namespace

bool Value::is(std::string_view name) const
{
    return same_key(key, name);
}

void limit_entries(std::string_view text, std::string_view key, size_t most, const char *why)
{
    size_t count = 0;

    if (text.size() / key.size() <= most)
        return;
    for (uint32_t line = 1; !text.empty(); line++) {
        const size_t indent = std::min(text.find_first_not_of(" -{"), text.size());

        text.remove_prefix(indent);
        if (text.size() > key.size() && text[key.size()] == ':' &&
            same_key(text.substr(0, key.size()), key) && ++count > most)
            throw Mistake{{line, uint32_t(indent + 1)}, why};
        const size_t end = text.find('\n');
        text.remove_prefix(end == text.npos ? text.size() : end + 1);
    }
}

void Value::refuse(std::string why) const
{
    throw Mistake{place, std::move(why)};
}

void Value::refuse_key(std::string why) const
{
    throw Mistake{key_place, std::move(why)};
}

Value parse_yaml(std::string_view text, bool (*unread)(const Value &))
{
    // Text pasted from a web page has these for spaces, and no name in a file can hold one.
    constexpr std::string_view no_break_space = "\u00a0";
    const bool is_utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
    if (is_utf16 || text.find(no_break_space) == text.npos)
        return Loader(text, unread).load();

    std::string cleaned;
    for (size_t at = 0; (at = text.find(no_break_space)) != text.npos;) {
        cleaned.append(text.substr(0, at)).push_back(' ');
        text.remove_prefix(at + no_break_space.size());
    }
    return Loader(cleaned.append(text), unread).load();
}

} // namespace lnetctl
