/* Decoded here from the A64 encoding classes, because Capstone 4 knows none of the LSE atomics. */
#include "events/insn/insn.h"

enum { LINK = 30, SP_OR_ZERO = 31, POST_INDEX = 1, PRE_INDEX = 3 };

static unsigned bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = 1LL << (count - 1);
    return (bits(word, low, count) ^ sign) - sign;
}

/* In most places, register 31 reads as 0 and ignores writes. */
static int unless_zero(unsigned number)
{
    return number == SP_OR_ZERO ? NO_REGISTER : (int)number;
}

static void clobber(Insn *insn, int number)
{
    if (number != NO_REGISTER)
        insn->clobbers |= 1ULL << number;
}

static void access_memory(Insn *insn, uint32_t word, bool load, unsigned width, int64_t offset)
{
    insn->reads = load;
    insn->writes = !load;
    insn->has_address = true;
    insn->width = width;
    insn->sum.base = (int)bits(word, 5, 5);
    insn->sum.displacement = offset;
    if (load && !bits(word, 26, 1))
        clobber(insn, unless_zero(bits(word, 0, 5)));
}

static void write_back(Insn *insn, unsigned mode)
{
    if (mode == POST_INDEX || mode == PRE_INDEX)
        clobber(insn, insn->sum.base);
    if (mode == POST_INDEX)
        insn->sum.displacement = 0;
}

static void decode_exclusive(uint32_t word, Insn *insn)
{
    unsigned size = bits(word, 30, 2), status = bits(word, 16, 5);
    bool ordered = bits(word, 23, 1), load = bits(word, 22, 1), paired = bits(word, 21, 1);
    bool swaps = paired && (ordered || size < 2);
    unsigned width = !paired || ordered ? 1U << size : swaps ? 8U << size : 2U << size;
    access_memory(insn, word, load && !swaps, width, 0);
    insn->reads |= swaps;
    if (swaps || (!ordered && !load))
        clobber(insn, unless_zero(status));
    if (paired && !ordered && (swaps || load))
        clobber(insn, unless_zero(swaps ? status | 1 : bits(word, 10, 5)));
}

static void decode_pair(uint32_t word, Insn *insn)
{
    bool vector = bits(word, 26, 1), load = bits(word, 22, 1);
    unsigned each = 4U << (vector ? bits(word, 30, 2) : bits(word, 31, 1));
    access_memory(insn, word, load, 2 * each, signed_bits(word, 15, 7) * each);
    if (load && !vector)
        clobber(insn, unless_zero(bits(word, 10, 5)));
    write_back(insn, bits(word, 23, 2));
}

static void decode_atomic(uint32_t word, Insn *insn)
{
    enum { LDAPR = 12 };
    access_memory(insn, word, true, 1U << bits(word, 30, 2), 0);
    insn->writes = bits(word, 12, 4) != LDAPR;
}

static Extend extend_of(unsigned option)
{
    return option == 2 ? EXTEND_ZERO_32 : option == 6 ? EXTEND_SIGN_32 : EXTEND_NONE;
}

static void decode_single(uint32_t word, Insn *insn)
{
    unsigned size = bits(word, 30, 2), operation = bits(word, 22, 2), mode = bits(word, 10, 2);
    bool vector = bits(word, 26, 1), scaled = bits(word, 24, 1),
         by_register = !scaled && bits(word, 21, 1);
    if (by_register && mode == 0) {
        decode_atomic(word, insn);
        return;
    }
    if (!vector && size == 3 && operation == 2 && !(by_register && mode & 1))
        return; /* a prefetch */
    unsigned width = vector && operation & 2 ? 16 : 1U << size;
    int64_t offset = scaled        ? (int64_t)bits(word, 10, 12) * width
                     : by_register ? 0
                                   : signed_bits(word, 12, 9);
    access_memory(insn, word, vector ? operation & 1 : operation != 0, width, offset);
    if (by_register) {
        insn->has_address = mode == 2; /* the others authenticate their pointer */
        insn->sum.index = unless_zero(bits(word, 16, 5));
        insn->sum.extend = extend_of(bits(word, 13, 3));
        insn->sum.scale = bits(word, 12, 1) ? width : 1;
    } else if (!scaled) {
        write_back(insn, mode);
    }
    if (insn->reads && insn->has_address && !vector && width >= 4) {
        insn->effect = EFFECT_LOAD;
        insn->destination = unless_zero(bits(word, 0, 5));
        insn->result = width == 8 ? EXTEND_NONE : operation == 2 ? EXTEND_SIGN_32 : EXTEND_ZERO_32;
    }
}

static void decode_structures(uint32_t word, Insn *insn)
{
    static const unsigned registers[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    unsigned width = registers[bits(word, 12, 4)] * (bits(word, 30, 1) ? 16 : 8);
    if (bits(word, 24, 1)) { /* one lane of each */
        unsigned scale = bits(word, 14, 2),
                 count = (bits(word, 13, 1) << 1 | bits(word, 21, 1)) + 1;
        width =
            count << (scale == 3 ? bits(word, 10, 2) : scale + (scale == 2 && bits(word, 10, 1)));
    }
    access_memory(insn, word, bits(word, 22, 1), width, 0);
    write_back(insn, bits(word, 23, 1));
}

static void decode_memory(uint32_t word, Insn *insn)
{
    if ((word & 0x3f000000) == 0x08000000) {
        decode_exclusive(word, insn);
    } else if ((word & 0x3a000000) == 0x28000000) {
        decode_pair(word, insn);
    } else if ((word & 0x3a000000) == 0x38000000) {
        decode_single(word, insn);
    } else if ((word & 0xbe000000) == 0x0c000000) {
        decode_structures(word, insn);
    } else if ((word & 0x3f200c00) == 0x19000000) { /* ldapur, stlur */
        access_memory(insn, word, bits(word, 22, 2), 1U << bits(word, 30, 2),
                      signed_bits(word, 12, 9));
    } else { /* a constant beside the code, a tag or a block copy */
        clobber(insn, unless_zero(bits(word, 0, 5)));
    }
}

static bool decode_flow(uint32_t word, Insn *insn)
{
    int64_t words = 0;
    if ((word & 0x7c000000) == 0x14000000) {
        insn->flow = bits(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
        words = signed_bits(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        insn->flow = FLOW_BRANCH;
        words = signed_bits(word, 5, (word & 0x7e000000) == 0x36000000 ? 14 : 19);
    } else if ((word & 0xfe000000) == 0xd6000000) {
        insn->flow = bits(word, 21, 3) == 1   ? FLOW_CALL
                     : bits(word, 21, 3) == 0 ? FLOW_JUMP
                                              : FLOW_RETURN;
    } else {
        return false;
    }
    if ((word & 0xfe000000) != 0xd6000000)
        insn->target = insn->address + 4 * words;
    clobber(insn, insn->flow == FLOW_CALL ? LINK : NO_REGISTER);
    return true;
}

/* What compilers use to work out an address. */
static bool sum_computed_by(uint32_t word, Insn *insn)
{
    Sum *sum = &insn->sum;
    int64_t sign = bits(word, 30, 1) ? -1 : 1;
    unsigned rotation = bits(word, 16, 6), top = bits(word, 10, 6);
    if ((word & 0x1f800000) == 0x11000000) { /* add, sub with a number */
        *sum = (Sum){.base = (int)bits(word, 5, 5),
                     .index = NO_REGISTER,
                     .displacement = sign * (bits(word, 10, 12) << 12 * bits(word, 22, 1))};
        if (!bits(word, 29, 1))
            insn->destination = (int)bits(word, 0, 5);
    } else if ((word & 0x1fe00000) == 0x0b000000 &&
               top < 32) { /* add, sub with a shifted register */
        *sum = (Sum){.base = unless_zero(bits(word, 5, 5)),
                     .index = unless_zero(bits(word, 16, 5)),
                     .scale = sign * (1LL << top)};
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
        sum->base = unless_zero(bits(word, 16, 5));
    } else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        sum->displacement = (int64_t)(insn->address & ~0xfffULL) +
                            (signed_bits(word, 5, 19) * 4 + bits(word, 29, 2)) * 4096;
        sum->in_module = true;
    } else if ((word & 0xffc00000) == 0xd3400000 && rotation == top + 1 &&
               rotation > 32) { /* lsl */
        *sum = (Sum){.base = NO_REGISTER,
                     .index = unless_zero(bits(word, 5, 5)),
                     .scale = 1LL << (64 - rotation)};
    } else if ((word & 0xfffffc00) == 0x93407c00) { /* sxtw */
        *sum = (Sum){.base = NO_REGISTER,
                     .index = unless_zero(bits(word, 5, 5)),
                     .extend = EXTEND_SIGN_32,
                     .scale = 1};
    } else {
        return false;
    }
    return true;
}

void arm64_decode(uint32_t word, Insn *insn)
{
    if (decode_flow(word, insn))
        return;
    if ((word & 0x0a000000) == 0x08000000) {
        decode_memory(word, insn);
    } else if ((word & 0x9e000000) == 0x84000000) { /* SVE, whose vectors have no fixed width */
        insn->writes = bits(word, 29, 2) == 3;
        insn->reads = !insn->writes;
    } else {
        /* Taken to write its first operand, even if that is in fact a vector: that only loses an
         * address. */
        insn->destination = unless_zero(bits(word, 0, 5));
        insn->effect = sum_computed_by(word, insn) ? EFFECT_SUM : EFFECT_UNKNOWN;
        insn->result = bits(word, 31, 1) ? EXTEND_NONE : EXTEND_ZERO_32;
        clobber(insn, (word & 0xffe0001f) == 0xd4000001 ? 0 : insn->destination); /* svc gives x0 */
    }
}
