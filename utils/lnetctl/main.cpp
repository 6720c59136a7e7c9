// SPDX-License-Identifier: GPL-2.0
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/manual.hpp"

namespace {

// Words end at white space outside quotes, and a comment ends the line.
std::vector<std::string> words_of(std::string_view line)
{
    std::vector<std::string> words;
    bool in_word = false;
    char open_quote = 0;
    for (const char c : line) {
        if (!open_quote && isspace(uint8_t(c))) {
            in_word = false;
            continue;
        }
        if (!in_word && c == '#')
            break;
        if (!in_word)
            words.emplace_back();
        in_word = true;
        if (open_quote ? c == open_quote : c == '"' || c == '\'')
            open_quote = open_quote ? '\0' : c;
        else
            words.back() += c;
    }
    return words;
}

// Returns the status of the last command that failed.
int prompt()
{
    const bool interactive = isatty(STDIN_FILENO);
    char *line = nullptr;
    size_t room = 0;
    int status = 0;
    for (;;) {
        if (interactive)
            fputs("lnetctl > ", stdout);
        fflush(stdout);
        if (getline(&line, &room, stdin) < 0)
            break;
        const std::vector<std::string> words = words_of(line);
        if (words.empty())
            continue;
        if (words[0] == "quit" || words[0] == "exit")
            break;
        if (const int result = lnetctl::dispatch(words))
            status = result;
    }
    free(line);
    return status;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc > 1 && std::string_view(argv[1]) == "--complete") {
        const char *line = getenv("COMP_LINE"), *point = getenv("COMP_POINT");
        const size_t length = point ? strtoul(point, nullptr, 10) : SIZE_MAX;
        return lnetctl::complete(std::string_view(line ? line : "").substr(0, length));
    }
    if (argc > 1 && std::string_view(argv[1]) == "--manual")
        return lnetctl::print_manual();
    return argc > 1 ? lnetctl::dispatch({argv + 1, argv + argc}) : prompt();
}
