/* SPDX-License-Identifier: GPL-2.0 */
/* Commands to one of the modules, over generic netlink. See <uapi/nfsrdma/netlink.h>. */
#ifndef GENL_H
#define GENL_H

#include <libmnl/libmnl.h>

#include <nfsrdma/proto/portable.h>

struct genl {
	struct mnl_socket *socket;
	u16 family;
};

bool genl_open(struct genl *genl);
bool genl_find(struct genl *genl, const char *family);
struct nlmsghdr *genl_begin(const struct genl *genl, void *buffer, u8 command);
bool genl_send(const struct genl *genl, const struct nlmsghdr *message);

#endif /* GENL_H */
