// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

// getopt_long() returns this plus the option's index.
constexpr int first_code = 256;
constexpr int operand_code = 1;

bool has_level(const Option &option)
{
    return option.value && std::string_view(option.value) == "[N]";
}

bool is_digits(std::string_view word)
{
    return !word.empty() && word.find_first_not_of("0123456789") == word.npos;
}

// The options in the forms that getopt_long() wants.
struct Syntax {
    std::vector<Option> options;
    std::vector<std::string> names;
    std::vector<option> table;
    std::string letters = "-:";

    explicit Syntax(std::vector<Option> declared) : options(std::move(declared))
    {
        options.push_back({"json"});
        options.push_back({"help", 'h'});
        for (size_t i = 0; i < options.size(); i++) {
            const int colons = has_level(options[i]) ? 2 : options[i].value ? 1 : 0;
            for (const std::string &name : split(options[i].name, '|')) {
                names.push_back(name);
                table.push_back({nullptr, colons, nullptr, first_code + int(i)});
            }
            if (options[i].letter)
                letters += options[i].letter + std::string(colons, ':');
        }
        for (size_t i = 0; i < table.size(); i++)
            table[i].name = names[i].c_str();
        table.push_back({});
    }

    const Option &find(int code) const
    {
        if (code >= first_code)
            return options[code - first_code];
        size_t i = 0;
        while (options[i].letter != code)
            i++;
        return options[i];
    }

    [[noreturn]] void refuse(const std::string &word) const
    {
        if (optopt >= first_code)
            throw Failure{EINVAL, quote(word) + ": the option takes no value"};
        if (optopt)
            throw Failure{EINVAL, "unknown option " + quote(std::string("-") + char(optopt))};

        const std::string typed = word.substr(0, word.find('='));
        std::vector<std::string> known;
        std::string candidates;
        for (const std::string &name : names) {
            known.push_back("--" + name);
            if (known.back().starts_with(typed))
                candidates += (candidates.empty() ? "" : " or ") + known.back();
        }
        if (!candidates.empty())
            throw Failure{EINVAL, quote(typed) + " could be " + candidates};
        throw Failure{EINVAL, "unknown option " + quote(typed) + suggestion(typed, known)};
    }
};

} // namespace

Arguments::Arguments(const std::vector<Option> &options, std::vector<std::string> words)
{
    const Syntax syntax(options);
    std::string program = "lnetctl", end_of_options = "--";
    std::vector<char *> argv{program.data()};
    for (std::string &word : words)
        argv.push_back(word.data());
    int argc = int(argv.size());
    argv.push_back(nullptr);

    // With no options of its own, a command may take negative numbers.
    if (options.empty())
        for (int i = 1; i < argc; i++)
            if (argv[i][0] == '-' && isdigit(uint8_t(argv[i][1]))) {
                argv.insert(argv.begin() + i, end_of_options.data());
                argc++;
                break;
            }

    optind = 0;
    for (;;) {
        const int code =
            getopt_long(argc, argv.data(), syntax.letters.c_str(), syntax.table.data(), nullptr);
        if (code == -1)
            break;
        if (code == '?')
            syntax.refuse(argv[optind - 1]);
        if (code == ':')
            throw Failure{EINVAL, quote(argv[optind - 1]) + " needs a value"};
        if (code == operand_code) {
            operands_.emplace_back(optarg);
            continue;
        }
        const Option &option = syntax.find(code);
        const char *value = optarg;
        if (!value && has_level(option) && optind < argc && is_digits(argv[optind]))
            value = argv[optind++];
        given_.push_back({split(option.name, '|')[0], value ? value : ""});
    }
    while (optind < argc)
        operands_.emplace_back(argv[optind++]);
}

bool Arguments::has(std::string_view option) const
{
    return !all(option).empty();
}

const std::string &Arguments::text(std::string_view option) const
{
    for (size_t i = given_.size(); i--;)
        if (given_[i].option == option)
            return given_[i].value;
    throw Failure{EINVAL, "--" + std::string(option) + " is required"};
}

std::vector<std::string> Arguments::all(std::string_view option) const
{
    std::vector<std::string> values;
    for (const Given &given : given_)
        if (given.option == option)
            values.push_back(given.value);
    return values;
}

int64_t Arguments::number(std::string_view option, int64_t min, int64_t max) const
{
    return parse_number("--" + std::string(option), text(option), min, max);
}

std::optional<int64_t> Arguments::optional_number(std::string_view option, int64_t min,
                                                  int64_t max) const
{
    if (!has(option))
        return std::nullopt;
    return number(option, min, max);
}

std::string Arguments::file() const
{
    if (operands_.size() > 1)
        throw Failure{EINVAL, "unexpected argument " + quote(operands_[1])};
    return operands_.empty() ? "-" : operands_[0];
}

int Arguments::verbosity() const
{
    if (!has("verbose"))
        return 0;
    return text("verbose").empty() ? 1 : int(number("verbose", 0, INT32_MAX));
}

} // namespace lnetctl
