// SPDX-License-Identifier: GPL-2.0
// The man page, from the tables that help uses.
#include "utils/lnetctl/cli/manual.hpp"

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

constexpr char opening[] = R"(.TH LNETCTL 8
.SH NAME
lnetctl \- configure and watch LNet, the network layer of Lustre
.SH SYNOPSIS
.B lnetctl
.RB [ \-\-json ]
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
Output is YAML, or JSON with
.BR \-\-json .
A long option may be cut to any unique prefix.
With no arguments, commands are read from standard input.
Changing anything needs CAP_NET_ADMIN; showing does not.
.SH COMMANDS
)";

constexpr char closing[] = R"(.SH EXIT STATUS
0 for success, 1 for a finding of doctor or check, and 2 for apply \-\-dry\-run \-\-exit\-code
if the node differs from the file.
234 for most refusals, and 255 for an unknown command or a failed ping.
The commands set, udsp and lnet exit with 256 less the errno: 114 for a rule that exists,
and 254 for one that does not.
.SH FILES
.TP
.I /etc/lnet.conf
What lnet.service imports when it starts, and applies when it is reloaded.
.TP
.I /etc/lnet\-sysctl.conf
What setup\-sysctl applies.
.SH SEE ALSO
.BR lnet.conf (5),
and the manual in share/doc/lnetctl.
)";

void print_text(const std::string &text)
{
    std::string line = "\\&";
    for (const char c : text) {
        if (c == '\n')
            line += ".\n\\&";
        else if (c == '\\')
            line += "\\e";
        else if (c == '\'')
            line += "\\(aq";
        else
            line += c == '-' ? std::string("\\-") : std::string{c};
    }
    puts(line.c_str());
}

void print_item(const std::string &tag, const std::string &text)
{
    puts(".TP\n.B");
    print_text(tag);
    print_text(text);
}

void print_command(const Command &command)
{
    printf(".SS %s %s\n", command.name, command.operands ? command.operands : "");
    print_text(command.summary);
    for (const Option &option : command.options)
        print_item((option.letter ? std::string{'-', option.letter, ',', ' '} : "") + "--" +
                       split(option.name, '|')[0] + " " + (option.value ? option.value : ""),
                   option.help);
    if (command.example) {
        puts(".PP");
        print_text(std::string("Example: lnetctl ") + command.name + " " + command.example);
    }
}

} // namespace

int print_manual()
{
    fputs(opening, stdout);
    for (const Command &command : all_commands())
        print_command(command);
    puts(".SH SETTINGS");
    for (const Setting &setting : all_settings())
        print_item(setting.name,
                   std::string(setting.help) + ". The default is " +
                       (names_portals(setting.name) ? portal_set_text(setting.initial)
                                                    : std::to_string(setting.initial)) +
                       ".");
    fputs(closing, stdout);
    return 0;
}

} // namespace lnetctl
