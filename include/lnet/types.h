/* SPDX-License-Identifier: GPL-2.0 */
/* Plain data shared by the kernel's C, the C++ logic and user space. */
#ifndef LNET_TYPES_H
#define LNET_TYPES_H

#ifdef __cplusplus
#include <stddef.h>
#include <stdint.h>
#define LNET_C_BEGIN extern "C" {
#define LNET_C_END }
#else
#include <linux/build_bug.h>
#include <linux/string.h>
#include <linux/types.h>
#define LNET_C_BEGIN
#define LNET_C_END
#endif

#define LNET_MTU (1U << 20)
#define LNET_MAX_IOV 256
#define LNET_PORTALS 64
#define LNET_RESERVED_PORTAL 0

#define LNET_PID_LUSTRE 12345U
#define LNET_PID_ANY 0xffffffffU
#define LNET_PID_USER_FLAG 0x80000000U

#define LNET_HEALTH_MAX 1000

/* A net is type << 16 | number. */
#define LNET_NET_ANY 0xffffffffU
#define LNET_TYPE_LO 9
#define LNET_TYPE_ANY 0xff
#define LNET_NET_LO ((uint32_t)LNET_TYPE_LO << 16)

/* Lustre's layout, which is also the wire's. Unused address bytes are zero. */
struct lnet_nid {
	uint8_t size; /* address bytes less four */
	uint8_t type;
	uint8_t num[2]; /* big endian */
	uint8_t addr[16]; /* network order */
};
static_assert(sizeof(struct lnet_nid) == 20, "Lustre's ABI");

struct lnet_processid {
	struct lnet_nid nid;
	uint32_t pid;
};
static_assert(sizeof(struct lnet_processid) == 24, "Lustre's ABI");

static inline uint32_t lnet_nid_net(const struct lnet_nid *nid)
{
	return (uint32_t)nid->type << 16 | (uint32_t)nid->num[0] << 8 | nid->num[1];
}

static inline void lnet_nid_set_net(struct lnet_nid *nid, uint32_t net)
{
	nid->type = (uint8_t)(net >> 16);
	nid->num[0] = (uint8_t)(net >> 8);
	nid->num[1] = (uint8_t)net;
}

static inline uint64_t lnet_nid_word(const struct lnet_nid *nid, size_t offset)
{
	uint64_t word;

	__builtin_memcpy(&word, (const uint8_t *)nid + offset, sizeof(word));
	return word;
}

static inline bool lnet_nid_equal(const struct lnet_nid *a, const struct lnet_nid *b)
{
	/* By words, since the kernel's memcmp() is a call. The last two overlap. */
	return lnet_nid_word(a, 0) == lnet_nid_word(b, 0) &&
	       lnet_nid_word(a, 8) == lnet_nid_word(b, 8) &&
	       lnet_nid_word(a, 12) == lnet_nid_word(b, 12);
}

static inline bool lnet_nid_is_any(const struct lnet_nid *nid)
{
	return nid->type == LNET_TYPE_ANY;
}

static inline bool lnet_nid_is_lo(const struct lnet_nid *nid)
{
	return nid->type == LNET_TYPE_LO;
}

static inline bool lnet_nid_is_large(const struct lnet_nid *nid)
{
	return nid->size != 0 && !lnet_nid_is_any(nid);
}

static inline void lnet_nid_set_any(struct lnet_nid *nid)
{
	__builtin_memset(nid, 0xff, sizeof(*nid));
}

static inline uint64_t lnet_big_endian(uint64_t word)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(word) : word;
}

/* The 64-bit form of a NID whose address has four bytes. */
static inline uint64_t lnet_nid_to_nid4(const struct lnet_nid *nid)
{
	if (lnet_nid_is_any(nid))
		return ~(uint64_t)0;
	return lnet_big_endian(lnet_nid_word(nid, 0)) << 8 >> 8;
}

static inline void lnet_nid_from_nid4(struct lnet_nid *nid, uint64_t nid4)
{
	const uint64_t word = lnet_big_endian(nid4 << 8 >> 8);

	__builtin_memset(nid, 0, sizeof(*nid));
	__builtin_memcpy(nid, &word, sizeof(word));
	/* A type above 255 must not pass for its low byte. */
	if (lnet_nid_is_any(nid) || nid4 >> 56)
		lnet_nid_set_any(nid);
}

/* Why a transfer failed, which decides whose health pays. */
enum lnet_failure {
	LNET_FAIL_NONE,
	LNET_FAIL_LOCAL_INTERRUPT,
	LNET_FAIL_LOCAL_DROPPED,
	LNET_FAIL_LOCAL_ABORTED,
	LNET_FAIL_LOCAL_NO_ROUTE,
	LNET_FAIL_LOCAL_ERROR,
	LNET_FAIL_LOCAL_TIMEOUT,
	LNET_FAIL_REMOTE_ERROR,
	LNET_FAIL_REMOTE_DROPPED,
	LNET_FAIL_REMOTE_TIMEOUT,
	LNET_FAIL_NETWORK_TIMEOUT,
	/* The core gave the path or the message up, and has already placed any blame. */
	LNET_FAIL_ABANDONED,
	LNET_FAILURES
};

/* What selection reads of an interface, ours or a peer's, while others change it. */
struct lnet_condition {
	int32_t health;
	int32_t credits; /* free ones; below zero, the length of the queue */
	uint32_t link_failed; /* or it is drained, which is all that it means for a peer's */
};

#endif
