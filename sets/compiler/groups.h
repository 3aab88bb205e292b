/* Forms the counter groups of the core PMUs, and on a live machine tries that each one runs. */
#pragma once

#include "sets/compiler/bind.h"

typedef struct {
    GPtrArray *events; /* of one core PMU, leader first */
    GPtrArray *seats;  /* for each, the name of its counter or NULL */
} Group;

/* The Groups for the binding's metrics. The array frees them. */
GPtrArray *groups_form(const Binding *binding, const Expander *expander);
