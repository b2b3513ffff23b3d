// SPDX-License-Identifier: GPL-2.0
/* Asks the parser of the kernel's NFS client about a mount option. This mounts nothing. */
#include <errno.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "parser.h"

/*
 * Returns whether the kernel does not know that option, or does not take that @value, which is NULL
 * for a flag. The system calls are made directly, since RHEL 9's libc has no functions for them.
 */
bool parser_rejects(const char *name, const char *value)
{
	int context = syscall(SYS_fsopen, "nfs", FSOPEN_CLOEXEC);
	bool rejects;

	if (context < 0)
		return false;
	rejects = syscall(SYS_fsconfig, context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
			  name, value, 0) &&
		  (errno == EINVAL || errno == ERANGE);
	close(context);
	return rejects;
}
