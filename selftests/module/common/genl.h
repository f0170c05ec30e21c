/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The generic-netlink family, and the account that a listener keeps of its alerts. */
#ifndef COMMON_GENL_H
#define COMMON_GENL_H

#include <netlink/genl/genl.h>

#include "set.h"

#define MAX_ATTRIBUTE 31

struct message {
	uint16_t type; /* the family, NLMSG_ERROR or NLMSG_DONE */
	uint8_t cmd;
	int error;
	const char *error_text; /* of an extended ACK */
	struct nlmsghdr *header;
	struct nlattr *attr[MAX_ATTRIBUTE + 1];
};

struct account {
	uint64_t alerts;
	uint64_t clears;
	uint64_t crossings[GPMU_MAX_EVENTS]; /* by the event's index */
	uint64_t seq; /* the last one seen */
	uint64_t missed; /* sequence numbers that were skipped */
};

int family_id(void);
/* A bound socket. Root's has room for every alert of a test. */
int listener(void);
int try_join_alerts(int socket);
int observer(void);
void shrink(int socket);

struct nl_msg *request(uint8_t cmd, int flags);
/* Sends and frees the request. */
void send_request(int socket, struct nl_msg *msg);
/* Never waits. The message lasts until the next call, and one socket has to be read at a time. */
bool receive(int socket, struct message *message);
struct message next_message(int socket);
struct message get_status(void);
struct message get_set(uint64_t id);

/* The attribute has to be there, and of that width. */
uint32_t attr_u32(struct nlattr *const *attr, int type);
uint64_t attr_u64(struct nlattr *const *attr, int type);
bool attr_is(struct nlattr *const *attr, int type, const char *bytes);

/* Books what is queued. */
void drain(int socket, struct account *account);
/*
 * Stops the set, drains its socket, and checks that the rows, the module's account and the
 * listener's agree. Returns the crossings that were lost.
 */
uint64_t settle(const struct set *set, int socket, struct account *account);

#endif
