#include "events/symbol/runtime/vm.h"

#include "events/symbol/elf/code.h"

void vm_init(Vm *vm, Remote *memory)
{
    vm->memory = memory;
    vm->sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    vm->site_numbers = g_hash_table_new(g_bytes_hash, g_bytes_equal);
}

void vm_finish(Vm *vm)
{
    if (vm->memory)
        vm->clear(vm);
    g_clear_pointer(&vm->memory, remote_free);
    g_clear_pointer(&vm->site_numbers, g_hash_table_unref);
}

void vm_free(Vm *vm)
{
    vm_finish(vm);
    g_ptr_array_unref(vm->sites);
    g_free(vm);
}

unsigned vm_site(Vm *vm, const SourceFrame *frames, size_t count)
{
    if (!count)
        return 0;
    /* Member by member, so that the padding is equal too. */
    SourceFrame *copy = g_new0(SourceFrame, count);
    for (size_t i = 0; i < count; i++) {
        copy[i].function = frames[i].function;
        copy[i].file = frames[i].line ? frames[i].file : NULL;
        copy[i].line = frames[i].file ? frames[i].line : 0;
        copy[i].definition.file = frames[i].definition.file;
        copy[i].definition.line = frames[i].definition.line;
        copy[i].definition.parameters = frames[i].definition.parameters;
    }
    g_autoptr(GBytes) key = g_bytes_new_take(copy, count * sizeof *copy);
    unsigned site = GPOINTER_TO_UINT(g_hash_table_lookup(vm->site_numbers, key));
    if (!site) {
        g_ptr_array_add(vm->sites, g_bytes_ref(key));
        g_hash_table_insert(vm->site_numbers, key, GUINT_TO_POINTER(site = vm->sites->len));
    }
    return site;
}

unsigned vm_stub_site(Vm *vm, const char *name)
{
    return vm_site(vm, &(SourceFrame){.function = vm_intern(g_strconcat("stub:", name, NULL))}, 1);
}

size_t vm_frames_at(const Vm *vm, uint64_t site, SourceFrame *frames)
{
    if (site - 1 >= vm->sites->len)
        return 0;
    size_t size;
    const void *kept = g_bytes_get_data(vm->sites->pdata[site - 1], &size);
    memcpy(frames, kept, size);
    return size / sizeof *frames;
}

const char *vm_intern(char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    g_free(text);
    return g_intern_string(valid);
}

void vm_note_lack(Vm *vm, const NamingNotes *cause)
{
    if (!vm->lack_lead) {
        vm->notes.lack = cause->lack;
        vm->notes.remedy = cause->remedy;
    }
    vm->lack_lead += vm->notes.lack == cause->lack ? 1 : -1;
}

void vm_note_failure(Vm *vm, const char *otherwise)
{
    bool is_denied = remote_is_denied(vm->memory);
    vm->notes.lack = is_denied ? "this user may not read its memory"
                     : remote_is_empty(vm->memory)
                         ? "it had ended before its memory could be read"
                         : "it is a release or build whose tables are not known";
    vm->notes.remedy = vm_intern(g_strconcat(
        otherwise, is_denied ? " Or run as root, or have perfset start the program." : "", NULL));
}

VmRegisters vm_frameless_caller(const VmPosition *position)
{
    const VmRegisters *at = &position->at;
    uint64_t pc = CALL_PUSHES_BYTES ? vm_stack_word(position, at->sp) : position->link;
    return (VmRegisters){code_plain_address(pc), at->sp + CALL_PUSHES_BYTES, at->fp};
}
