/* The instructions and basic blocks of a function, from its binary as long as that is unchanged. */
#include "tools/analyse/profile/annotate.h"

#include "events/base/each.h"
#include "events/base/spelling.h"
#include "events/insn/routine.h"
#include "events/symbol/space/contents.h"

#include <inttypes.h>

enum { MAX_ROUTINE_BYTES = 4 << 20, MAX_BRIEF_INSNS = 1500 };

typedef struct {
    unsigned first, end; /* instructions */
    double count;
    bool shown;
} BasicBlock;

typedef struct {
    Report *report;
    Module *module;
    const char *function;
    const Routine *routine;
    const uint8_t *code;
    double *counts;     /* by instruction */
    unsigned *block_of; /* likewise */
    GArray *blocks;
    double total;
    bool has_lines;
} Listing;

static Module *open_unchanged(Annotator *annotator, const CodeModule *recorded, Table *table)
{
    Module *module = recorded->kind == CODE_FILE && recorded->path
                         ? spaces_open_file(annotator->spaces, recorded->path)
                         : NULL;
    const char *fault = NULL;
    if (!module)
        fault = "is not a binary that can be read here";
    else if (!recorded->build_id)
        fault = file_fault(annotator, recorded->path);
    else if (g_strcmp0(recorded->build_id, module_build_id(module)) != 0)
        fault = "has changed since the recording";
    if (fault)
        table_note(table, "%s %s, so its code is left out.", recorded->path ?: recorded->name,
                   fault);
    return fault ? NULL : module;
}

static const char *hex(Report *report, uint64_t address)
{
    return report_printf(report, "0x%" PRIx64, address);
}

/* The line in the annotated function itself, also for code that was inlined into it. */
static int64_t line_at(const Listing *listing, uint64_t address)
{
    Symbol symbol = {0};
    if (listing->has_lines)
        symbolize(listing->module, address, DETAIL_LINES, &symbol);
    for (size_t i = 0; i < symbol.frame_count; i++)
        if (symbol.frames[i].line && symbol.frames[i].function &&
            is_part_of_function(symbol.frames[i].function, listing->function))
            return symbol.frames[i].line;
    return -1;
}

static void find_blocks(Listing *listing, bool only_near_hits)
{
    const Routine *routine = listing->routine;
    GArray *blocks = listing->blocks;
    for (unsigned i = 0; i < routine->insns->len; i++) {
        if (routine->starts_block[i])
            g_array_append_val(blocks, ((BasicBlock){.first = i}));
        listing->block_of[i] = blocks->len - 1;
        AT(BasicBlock, blocks, blocks->len - 1)->end = i + 1;
        AT(BasicBlock, blocks, blocks->len - 1)->count += listing->counts[i];
    }
    FOR_EACH (BasicBlock, block, blocks)
        block->shown = !only_near_hits || block->count > 0 ||
                       (block->first && block[-1].count > 0) ||
                       (block + 1 < block_end && block[1].count > 0);
}

static void add_instruction(const Listing *listing, Table *table, unsigned index)
{
    const GArray *insns = listing->routine->insns;
    const Insn *insn = AT(Insn, insns, index);
    g_autofree char *decoded =
        insn_text(NATIVE_ISA, listing->code + (insn->address - AT(Insn, insns, 0)->address),
                  insn->length, insn->address);
    const char *text = decoded ?: "(unknown)";
    Symbol callee = {0};
    if (insn->target && routine_find(listing->routine, insn->target) < 0)
        symbolize(listing->module, insn->target, DETAIL_FUNCTION, &callee);
    if (callee.function)
        text = report_printf(listing->report, "%s <%s>", text, callee.function);
    ADD_ROW(InstructionRow, table, .count = floor(listing->counts[index]),
            .share_pct = percent(listing->counts[index], listing->total),
            .line = line_at(listing, insn->address), .block = listing->block_of[index],
            .address = hex(listing->report, insn->address), .text = text);
}

static void add_block(const Listing *listing, Table *table, const BasicBlock *block)
{
    const Routine *routine = listing->routine;
    const Insn *last = AT(Insn, routine->insns, block->end - 1);
    int target = last->target && last->flow != FLOW_CALL ? routine_find(routine, last->target) : -1;
    bool falls = last->flow <= FLOW_BRANCH && block->end < routine->insns->len;
    ADD_ROW(BlockRow, table, .block = listing->block_of[block->first],
            .address = hex(listing->report, AT(Insn, routine->insns, block->first)->address),
            .instructions = block->end - block->first, .count = floor(block->count),
            .share_pct = percent(block->count, listing->total),
            .falls_to = falls ? (int64_t)listing->block_of[block->end] : -1,
            .jumps_to = target < 0 ? -1 : (int64_t)listing->block_of[target]);
}

static void add_code(Listing *listing, Table *assembly, Table *table, bool is_brief)
{
    unsigned length = listing->routine->insns->len;
    g_autofree unsigned *block_of = g_new(unsigned, length + 1);
    g_autoptr(GArray) blocks = ARRAY_OF(BasicBlock);
    listing->block_of = block_of;
    listing->blocks = blocks;
    find_blocks(listing, is_brief && length > MAX_BRIEF_INSNS);
    FOR_EACH (BasicBlock, block, blocks) {
        if (!block->shown)
            continue;
        for (unsigned i = block->first; i < block->end; i++)
            add_instruction(listing, assembly, i);
        add_block(listing, table, block);
    }
    if (table_rows(assembly) < length)
        table_note(assembly,
                   "Of its %u instructions, those far from any count are left out; 'perfset "
                   "annotate' has all.",
                   length);
}

void annotate_code(Annotator *annotator, Report *report, unsigned function, const GArray *hits,
                   double total)
{

    const View *view = report->view;
    const Function *named = AT(Function, view->profile->functions, function);
    Table *assembly = report_add(report, &assembly_table);
    Table *blocks = report_add(report, &blocks_table);
    const CodeModule *recorded = AT(CodeModule, view->profile->modules, named->module);
    if (view_is_merged(view)) {
        table_note(assembly,
                   "A merged run tells lines apart, but not instructions. For those, write "
                   "one rank's page: perfset report FILE --node RANK -o rank.html");
        return;
    }
    g_autoptr(GError) error = NULL;
    Listing listing = {.report = report,
                       .function = named->symbol,
                       .total = total,
                       .has_lines = !annotator->is_brief || !module_is_system(recorded),
                       .module = open_unchanged(annotator, recorded, assembly)};
    if (listing.module && !insn_load(NATIVE_ISA, true, &error))
        table_note(assembly, "%s", error->message);
    if (!listing.module || error)
        return;

    /* An inlined function has copies in several others: the one with its hottest address is shown.
     */
    const Hit *hottest = AT(Hit, hits, 0);
    FOR_EACH (Hit, hit, hits)
        hottest = hit->count > hottest->count ? hit : hottest;
    Symbol symbol;
    symbolize(listing.module, view_location(view, hottest->stack)->address, DETAIL_FUNCTION,
              &symbol);
    g_autofree uint8_t *code = symbol.size && symbol.size <= MAX_ROUTINE_BYTES
                                   ? module_read(listing.module, symbol.start, symbol.size)
                                   : NULL;
    g_autoptr(Routine) routine =
        routine_new(NATIVE_ISA, code, code ? symbol.size : 0, symbol.start);
    g_autofree double *counts = g_new0(double, routine->insns->len + 1);
    double elsewhere = 0;
    FOR_EACH (Hit, hit, hits) {
        int index = routine_find(routine, view_location(view, hit->stack)->address);
        *(index < 0 ? &elsewhere : &counts[index]) += hit->count;
    }
    listing.routine = routine;
    listing.code = code;
    listing.counts = counts;
    add_code(&listing, assembly, blocks, annotator->is_brief);
    if (symbol.function && !is_part_of_function(symbol.function, named->symbol))
        table_note(assembly, "It is inlined: this is the code of %s.", symbol.function);
    if (elsewhere > 0)
        table_note(assembly, "%.1f%% lies in code that is not shown.", percent(elsewhere, total));
}
