// SPDX-License-Identifier: GPL-2.0
/* Lustre's names for reading lists of numbers. */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "lnet/compat/numbers.h"
#include "lnet/compat/parts.h"

/* Lustre frees an array with kfree() up to this size, and with vfree() above it. */
#define KMALLOC_LIMIT (2 * PAGE_SIZE)

struct cfs_expr_list {
	u32 min, max;
	s64 count;
	char text[];
};

int cfs_expr_list_parse(char *text, int length, unsigned int min, unsigned int max,
			struct cfs_expr_list **result)
{
	size_t used = length > 0 ? strnlen(text, length) : 0;
	s64 count = lnet_numbers_expand(text, used, min, max, NULL, 0);
	struct cfs_expr_list *list;

	if (count < 0)
		return -EINVAL;
	list = kzalloc(struct_size(list, text, used + 1), GFP_KERNEL);
	if (!list)
		return -ENOMEM;
	list->min = min;
	list->max = max;
	list->count = count;
	memcpy(list->text, text, used);
	*result = list;
	return 0;
}
EXPORT_SYMBOL(cfs_expr_list_parse);

int cfs_expr_list_values(struct cfs_expr_list *list, int room, u32 **result)
{
	size_t size = list->count * sizeof(u32);
	u32 *values;

	if (list->count > room)
		return -EINVAL;
	values = size > KMALLOC_LIMIT ? vmalloc(size) : kmalloc(size, GFP_KERNEL);
	if (!values)
		return -ENOMEM;
	*result = values;
	return lnet_numbers_expand(list->text, strlen(list->text), list->min, list->max, values,
				   list->count);
}
EXPORT_SYMBOL(cfs_expr_list_values);

void cfs_expr_list_free(struct cfs_expr_list *list)
{
	kfree(list);
}
EXPORT_SYMBOL(cfs_expr_list_free);
