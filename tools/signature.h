/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SIGNATURE_H
#define SIGNATURE_H

enum trust { TRUST_UNKNOWN, TRUST_UNSIGNED, TRUST_NOT_ENROLLED, TRUST_ENROLLED };

struct signature {
	enum trust trust;
	const char *unknown_reason;	/* with TRUST_UNKNOWN */
	const char *signer;		/* this and the path with TRUST_NOT_ENROLLED */
	const char *certificate_path;
};

const char *signature_get_enforcer(void);
struct signature signature_inspect(const char *module_path);

#endif
