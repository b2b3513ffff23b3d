/* SPDX-License-Identifier: GPL-2.0 */
/* What this host has of nvidia-fs, the provider of GPU memory. */
#ifndef GPU_H
#define GPU_H

#include "util/text.h"

#define GPU_DRIVER	"nvidia_fs"

/* Returns none, refused, registered or idle, or an empty word if our client is not loaded. */
static inline struct strbuf gpu_provider_state(void)
{
	return read_first_line("/sys/module/xprtrdma/parameters/gpu_provider");
}

#endif /* GPU_H */
