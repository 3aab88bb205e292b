/* Where HotSpot keeps things, from the table `vmStructs` that it exports for debuggers. */
#pragma once

#include "events/base/bytes.h"
#include "events/symbol/runtime/remote.h"

#define JVM_EXPORT_PREFIX "gHotSpotVM"

typedef struct {
    uint64_t at;   /* its offset, or the address of a static one */
    unsigned size; /* 0 if this release has none */
} JvmField;

/* Each with the names that it has had. Those with 1 are in every release from 8 on. */
#define JVM_FIELDS(X)                                                                        \
    X(heaps, 0, "CodeCache._heaps")                                                          \
    X(only_heap, 0, "CodeCache._heap")                                                       \
    X(array_length, 1, "GrowableArrayBase._len", "GenericGrowableArray._len")                \
    X(array_data, 1, "GrowableArray<int>._data")                                             \
    X(heap_memory, 1, "CodeHeap._memory")                                                    \
    X(heap_segments, 1, "CodeHeap._segmap")                                                  \
    X(heap_shift, 1, "CodeHeap._log2_segment_size")                                          \
    X(space_start, 1, "VirtualSpace._low_boundary")                                          \
    X(space_end, 1, "VirtualSpace._high_boundary")                                           \
    X(block_used, 1, "HeapBlock::Header._used")                                              \
    X(blob_name, 1, "CodeBlob._name")                                                        \
    X(blob_size, 1, "CodeBlob._size")                                                        \
    X(blob_frame_size, 1, "CodeBlob._frame_size")                                            \
    X(blob_frame_complete, 1, "CodeBlob._frame_complete_offset")                             \
    X(blob_code, 0, "CodeBlob._code_begin")                                                  \
    X(blob_code_offset, 0, "CodeBlob._code_offset")                                          \
    X(blob_data_offset, 1, "CodeBlob._data_offset")                                          \
    X(blob_mutable, 0, "CodeBlob._mutable_data")                                             \
    X(blob_relocation_size, 0, "CodeBlob._relocation_size")                                  \
    X(compiled_method, 1, "CompiledMethod._method", "nmethod._method")                       \
    X(compiled_id, 1, "nmethod._compile_id")                                                 \
    X(compiled_original_pc, 1, "nmethod._orig_pc_offset")                                    \
    X(compiled_immutable, 0, "nmethod._immutable_data")                                      \
    X(compiled_immutable_size, 0, "nmethod._immutable_data_size")                            \
    X(compiled_metadata_offset, 0, "nmethod._metadata_offset")                               \
    X(compiled_scopes, 0, "CompiledMethod._scopes_data_begin")                               \
    X(compiled_scopes_offset, 0, "nmethod._scopes_data_offset")                              \
    X(compiled_points_offset, 1, "nmethod._scopes_pcs_offset")                               \
    X(compiled_points_end, 0, "nmethod._dependencies_offset")                                \
    X(point_offset, 1, "PcDesc._pc_offset")                                                  \
    X(point_scope, 1, "PcDesc._scope_decode_offset")                                         \
    X(method_body, 1, "Method._constMethod")                                                 \
    X(body_pool, 1, "ConstMethod._constants")                                                \
    X(body_words, 1, "ConstMethod._constMethod_size")                                        \
    X(body_flags, 1, "ConstMethod._flags", "ConstMethod._flags._flags")                      \
    X(body_code_size, 1, "ConstMethod._code_size")                                           \
    X(body_name, 1, "ConstMethod._name_index")                                               \
    X(body_signature, 1, "ConstMethod._signature_index")                                     \
    X(body_locals, 1, "ConstMethod._max_locals")                                             \
    X(pool_class, 1, "ConstantPool._pool_holder")                                            \
    X(pool_source, 0, "ConstantPool._source_file_name_index")                                \
    X(class_source, 0, "InstanceKlass._source_file_name_index")                              \
    X(class_pool, 1, "InstanceKlass._constants")                                             \
    X(class_name, 1, "Klass._name")                                                          \
    X(symbol_length, 1, "Symbol._length")                                                    \
    X(symbol_text, 1, "Symbol._body")                                                        \
    X(call_stub_return, 1, "StubRoutines._call_stub_return_address")                         \
    X(release, 0, "Abstract_VM_Version._vm_major_version")                                   \
    X(flags, 1, "JVMFlag.flags", "Flag.flags")                                               \
    X(flag_count, 1, "JVMFlag.numFlags", "Flag.numFlags")                                    \
    X(flag_name, 1, "JVMFlag._name", "Flag._name")                                           \
    X(flag_value, 1, "JVMFlag._addr", "Flag._addr")                                          \
    X(flag_origin, 0, "JVMFlag._flags", "Flag._flags")                                       \
    X(block_bytes, 1, "HeapBlock") /* from here on, `at` is the size of the type so named */ \
    X(point_bytes, 1, "PcDesc")                                                              \
    X(body_bytes, 1, "ConstMethod")                                                          \
    X(pool_bytes, 1, "ConstantPool")                                                         \
    X(flag_bytes, 1, "JVMFlag", "Flag")

typedef struct {
    Remote *memory;
#define AS_MEMBER(name, ...) JvmField name;
    JVM_FIELDS(AS_MEMBER)
#undef AS_MEMBER
    unsigned excluded_bytes; /* how many values, from 0, its packed numbers avoid */
} JvmLayout;

/* `exports` is from symbols_exported_data. False if a field is missing, as it is for a moment after
 * the library has been mapped. */
bool jvm_layout_read(JvmLayout *layout, Remote *memory, GHashTable *exports, uint64_t bias);

/* `object` is 0 for a static field. Gives 0 if it cannot be read. */
static inline uint64_t jvm_get(const JvmLayout *layout, uint64_t object, JvmField field)
{
    return remote_number(layout->memory, object + field.at, field.size);
}

/* The next number in the format that HotSpot calls UNSIGNED5. */
uint32_t jvm_unpack(const JvmLayout *layout, Bytes *bytes);
