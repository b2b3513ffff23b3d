/* SPDX-License-Identifier: GPL-2.0 */
/* A terminal that is redrawn in place or, for a pipe, frames one after another. */
#ifndef SCREEN_H
#define SCREEN_H

#include <nfsrdma/proto/portable.h>

struct screen {
	int columns;
	int rows;
	int used_rows;
};

enum screen_event { SCREEN_TIME_UP, SCREEN_REDRAW, SCREEN_QUIT };

bool screen_open(void);
void screen_close(void);
enum screen_event screen_wait(double deadline);

struct screen screen_begin_frame(void);
void screen_add_line(struct screen *screen, const char *text);
void screen_end_frame(void);

#endif /* SCREEN_H */
