/* The objects in V8's heap, by the constants that Node exports for debuggers. An object is given by
 * its tagged pointer, and any number may be passed as one. */
#pragma once

#include "events/base/bytes.h"
#include "events/symbol/elf/extent.h"
#include "events/symbol/runtime/remote.h"

#define V8_EXPORT_PREFIX "v8dbg_"
#define V8_BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

/* Each with its value where it is not exported, or V8_NEEDED, and how its names have begun. */
enum { V8_NEEDED = -1 };
#define V8_CONSTANTS(X)                                                         \
    X(tagged_size, V8_NEEDED, "TaggedSize=")                                    \
    X(map_type, V8_NEEDED, "class_Map__instance_type__")                        \
    X(first_nonstring, V8_NEEDED, "FirstNonstringType=")                        \
    X(type_shared, V8_NEEDED, "type_SharedFunctionInfo__")                      \
    X(type_oddball, V8_NEEDED, "type_Oddball__")                                \
    X(type_script, V8_NEEDED, "type_Script__")                                  \
    X(type_scope, V8_NEEDED, "type_ScopeInfo__")                                \
    X(type_bytecodes, V8_NEEDED, "type_BytecodeArray__")                        \
    X(type_code, V8_NEEDED, "type_Code__")                                      \
    X(type_stream, 0, "type_InstructionStream__")                               \
    X(type_bytes, V8_NEEDED, "type_ByteArray__")                                \
    X(type_trusted_bytes, 0, "type_TrustedByteArray__")                         \
    X(function_shared, V8_NEEDED, "class_JSFunction__shared__")                 \
    X(shared_name, V8_NEEDED, "class_SharedFunctionInfo__name_or_scope_info__") \
    X(shared_script, V8_NEEDED, "class_SharedFunctionInfo__script__",           \
      "class_SharedFunctionInfo__script_or_debug_info__")                       \
    X(script_name, V8_NEEDED, "class_Script__name__")                           \
    X(script_source, V8_NEEDED, "class_Script__source__")                       \
    X(scope_variables, V8_NEEDED, "scopeinfo_idx_first_vars=")                  \
    X(scope_variable_count, V8_NEEDED, "scopeinfo_idx_ncontextlocals=")         \
    X(string_length, V8_NEEDED, "class_String__length__")                       \
    X(string_body, V8_NEEDED, "class_SeqOneByteString__chars__")                \
    X(bytecodes_data, V8_NEEDED, "class_BytecodeArray__data__")                 \
    X(bytecodes_wrapper, 0, "class_BytecodeArray__wrapper__")                   \
    X(instructions, V8_NEEDED, "class_InstructionStream__instruction_start__",  \
      "class_Code__instruction_start__uintptr_t")                               \
    X(code_wrapper, 0, "class_Code__wrapper__")                                 \
    X(code_flags, 48, "class_Code__flags__")                                    \
    X(code_size, 56, "class_Code__instruction_size__")                          \
    X(deoptimization_literals, 2, "DeoptimizationDataLiteralArrayIndex=")       \
    X(deoptimization_shared, 6, "DeoptimizationDataSharedFunctionInfoIndex=",   \
      "DeoptimizationDataWrappedSharedFunctionInfoIndex=")                      \
    X(deoptimization_inlinings, 7, "DeoptimizationDataInliningPositionsIndex=") \
    X(frame_marker, V8_NEEDED, "off_fp_context=")                               \
    X(frame_function, V8_NEEDED, "off_fp_function=")                            \
    X(frame_bytecodes, V8_NEEDED, "off_fp_bytecode_array=")                     \
    X(frame_bytecode_offset, V8_NEEDED, "off_fp_bytecode_offset=")

typedef struct {
    Remote *memory;
#define AS_MEMBER(name, ...) int64_t name;
    V8_CONSTANTS(AS_MEMBER)
#undef AS_MEMBER
    Extent
        bytecode_sizes; /* of each bytecode, for each of three widths of operands; may be empty */
} V8Heap;

enum { V8_WORD = 8 };

/* Adds the variable V8_BYTECODE_SIZES, which some builds export, to the constants. */
void v8_add_bytecode_sizes(GHashTable *exports, Extent variable);
/* `exports` is from symbols_exported_data. False for a build whose heap is not understood. */
bool v8_heap_open(V8Heap *heap, Remote *memory, GHashTable *exports, uint64_t bias);

static inline bool v8_is_object(uint64_t word)
{
    return (word & (V8_WORD - 1)) == 1;
}

/* -1 unless the word is a small integer that is not negative. */
static inline int64_t v8_integer(uint64_t word)
{
    return (uint32_t)word || word >> 63 ? -1 : (int64_t)(word >> 32);
}

/* Each gives 0 if it cannot be read. */
uint64_t v8_field(const V8Heap *heap, uint64_t object, int64_t offset);
uint64_t v8_element(const V8Heap *heap, uint64_t array, int64_t index);
/* -1 if it is no object. */
int v8_type(const V8Heap *heap, uint64_t object);
bool v8_is_string(const V8Heap *heap, uint64_t object);
/* A string's UTF-16 units. NULL if it cannot be read, or has more than `most`. */
GArray *v8_units(const V8Heap *heap, uint64_t string, size_t most);
/* A short string, interned; NULL if it is empty or cannot be read. */
const char *v8_text(const V8Heap *heap, uint64_t string);
/* Empty unless it is an array of bytes. */
GBytes *v8_bytes(const V8Heap *heap, uint64_t array);
