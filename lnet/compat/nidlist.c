// SPDX-License-Identifier: GPL-2.0
/* The NID lists of nodemaps, root squash and TBF rules: patterns of one term, between spaces. */
#include <linux/ctype.h>
#include <linux/slab.h>
#include <udsp/pattern.h>

#include "lnet/compat/calls.h"

struct item {
	struct list_head node;
	struct udsp_pattern pattern;
};

static int add_item(struct list_head *list, const char *text, size_t length)
{
	struct lnet_text_error error;
	struct item *item;

	if (!memchr(text, '@', length))
		return -EINVAL;
	item = kmalloc(sizeof(*item), GFP_KERNEL);
	if (!item)
		return -ENOMEM;
	list_add_tail(&item->node, list);
	if (!udsp_pattern_parse(&item->pattern, text, length, &error))
		return -EINVAL;
	return item->pattern.nr_terms == 1 ? 0 : -EINVAL;
}

int lnet_nidlist_parse(const char *text, int length, struct list_head *list)
{
	const char *end = text + (length > 0 ? strnlen(text, length) : 0);
	int error = 0;

	INIT_LIST_HEAD(list);
	while (!error && text < end) {
		size_t word = 0;

		while (text + word < end && !isspace(text[word]))
			word++;
		if (word)
			error = add_item(list, text, word);
		text += word ?: 1;
	}
	if (error)
		cfs_free_nidlist(list);
	return error ?: list_empty(list) ? -EINVAL : 0;
}

void cfs_free_nidlist(struct list_head *list)
{
	struct item *item, *next;

	list_for_each_entry_safe(item, next, list, node)
		kfree(item);
	INIT_LIST_HEAD(list);
}
EXPORT_SYMBOL(cfs_free_nidlist);

bool lnet_nidlist_has(const struct list_head *list, const struct lnet_nid *nid)
{
	const struct item *item;

	list_for_each_entry(item, list, node)
		if (udsp_pattern_names_nid(&item->pattern, nid))
			return true;
	return false;
}

int cfs_print_nidlist(char *buffer, int size, struct list_head *list)
{
	const struct item *item;
	int used = 0;

	if (size <= 0)
		return 0;
	list_for_each_entry(item, list, node)
		used += scnprintf(buffer + used, size - used, "%s%s", used ? " " : "",
				  item->pattern.text);
	return used;
}
EXPORT_SYMBOL(cfs_print_nidlist);

/* A lone IPv6 address is a netmask to Lustre, and a lone IPv4 address is not. */
static bool is_netmask(const struct udsp_pattern *pattern)
{
	return pattern->term[0].form == UDSP_TERM_PREFIX && strpbrk(pattern->text, "/:");
}

/* NULL unless there is exactly one, on one net. */
static const struct udsp_pattern *only_netmask(struct list_head *list, struct lnet_nid *base)
{
	const struct udsp_pattern *found = NULL;
	const struct udsp_range *number;
	const struct item *item;

	list_for_each_entry(item, list, node) {
		if (!is_netmask(&item->pattern))
			continue;
		if (found)
			return NULL;
		found = &item->pattern;
	}
	if (!found || found->term[0].net_number.count != 1)
		return NULL;
	number = &found->range[found->term[0].net_number.start];
	*base = found->term[0].base;
	lnet_nid_set_net(base, lnet_nid_net(base) | number->first);
	return number->first == number->last ? found : NULL;
}

u8 cfs_nidmask_get_length(struct list_head *list)
{
	struct lnet_nid base;
	const struct udsp_pattern *netmask = only_netmask(list, &base);

	return netmask ? netmask->term[0].prefix_bits : 0;
}
EXPORT_SYMBOL(cfs_nidmask_get_length);

int cfs_nidmask_get_base_nidstr(char *buffer, int size, struct list_head *list)
{
	struct lnet_nid base;

	if (size <= 0 || !only_netmask(list, &base))
		return -EINVAL;
	lnet_nid_format(&base, buffer, size);
	return 0;
}
EXPORT_SYMBOL(cfs_nidmask_get_base_nidstr);
