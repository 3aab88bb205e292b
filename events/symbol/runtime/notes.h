#pragma once

/* What a report says of how some code was named. Each is interned or a literal, or NULL. */
typedef struct {
    const char *runtime;  /* "jvm", "node" or "go" */
    const char *named_by; /* where the names came from */
    const char *lack;     /* why names or lines are missing, where they are */
    const char *remedy;
} NamingNotes;
