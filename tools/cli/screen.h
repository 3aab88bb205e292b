/*
 * The process that draws the live monitor and passes the command's output on. Being apart from
 * perfset, it holds up no collection when the terminal is slow, and clears up however perfset ends.
 */
#pragma once

#include <glib.h>

/* Ends the scrolling region and erases what is below the cursor's line. The cursor stays. */
#define SCREEN_ERASE "\0337\033[r\0338\033D\0337\033[m\r\033[J\0338\033[A"

/*
 * Shows each Frame that arrives on `frames`, while the process group `job` is in the foreground.
 * When they end, it clears up and answers with a byte. `output` is the master of a pseudo-terminal;
 * it returns when that has ended too.
 */
void screen_serve(int terminal, int frames, int output, pid_t job);
