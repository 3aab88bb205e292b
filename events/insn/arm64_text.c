/* Through Capstone, which is loaded on first need. */
#include "events/insn/insn.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

static struct {
    __typeof__(cs_disasm) *disassemble;
    __typeof__(cs_free) *free;
    csh handle;
} capstone;

bool arm64_load(GError **error)
{
    if (capstone.disassemble)
        return true;
    void *library = dlopen("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), RTLD_LAZY);
    if (!library)
        return fail(error, ERROR_UNAVAILABLE, "showing assembly needs Capstone: %s", dlerror());
    __typeof__(cs_open) *open = dlsym(library, "cs_open");
    if (open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone.handle) != CS_ERR_OK)
        return fail(error, ERROR_UNAVAILABLE, "this Capstone was built without arm64");
    capstone.free = dlsym(library, "cs_free");
    capstone.disassemble = dlsym(library, "cs_disasm");
    return true;
}

char *arm64_text(const uint8_t *bytes, size_t size, uint64_t address)
{
    cs_insn *instruction;
    if (capstone.disassemble(capstone.handle, bytes, size, address, 1, &instruction) != 1)
        return NULL;
    char *text = g_strchomp(g_strjoin(" ", instruction->mnemonic, instruction->op_str, NULL));
    capstone.free(instruction, 1);
    return text;
}
