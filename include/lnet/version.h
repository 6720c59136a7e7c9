/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LNET_VERSION_H
#define LNET_VERSION_H

/* debian/changelog and lnet.spec repeat it. */
#define LNET_RELEASE "0.2.0"

#endif
