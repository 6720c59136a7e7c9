/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of messages. Process context only. */
#ifndef LNET_MSG_CACHE_H
#define LNET_MSG_CACHE_H

struct lnet_msg;

/* Sleeps until there is one. Its locks are initialised, and nothing else. */
struct lnet_msg *lnet_msg_cache_take(void);
void lnet_msg_cache_return(struct lnet_msg *msg);

int lnet_msg_cache_init(void);
void lnet_msg_cache_exit(void);

#endif
