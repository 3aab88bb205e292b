/* A virtual machine whose own records tell what its frames are, and where their callers' lie. */
#pragma once

#include "events/base/bytes.h"
#include "events/symbol/elf/frame.h"
#include "events/symbol/runtime/notes.h"
#include "events/symbol/runtime/remote.h"

typedef struct {
    uint64_t pc, sp, fp; /* each 0 if unknown */
} VmRegisters;

typedef struct {
    Bytes stack;
    uint64_t stack_start;
    VmRegisters at;
    uint64_t link;               /* on arm64, if it is known */
    bool is_call;                /* the pc is a return address */
    bool is_generated;           /* else it is in the machine's own file */
    bool is_called_by_generated; /* the pc of vm_frameless_caller() is in generated code */
} VmPosition;

typedef struct {
    unsigned site;      /* 0 if the pc is to be named as any other */
    bool is_helper;     /* the pc is so too, and has no frame: the site is its caller */
    VmRegisters caller; /* if its pc is not 0 */
    bool has_record;    /* failing that, the frame pointer leads to the caller */
    bool is_past_copy;
} VmFrame;

typedef struct Vm Vm;

/* Each kind of machine begins with one of these. */
struct Vm {
    /* False if it knows nothing of the position. */
    bool (*read_frame)(Vm *vm, const VmPosition *position, VmFrame *frame);
    void (*clear)(Vm *vm);
    Remote *memory;
    NamingNotes notes;  /* `named_by` is set once anything has been read */
    unsigned lack_lead; /* by how many samples that lack is ahead of the others */
    GPtrArray *sites;   /* GBytes of SourceFrame */
    GHashTable *site_numbers;
};

/* Takes the memory. */
void vm_init(Vm *vm, Remote *memory);
/* Keeps only the sites and the notes. */
void vm_finish(Vm *vm);
void vm_free(Vm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vm, vm_free)

/* The number, from 1, of these frames, innermost first. Their strings must be interned. */
unsigned vm_site(Vm *vm, const SourceFrame *frames, size_t count);
/* For code that is no function of the program's language. */
unsigned vm_stub_site(Vm *vm, const char *name);
size_t vm_frames_at(const Vm *vm, uint64_t site, SourceFrame *frames);
/* Takes the text, which may be NULL or any bytes, and gives it interned as UTF-8. */
const char *vm_intern(char *text);

/* For each sample that gets no line. The notes keep the cause of most of them. */
void vm_note_lack(Vm *vm, const NamingNotes *cause);
/* Notes why its tables cannot be read. `otherwise` says how to get names without them. */
void vm_note_failure(Vm *vm, const char *otherwise);

/* The caller of code that has put nothing on the stack. */
VmRegisters vm_frameless_caller(const VmPosition *position);

static inline bool vm_is_past_copy(const VmPosition *position, uint64_t address)
{
    return address >= position->stack_start &&
           address - position->stack_start + sizeof(uint64_t) > bytes_left(&position->stack);
}

/* 0 if it is outside the copy. */
static inline uint64_t vm_stack_word(const VmPosition *position, uint64_t address)
{
    Bytes rest = bytes_from(position->stack, address - position->stack_start);
    return bytes_u64(&rest);
}
