// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gpmu-top's sensor protocol: whatever a client sends, the last thing that it sees is a prompt.
 *
 * seed: monitors
 * seed: cpu0/ipc?
 * seed: socket0/imc1/ipc
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "print.h"

const char tool_name[] = "fuzz";

static bool no_refresh(void *context)
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct column ipc = { "ipc", "IPC", "", "", FORMAT_RATIO, 0 };
	static struct table table;
	char *answers;
	size_t length;
	FILE *in = fmemopen((void *)data, size, "r"), *out = open_memstream(&answers, &length);

	table_add_column(&table, &ipc);
	table_add(&table, &(struct row_place){ SCOPE_CPU, NULL, 0, 0 }, 0, 1);
	table_add(&table, &(struct row_place){ SCOPE_DEVICE, "imc", 1, 0 }, 0, 1);
	assert(sensor_serve(in, out, &table, no_refresh, NULL));
	fclose(in);
	fclose(out);
	assert(!strcmp(answers + length - strlen("ksysguardd> "), "ksysguardd> "));
	free(answers);
	table_free(&table);
	return 0;
}
