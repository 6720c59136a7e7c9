// SPDX-License-Identifier: GPL-2.0
// The man page, from the tables that help uses.
#include "utils/lnetctl/cli/manual.hpp"

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/settings.hpp"

namespace lnetctl {
namespace {

constexpr char opening[] = R"(.TH LNETCTL 8
.nh
.ad l
.SH NAME
lnetctl \- configure and watch LNet, the network layer of Lustre
.SH SYNOPSIS
.B lnetctl
.RB [ \-\-json ]
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
.B lnetctl
takes the commands and options of the lnetctl that comes with Lustre (stock), and adds its own.
If something is wrong, begin with
.BR "lnetctl doctor" .
.PP
Output is YAML, or JSON with
.BR \-\-json ;
.B metrics
has only Prometheus's format.
A refusal goes to standard error, and names the cause.
A long option may be cut to any unique prefix.
With no arguments, commands are read from standard input,
and the exit status is that of the last that failed.
.PP
Changing anything, pinging and sending test traffic need CAP_NET_ADMIN; showing does not.
.PP
An NI, or rail, is one of a node's interfaces, and a NID is its address.
A path is one way to a peer: a local NI, a gateway if there is one, and one of the peer's NIDs.
.SH COMMANDS
)";

constexpr char closing[] = R"(.SH NIDS AND PATTERNS
A NID is
.IR ADDRESS @ NET ,
and the address may be a host's name.
In a list of NIDs, brackets multiply out, as in 10.0.[1\-2].[1\-9/2]@tcp,10.1.0.1@o2ib.
.PP
Selection rules and fault rules take a
.IR PATTERN :
a list of these items, with commas or spaces between them.
Quote it for the shell.
.TP
Nets
tcp (which is tcp0), o2ib[1,3,10\-20/2], tcp*
.TP
An address or a prefix
10.0.0.1@tcp, 10.0.0.0/20@tcp[1\-2], fd00:1::/64@tcp
.TP
Ranges, for IPv4 and numeric addresses
10.0.[1\-4].*@tcp, [100\-199]@kfi
.TP
Any address
*@o2ib, or * on any net
.PP
A pattern may have 511 characters, 16 items, and 80 numbers and ranges.
.B lnetctl debug nidlist
tries one out.
.PP
A rule's
.I PORTALS
are numbers, ranges such as 40\-42, and the names mdt, ost, mgs and ldlm.
Its
.I NAME
has up to 47 letters, digits, dots, hyphens and underscores.
.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
doctor, or check of a site, found something;
traffic run lost or damaged a message, or could not fetch the server's counts;
or traffic matrix marked a path.
As in stock, \-\-help after any command but ping also gives 1.
.TP
.B 2
apply \-\-dry\-run \-\-exit\-code found that the node differs from the file.
.TP
.B 234
Most refusals, whatever the errno.
.TP
.B 254
A file to read cannot be opened.
.TP
.B 255
A command or setting is unknown, or set cannot parse its value;
a ping, discover or trace failed; or a fault command was refused.
.PP
As in stock, lnet configure, lnet unconfigure, set, routing show and udsp
exit with 256 less the errno.
So set gives 195 for a value that is out of range or conflicts with another,
and udsp gives 254 for a rule that does not exist.
When the kernel refuses udsp add, the status is the errno itself:
114 if the rule exists already, and 17 if its name is taken.
.SH FILES
.TP
.I /etc/lnet.conf
What lnet.service imports when it starts, and applies when it is reloaded.
.TP
.I /etc/lnet\-sysctl.conf
What setup\-sysctl applies.
.TP
.I /etc/lnet\-sysctl.bak
The values that it replaced.
.TP
.I /etc/iproute2/rt_tables.d/lnet.conf
The names of the routing tables that LNet keeps for its interfaces.
.SH SEE ALSO
.BR lnet.conf (5),
and the manual in share/doc/lnetctl, where runbook.md has worked examples.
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
