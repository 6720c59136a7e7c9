/* SPDX-License-Identifier: GPL-2.0 */
/* Ending connections, and telling the core. For the path's work only. */
#ifndef O2IB_CLOSE_H
#define O2IB_CLOSE_H

#include "path.h"

void o2ib_close_failed(struct o2ib_path *path);
/* Ends every connection and transfer. */
void o2ib_close_all(struct o2ib_path *path, enum o2ib_fault fault);
/* The same, and refuses transfers for a while. */
void o2ib_close_and_back_off(struct o2ib_path *path, enum o2ib_fault fault);

#endif
