// SPDX-License-Identifier: GPL-2.0
#include <lnet/kernel.h>

#include "lnet/compat/lctl/request.h"

const struct nlattr *lnet_scalar_next(struct lnet_scalars *scalars)
{
	while (nla_ok(scalars->at, scalars->left)) {
		const struct nlattr *attribute = scalars->at;

		if (nla_type(attribute) != LNET_SCALAR_LIST) {
			scalars->at = nla_next(attribute, &scalars->left);
			return attribute;
		}
		scalars->at = nla_data(attribute);
		scalars->left -= NLA_HDRLEN;
	}
	return NULL;
}

const struct nlattr *lnet_scalar_find(struct lnet_scalars scalars, const char *key)
{
	const struct nlattr *scalar;

	while ((scalar = lnet_scalar_next(&scalars)))
		if (nla_type(scalar) == LNET_SCALAR_TEXT && !nla_strcmp(scalar, key))
			return lnet_scalar_next(&scalars);
	return NULL;
}

char *lnet_scalar_text(const struct nlattr *scalar, char text[LNET_NID_TEXT_SIZE])
{
	if (!scalar || nla_type(scalar) != LNET_SCALAR_TEXT ||
	    nla_strscpy(text, scalar, LNET_NID_TEXT_SIZE) < 0)
		text[0] = '\0';
	return strim(text);
}

u32 lnet_scalar_net(const struct nlattr *scalar)
{
	char text[LNET_NID_TEXT_SIZE];

	return libcfs_str2net(lnet_scalar_text(scalar, text));
}

bool lnet_scalar_nid(const struct nlattr *scalar, struct lnet_nid *nid)
{
	char buffer[LNET_NID_TEXT_SIZE];
	const char *text = lnet_scalar_text(scalar, buffer);

	lnet_nid_set_any(nid);
	/* A lone star comes in YAML's quotes. */
	return !scalar || !strcmp(text, "<?>") || !strcmp(text, "'*'") || !strcmp(text, "*") ||
	       !libcfs_strnid(nid, text);
}

s64 lnet_scalar_number(const struct nlattr *scalar, s64 otherwise)
{
	if (!scalar || nla_type(scalar) != LNET_SCALAR_NUMBER || nla_len(scalar) != sizeof(s64))
		return otherwise;
	return nla_get_s64(scalar);
}
