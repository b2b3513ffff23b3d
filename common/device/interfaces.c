// SPDX-License-Identifier: GPL-2.0
/*
 * A sysctl's list of interfaces: names, or beginnings of names that end in '*'. One that begins
 * with '!' excludes the interfaces that it matches.
 */
#include <linux/ctype.h>

#include "device.h"

/* This lock guards the names in every list of interfaces. */
static DEFINE_SPINLOCK(names_lock);

/* Steps *@list to its next name, and returns that name's length. */
static size_t next_name(const char **list)
{
	*list += strspn(*list, NFSRDMA_INTERFACES_SEPARATORS);
	return strcspn(*list, NFSRDMA_INTERFACES_SEPARATORS);
}

static bool is_valid(const char *list)
{
	for (size_t length; (length = next_name(&list)); list += length) {
		if (length - (*list == '!') >= IFNAMSIZ || (*list == '!' && length == 1))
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
 * @write: whether the sysctl is being written
 * @buffer: the user's text, or the room for it
 * @length: the size of @buffer, and afterwards the number of bytes used
 * @position: the offset in the sysctl's file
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

static bool matches(const char *pattern, size_t length, const char *name)
{
	if (pattern[length - 1] == '*')
		return !strncmp(name, pattern, length - 1);
	return !strncmp(name, pattern, length) && !name[length];
}

/**
 * nfsrdma_interfaces_allow - ask whether an interface may be a rail
 * @allowed: a sysctl's list
 * @name: the interface's
 *
 * Context: Process. Does not sleep.
 * Return: true if the list does not exclude @name, and either includes it or includes nothing.
 */
bool nfsrdma_interfaces_allow(const struct nfsrdma_interfaces *allowed, const char *name)
{
	const char *list = allowed->names;
	bool includes_any = false, included = false, excluded = false;

	spin_lock(&names_lock);
	for (size_t length; (length = next_name(&list)); list += length) {
		if (*list == '!') {
			excluded |= matches(list + 1, length - 1, name);
		} else {
			includes_any = true;
			included |= matches(list, length, name);
		}
	}
	spin_unlock(&names_lock);
	return !excluded && (included || !includes_any);
}
EXPORT_SYMBOL_GPL(nfsrdma_interfaces_allow);
