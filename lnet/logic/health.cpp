// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/health.h>

namespace {

struct Failure {
    const char *name;
    lnet_blame blame;
};

constexpr Failure failures[LNET_FAILURES] = {
    {"ok", {}},
    {"local_interrupt", {.local = true, .resend = true}},
    {"local_dropped", {.local = true, .resend = true}},
    {"local_aborted", {.local = true, .resend = true}},
    {"local_no_route", {.local = true, .resend = true}},
    {"local_error", {.local = true}},
    {"local_timeout", {.local = true, .resend = true}},
    {"remote_error", {.remote = true}},
    {"remote_dropped", {.remote = true, .resend = true}},
    {"remote_timeout", {.remote = true}},
    {"network_timeout", {.local = true, .remote = true}},
    {"abandoned", {.resend = true}},
};

} // namespace

lnet_blame lnet_failure_blame(lnet_failure failure)
{
    return failures[failure].blame;
}

const char *lnet_failure_name(lnet_failure failure)
{
    return failures[failure].name;
}
