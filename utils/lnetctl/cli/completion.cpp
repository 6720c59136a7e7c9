// SPDX-License-Identifier: GPL-2.0
// Completion for bash, from the table of commands: `complete -o default -C 'lnetctl --complete'
// lnetctl`.

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

using Words = std::vector<std::string>;

// What may follow @typed. With nothing to offer, bash offers files.
Words continuations(const Words &typed, bool wants_option)
{
    Words found;
    for (const Command &command : all_commands()) {
        const Words name = split(command.name, ' ');
        const size_t shared = std::min(name.size(), typed.size());
        if (!std::equal(name.begin(), name.begin() + long(shared), typed.begin()))
            continue;
        if (typed.size() < name.size()) {
            if (found.empty() || found.back() != name[shared])
                found.push_back(name[shared]);
        } else if (wants_option || (!command.operands && !typed.back().starts_with('-'))) {
            for (const Option &option : command.options)
                found.push_back("--" + split(option.name, '|')[0]);
        }
    }
    if (wants_option)
        found.insert(found.end(), {"--help", "--json"});
    if (typed.empty())
        found.emplace_back("help");
    if (typed == Words{"set"})
        for (const std::string &name : setting_names())
            found.push_back(name);
    return found;
}

} // namespace

int complete(std::string_view line)
{
    Words typed = split(line, ' ');
    const std::string begun = typed.back();
    typed.pop_back();
    std::erase_if(typed, [](const std::string &word) {
        return word.empty() || word == "--json" || word == "help";
    });
    if (typed.empty())
        return 0;
    typed.erase(typed.begin());
    for (const std::string &word : continuations(typed, begun.starts_with('-')))
        if (word.starts_with(begun))
            puts(word.c_str());
    return 0;
}

} // namespace lnetctl
