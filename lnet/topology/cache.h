/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for peer NIs. A large site has very many, and kmalloc() would round each up to 1 KiB. */
#ifndef LNET_TOPOLOGY_CACHE_H
#define LNET_TOPOLOGY_CACHE_H

struct lnet;
struct lnet_peer_ni;

int lnet_peer_cache_init(void);
void lnet_peer_cache_exit(void);

struct lnet_peer_ni *lnet_peer_ni_zalloc(const struct lnet *lnet);
/* One that was never published, or NULL. */
void lnet_peer_ni_free(struct lnet_peer_ni *pni);
void lnet_peer_ni_free_rcu(struct lnet_peer_ni *pni);

#endif
