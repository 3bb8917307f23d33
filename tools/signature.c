// SPDX-License-Identifier: GPL-2.0
/*
 * Whether the kernel would accept a module file's signature. DKMS gives every
 * key the same name, so keys are matched by identity. A signature has the
 * issuer and serial number of a certificate, and /proc/keys has the subject key
 * identifier. Only the certificate itself relates the two.
 */
#include <ctype.h>
#include <stdlib.h>

#include "host.h"
#include "signature.h"

/* DKMS's on Debian and on Ubuntu, and those of the prebuilt packages. */
#define CERTIFICATES \
	"{/var/lib/dkms/mok.pub,/var/lib/shim-signed/mok/MOK.der,/usr/share/nmiwatch-modules/*.der}"
#define DKMS_CONFIGURATION "/etc/dkms/framework.conf{,.d/*.conf}"

/* What makes the running kernel require signatures, or NULL. */
const char *signature_get_enforcer(void)
{
	const char *lockdown = host_read_value("/sys/kernel/security/lockdown");

	if (lockdown && !strstr(lockdown, "[none]"))
		return "lockdown";
	if (streq(host_read_value("/sys/module/module/parameters/sig_enforce"), "Y"))
		return "module.sig_enforce";
	return NULL;
}

/* The rest of the line after the first @label and white space; empty without @label. */
static char *find_field(const char *text, const char *label)
{
	const char *value = strstr(text, label);

	value = value ? value + strlen(label) : "";
	value += strspn(value, " \t\n");
	return format("%.*s", (int)strcspn(value, "\n"), value);
}

/* Converts "0A:1B" to "0a1b", as /proc/keys prints it. */
static char *normalize_hex(char *text)
{
	char *end = text;

	for (const char *c = text; *c; c++)
		if (isxdigit((unsigned char)*c))
			*end++ = tolower(*c);
	*end = '\0';
	return text;
}

static const char *find_serial(const char *text, const char *label)
{
	const char *serial = normalize_hex(find_field(text, label));

	return serial + strspn(serial, "0");
}

/* The identifier in /proc/keys of the certificate at @path, if it is the signer's; else NULL. */
static const char *get_key_id(const char *path, const char *signer, const char *serial)
{
	const char * const argv[] = {
		"openssl", "x509", "-inform", "DER", "-in", path, "-noout", "-serial", "-issuer",
		"-nameopt", "utf8,sep_comma_plus", "-ext", "subjectKeyIdentifier", NULL
	};
	const char *fields, *key_id;

	/* Otherwise openssl first parses the host's CA bundle, which takes ten times as long. */
	setenv("SSL_CERT_FILE", "/dev/null", true);
	fields = host_run_program(argv);
	if (!fields || !streq(find_serial(fields, "serial="), serial) ||
	    !strstr(find_field(fields, "issuer="), signer))
		return NULL;
	/* Without that extension the kernel uses the serial number. */
	key_id = normalize_hex(find_field(fields, "Subject Key Identifier:"));
	return *key_id ? key_id : serial;
}

/* The certificate that DKMS is configured to use, under the root; or NULL. */
static const char *get_configured_certificate(void)
{
	const char *certificate = NULL;
	char **paths;
	int count = host_glob(DKMS_CONFIGURATION, &paths);

	for (int i = 0; i < count; i++) {
		char *text = host_read_stream(fopen(paths[i], "r"), NULL), *line, *value;

		while ((line = strsep(&text, "\n")))
			if (sscanf(line, " mok_certificate=%*[\"']%m[^\"']", &value) == 1 ||
			    sscanf(line, " mok_certificate=%ms", &value) == 1)
				certificate = host_get_path(value);
	}
	return certificate;
}

static void match_key(struct signature *signature, const char *serial, const char *keys)
{
	char **paths;
	int count = host_glob(CERTIFICATES, &paths);

	for (int i = 0; i <= count; i++) {
		const char *path = i < count ? paths[i] : get_configured_certificate();
		const char *key_id = path ? get_key_id(path, signature->signer, serial) : NULL;

		if (key_id) {
			signature->certificate_path = path + strlen(host_get_root());
			signature->trust = strstr(keys, format("%s: X509", key_id)) ?
					   TRUST_ENROLLED : TRUST_NOT_ENROLLED;
			return;
		}
	}
	signature->unknown_reason =
		format("openssl finds no certificate of its key, '%s' with serial number %s",
		       signature->signer, serial);
}

struct signature signature_inspect(const char *module_path)
{
	const char * const argv[] = { MODINFO, module_path, NULL };
	const char *fields = host_run_program(argv), *keys = host_read_file("/proc/keys");
	struct signature signature = { TRUST_UNKNOWN };

	if (!fields) {
		signature.unknown_reason = format("modinfo cannot read %s", module_path);
		return signature;
	}
	signature.signer = find_field(fields, "\nsigner:");
	if (!strstr(fields, "\nsig_id:"))
		signature.trust = TRUST_UNSIGNED;
	else if (!keys || !strstr(keys, ".builtin_trusted_keys"))
		signature.unknown_reason = "only root can list the enrolled keys";
	else
		match_key(&signature, find_serial(fields, "\nsig_key:"), keys);
	return signature;
}
