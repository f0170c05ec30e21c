// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "message.h"
#include "output.h"

const char *host_name(void)
{
	static struct utsname names;

	if (!names.sysname[0])
		uname(&names);
	return names.nodename;
}

/* @text follows a "%q". Returns what follows the closing brace, or NULL after a message. */
static const char *expand_variable(FILE *name, const char *text, const char *pattern)
{
	const char *end = strchr(text, '}');
	const char *value;
	char *variable;

	if (*text != '{' || !end || end == text + 1) {
		message("-o %s: %%q needs a variable; write it like %%q{PMI_RANK}", pattern);
		return NULL;
	}
	variable = xasprintf("%.*s", (int)(end - text - 1), text + 1);
	value = getenv(variable);
	if (value)
		fputs(value, name);
	else
		message("-o %s: %s is not set; export it, or use %%h and %%p", pattern, variable);
	free(variable);
	return value ? end + 1 : NULL;
}

char *output_expand(const char *pattern)
{
	const char *p = pattern;
	char *result;
	size_t size;
	FILE *name = open_memstream(&result, &size);

	if (!name)
		die("out of memory");
	while (p && *p) {
		/* perf takes any name as it is, so a lone % stands for itself. */
		if (*p != '%' || !p[1] || !strchr("hpq%", p[1])) {
			fputc(*p++, name);
			continue;
		}
		p += 2;
		if (p[-1] == 'h')
			fputs(host_name(), name);
		else if (p[-1] == 'p')
			fprintf(name, "%d", getpid());
		else if (p[-1] == 'q')
			p = expand_variable(name, p, pattern);
		else
			fputc('%', name);
	}
	if (fclose(name))
		die("out of memory");
	if (p)
		return result;
	free(result);
	return NULL;
}

FILE *output_open(const char *pattern, bool append)
{
	char *path;
	FILE *file;

	if (!strcmp(pattern, "-"))
		return stdout;
	path = output_expand(pattern);
	if (!path)
		exit(EXIT_REFUSED);
	file = fopen(path, append ? "ae" : "we");
	if (!file)
		die("cannot write to '%s': %m", path);
	free(path);
	return file;
}

static bool report_loss(void)
{
	static bool reported;

	/* Whoever closes a pipe has had enough, and needs no telling. */
	if (!reported && errno != EPIPE)
		message("cannot write the output: %m");
	reported = true;
	return false;
}

bool output_flush(FILE *file)
{
	return (!fflush(file) && !ferror(file)) || report_loss();
}

bool output_close(FILE *file)
{
	const bool written = output_flush(file);

	return (file == stdout || !fclose(file) || report_loss()) && written;
}
