// SPDX-License-Identifier: GPL-2.0-or-later
/* The library's decoders of netlink messages. The input follows the netlink header. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include <linux/netlink.h>

#include "module/netlink.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool ends(const char name[GPMU_NAME_SIZE])
{
	return memchr(name, '\0', GPMU_NAME_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlmsghdr *message = malloc(NLMSG_LENGTH(size));
	struct gpmu_status status;
	struct gpmu_holder holder;
	struct gpmu_alert alert;
	bool has_seq;

	*message = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size) };
	memcpy(NLMSG_DATA(message), data, size);

	if (!gpmu_decode_alert(message, &alert))
		assert(alert.seq && ends(alert.comm) && ends(alert.event.name));
	if (!gpmu_decode_status(message, &status, &has_seq))
		assert(ends(status.version) && ends(status.platform) && (has_seq || !status.seq));
	if (!gpmu_decode_holder(message, &holder)) {
		assert(ends(holder.comm) && (!holder.cpus || strlen(holder.cpus) < size));
		for (size_t i = 0; i < holder.nr_events; i++)
			assert(ends(holder.events[i].name));
		gpmu_holder_release(&holder);
	}
	free(message);
	return 0;
}
