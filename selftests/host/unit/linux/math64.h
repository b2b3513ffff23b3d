/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the kernel's header, with as much as the client's portable files use. */
#define div64_u64(dividend, divisor)	((u64)(dividend) / (u64)(divisor))
