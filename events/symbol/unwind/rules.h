/* How to find the caller from each code address: libdw's CFI, compiled once and cached. */
#pragma once

#include "events/symbol/space/module.h"

#include <elfutils/libdw.h>

typedef struct Rules Rules;

typedef enum {
    RULE_STEP,     /* follow the places below */
    RULE_NO_CFI,   /* only the frame pointer can help */
    RULE_SIGNAL,   /* the kernel saved the interrupted registers */
    RULE_ENTRY,    /* the thread began here */
    RULE_PLANTED,  /* a coroutine began above this return address, which follows no call */
    RULE_UNUSABLE, /* there is CFI, but not of a kind we can follow */
} RuleKind;

typedef enum {
    PLACE_UNCHANGED,
    PLACE_SAVED,      /* in memory, at CFA + offset */
    PLACE_REGISTER,   /* a register's value + offset */
    PLACE_EXPRESSION, /* `offset` is an index for rules_expression() */
    PLACE_UNKNOWN,
} PlaceKind;

typedef struct {
    uint8_t kind;
    uint8_t number;
    int32_t offset;
} RegisterRule;

typedef struct {
    RuleKind kind;
    RegisterRule cfa; /* the canonical frame address: the caller's stack pointer */
    RegisterRule return_address;
    RegisterRule frame_pointer;
    RegisterRule base;
} Rule;

typedef struct {
    const Dwarf_Op *operations;
    size_t count;
} Expression;

/* Never NULL; lasts until the next call. `is_call` says that the address is a return address
 * minus one. */
const Rule *rules_find(Frame frame, bool is_call);
Expression rules_expression(const Module *module, RegisterRule place);
/* The rule at any function's first instruction. */
const Rule *rule_at_function_start(void);
