// SPDX-License-Identifier: GPL-2.0
/* The table of keys that opens a dump for Lustre's programs, which make YAML of the two. */
#include <net/genetlink.h>

#include "lnet/compat/parts.h"

static bool put_key(struct sk_buff *skb, const struct ln_key_list *table, u16 index)
{
	const struct ln_key *key = &table->key[index];

	return !(index == 1 && nla_put_u16(skb, LNET_SCALAR_LIST_SIZE, table->last)) &&
	       !nla_put_u16(skb, LNET_SCALAR_INDEX, index) &&
	       !(key->name && nla_put_string(skb, LNET_SCALAR_TEXT, key->name)) &&
	       !(key->format && nla_put_u16(skb, LNET_SCALAR_FORMAT, key->format)) &&
	       !nla_put_u16(skb, LNET_SCALAR_TYPE, key->type);
}

/* Consumes one table, and one more for each nested key. A module's constants bound the depth. */
static int put_table(struct sk_buff *skb, const struct ln_key_list ***next)
{
	const struct ln_key_list *table = **next;
	struct nlattr *list, *key;
	int error;

	if (!table)
		return 0;
	if (!table->last)
		return -ERANGE;
	++*next;
	list = nla_nest_start(skb, LNET_SCALAR_LIST);
	if (!list)
		return -EMSGSIZE;
	for (unsigned int index = 1; index <= table->last; index++) {
		key = nla_nest_start(skb, index);
		if (!key || !put_key(skb, table, index))
			return -EMSGSIZE;
		error = table->key[index].type == NLA_NESTED ? put_table(skb, next) : 0;
		if (error)
			return error;
		nla_nest_end(skb, key);
	}
	nla_nest_end(skb, list);
	return 0;
}

int lnet_genl_send_scalar_list(struct sk_buff *skb, u32 portid, u32 sequence,
			       const struct genl_family *family, int flags, u8 cmd,
			       const struct ln_key_list *tables[])
{
	void *header;
	int error;

	if (!tables[0])
		return -EINVAL;
	header = genlmsg_put(skb, portid, sequence, family, flags, cmd);
	if (!header)
		return -EMSGSIZE;
	error = put_table(skb, &tables);
	if (error)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return error;
}
EXPORT_SYMBOL(lnet_genl_send_scalar_list);
