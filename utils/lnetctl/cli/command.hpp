// SPDX-License-Identifier: GPL-2.0
// Commands and their options. A file declares its own with a `const Commands` at namespace scope.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "utils/lnetctl/cli/failure.hpp"

namespace lnetctl {

struct Option {
    const char *name;       // "hop|hop-count" gives it a second spelling; ask for it by the first
    char letter = 0;        // or none
    const char *value = {}; // for help, as "NID". Null for a flag; "[N]" for an optional number
    const char *help = "";
};

// Those that return a value throw a Failure that names the option if it is missing or malformed.
class Arguments {
public:
    // Every command also takes --json and --help.
    Arguments(const std::vector<Option> &options, std::vector<std::string> words);

    bool has(std::string_view option) const;
    // The last value, if it was given more than once.
    const std::string &text(std::string_view option) const;
    std::vector<std::string> all(std::string_view option) const;
    int64_t number(std::string_view option, int64_t min, int64_t max) const;
    std::optional<int64_t> optional_number(std::string_view option, int64_t min, int64_t max) const;
    // 0 without --verbose, and 1 if it has no level.
    int verbosity() const;
    const std::vector<std::string> &operands() const { return operands_; }
    // The only operand, or "-".
    std::string file() const;

private:
    struct Given {
        std::string option, value;
    };

    std::vector<Given> given_;
    std::vector<std::string> operands_;
};

struct Command {
    const char *name; // its words, as "fault drop add". The longest that matches is run
    int (*run)(const Arguments &); // returns the exit status, or throws a Failure
    const char *summary;
    ErrorBlock errors = {};
    std::vector<Option> options = {};
    const char *operands = nullptr; // for help, as "NID..."; null if it takes none
    const char *example = nullptr;
    int help_status = 1;
};

struct Commands {
    Commands(std::initializer_list<Command> commands);
};

// Sorted by name.
const std::vector<Command> &all_commands();
// Runs a command line, less the program's name, and returns the exit status.
int dispatch(std::vector<std::string> words);
// Prints the words that could finish a command line's last.
int complete(std::string_view line);

} // namespace lnetctl
