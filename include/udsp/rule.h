/* SPDX-License-Identifier: GPL-2.0 */
/* A rule of any kind: what it matches, and the arguments of its action. */
#ifndef UDSP_RULE_H
#define UDSP_RULE_H

#include <udsp/pattern.h>

#define UDSP_RULES_MAX 2048
#define UDSP_ARGUMENTS 8
#define UDSP_PORTALS_TEXT_SIZE 192

enum udsp_field {
	UDSP_SRC,
	UDSP_DST,
	UDSP_RTE,
	UDSP_ORIGIN,
	UDSP_LOCAL,
	UDSP_FIELDS
};

struct udsp_rule {
	const struct udsp_pattern *pattern[UDSP_FIELDS]; /* NULL: not given */
	uint64_t portals; /* a bit each; 0 for all */
	uint32_t types; /* a bit for each enum lnet_msg_type; 0 for all */
	uint32_t given; /* a bit for each argument */
	uint32_t argument[UDSP_ARGUMENTS]; /* numbered by its kind; 0 unless given */
};

/* An ordered list. Portals that no rule tells apart share a class; class 0 is named by no rule. */
struct udsp_rules {
	const struct udsp_rule *const *rule;
	uint32_t count;
	uint8_t class_of[LNET_PORTALS + 1];
};

/* What a rule is matched against. */
struct udsp_subject {
	const struct lnet_nid *nid[UDSP_FIELDS]; /* NULL matches no pattern */
	uint32_t portal; /* LNET_PORTALS for none */
	uint32_t type;
};

static inline bool udsp_rule_has(const struct udsp_rule *rule, unsigned int argument)
{
	return rule->given >> argument & 1;
}

static inline void udsp_rule_give(struct udsp_rule *rule, unsigned int argument, uint32_t value)
{
	rule->given |= 1U << argument;
	rule->argument[argument] = value;
}

static inline bool udsp_rule_names_portal(const struct udsp_rule *rule, uint32_t portal)
{
	return portal < LNET_PORTALS && (rule->portals >> portal & 1);
}

LNET_C_BEGIN

bool udsp_rule_matches(const struct udsp_rule *rule, const struct udsp_subject *subject);
/* Has @rule every pattern that @model has? */
bool udsp_rule_has_patterns_of(const struct udsp_rule *rule, const struct udsp_rule *model);
/* Do they differ in the values of their arguments at most? */
bool udsp_rule_alike(const struct udsp_rule *a, const struct udsp_rule *b);
/* Fills class_of. */
void udsp_rules_classify(struct udsp_rules *rules);

/* A list of numbers, ranges and the names of Lustre's services, such as "mdt,40-42". */
bool udsp_portals_parse(uint64_t *portals, const char *text, size_t length,
			struct lnet_text_error *error);
char *udsp_portals_format(uint64_t portals, char *buffer, size_t size);

LNET_C_END

#endif
