// SPDX-License-Identifier: GPL-2.0-or-later
/* count-cxx EVENT: counts a loop from C++, and prints the count or the library's message. */
#include <gpmu.h>

#include <memory>

int main(int argc, char **argv)
{
	std::unique_ptr<gpmu_counter, decltype(&gpmu_counter_close)>
		counter(gpmu_counter_open(argc > 1 ? argv[1] : ""), gpmu_counter_close);
	uint64_t before, after;

	if (!counter || gpmu_counter_read(counter.get(), &before, 1) < 0) {
		fprintf(stderr, "%s\n", gpmu_error_message());
		return 1;
	}
	for (int i = 0; i < 1000000; i++)
		__asm__ volatile("");
	if (gpmu_counter_read(counter.get(), &after, 1))
		return 2;
	printf("%ju %s\n", static_cast<uintmax_t>(after - before),
	       gpmu_backend_name(gpmu_set_backend(gpmu_counter_set(counter.get()))));
	return 0;
}
