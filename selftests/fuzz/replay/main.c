// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Feeds a fuzz target its seeds, and the same damaged copies of them at every run. Unlike libFuzzer
 * it needs no instrumented build of the code under test.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_SIZE = 4096,
	SHORT_SIZE = 128,
	COPIES = 2000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* In a block of its exact size, so that AddressSanitizer sees the C library read past it. */
static void feed(const uint8_t *data, size_t size)
{
	uint8_t *copy = malloc(size ?: 1);

	if (!copy)
		err(1, "malloc");
	LLVMFuzzerTestOneInput(memcpy(copy, data, size), size);
	free(copy);
}

static void feed_with_damage(const uint8_t *seed, size_t size, int copies)
{
	feed(seed, size);
	while (size && copies--) {
		uint8_t data[MAX_SIZE];

		memcpy(data, seed, size);
		for (long edits = random() % 4; edits >= 0; edits--) {
			const uint8_t byte = random() % 2 ? seed[random() % size] : random();

			data[random() % size] = byte;
		}
		feed(data, random() % 2 ? size : random() % size);
	}
}

int main(int argc, char **argv)
{
	static uint8_t seed[MAX_SIZE];

	feed_with_damage(seed, SHORT_SIZE, COPIES / argc);
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "re");

		if (!file)
			err(1, "%s", argv[i]);
		feed_with_damage(seed, fread(seed, 1, sizeof(seed), file), COPIES / argc);
		fclose(file);
	}
	return 0;
}
