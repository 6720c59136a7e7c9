// SPDX-License-Identifier: GPL-2.0
// Numbers that follow from the modules' parameters.
#include <cinttypes>
#include <endian.h>
#include <rdma/rdma_user_cm.h>

#include <lnet/logic/nid_partition.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/parameter.hpp"

namespace lnetctl {
namespace {

int cpt_of_nid(const Arguments &arguments)
{
    constexpr int max_partitions = 64;
    std::vector<std::string> nids = arguments.all("nid");
    nids.insert(nids.end(), arguments.operands().begin(), arguments.operands().end());
    if (nids.empty())
        throw Failure{EINVAL, "give a NID"};

    const uint32_t count = arguments.has("ncpt")
                               ? arguments.number("ncpt", 1, max_partitions)
                               : Socket()
                                     .call(Request(LNET_CMD_INSTANCE_GET), "cannot count the CPTs")
                                     .u32(LNET_A_INSTANCE_CPTS);
    Node root;
    Node &list = root.list("cpt-of-nid");
    for (const std::string &text : nids) {
        const lnet_nid nid = parse_nid("NID", text);
        list.item()
            .text("nid", nid_text(nid))
            .number("cpt", lnet_nid_partition(lnet_nid_to_nid4(&nid), count));
    }
    print(root, Layout::compact);
    return 0;
}

int service_id(const Arguments &)
{
    const uint64_t id = uint64_t(RDMA_PS_TCP) << 16 | module_parameter("ko2iblnd", "service");
    char text[sizeof("0x") + 2 * sizeof(id)];

    // Stock prints the bytes as they are on the wire, and scripts expect that.
    snprintf(text, sizeof(text), "0x%" PRIx64, htobe64(id));
    if (json_output())
        printf("{\"service_id\": {\"value\": \"%s\"}}\n", text);
    else
        printf("service_id:\n    value: %s\n", text);
    return 0;
}

const Commands commands{
    {.name = "cpt-of-nid",
     .run = cpt_of_nid,
     .summary = "Show which CPU partition Lustre uses for a NID",
     .errors = {"show", "cpt-of-nid"},
     .options = {{"nid", 'n', "NID", "in place of the argument"},
                 {"ncpt", 'c', "N", "among this many partitions, rather than this node's"}},
     .operands = "NID...",
     .example = "10.0.0.2@tcp"},
    {.name = "service-id",
     .run = service_id,
     .summary = "Show the InfiniBand service ID that ko2iblnd listens on",
     .errors = {"show", "service_id"}},
};

} // namespace
} // namespace lnetctl
