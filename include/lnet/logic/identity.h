/* SPDX-License-Identifier: GPL-2.0 */
/* Which node has a NID. Addresses move, and anyone can list any NID as its own. */
#ifndef LNET_LOGIC_IDENTITY_H
#define LNET_LOGIC_IDENTITY_H

#include <lnet/types.h>

/* How a node's description of itself compares with a peer that has one of the NIDs in it. */
struct lnet_likeness {
	bool same_incarnation;
	bool lists_primary, primary_up;
	bool begins_with_member; /* its first NID is one of the peer's */
	bool disowned; /* the peer has denied having the NID that speaks */
	bool primary_unreachable;
	bool primary_answered; /* since it was asked about such a description */
};

enum lnet_likeness_verdict {
	LNET_SAME_NODE,
	LNET_OTHER_NODE,
	LNET_ASK_PRIMARY,
};

/* A NID that a description lists, and the peer that has it now, if that is not the speaker's. */
struct lnet_claim {
	bool ours;
	bool up;
	bool owner_configured;
	bool owner_described; /* it has said for itself which NIDs it has */
	bool mutual; /* it has listed the NID that speaks */
	bool trusted; /* nothing is to be verified */
};

enum lnet_claim_verdict {
	LNET_CLAIM_GRANT,
	LNET_CLAIM_REFUSE,
	LNET_CLAIM_IGNORE,
	LNET_CLAIM_ASK, /* the NID's own answer will decide */
};

LNET_C_BEGIN

enum lnet_likeness_verdict lnet_likeness_judge(const struct lnet_likeness *likeness);
enum lnet_claim_verdict lnet_claim_judge(const struct lnet_claim *claim);

LNET_C_END

#endif
