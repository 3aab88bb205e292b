#include "events/simulate/valgrind/instrument.h"

#include "events/simulate/valgrind/blocks.h"
#include "events/simulate/valgrind/channel.h"
#include "events/simulate/valgrind/objects.h"
#include "events/simulate/valgrind/paths.h"
#include "events/simulate/valgrind/threads.h"

#include <pub_tool_xarray.h>
/* This needs the one above. */
#include <pub_tool_clientstate.h>

#define REGISTER(name) ((Int) __builtin_offsetof(VexGuestArchState, guest_##name))
#ifdef VGA_amd64
static const Int STACK_POINTER = REGISTER(RSP), RESULT = REGISTER(RAX),
                 ARGUMENTS[] = {REGISTER(RDI), REGISTER(RSI), REGISTER(RDX)};
#else
static const Int STACK_POINTER = REGISTER(XSP), RESULT = REGISTER(X0),
                 ARGUMENTS[] = {REGISTER(X0), REGISTER(X1), REGISTER(X2)};
#endif

/* A value as an earlier one and a constant. */
typedef struct {
    IRTemp base; /* IRTemp_INVALID: a constant alone */
    int64_t offset;
    bool is_stack;
} Origin;

/* An access to memory, as the block's statements have it. */
typedef struct {
    Int statement;
    unsigned instruction; /* its place in the block */
    IRExpr *address, *guard;
    unsigned offset, bytes, flags;
    Origin origin;
    bool is_needless;
} Operand;

/* One block, while it is translated. */
static struct {
    IRSB *out;
    TraceBlock block;
    SimInstruction instructions[BLOCK_MAX_INSTRUCTIONS];
    Operand operands[BLOCK_MAX_ACCESSES];
    unsigned instruction_count, operand_count;
    IRExpr *next_access;
    unsigned written,
        passed; /* of the trace's accesses; and those that the thread has moved past */
} now;

static bool faults_return;

void instrument_for_faults(void)
{
    if (!faults_return)
        VG_(discard_translations)(0, ~0UL >> 1, "perfset");
    faults_return = true;
}

static void add_operand(Int statement, IRExpr *address, IRExpr *guard, unsigned bytes,
                        unsigned flags)
{
    if (guard && guard->tag == Iex_Const && guard->Iex.Const.con->Ico.U1)
        guard = NULL;
    /* An instruction that changes memory reads and writes the same operand. */
    Operand *last = now.operand_count ? &now.operands[now.operand_count - 1] : NULL;
    if (last && last->instruction == now.instruction_count - 1 && last->bytes == bytes && !guard &&
        !last->guard && eqIRAtom(last->address, address)) {
        last->flags |= flags;
        return;
    }
    for (unsigned offset = 0; offset < bytes && now.operand_count < BLOCK_MAX_ACCESSES;
         offset += 64)
        now.operands[now.operand_count++] =
            (Operand){statement, now.instruction_count - 1,  address, guard,
                      offset,    VG_MIN(bytes - offset, 64), flags,   {0},
                      false};
}

static unsigned bytes_of(const IRSB *in, const IRExpr *data)
{
    return sizeofIRType(typeOfIRExpr(in->tyenv, data));
}

static void find_operand(const IRSB *in, Int i)
{
    const IRStmt *statement = in->stmts[i];
    if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
        const IRExpr *load = statement->Ist.WrTmp.data;
        add_operand(i, load->Iex.Load.addr, NULL, sizeofIRType(load->Iex.Load.ty), ACCESS_READS);
    } else if (statement->tag == Ist_Store) {
        add_operand(i, statement->Ist.Store.addr, NULL, bytes_of(in, statement->Ist.Store.data),
                    ACCESS_WRITES);
    } else if (statement->tag == Ist_LoadG) {
        const IRLoadG *load = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(load->cvt, &widened, &loaded);
        add_operand(i, load->addr, load->guard, sizeofIRType(loaded), ACCESS_READS);
    } else if (statement->tag == Ist_StoreG) {
        const IRStoreG *store = statement->Ist.StoreG.details;
        add_operand(i, store->addr, store->guard, bytes_of(in, store->data), ACCESS_WRITES);
    } else if (statement->tag == Ist_CAS) {
        const IRCAS *swap = statement->Ist.CAS.details;
        add_operand(i, swap->addr, NULL, bytes_of(in, swap->dataLo) * (swap->dataHi ? 2 : 1),
                    ACCESS_READS | ACCESS_WRITES);
    } else if (statement->tag == Ist_Dirty && statement->Ist.Dirty.details->mFx != Ifx_None) {
        const IRDirty *call = statement->Ist.Dirty.details;
        add_operand(i, call->mAddr, call->guard, call->mSize,
                    (call->mFx != Ifx_Write ? ACCESS_READS : 0) |
                        (call->mFx != Ifx_Read ? ACCESS_WRITES : 0));
    }
}

static Origin origin_of(const Origin *origins, const IRExpr *atom)
{
    return atom->tag == Iex_Const
               ? (Origin){IRTemp_INVALID, (int64_t)atom->Iex.Const.con->Ico.U64, false}
               : origins[atom->Iex.RdTmp.tmp];
}

static void find_origins(const IRSB *in)
{
    Origin *origins = LibVEX_Alloc((in->tyenv->types_used + 1) * sizeof *origins);
    for (Int temporary = 0; temporary < in->tyenv->types_used; temporary++)
        origins[temporary] = (Origin){temporary, 0, false};
    for (Int i = 0; i < in->stmts_used; i++) {
        if (in->stmts[i]->tag != Ist_WrTmp)
            continue;
        const IRExpr *value = in->stmts[i]->Ist.WrTmp.data;
        Origin *origin = &origins[in->stmts[i]->Ist.WrTmp.tmp];
        if (value->tag == Iex_Get) {
            origin->is_stack = value->Iex.Get.offset == STACK_POINTER;
        } else if (value->tag == Iex_RdTmp) {
            *origin = origin_of(origins, value);
        } else if (value->tag == Iex_Binop && value->Iex.Binop.arg2->tag == Iex_Const &&
                   (value->Iex.Binop.op == Iop_Add64 || value->Iex.Binop.op == Iop_Sub64)) {
            uint64_t step = value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
            *origin = origin_of(origins, value->Iex.Binop.arg1);
            origin->offset += (int64_t)(value->Iex.Binop.op == Iop_Add64 ? step : -step);
        }
    }
    for (Operand *operand = now.operands; operand < now.operands + now.operand_count; operand++) {
        operand->origin = origin_of(origins, operand->address);
        operand->origin.offset += operand->offset;
    }
}

/*
 * Two accesses less than a line apart use every line that one between them can, so that need not be
 * traced. They must come first, or a miss would go to the wrong instruction; but for the runs of
 * pushes and pops, which are half of all accesses in some programs, that is worth it.
 */
static void spare_needless(void)
{
    Operand *end = now.operands + now.operand_count;
    for (Operand *middle = end - 1; middle >= now.operands; middle--) {
        int64_t start = middle->origin.offset, stop = start + middle->bytes, below = 64, above = 64;
        Operand *last = middle->origin.is_stack ? end : middle;
        for (const Operand *other = now.operands; other < last; other++) {
            if (other == middle || other->is_needless || other->guard ||
                other->origin.base != middle->origin.base ||
                (middle->flags & ~other->flags & ACCESS_WRITES))
                continue;
            int64_t first = other->origin.offset, after = first + other->bytes;
            if (first <= start)
                below = VG_MIN(below, VG_MAX(start - (after - 1), 0));
            if (after >= stop)
                above = VG_MIN(above, VG_MAX(first - (stop - 1), 0));
        }
        middle->is_needless = below + middle->bytes + above <= 64;
    }
}

static Decoded decode(const SimInstruction *instruction)
{
#ifdef VGA_amd64
    return decode_x86((const uint8_t *)instruction->address, instruction->length);
#else
    return decode_arm64(*(const uint32_t *)instruction->address);
#endif
}

/* Valgrind takes many vector instructions apart, so an instruction is one load and one store at
 * most. */
static void survey(const IRSB *in)
{
    now.instruction_count = now.operand_count = now.written = now.passed = 0;
    for (Int i = 0; i < in->stmts_used; i++) {
        const IRStmt *statement = in->stmts[i];
        if (statement->tag == Ist_IMark && statement->Ist.IMark.len)
            now.instructions[now.instruction_count++] = (SimInstruction){
                .address = statement->Ist.IMark.addr, .length = statement->Ist.IMark.len};
        else if (now.instruction_count)
            find_operand(in, i);
    }
    for (Operand *operand = now.operands; operand < now.operands + now.operand_count; operand++) {
        now.instructions[operand->instruction].loads |= (operand->flags & ACCESS_READS) != 0;
        now.instructions[operand->instruction].stores |= (operand->flags & ACCESS_WRITES) != 0;
    }
    now.block = block_starting_at(now.instructions[0].address);
    for (unsigned i = 0; i < now.instruction_count; i++) {
        SimInstruction *instruction = &now.instructions[i];
        Decoded decoded = decode(instruction);
        instruction->branch = decoded.branch;
        instruction->locked = decoded.locked;
        instruction->flops = decoded.flops;
        instruction->flops_counter = decoded.flops_counter;
        block_add(&now.block, instruction->length, decoded, instruction->loads,
                  instruction->stores);
    }
}

/* What is emitted must be flat: each operand is a constant or a temporary. */
static IRExpr *constant(uint64_t number)
{
    return IRExpr_Const(IRConst_U64(number));
}

static IRExpr *compute(IRType type, IRExpr *expression)
{
    IRTemp result = newIRTemp(now.out->tyenv, type);
    addStmtToIRSB(now.out, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *get(Int offset)
{
    return compute(Ity_I64, IRExpr_Get(offset, Ity_I64));
}

static IRExpr *plus(IRExpr *base, uint64_t offset)
{
    return offset ? compute(Ity_I64, IRExpr_Binop(Iop_Add64, base, constant(offset))) : base;
}

static void store(IRExpr *base, uint64_t offset, IRExpr *value)
{
    addStmtToIRSB(now.out, IRStmt_Store(Iend_LE, plus(base, offset), value));
}

static void put(Int offset, IRExpr *value)
{
    addStmtToIRSB(now.out, IRStmt_Put(offset, value));
}

/* With `drains`, the function's first argument is the registers, and it may move the trace's ends.
 */
static void call(const HChar *name, void *function, IRExpr **arguments, IRExpr *guard, bool drains)
{
    IRDirty *dirty = unsafeIRDirty_0_N(0, name, function, arguments);
    dirty->guard = guard ?: dirty->guard;
    dirty->nFxState = drains;
    dirty->fxState[0].fx = Ifx_Modify;
    dirty->fxState[0].offset = SHADOW_OFFSET(next_block);
    dirty->fxState[0].size = SHADOW_OFFSET(counts) - SHADOW_OFFSET(next_block);
    dirty->fxState[0].nRepeats = dirty->fxState[0].repeatLen = 0;
    addStmtToIRSB(now.out, IRStmt_Dirty(dirty));
}

static void drain_if(IRExpr *guard)
{
    call("drain", threads_drain, mkIRExprVec_1(IRExpr_GSPTR()), guard, true);
}

/* `sign` is 1, or -1 to take the counts back if the guard holds. */
static void count_inline(const TraceBlock *block, int sign, IRExpr *guard)
{
    for (SimCounter counter = 0; counter < STATIC_COUNTERS; counter++) {
        if (!(channel->wanted >> counter & 1) || !block_count(block, counter))
            continue;
        Int offset = SHADOW_OFFSET(counts) + (Int)sizeof(uint64_t) * counter;
        IRExpr *before = get(offset),
               *sum = plus(before, sign * (int64_t)block_count(block, counter));
        put(offset, guard ? compute(Ity_I64, IRExpr_ITE(guard, sum, before)) : sum);
    }
}

/* Valgrind repeats a string instruction by jumping to it. */
static void uncount_repeat(const IRConst *target, IRExpr *guard)
{
    const SimInstruction *last = &now.instructions[now.instruction_count - 1];
    if (last->branch != BRANCH_REPEAT || target->Ico.U64 != last->address)
        return;
    TraceBlock alone = block_starting_at(last->address);
    block_add(&alone, last->length, (Decoded){0}, last->loads, last->stores);
    count_inline(&alone, -1, guard);
}

static void enter_allocator(Allocator allocator)
{
    drain_if(NULL);
    call("enter", objects_enter,
         mkIRExprVec_5(constant(allocator), get(STACK_POINTER), get(ARGUMENTS[0]),
                       get(ARGUMENTS[1]), get(ARGUMENTS[2])),
         NULL, false);
}

static void leave_allocator(void)
{
    IRExpr *awaited =
        compute(Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, constant((Addr)&awaited_stack)));
    IRExpr *stack = get(STACK_POINTER);
    IRExpr *guard = compute(Ity_I1, IRExpr_Binop(Iop_CmpLE64U, awaited, stack));
    drain_if(guard);
    call("leave", objects_leave, mkIRExprVec_2(stack, get(RESULT)), guard, false);
}

static void trace_block(void)
{
    uint32_t index = blocks_add(now.block, channel->profiles ? now.instructions : NULL);
    now.block.details = blocks.at[index].details;
    IRExpr *end = constant((Addr)(trace.blocks + BATCH_BLOCKS));
    drain_if(compute(Ity_I1, IRExpr_Binop(Iop_CmpEQ64, get(SHADOW_OFFSET(next_block)), end)));
    IRExpr *entry = get(SHADOW_OFFSET(next_block));
    store(entry, 0, constant(index * sizeof(TraceBlock)));
    if (channel->profiles) {
        store(entry, __builtin_offsetof(Trace, stack_pointers), get(STACK_POINTER));
        store(entry, __builtin_offsetof(Trace, first_accesses), get(SHADOW_OFFSET(next_access)));
    }
    put(SHADOW_OFFSET(next_block), plus(entry, sizeof *trace.blocks));
    if (channel->profiles && allocator_at(now.block.start))
        enter_allocator(allocator_at(now.block.start));
}

static void trace_access(const Operand *operand)
{
    const SimInstruction *instruction = &now.instructions[operand->instruction];
    uint64_t site =
        (operand->bytes - 1) | operand->flags |
        (instruction->branch == BRANCH_REPEAT ? ACCESS_REPEATS : 0) |
        (instruction->address << ACCESS_INSTRUCTION_SHIFT & ((1UL << SITE_INDEX_SHIFT) - 1));
    if (channel->profiles)
        site |= (uint64_t)(now.block.details + operand->instruction) << SITE_INDEX_SHIFT;
    IRExpr *address = plus(operand->address, operand->offset);
    if (operand->guard)
        address = compute(Ity_I64, IRExpr_ITE(operand->guard, address, constant(0)));
    if (!now.written)
        now.next_access = get(SHADOW_OFFSET(next_access));
    store(now.next_access, now.written * sizeof(DataAccess), address);
    store(now.next_access, now.written * sizeof(DataAccess) + sizeof(uint64_t), constant(site));
    now.written++;
}

static void pass_accesses(void)
{
    if (now.passed < now.written)
        put(SHADOW_OFFSET(next_access), plus(now.next_access, now.written * sizeof(DataAccess)));
    now.passed = now.written;
}

static void report_instruction(const UChar *code)
{
    if (channel_report(TROUBLE_INSTRUCTION, VG_(args_the_exename)))
        for (unsigned i = 0; i < sizeof channel->trouble_code; i++)
            if (VG_(am_is_valid_for_client)((Addr)(code + i), 1, VKI_PROT_READ))
                channel->trouble_code[i] = code[i];
}

/* A trap that the program means has a length, or on arm64 is a word below 65536. */
static void notice_unknown(const IRStmt *mark)
{
#ifdef VGA_arm64
    if (!(*(const UInt *)mark->Ist.IMark.addr >> 16))
        return;
#endif
    call("unknown", report_instruction, mkIRExprVec_1(constant(mark->Ist.IMark.addr)), NULL, false);
}

static IRSB *instrument(IRSB *in)
{
    survey(in);
    now.out = deepCopyIRSBExceptStmts(in);
    const Operand *operand = now.operands, *end = operand;
    if (models & (MODEL_CACHE | MODEL_TLB) && now.operand_count) {
        end += now.operand_count;
        find_origins(in);
        spare_needless();
    }
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        for (; operand < end && operand->statement == i; operand++)
            if (!operand->is_needless)
                trace_access(operand);
        if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring) {
            pass_accesses();
            if (!is_tracing && now.instruction_count)
                uncount_repeat(statement->Ist.Exit.dst, statement->Ist.Exit.guard);
        }
        /* These give no code, and each later pass would copy them. */
        if (statement->tag != Ist_IMark && statement->tag != Ist_AbiHint &&
            statement->tag != Ist_NoOp)
            addStmtToIRSB(now.out, statement);
        if (statement->tag != Ist_IMark)
            continue;
        if (!statement->Ist.IMark.len)
            notice_unknown(statement);
        else if (statement->Ist.IMark.addr == now.block.start && is_tracing)
            trace_block();
        else if (statement->Ist.IMark.addr == now.block.start)
            count_inline(&now.block, 1, NULL);
    }
    pass_accesses();
    if (!is_tracing && now.instruction_count && in->next->tag == Iex_Const)
        uncount_repeat(in->next->Iex.Const.con, NULL);
    if (channel->profiles && now.block.branch == BRANCH_RETURN)
        leave_allocator();
    return now.out;
}

/* A tool is normally given a block after the optimiser, which drops loads whose value is not used.
 */
typedef IRSB *Optimiser(IRSB *block, void *specialiser, void *needs_precision,
                        VexRegisterUpdates updates, Addr address, VexArch architecture);
Optimiser __real_do_iropt_BB, __wrap_do_iropt_BB;
IRSB *__wrap_do_iropt_BB(IRSB *block, void *specialiser, void *needs_precision,
                         VexRegisterUpdates updates, Addr address, VexArch architecture)
{
    updates = faults_return ? VexRegUpdAllregsAtMemAccess : VexRegUpdSpAtMemAccess;
    return __real_do_iropt_BB(instrument(block), specialiser, needs_precision, updates, address,
                              architecture);
}

/* The core checks each block's types over and over, which is a tenth of translating it. */
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool is_flat, IRType word);
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool is_flat, IRType word)
{
    (void)block, (void)caller, (void)is_flat, (void)word;
}

Bool __wrap_isFlatIRSB(const IRSB *block);
Bool __wrap_isFlatIRSB(const IRSB *block)
{
    (void)block;
    return True;
}

/* Without the later step, the core does not tidy up after it either. */
VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments)
{
    arguments->instrument1 = NULL;
    return __real_LibVEX_Translate(arguments);
}
