/* Where a release of CPython keeps what is read of it, on 64-bit Linux. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets are named after their structure. Those marked optional are 0 where there is none. */
typedef struct {
    unsigned minor;
    bool is_free_threaded;
    unsigned runtime_interpreters;
    unsigned interpreter_next, interpreter_threads, interpreter_size /* optional */;
    unsigned interpreter_collector, collector_is_busy;
    unsigned thread_next, thread_interpreter, thread_pthread;
    unsigned thread_tid, thread_frame, thread_cframe; /* optional */
    unsigned cframe_previous, cframe_frame;
    unsigned frame_previous, frame_code, frame_instruction, frame_owner;
    unsigned frame_copy, code_copies; /* optional: each thread runs its own copy of the bytecode */
    unsigned code_file, code_name, code_lines, code_first_line, code_instructions;
    unsigned object_size, object_type, type_name;
    unsigned bytes_size, bytes_data;
    unsigned string_state, string_length, ascii_string_size;
} PythonLayout;

/* `version` is as sys.hexversion. From 3.13 on, the offsets come from the table with which
 * _PyRuntime starts. False if the release is not known, or the table makes no sense. */
bool python_layout(PythonLayout *layout, uint32_t version, const uint8_t *table, size_t size);
/* The version in such a table, or 0. */
uint32_t python_table_version(const uint8_t *table, size_t size);
