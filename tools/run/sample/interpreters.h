/* Which of the measured processes run an interpreter whose frames can be read. */
#pragma once

#include "events/symbol/python/reader.h"
#include "tools/run/session.h"
#include "tools/source/script_looks.h"

typedef struct {
    PythonProcess process;
    bool is_readable; /* else only its lock is known */
    /* Each belongs to one thread: the first to the main one, the others by CPU number. */
    GPtrArray *readers;
} Interpreter;

typedef struct Interpreters Interpreters;

/* Tells `looks` whom it follows, and the recording whom it cannot. */
Interpreters *interpreters_new(Session *session, ScriptLooks *looks);
void interpreters_free(Interpreters *interpreters);
/* A mapping, fork, exec or exit. */
void interpreters_see(Interpreters *interpreters, const Record *record);
/* For the main thread: the process's, or NULL. Looks into one of which no record has told. */
Interpreter *interpreters_find(Interpreters *interpreters, int pid);
/* For other threads: the same, if it is known and readable. Release it. */
Interpreter *interpreters_hold(Interpreters *interpreters, int pid);
void interpreter_release(Interpreter *interpreter);
/* `cpu` is -1 for the main thread. */
PythonReader *interpreter_reader(Interpreter *interpreter, int cpu);
