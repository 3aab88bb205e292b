#include "events/insn/insn.h"

#include <string.h>

bool insn_load(Isa isa, bool for_text, GError **error)
{
    return isa == ISA_X86_64 ? x86_load(error) : !for_text || arm64_load(error);
}

bool insn_decode(Isa isa, const uint8_t *bytes, size_t size, uint64_t address, Insn *insn)
{
    *insn = (Insn){.address = address,
                   .sum = {.base = NO_REGISTER, .index = NO_REGISTER},
                   .destination = NO_REGISTER};
    if (isa == ISA_X86_64)
        return x86_load(NULL) && x86_decode(bytes, size, insn);
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, bytes, sizeof word);
    insn->length = sizeof word;
    arm64_decode(word, insn);
    return true;
}

char *insn_text(Isa isa, const uint8_t *bytes, size_t size, uint64_t address)
{
    if (!insn_load(isa, true, NULL))
        return NULL;
    return isa == ISA_X86_64 ? x86_text(bytes, size, address) : arm64_text(bytes, size, address);
}
