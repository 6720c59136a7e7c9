// SPDX-License-Identifier: GPL-2.0
#include "lnet/path/selector.h"

#include <linux/slab.h>
#include <linux/topology.h>

static const struct udsp_kind selection_kind = {
	.complete = udsp_selection_complete,
	.updates_in_place = true,
};

/* An interface on no known node counts as being on the farthest. */
static void measure_distances(u8 *row, int from)
{
	int to;

	for_each_node(to) {
		row[1 + to] = node_distance(from, to);
		row[0] = max(row[0], row[1 + to]);
	}
}

int lnet_selector_create(struct lnet *lnet)
{
	const size_t row = nr_node_ids + 1;
	struct lnet_selector *selector;
	int node, error;

	selector = lnet_alloc(lnet, GFP_KERNEL, kvzalloc,
			      struct_size(selector, distance, nr_node_ids * row));
	if (!selector)
		return -ENOMEM;
	for_each_node(node)
		measure_distances(selector->distance + node * row, node);
	lnet->selector = selector;
	error = udsp_store_init(&selector->rules, &selection_kind, &lnet->mutex);
	if (error)
		lnet_selector_destroy(lnet);
	return error;
}

void lnet_selector_destroy(struct lnet *lnet)
{
	if (!lnet->selector)
		return;
	udsp_store_destroy(&lnet->selector->rules);
	kvfree(lnet->selector);
	lnet->selector = NULL;
}
