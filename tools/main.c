// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl's command line. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "host.h"

#define EXIT_USAGE 2

struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *accepted_options;	/* their values in long_options */
	const char *summary;
};

static const struct command commands[] = {
	{ "status", status_run, "j", "show the state, the source and the statistics" },
	{ "check", check_run, "j", "exit 0 if the host is watched; else print the cause and fix" },
	{ "selftest", selftest_run, "", "verify that every NMI arrives, without a stall (root)" },
	{ "metrics", metrics_run, "o", "print Prometheus metrics" },
	{ "incidents", incidents_run, "jp", "print the recorded reports (root)" },
	{ "stalls", stalls_run, "jfR", "print the stacks of stalls, and the histogram (root)" },
	{ "report", report_run, "", "describe the hardware and the sources, for a bug report" },
};

static const struct option long_options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "previous-boot", no_argument, NULL, 'p' },
	{ "folded", no_argument, NULL, 'f' },
	{ "reset", no_argument, NULL, 'R' },
	{ "root", required_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static int print_help(void)
{
	puts("Usage: nmiwatchctl [OPTION]... COMMAND\n"
	     "Inspect the nmiwatch hard-lockup detector.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s %s\n", commands[i].name, commands[i].summary);
	puts("\nOptions:\n"
	     "  -j, --json           status, check, incidents, stalls: print JSON\n"
	     "  -o, --output FILE    metrics: replace FILE atomically instead of printing\n"
	     "      --previous-boot  incidents: read pstore and the journal\n"
	     "      --folded         stalls: print the input of flame-graph tools\n"
	     "      --reset          stalls: clear the stacks and the histogram\n"
	     "      --root DIR       look for the host's files under DIR\n"
	     "  -h, --help           show this help\n"
	     "  -V, --version        show the version");
	return EXIT_SUCCESS;
}

/* @message is NULL if getopt has already printed one. */
static int print_usage_error(const char *message)
{
	if (message)
		warnx("%s", message);
	fputs("Try 'nmiwatchctl --help'.\n", stderr);
	return EXIT_USAGE;
}

static int dispatch_command(const char *name, const struct options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *accepted = commands[i].accepted_options;

		if (!streq(name, commands[i].name))
			continue;
		if (options->json && !strchr(accepted, 'j'))
			return print_usage_error(format("%s does not take --json", name));
		if (options->output_path && !strchr(accepted, 'o'))
			return print_usage_error(format("%s does not take --output", name));
		if (options->previous_boot && !strchr(accepted, 'p'))
			return print_usage_error(format("%s does not take --previous-boot", name));
		if (options->folded && !strchr(accepted, 'f'))
			return print_usage_error(format("%s does not take --folded", name));
		if (options->reset && !strchr(accepted, 'R'))
			return print_usage_error(format("%s does not take --reset", name));
		if (options->json + options->folded + options->reset > 1)
			return print_usage_error("--json, --folded and --reset exclude each other");
		return commands[i].run(options);
	}
	return print_usage_error(format("unknown command '%s'", name));
}

static int run_command_line(int argc, char **argv)
{
	struct options options = {};
	int option;

	while ((option = getopt_long(argc, argv, "jo:hV", long_options, NULL)) != -1) {
		switch (option) {
		case 'j':
			options.json = true;
			break;
		case 'o':
			options.output_path = optarg;
			break;
		case 'p':
			options.previous_boot = true;
			break;
		case 'f':
			options.folded = true;
			break;
		case 'R':
			options.reset = true;
			break;
		case 'r':
			host_set_root(optarg);
			break;
		case 'h':
			return print_help();
		case 'V':
			puts("nmiwatchctl " VERSION);
			return EXIT_SUCCESS;
		default:
			return print_usage_error(NULL);
		}
	}
	if (optind == argc)
		return print_usage_error("no command given");
	if (optind + 1 < argc)
		return print_usage_error(format("unexpected argument '%s'", argv[optind + 1]));
	return dispatch_command(argv[optind], &options);
}

int main(int argc, char **argv)
{
	int status = run_command_line(argc, argv);

	if (ferror(stdout) || fclose(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return status;
}
