/* Through Zydis, which is loaded on first need. */
#include "events/insn/insn.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <string.h>

static struct {
    __typeof__(ZydisDecoderDecodeFull) *decode;
    __typeof__(ZydisDisassembleIntel) *disassemble;
    __typeof__(ZydisRegisterGetLargestEnclosing) *enclosing;
    ZydisDecoder decoder;
} zydis;

bool x86_load(GError **error)
{
    if (zydis.decode)
        return true;
    g_autofree char *name = g_strdup_printf("libZydis.so.%d.%d", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
                                            ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return fail(error, ERROR_UNAVAILABLE, "decoding instructions needs Zydis: %s", dlerror());
    __typeof__(ZydisDecoderInit) *init = dlsym(library, "ZydisDecoderInit");
    init(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    zydis.disassemble = dlsym(library, "ZydisDisassembleIntel");
    zydis.enclosing = dlsym(library, "ZydisRegisterGetLargestEnclosing");
    zydis.decode = dlsym(library, "ZydisDecoderDecodeFull");
    return true;
}

char *x86_text(const uint8_t *bytes, size_t size, uint64_t address)
{
    ZydisDisassembledInstruction instruction;
    bool valid = ZYAN_SUCCESS(
        zydis.disassemble(ZYDIS_MACHINE_MODE_LONG_64, address, bytes, size, &instruction));
    if (!valid)
        return NULL;
    /* Zydis pads an address to 16 digits. */
    GString *text = g_string_new(instruction.text);
    for (const char *at = text->str; (at = strstr(at, "0x00"));)
        if (g_ascii_isxdigit(at[4]))
            g_string_erase(text, at + 2 - text->str, 2);
        else
            at += 2;
    return g_string_free(g_string_ascii_down(text), FALSE);
}

static int number_of(ZydisRegister name)
{
    /* From the order of the encoding: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi. */
    static const int dwarf[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = zydis.enclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? dwarf[whole - ZYDIS_REGISTER_RAX]
               : NO_REGISTER;
}

static Sum sum_of(const ZydisDecodedOperand *operand, const Insn *insn)
{
    bool relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    return (Sum){.base = number_of(operand->mem.base),
                 .index = number_of(operand->mem.index),
                 .scale = operand->mem.scale,
                 .displacement = (int64_t)(operand->mem.disp.value +
                                           (relative ? insn->address + insn->length : 0)),
                 .in_module = relative};
}

static void take_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                        Insn *insn)
{
    ZydisInstructionCategory category = decoded->meta.category;
    bool is_push = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                   operand->mem.base == ZYDIS_REGISTER_RSP;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || is_push || insn->reads || insn->writes ||
        category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
        category == ZYDIS_CATEGORY_PREFETCH)
        return;
    insn->reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    insn->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool in_segment =
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
    insn->has_address =
        operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && decoded->address_width == 64 && !in_segment;
    insn->width = operand->size / 8;
    insn->sum = sum_of(operand, insn);
}

/* What compilers use to work out an address. */
static bool sum_computed_by(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                            const Insn *insn, Sum *sum)
{
    const ZydisDecodedOperand *source = &operands[1];
    int self = number_of(operands[0].reg.value);
    bool immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int other = source->type == ZYDIS_OPERAND_TYPE_REGISTER && source->size >= 32
                    ? number_of(source->reg.value)
                    : NO_REGISTER;
    int64_t number = immediate ? source->imm.value.s : 0;
    *sum = (Sum){.base = NO_REGISTER, .index = other, .scale = 1, .displacement = number};
    if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        *sum = sum_of(source, insn);
        return true;
    }
    if (!immediate && other == NO_REGISTER)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) {
        sum->base = self;
        sum->scale = mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1;
        sum->displacement *= sum->scale;
    } else if (mnemonic == ZYDIS_MNEMONIC_SHL && immediate && number >= 0 && number < 32) {
        *sum = (Sum){.base = NO_REGISTER, .index = self, .scale = 1LL << number};
    } else if (mnemonic == ZYDIS_MNEMONIC_IMUL &&
               operands[2].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        sum->scale = operands[2].imm.value.s;
    } else {
        return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
               mnemonic == ZYDIS_MNEMONIC_CDQE;
    }
    return true;
}

static void take_effect(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands, Insn *insn)
{
    if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || operands[0].size < 32 ||
        !(operands[0].actions & ZYDIS_OPERAND_ACTION_WRITE))
        return;
    bool extends_sign = mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_CDQE;
    insn->destination = number_of(operands[0].reg.value);
    insn->result = extends_sign             ? EXTEND_SIGN_32
                   : operands[0].size == 32 ? EXTEND_ZERO_32
                                            : EXTEND_NONE;
    if (insn->reads && insn->has_address && (mnemonic == ZYDIS_MNEMONIC_MOV || extends_sign))
        insn->effect = EFFECT_LOAD;
    else if (!insn->reads && !insn->writes && sum_computed_by(mnemonic, operands, insn, &insn->sum))
        insn->effect = EFFECT_SUM;
}

static Flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 || decoded->mnemonic == ZYDIS_MNEMONIC_HLT
                   ? FLOW_RETURN
                   : FLOW_NEXT;
    }
}

bool x86_decode(const uint8_t *bytes, size_t size, Insn *insn)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    if (!ZYAN_SUCCESS(zydis.decode(&zydis.decoder, bytes, size, &decoded, operands)))
        return false;
    insn->length = decoded.length;
    insn->flow = flow_of(&decoded);
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded.operand_count;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            take_memory(&decoded, operand, insn);
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            insn->target = insn->address + insn->length + operand->imm.value.s;
        int written = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                              operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
                          ? number_of(operand->reg.value)
                          : NO_REGISTER;
        if (written != NO_REGISTER)
            insn->clobbers |= 1ULL << written;
    }
    if (decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        insn->clobbers |= 1; /* the kernel's result, in rax */
    take_effect(decoded.mnemonic, operands, insn);
    return true;
}
