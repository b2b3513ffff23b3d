/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Defines one stand-in of imports.c. The names vary between kernels, so each
 * reference is weak, and no prototype is used: a stand-in passes on eight
 * machine words, which covers the integer and pointer arguments of them all.
 */
#ifndef RDMA_SHIM_IMPORTS_H
#define RDMA_SHIM_IMPORTS_H

#include "shim.h"

#define EIGHT_WORDS(function) \
	function(long a, long b, long c, long d, long e, long f, long g, long h)

#define IMPORT_UNLESS(name, failure, spared)					\
	long __weak EIGHT_WORDS(real_##name) __asm__(#name);			\
	extern long EIGHT_WORDS(shim_import_##name);				\
	long EIGHT_WORDS(shim_import_##name)					\
	{									\
		if (!(spared) && shim_should_fail(#name))			\
			return failure;						\
		return real_##name(a, b, c, d, e, f, g, h);			\
	}									\
	EXPORT_SYMBOL_GPL(shim_import_##name)

#define IMPORT(name, failure) IMPORT_UNLESS(name, failure, false)

/* For a kmalloc() whose second argument may forbid it to fail. */
#define IMPORT_KMALLOC(name) IMPORT_UNLESS(name, 0, b & (__force long)__GFP_NOFAIL)

#endif
