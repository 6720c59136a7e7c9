/* SPDX-License-Identifier: GPL-2.0 */
/* Why a connection ends, and what that means for its transfers and for health. */
#ifndef O2IB_FAULT_H
#define O2IB_FAULT_H

#include <lnet/types.h>
#include <rdma/ib_verbs.h>

enum o2ib_fault {
	O2IB_FAULT_NONE,
	O2IB_FAULT_STOPPED,
	O2IB_FAULT_NO_DEVICE,
	O2IB_FAULT_NO_MEMORY,
	O2IB_FAULT_NO_ROUTE,
	O2IB_FAULT_LOCAL,
	O2IB_FAULT_UNRESOLVED,
	O2IB_FAULT_REFUSED,
	O2IB_FAULT_DISCONNECTED,
	O2IB_FAULT_PROTOCOL,
	O2IB_FAULT_REMOTE,
	O2IB_FAULT_NO_ANSWER, /* the peer's device acknowledges, but its driver does not respond */
	O2IB_FAULT_UNREACHABLE,
	O2IB_FAULT_ABANDONED,
	O2IB_FAULT_REDUNDANT, /* a dial that another has replaced */
	O2IB_FAULTS
};

struct o2ib_outcome {
	int error;
	enum lnet_failure failure;
};

extern const struct o2ib_outcome o2ib_outcomes[O2IB_FAULTS];

enum o2ib_fault o2ib_fault_of_completion(enum ib_wc_status status);
/* For an error from a local call. */
enum o2ib_fault o2ib_fault_of_errno(int err);

#endif
