// SPDX-License-Identifier: GPL-2.0
/* A sysctl's list of interfaces: names, or beginnings of names that end in '*'. */
#include <linux/ctype.h>

#include "device.h"

#define SEPARATORS	", \t\r\n"

/* Guards every list. */
static DEFINE_SPINLOCK(names_lock);

/* Steps *@list to its next name, and returns that name's length. */
static size_t next_name(const char **list)
{
	*list += strspn(*list, SEPARATORS);
	return strcspn(*list, SEPARATORS);
}

static bool is_valid(const char *list)
{
	for (size_t length; (length = next_name(&list)); list += length) {
		if (length >= IFNAMSIZ)
			return false;
		for (size_t i = 0; i < length; i++)
			if (!isgraph(list[i]) || strchr("/:\"", list[i]) ||
			    (list[i] == '*' && i != length - 1))
				return false;
	}
	return true;
}

/**
 * nfsrdma_interfaces_handler - the ->proc_handler of NFSRDMA_SYSCTL_INTERFACES()
 * @table: its data is a struct nfsrdma_interfaces
 * @write: as for any handler
 * @buffer: likewise
 * @length: likewise
 * @position: likewise
 *
 * Context: Process. May sleep.
 * Return: 0, or -EINVAL for a list that is too long or has an impossible name.
 */
int nfsrdma_interfaces_handler(NFSRDMA_SYSCTL_CONST struct ctl_table *table, int write,
			       void *buffer, size_t *length, loff_t *position)
{
	struct nfsrdma_interfaces *list = table->data, copy;
	struct ctl_table view = { .data = copy.names, .maxlen = sizeof(copy.names) };
	int error;

	if (write && *position + *length >= sizeof(copy.names))
		return -EINVAL;
	spin_lock(&names_lock);
	copy = *list;
	spin_unlock(&names_lock);

	error = proc_dostring(&view, write, buffer, length, position);
	if (error || !write)
		return error;
	if (!is_valid(copy.names))
		return -EINVAL;
	spin_lock(&names_lock);
	*list = copy;
	spin_unlock(&names_lock);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_interfaces_handler);

/**
 * nfsrdma_interfaces_allow - ask whether an interface may be a rail
 * @allowed: a sysctl's list
 * @name: the interface's
 *
 * Context: Process. Does not sleep.
 * Return: true if the list is empty, or matches @name.
 */
bool nfsrdma_interfaces_allow(const struct nfsrdma_interfaces *allowed, const char *name)
{
	const char *list = allowed->names;
	bool found;

	spin_lock(&names_lock);
	found = !next_name(&list);
	for (size_t length; !found && (length = next_name(&list)); list += length)
		found = list[length - 1] == '*' ? !strncmp(name, list, length - 1) :
						  !strncmp(name, list, length) && !name[length];
	spin_unlock(&names_lock);
	return found;
}
EXPORT_SYMBOL_GPL(nfsrdma_interfaces_allow);
