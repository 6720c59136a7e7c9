// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/drain.hpp"

#include <uapi/lnet/routing.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/model/ni.hpp"

namespace lnetctl {

const char *Drain::kind_text() const
{
    return kind == Kind::rail ? "rail" : kind == Kind::peer ? "peer" : "routing";
}

std::string Drain::name() const
{
    if (kind == Kind::routing)
        return "this router";
    return (kind == Kind::rail ? "the rail " : "the peer NID ") + nid_text(nid);
}

Request Drain::request(bool drained) const
{
    if (kind == Kind::rail)
        return Request(LNET_CMD_NI_SET).nid(LNET_A_NI_NID, nid).u8(LNET_A_NI_DRAINED, drained);
    if (kind == Kind::peer)
        return Request(LNET_CMD_PEER_SET)
            .nid(LNET_A_PEER_NID, nid)
            .u8(LNET_A_PEER_DRAINED, drained);
    return Request(LNET_CMD_ROUTER_SET).u8(LNET_A_ROUTER_DRAINED, drained);
}

std::vector<Drain> find_drains(const std::vector<Attributes> &nis, const std::vector<Peer> &peers,
                               const Routing &routing)
{
    std::vector<Drain> drains;
    for (const Attributes &ni : nis)
        if (ni.u8(LNET_A_NI_DRAINED))
            drains.push_back({Drain::Kind::rail, ni.nid(LNET_A_NI_NID)});
    for (const Peer &peer : peers)
        for (const Attributes &ni : peer.nis)
            if (ni.u8(LNET_A_PEER_DRAINED))
                drains.push_back({Drain::Kind::peer, ni.nid(LNET_A_PEER_NID)});
    if (routing.drained)
        drains.push_back({Drain::Kind::routing});
    return drains;
}

std::vector<Drain> read_drains(Socket &socket)
{
    return find_drains(read_nis(socket), read_peers(socket), read_routing(socket));
}

Node describe_drains(const std::vector<Drain> &drains)
{
    Node list = Node::new_list();
    for (const Drain &drain : drains) {
        Node &item = list.item().text("kind", drain.kind_text());
        if (drain.kind != Drain::Kind::routing)
            item.text("nid", nid_text(drain.nid));
    }
    return list;
}

} // namespace lnetctl
