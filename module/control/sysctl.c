// SPDX-License-Identifier: GPL-2.0
/* kernel.nmiwatch.*, and the module parameters of the same names. */

#include <linux/ctype.h>
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/string_helpers.h>

#include "compat/compat.h"
#include "control/control.h"
#include "control/sysctl.h"
#include "core/panic_decision.h"
#include "host/settings.h"
#include "nmi_timer/sources.h"

#define MIN_THRESHOLD_MS	100
#define MIN_WARN_MS		10
#define MAX_MS			600000
#define TEXT_SIZE		16

struct setting_type {
	int (*parse)(const char *word);	/* returns the value, or a negative errno */
	const char *(*get_word)(unsigned int value);	/* NULL, or returns NULL, for a number */
	const char *choices;
};

struct setting {
	const char *name;
	unsigned int *value;
	const struct setting_type *type;
};

static int parse_ms(const char *word, unsigned int min_ms)
{
	unsigned int ms;

	if (kstrtouint(word, 10, &ms) || (ms && (ms < min_ms || ms > MAX_MS)))
		return -EINVAL;
	return ms;
}

static int parse_threshold_ms(const char *word)
{
	return parse_ms(word, MIN_THRESHOLD_MS);
}

static int parse_warn_ms(const char *word)
{
	return parse_ms(word, MIN_WARN_MS);
}

/* kstrtobool() reads one character, and would take panic=10, a timeout elsewhere, for 1. */
static int parse_bool(const char *word)
{
	bool value;

	if (kstrtobool(word, &value) || (isdigit(word[0]) && word[1]))
		return -EINVAL;
	return value;
}

static const char *get_panic_word(unsigned int value)
{
	return value == NMIWATCH_PANIC_AUTO ? "auto" : NULL;
}

static int parse_panic(const char *word)
{
	BUILD_BUG_ON(NMIWATCH_PANIC_NEVER != 0 || NMIWATCH_PANIC_ALWAYS != 1);
	return strcmp(word, "auto") ? parse_bool(word) : NMIWATCH_PANIC_AUTO;
}

static const char *get_source_word(unsigned int value)
{
	static const char * const words[NMIWATCH_SOURCE_NAMED] = {
		[NMIWATCH_SOURCE_AUTO] = "auto",
		[NMIWATCH_SOURCE_APIC] = "apic",
		[NMIWATCH_SOURCE_HPET] = "hpet",
	};

	if (value < NMIWATCH_SOURCE_NAMED)
		return words[value];
	return nmiwatch_sources[value - NMIWATCH_SOURCE_NAMED].name;
}

static int parse_source(const char *word)
{
	unsigned int value;

	for (value = 0; value < NMIWATCH_SOURCE_NAMED + nmiwatch_source_count; value++) {
		if (!strcmp(word, get_source_word(value)))
			return value;
	}
	return -EINVAL;
}

static const struct setting_type bool_type = { parse_bool, NULL, "0 or 1" };
static const struct setting_type panic_type = { parse_panic, get_panic_word, "auto, 0 or 1" };
static const struct setting_type threshold_type = {
	parse_threshold_ms, NULL, "0, or " __stringify(MIN_THRESHOLD_MS) " to " __stringify(MAX_MS)
};

static const struct setting_type warn_type = {
	parse_warn_ms, NULL, "0, or " __stringify(MIN_WARN_MS) " to " __stringify(MAX_MS)
};

static const struct setting_type source_type = {
	parse_source, get_source_word, "auto, apic, hpet or one of: "
};

enum { ENABLED, THRESHOLD_MS, WARN_MS, PANIC, SHADOW, SOURCE, SETTING_COUNT };

static struct setting settings[SETTING_COUNT] = {
	[ENABLED]	= { "enabled", &nmiwatch_settings.enabled, &bool_type },
	[THRESHOLD_MS]	= { "threshold_ms", &nmiwatch_settings.threshold_ms, &threshold_type },
	[WARN_MS]	= { "warn_ms", &nmiwatch_settings.warn_ms, &warn_type },
	[PANIC]		= { "panic", &nmiwatch_settings.panic, &panic_type },
	[SHADOW]	= { "shadow", &nmiwatch_settings.shadow, &bool_type },
	[SOURCE]	= { "source", &nmiwatch_settings.source, &source_type },
};

/* Returns the value, or a negative errno. sysctl.d passes on comments and carriage returns. */
static int setting_parse(const struct setting *setting, const char *text)
{
	char word[TEXT_SIZE] = "";
	size_t length;

	text = skip_spaces(text);
	length = strcspn(text, "#;");
	while (length && isspace(text[length - 1]))
		length--;
	if (length >= sizeof(word))
		return -EINVAL;
	memcpy(word, text, length);
	string_lower(word, word);
	return setting->type->parse(word);
}

static int setting_store(const struct setting *setting, const char *text)
{
	int value = setting_parse(setting, text);
	char names[NMIWATCH_MAX_SOURCES * TEXT_SIZE] = "";

	if (value >= 0)
		return nmiwatch_control_set_setting(setting->value, value);

	if (setting->type == &source_type)
		nmiwatch_sources_format_names(names, sizeof(names));
	pr_warn("%s must be %s%s\n", setting->name, setting->type->choices, names);
	return -EINVAL;
}

static int setting_format(const struct setting *setting, char *text, const char *end)
{
	unsigned int value = READ_ONCE(*setting->value);
	const char *word = setting->type->get_word ? setting->type->get_word(value) : NULL;

	if (word)
		return scnprintf(text, TEXT_SIZE, "%s%s", word, end);
	return scnprintf(text, TEXT_SIZE, "%u%s", value, end);
}

/* @text is NULL for a parameter without a value, which only a boolean accepts. */
static int parameter_set(const char *text, const struct kernel_param *parameter)
{
	return setting_store(parameter->arg, text ?: "1");
}

static int parameter_get(char *text, const struct kernel_param *parameter)
{
	return setting_format(parameter->arg, text, "\n");
}

static const struct kernel_param_ops parameter_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = parameter_set,
	.get = parameter_get,
};

module_param_cb(enabled, &parameter_ops, &settings[ENABLED], 0644);
MODULE_PARM_DESC(enabled, "0 stops detection and restores the stock watchdog (default 1)");
module_param_cb(threshold_ms, &parameter_ops, &settings[THRESHOLD_MS], 0644);
MODULE_PARM_DESC(threshold_ms, "100 to 600000, or 0 to follow kernel.watchdog_thresh (default)");
module_param_cb(warn_ms, &parameter_ops, &settings[WARN_MS], 0644);
MODULE_PARM_DESC(warn_ms, "log and profile stalls this long: 10 to 600000, or 0 for none (default)");
module_param_cb(panic, &parameter_ops, &settings[PANIC], 0644);
MODULE_PARM_DESC(panic, "1 panics at the threshold, 0 never, auto when stock would (default)");
module_param_cb(shadow, &parameter_ops, &settings[SHADOW], 0644);
MODULE_PARM_DESC(shadow, "1 leaves the stock watchdog on and only logs (default 0)");
module_param_cb(source, &parameter_ops, &settings[SOURCE], 0644);
MODULE_PARM_DESC(source, "of the NMI timer: auto (default), hpet, apic for none, or its name");

static int sysctl_access(compat_ctl_table *table, int write, void *buffer, size_t *length,
			 loff_t *position)
{
	char text[TEXT_SIZE];
	struct ctl_table view = { .data = text, .maxlen = sizeof(text) };
	char *input;
	int err;

	if (!write) {
		setting_format(table->data, text, "");
		return proc_dostring(&view, write, buffer, length, position);
	}

	/* As with proc_dointvec(), only the first write to an open file counts. */
	if (*position) {
		*position += *length;
		return 0;
	}
	input = *length < PAGE_SIZE ? compat_dup_sysctl_text(buffer, *length) : NULL;
	if (IS_ERR(input))
		return PTR_ERR(input);
	err = setting_store(table->data, input ?: "");
	kfree(input);
	if (!err)
		*position += *length;
	return err;
}

static struct ctl_table sysctl_table[SETTING_COUNT + 1];
static struct ctl_table_header *sysctl_header;

int nmiwatch_sysctl_init(void)
{
	int i;

	for (i = 0; i < SETTING_COUNT; i++) {
		sysctl_table[i] = (struct ctl_table) {
			.procname = settings[i].name,
			.data = &settings[i],
			.maxlen = TEXT_SIZE,
			.mode = 0644,
			.proc_handler = sysctl_access,
		};
	}
	sysctl_header = compat_register_sysctl("kernel/nmiwatch", sysctl_table, SETTING_COUNT);
	return sysctl_header ? 0 : -ENOMEM;
}

void nmiwatch_sysctl_exit(void)
{
	unregister_sysctl_table(sysctl_header);
}
