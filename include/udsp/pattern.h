/* SPDX-License-Identifier: GPL-2.0 */
/* The pattern language for nets and NIDs; docs/udsp.md gives its grammar. */
#ifndef UDSP_PATTERN_H
#define UDSP_PATTERN_H

#include <lnet/logic/nid.h>

#define UDSP_PATTERN_TEXT_MAX 511
#define UDSP_PATTERN_TERMS_MAX 16
#define UDSP_PATTERN_RANGES_MAX 80

struct udsp_range {
	uint32_t first, last, step;
};

/* Some of a pattern's ranges. None at all means any number. */
struct udsp_numbers {
	uint8_t start, count;
};

enum udsp_term_form {
	UDSP_TERM_NET, /* tcp[1-3] */
	UDSP_TERM_EVERYTHING, /* a lone star */
	UDSP_TERM_ANY_ADDRESS, /* a star, at a net */
	UDSP_TERM_PREFIX, /* 10.0.0.0/8@tcp, and a plain address */
	UDSP_TERM_OCTETS, /* 10.0.[1-4].*@tcp */
	UDSP_TERM_NUMBER, /* [1-9]@gni */
};

struct udsp_term {
	uint8_t form;
	uint8_t prefix_bits;
	struct udsp_numbers net_number;
	struct udsp_numbers field[4];
	struct lnet_nid base; /* the net's type, and a prefix */
};

/* Unused members are zero. */
struct udsp_pattern {
	uint32_t nr_terms, nr_ranges;
	struct udsp_term term[UDSP_PATTERN_TERMS_MAX];
	struct udsp_range range[UDSP_PATTERN_RANGES_MAX];
	char text[UDSP_PATTERN_TEXT_MAX + 1];
};
static_assert(sizeof(struct udsp_pattern) == 1992, "one layout for C and C++");

LNET_C_BEGIN

bool udsp_pattern_parse(struct udsp_pattern *pattern, const char *text, size_t length,
			struct lnet_text_error *error);

/* Does a term that is a bare net match? */
bool udsp_pattern_names_net(const struct udsp_pattern *pattern, uint32_t net);
/* Does a term that has an address match? */
bool udsp_pattern_names_nid(const struct udsp_pattern *pattern, const struct lnet_nid *nid);
/* Does a term of either sort match? */
bool udsp_pattern_covers(const struct udsp_pattern *pattern, const struct lnet_nid *nid);
/* Alike once parsed, as "tcp" and "tcp0" are. */
bool udsp_pattern_equal(const struct udsp_pattern *a, const struct udsp_pattern *b);

/*
 * Multiplies out a list such as "10.0.0.[1-9/2]@tcp,fd00::1@tcp1", in order. Returns how many NIDs
 * it holds, or -1 for an error, which having more than @limit is. With a NULL @nids it only counts,
 * in a time that does not depend on the count.
 */
long udsp_expand_nids(const char *text, size_t length, struct lnet_nid *nids, uint32_t limit,
		      struct lnet_text_error *error);

LNET_C_END

#endif
