// SPDX-License-Identifier: GPL-2.0
// Finding a command by its words, and help.
#include <cstring>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

using Words = std::vector<std::string>;

std::vector<Command> &registry()
{
    static std::vector<Command> commands;
    return commands;
}

size_t shared_words(const Command &command, const Words &words)
{
    const Words name = split(command.name, ' ');
    size_t count = 0;
    while (count < name.size() && count < words.size() && name[count] == words[count])
        count++;
    return count;
}

size_t name_length(const Command &command)
{
    return split(command.name, ' ').size();
}

const Command *find_command(const Words &words)
{
    const Command *best = nullptr;
    // A name sorts after those that it begins with.
    for (const Command &command : registry())
        if (command.name[0] == words[0][0] && shared_words(command, words) == name_length(command))
            best = &command;
    return best;
}

void print_help(const Command &command)
{
    printf("usage: lnetctl %s%s%s%s\n\n%s\n", command.name,
           command.options.size() ? " [OPTION...]" : "", command.operands ? " " : "",
           command.operands ? command.operands : "", command.summary);
    if (command.options.size())
        putchar('\n');
    for (const Option &option : command.options) {
        std::string left = option.letter ? std::string("-") + option.letter + ", " : "    ";
        left += "--" + split(option.name, '|')[0];
        if (option.value)
            left += std::string(": ") + option.value;
        printf("  %-32s %s\n", left.c_str(), option.help);
    }
    if (command.example)
        printf("\nexample: lnetctl %s %s\n", command.name, command.example);
}

void list_commands(const Words &words, size_t shared)
{
    puts("usage: lnetctl [--json] COMMAND [OPTION...]\n");
    for (const Command &command : registry()) {
        if (shared_words(command, words) >= shared)
            printf("  %-22s %.*s\n", command.name, int(strcspn(command.summary, "\n")),
                   command.summary);
    }
    puts("\n`lnetctl help COMMAND` describes one.");
}

// The words name no command, though they may begin some.
int explain_unknown(const Words &words, bool help_wanted)
{
    size_t shared = 0;
    for (const Command &command : registry())
        shared = std::max(shared, shared_words(command, words));

    if (shared == words.size() || words[shared] == "--help" || words[shared] == "-h" ||
        words[shared] == "help") {
        list_commands(words, shared);
        return help_wanted || shared < words.size() ? 0 : status_refused;
    }
    Words known;
    for (const Command &command : registry())
        if (shared_words(command, words) == shared && name_length(command) > shared)
            known.push_back(split(command.name, ' ')[shared]);
    warn("unknown command " + quote(words[shared]) + suggestion(words[shared], known));
    return status_failed;
}

int help(const Words &words)
{
    const Command *command = words.empty() ? nullptr : find_command(words);
    if (!command)
        return explain_unknown(words, true);
    print_help(*command);
    return 0;
}

int run(const Command &command, Words words)
{
    try {
        words.erase(words.begin(), words.begin() + long(name_length(command)));
        const Arguments arguments(command.options, std::move(words));
        if (arguments.has("help")) {
            print_help(command);
            return command.help_status;
        }
        if (arguments.has("json"))
            set_json_output(true);
        if (!command.operands && !arguments.operands().empty())
            throw Failure{EINVAL, "unexpected argument " + quote(arguments.operands()[0])};
        return command.run(arguments);
    } catch (const Failure &failure) {
        return report(command.errors, failure);
    }
}

} // namespace

Commands::Commands(std::initializer_list<Command> commands)
{
    for (const Command &command : commands) {
        auto at = registry().begin();
        while (at != registry().end() && strcmp(at->name, command.name) < 0)
            ++at;
        registry().insert(at, command);
    }
}

const std::vector<Command> &all_commands()
{
    return registry();
}

int dispatch(Words words)
{
    set_json_output(!words.empty() && words[0] == "--json");
    if (json_output())
        words.erase(words.begin());
    if (words.empty())
        return explain_unknown(words, false);

    for (const char *built_in : {"--help", "--version", "--list-commands"})
        if (words[0] == built_in)
            words[0].erase(0, 2);
    if (words[0] == "help" || words[0] == "-h" || words[0] == "list-commands")
        return help(Words(words.begin() + 1, words.end()));

    const Command *command = find_command(words);
    return command ? run(*command, std::move(words)) : explain_unknown(words, false);
}

} // namespace lnetctl
