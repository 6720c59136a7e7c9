/* SPDX-License-Identifier: GPL-2.0 */
/* The strings of the `networks`, `ip2nets` and `routes` parameters, which lnetctl shares. */
#ifndef LNET_SETUP_SYNTAX_H
#define LNET_SETUP_SYNTAX_H

#include <udsp/pattern.h>

#define LNET_INTERFACE_NAME_SIZE 16
#define LNET_CPTS_MAX 64
#define LNET_NETWORKS_SIZE 4097
#define LNET_NETWORKS_ITEMS_MAX 1024

struct lnet_networks_item {
	uint64_t cpts; /* 0 for all */
	uint32_t net;
	char name[LNET_INTERFACE_NAME_SIZE]; /* empty for the default */
};

struct lnet_routes_item {
	struct lnet_nid gateway;
	uint32_t net;
	int32_t hops; /* -1 if not given */
	uint32_t priority;
};

struct lnet_ip2nets {
	char networks[LNET_NETWORKS_SIZE]; /* the result; empty if nothing matched */
	struct udsp_pattern scratch;
};

LNET_C_BEGIN

/* "[0,2-6/2]", as a bit for each. */
bool lnet_cpts_parse(uint64_t *cpts, const char *text, size_t length,
		     struct lnet_text_error *error);

/* These two return how many items there are, or -1. With NULL @items they only check and count. */
long lnet_networks_parse(const char *text, size_t length, struct lnet_networks_item *items,
			 struct lnet_text_error *error);
long lnet_routes_parse(const char *text, size_t length, struct lnet_routes_item *items,
		       uint32_t limit, struct lnet_text_error *error);

/* An address pattern, which has no net. It then covers NIDs on tcp. */
bool lnet_address_pattern_parse(struct udsp_pattern *pattern, const char *text, size_t length,
				struct lnet_text_error *error);
/* Joins the entries that match any of the node's @addresses, which are NIDs on tcp. */
bool lnet_ip2nets_select(struct lnet_ip2nets *result, const char *text, size_t length,
			 const struct lnet_nid *addresses, size_t count,
			 struct lnet_text_error *error);

LNET_C_END

#endif
