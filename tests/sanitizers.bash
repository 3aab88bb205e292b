# The settings of every instrumented process: for tests/run and tests/fuzz/run.
# shellcheck shell=bash

# GLib's complaints abort, and its allocator hides nothing.
export G_DEBUG=fatal-warnings G_SLICE=always-malloc
# Checking strstr makes g_strsplit quadratic.
export ASAN_OPTIONS=detect_leaks=1:handle_abort=1:handle_sigtrap=1:handle_sigill=1:intercept_strstr=0:${ASAN_OPTIONS:-}
export LSAN_OPTIONS=print_suppressions=0
export UBSAN_OPTIONS=print_stacktrace=1
