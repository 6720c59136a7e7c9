// SPDX-License-Identifier: GPL-2.0
/* Lustre's checksums are the kernel's hashes, with Adler-32 added to them. */
#include <crypto/internal/hash.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/zutil.h>

#include "lnet/compat/since-2.16/parts.h"

#define TRIALS 4
#define TRIAL_PAGES 32

static const char *const hash_names[CFS_HASHES] = {
	[CFS_HASH_NULL] = "digest_null", [CFS_HASH_ADLER32] = "adler32",
	[CFS_HASH_CRC32] = "crc32",	 [CFS_HASH_CRC32C] = "crc32c",
	[CFS_HASH_MD5] = "md5",		 [CFS_HASH_SHA1] = "sha1",
	[CFS_HASH_SHA256] = "sha256",	 [CFS_HASH_SHA384] = "sha384",
	[CFS_HASH_SHA512] = "sha512",
};

/* In MB/s; an errno if there is no such hash, and 0 until it is measured. Each is written once. */
int cfs_crypto_hash_speeds[CFS_HASHES];
EXPORT_SYMBOL(cfs_crypto_hash_speeds);
static DEFINE_MUTEX(measuring);

static int adler32_init(struct shash_desc *desc)
{
	*(u32 *)shash_desc_ctx(desc) = 1;
	return 0;
}

static int adler32_update(struct shash_desc *desc, const u8 *data, unsigned int length)
{
	u32 *sum = shash_desc_ctx(desc);

	*sum = zlib_adler32(*sum, data, length);
	return 0;
}

/* In the host's byte order: Lustre reads it as a number. */
static int adler32_final(struct shash_desc *desc, u8 *digest)
{
	memcpy(digest, shash_desc_ctx(desc), sizeof(u32));
	return 0;
}

static struct shash_alg adler32 = {
	.init = adler32_init,
	.update = adler32_update,
	.final = adler32_final,
	.descsize = sizeof(u32),
	.digestsize = sizeof(u32),
	.base = { .cra_name = "adler32",
		  .cra_driver_name = "adler32-lnet",
		  .cra_blocksize = 1,
		  .cra_module = THIS_MODULE },
};

static struct crypto_ahash *open_hash(enum cfs_hash hash, const u8 *key, unsigned int key_length)
{
	static const u8 crc_seed[] = { 0xff, 0xff, 0xff, 0xff };
	bool keyed = key && key_length;
	char name[CRYPTO_MAX_ALG_NAME];
	struct crypto_ahash *tfm;
	int error = 0;

	if (hash >= CFS_HASHES)
		return ERR_PTR(-EINVAL);
	snprintf(name, sizeof(name), keyed ? "hmac(%s)" : "%s", hash_names[hash]);
	tfm = crypto_alloc_ahash(name, 0, CRYPTO_ALG_ASYNC);
	if (IS_ERR(tfm))
		return tfm;

	if (keyed)
		error = crypto_ahash_setkey(tfm, key, key_length);
	else if (hash == CFS_HASH_CRC32 || hash == CFS_HASH_CRC32C)
		error = crypto_ahash_setkey(tfm, crc_seed, sizeof(crc_seed));
	if (!error)
		return tfm;
	crypto_free_ahash(tfm);
	return ERR_PTR(error);
}

/* A real request, since Lustre's GSS feeds it through the kernel's own calls. */
struct ahash_request *cfs_crypto_hash_init(enum cfs_hash hash, u8 *key, unsigned int key_length)
{
	struct crypto_ahash *tfm = open_hash(hash, key, key_length);
	struct ahash_request *request;
	int error = -ENOMEM;

	if (IS_ERR(tfm))
		return ERR_CAST(tfm);
	request = ahash_request_alloc(tfm, GFP_NOIO);
	if (request) {
		ahash_request_set_callback(request, 0, NULL, NULL);
		error = crypto_ahash_init(request);
	}
	if (!error)
		return request;
	ahash_request_free(request);
	crypto_free_ahash(tfm);
	return ERR_PTR(error);
}
EXPORT_SYMBOL(cfs_crypto_hash_init);

/* Lustre may pass an offset within the file. */
int cfs_crypto_hash_update_page(struct ahash_request *request, struct page *page,
				unsigned int offset, unsigned int length)
{
	struct scatterlist part;

	sg_init_table(&part, 1);
	sg_set_page(&part, page, length, offset_in_page(offset));
	ahash_request_set_crypt(request, &part, NULL, length);
	return crypto_ahash_update(request);
}
EXPORT_SYMBOL(cfs_crypto_hash_update_page);

int cfs_crypto_hash_final(struct ahash_request *request, u8 *digest, unsigned int *length)
{
	struct crypto_ahash *tfm = crypto_ahash_reqtfm(request);
	int error = 0;

	if (digest && length && *length < crypto_ahash_digestsize(tfm)) {
		error = -EOVERFLOW;
	} else if (digest && length) {
		ahash_request_set_crypt(request, NULL, digest, 0);
		error = crypto_ahash_final(request);
		*length = crypto_ahash_digestsize(tfm);
	}
	ahash_request_free(request);
	crypto_free_ahash(tfm);
	return error;
}
EXPORT_SYMBOL(cfs_crypto_hash_final);

/* The best of a few short trials, which an interruption then cannot spoil. */
static int measure(enum cfs_hash hash)
{
	struct ahash_request *request = cfs_crypto_hash_init(hash, NULL, 0);
	u64 best_ns = U64_MAX;

	if (IS_ERR(request))
		return PTR_ERR(request);
	for (int trial = 0; trial < TRIALS; trial++) {
		u64 began = ktime_get_ns();

		for (int page = 0; page < TRIAL_PAGES; page++)
			cfs_crypto_hash_update_page(request, ZERO_PAGE(0), 0, PAGE_SIZE);
		best_ns = min(best_ns, ktime_get_ns() - began);
	}
	cfs_crypto_hash_final(request, NULL, NULL);
	return div64_u64((u64)TRIAL_PAGES * PAGE_SIZE * NSEC_PER_USEC, best_ns ?: 1) ?: 1;
}

int cfs_crypto_hash_speed(enum cfs_hash hash)
{
	if (hash >= CFS_HASHES)
		return -ENOENT;
	if (!READ_ONCE(cfs_crypto_hash_speeds[hash])) {
		mutex_lock(&measuring);
		if (!cfs_crypto_hash_speeds[hash])
			WRITE_ONCE(cfs_crypto_hash_speeds[hash], measure(hash));
		mutex_unlock(&measuring);
	}
	return cfs_crypto_hash_speeds[hash];
}
EXPORT_SYMBOL(cfs_crypto_hash_speed);

void lnet_checksums_measure(void)
{
	for (enum cfs_hash hash = CFS_HASH_ADLER32; hash <= CFS_HASH_CRC32C; hash++)
		cfs_crypto_hash_speed(hash);
}

int lnet_checksums_init(void)
{
	return crypto_register_shash(&adler32);
}

void lnet_checksums_exit(void)
{
	crypto_unregister_shash(&adler32);
}
