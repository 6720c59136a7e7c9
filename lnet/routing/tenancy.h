/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While a pool is half empty, destinations keep the buffers that they finish with, so that steady
 * flows do not meet at its lock. The pool takes them back under pressure, and twice a second.
 */
#ifndef LNET_ROUTING_TENANCY_H
#define LNET_ROUTING_TENANCY_H

#include "lnet/routing/pool.h"

/* Under pools->lock. @share is @pni's. After the last, the pool's counts are exact. */
void lnet_tenancy_begin(struct lnet_pool *pool, struct lnet_share *share, struct lnet_peer_ni *pni);
void lnet_tenancy_end(struct lnet_pool *pool, struct lnet_share *share);
void lnet_tenancies_end(struct lnet_pool *pool);

/* Without it. False if the pool itself must be asked. */
bool lnet_share_take_spare(struct lnet_share *share);
bool lnet_share_keep_spare(struct lnet_share *share);

#endif
