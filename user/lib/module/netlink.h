/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The library's side of the generic-netlink family. */
#ifndef GPMU_NETLINK_H
#define GPMU_NETLINK_H

#include "internal.h"

struct nl_sock;
struct nlattr;
struct nlmsghdr;

/* The numbers that the kernel gave the module. Each load gets a new @id. */
struct gpmu_family {
	int id;
	int group;
};

/* A bound, close-on-exec socket. */
struct nl_sock *gpmu_netlink_open(void);

/* Fails with GPMU_ERROR_NO_MODULE, naming @purpose, if the module is not loaded. */
int gpmu_netlink_resolve(struct nl_sock *sock, const char *purpose, struct gpmu_family *family);

/* Sends a request that has no attribute, and passes each reply to @parse until that fails. */
int gpmu_netlink_request(struct nl_sock *sock, const struct gpmu_family *family, uint8_t command,
			 int flags, int (*parse)(struct nlmsghdr *reply, void *data), void *data);

/* Says that the module is needed for @purpose, and is absent or closed to the user. */
int gpmu_fail_module(int code, const char *purpose);

/* For one of libnl's error codes. */
int gpmu_netlink_fail(int error);

/*
 * Messages into structures. Attributes that a later module adds are skipped. Each fills all of its
 * structure, and fails with EBADMSG if the message is malformed.
 */
int gpmu_decode_alert(struct nlmsghdr *message, struct gpmu_alert *alert);
int gpmu_decode_status(struct nlmsghdr *message, struct gpmu_status *status, bool *has_seq);
int gpmu_decode_holder(struct nlmsghdr *message, struct gpmu_holder *holder);
void gpmu_holder_release(struct gpmu_holder *holder);

/* The stream of a set that is being made, whose descriptor goes to GPMU_IOC_CREATE. */
struct gpmu_alerts *gpmu_alerts_open_owner(struct gpmu_set *set);

#endif
