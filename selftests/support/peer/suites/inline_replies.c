// SPDX-License-Identifier: GPL-2.0
/* A server that sends inline what has to land in a GPU's memory. It needs gpu_standin. */
#include "responder.h"

/* Without the attributes, a few bytes of data fit the room for the head of the Reply. */
static const struct reply_case cases[] = {
	{ "gpu-data-inline", { do_failing_gpu_read, 801 }, .ignores_write_chunk = true,
	  .logging = LOGS_ONE_LINE_AT_MOST },
	{ "gpu-data-in-the-head", { do_failing_gpu_read, 9 }, .ignores_write_chunk = true,
	  .omits_attributes = true },
};

static void run(size_t index)
{
	run_reply_case(&cases[index]);
}

const struct suite inline_replies = SUITE("inline-replies");
