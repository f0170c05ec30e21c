// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * scrape-cost PORT N: scrapes the loopback N times. Prints the least that one scrape cost the whole
 * emulated guest, in instructions and in PMU accesses, and the size of the last answer.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vm/model/stats.h"

static size_t scrape(uint16_t port)
{
	static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
	static char answer[1 << 20];
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	size_t total = 0;
	ssize_t size;

	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    write(fd, request, strlen(request)) < 0)
		err(1, "port %u", port);
	while ((size = read(fd, answer, sizeof(answer))) > 0) {
		if (!total && memcmp(answer + strlen("HTTP/1.1 "), "200", 3) != 0)
			errx(1, "%.40s", answer);
		total += size;
	}
	if (size < 0 || !total)
		errx(1, "the answer was cut short");
	close(fd);
	return total;
}

static uint64_t instructions(void)
{
	return vpmu_tally(ST_INSN_OS).all + vpmu_tally(ST_INSN_USR).all;
}

static uint64_t accesses(void)
{
	return vpmu_tally(ST_RDMSR).all + vpmu_tally(ST_WRMSR).all + vpmu_tally(ST_RDPMC).all;
}

static void keep_least(uint64_t *least, uint64_t value)
{
	if (value < *least)
		*least = value;
}

int main(int argc, char **argv)
{
	uint64_t least_instructions = UINT64_MAX, least_accesses = UINT64_MAX;
	size_t size = 0;

	if (argc != 3)
		errx(2, "usage: scrape-cost PORT N");
	for (unsigned long left = strtoul(argv[2], NULL, 10); left; left--) {
		const uint64_t first_access = accesses(), first_instruction = instructions();

		size = scrape(strtoul(argv[1], NULL, 10));
		keep_least(&least_instructions, instructions() - first_instruction);
		keep_least(&least_accesses, accesses() - first_access);
	}
	printf("%" PRIu64 " %" PRIu64 " %zu\n", least_instructions, least_accesses, size);
	return 0;
}
