// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What arrives on gpmu-read's --control descriptor. Whatever came before, a whole line is obeyed.
 *
 * seed: enable
 */
#include <assert.h>
#include <limits.h>
#include <stdint.h>
#include <unistd.h>

#include "control.h"
#include "message.h"

const char tool_name[] = "fuzz";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char ending[] = "\ndisable\n";
	struct control control = { .ack_fd = -1 };
	enum request last = REQUEST_NONE;
	int ends[2];

	if (size > PIPE_BUF - sizeof(ending) || pipe(ends))
		return -1;
	assert(write(ends[1], data, size) == (ssize_t)size);
	assert(write(ends[1], ending, sizeof(ending)) == sizeof(ending));
	close(ends[1]);

	for (control.fd = ends[0]; control.fd >= 0;) {
		const enum request request = control_next(&control);

		if (request != REQUEST_NONE)
			last = request;
	}
	assert(last == REQUEST_DISABLE);
	close(ends[0]);
	return 0;
}
