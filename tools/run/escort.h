/*
 * Holds each task of the command for a moment as it is born, execs and exits, with ptrace. Should
 * perfset die, the kernel lets them all go on.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { TASK_BORN, TASK_EXECS, TASK_EXITS } TaskEvent;

/* The task is stopped meanwhile. One that exits still has its memory. */
typedef void EscortHook(void *data, TaskEvent event, int pid, int tid);

typedef struct Escort Escort;

/* NULL, with errno set, if the process may not be traced. */
Escort *escort_new(int pid, EscortHook *hook, void *data);
/* Lets go of the tasks that are left. */
void escort_free(Escort *escort);

/* Deals with a task that wait() shows as trapped. With a NULL escort, lets go of it. */
void escort_resume(Escort *escort, int tid);
/* For a task that wait() shows as dead: whether that is only because it was being escorted. */
bool escort_forget(Escort *escort, int tid);
