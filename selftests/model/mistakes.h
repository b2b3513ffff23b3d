/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MISTAKES_H
#define MISTAKES_H

int mistake_is(const char *name);

#endif /* MISTAKES_H */
