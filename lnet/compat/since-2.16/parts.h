/* SPDX-License-Identifier: GPL-2.0 */
/* What LNet does since Lustre 2.16, and libcfs did before. */
#ifndef LNET_COMPAT_SINCE_2_16_PARTS_H
#define LNET_COMPAT_SINCE_2_16_PARTS_H

#include "lnet/compat/parts.h"

/* Lustre asks for the speeds of its bulk checksums where it cannot wait for a measurement. */
void lnet_checksums_measure(void);
int lnet_checksums_init(void);
void lnet_checksums_exit(void);

int lnet_ioctl_device_init(void);
void lnet_ioctl_device_exit(void);

#endif
