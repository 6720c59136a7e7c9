/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a bond's address from one RDMA device to another. */
#ifndef O2IB_BOND_H
#define O2IB_BOND_H

int o2ib_bonds_init(void);
void o2ib_bonds_exit(void);

#endif
