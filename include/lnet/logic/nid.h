/* SPDX-License-Identifier: GPL-2.0 */
/* NIDs and nets as text, spelt as Lustre spells them. */
#ifndef LNET_LOGIC_NID_H
#define LNET_LOGIC_NID_H

#include <lnet/types.h>

#define LNET_NID_TEXT_SIZE 64

/* Why a text was refused. */
struct lnet_text_error {
	const char *reason;
	uint32_t offset; /* of the character at fault */
};

LNET_C_BEGIN

/* A missing net means tcp, and "<?>" is the wildcard. */
bool lnet_nid_parse(struct lnet_nid *nid, const char *text, size_t length);
/* The same, saying what is wrong. */
bool lnet_nid_scan(struct lnet_nid *nid, const char *text, size_t length,
		   struct lnet_text_error *error);
/* LNET_NET_ANY if the text names no net. */
uint32_t lnet_net_parse(const char *text, size_t length);

/* These terminate the buffer, and return it. */
char *lnet_nid_format(const struct lnet_nid *nid, char *buffer, size_t size);
char *lnet_net_format(uint32_t net, char *buffer, size_t size);

/* One interface's NID: no wildcard, a size of 0 or 12, and zeroes after the address. */
bool lnet_nid_is_valid(const struct lnet_nid *nid);

LNET_C_END

#ifndef __cplusplus
/* For printk(): the text lasts to the end of the enclosing block. */
#define lnet_nid_text(nid) lnet_nid_format(nid, (char[LNET_NID_TEXT_SIZE]){}, LNET_NID_TEXT_SIZE)
#define lnet_net_text(net) lnet_net_format(net, (char[16]){}, 16)
#endif

#endif
