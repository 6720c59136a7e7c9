// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/identity.h>

// A peer is whichever node has its primary NID.
lnet_likeness_verdict lnet_likeness_judge(const lnet_likeness *likeness)
{
    if (likeness->disowned)
        return likeness->primary_up ? LNET_SAME_NODE : LNET_OTHER_NODE;
    if (likeness->same_incarnation || likeness->lists_primary)
        return LNET_SAME_NODE;
    if (!likeness->begins_with_member || likeness->primary_answered)
        return LNET_OTHER_NODE;
    // The peer without its first interface, or a standby that has only the address it took over.
    return likeness->primary_unreachable ? LNET_SAME_NODE : LNET_ASK_PRIMARY;
}

lnet_claim_verdict lnet_claim_judge(const lnet_claim *claim)
{
    if (claim->ours || claim->owner_configured)
        return LNET_CLAIM_REFUSE;
    if (!claim->owner_described)
        return LNET_CLAIM_GRANT;
    // A node goes on listing an address that has moved away, as down.
    if (!claim->up)
        return LNET_CLAIM_IGNORE;
    return claim->mutual || claim->trusted ? LNET_CLAIM_GRANT : LNET_CLAIM_ASK;
}
