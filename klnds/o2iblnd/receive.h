/* SPDX-License-Identifier: GPL-2.0 */
/* Acting on what the peer sends. For work items only. */
#ifndef O2IB_RECEIVE_H
#define O2IB_RECEIVE_H

#include "path.h"

void o2ib_receive_messages(struct o2ib_conn *conn);
/* Goes on with the transfers that the core has resumed. */
void o2ib_receive_resumed(struct o2ib_path *path);

#endif
