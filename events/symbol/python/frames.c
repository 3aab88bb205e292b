#include "events/symbol/python/frames.h"

#include <string.h>

enum { FARTHEST_ANCHOR = 64 << 10 };

uint64_t python_top_slot(const PythonLayout *layout, Glimpse *glimpse, uint64_t state)
{
    return layout->thread_frame
               ? state + layout->thread_frame
               : glimpse_word(glimpse, state + layout->thread_cframe) + layout->cframe_frame;
}

static void anchor_frames(FrameChain *chain, uint64_t anchor)
{
    while (chain->anchored < chain->count)
        chain->frames[chain->anchored++].anchor = anchor;
}

static RawFrame read_frame(const PythonLayout *layout, Glimpse *glimpse, uint64_t frame)
{
    enum { TAG_BITS = 3 };
    return (RawFrame){
        .address = frame,
        .code_address = glimpse_word(glimpse, frame + layout->frame_code) & ~(uint64_t)TAG_BITS,
        .instruction = glimpse_word(glimpse, frame + layout->frame_instruction),
        .copy = layout->frame_copy ? glimpse_number(glimpse, frame + layout->frame_copy, 4) : 0};
}

/* In 3.10 each frame has a call of its own, and each call a CFrame. The last is the thread's. */
static void anchor_each(FrameChain *chain, const PythonLayout *layout, Glimpse *glimpse,
                        uint64_t cframe)
{
    uint64_t anchors[MAX_SCRIPT_FRAMES + 1], first = cframe;
    unsigned count = 0;
    bool is_at_root = false;
    while (count <= chain->count && !is_at_root) {
        uint64_t previous = glimpse_word(glimpse, cframe + layout->cframe_previous);
        is_at_root = !previous;
        if (!is_at_root && cframe - first > FARTHEST_ANCHOR)
            break;
        anchors[count] = cframe;
        count += !is_at_root;
        cframe = previous;
    }
    /* A call links its CFrame before its frame, and unlinks it first. */
    unsigned early = chain->is_whole && count > chain->count;
    unsigned late = chain->is_whole && is_at_root && count + 1 == chain->count;
    chain->count -= late;
    memmove(chain->frames, chain->frames + late, chain->count * sizeof *chain->frames);
    for (; chain->anchored < chain->count && chain->anchored + early < count; chain->anchored++)
        chain->frames[chain->anchored].anchor = anchors[chain->anchored + early];
}

/* Half-way through a call or a return, a link can be stale, and lead back into the chain. */
static bool goes_round(const FrameChain *chain)
{
    for (unsigned i = 0; i + 1 < chain->count; i++)
        if (chain->frames[i].address == chain->frames[chain->count - 1].address)
            return true;
    return chain->count < MAX_SCRIPT_FRAMES;
}

static bool is_collecting(const PythonLayout *layout, Glimpse *glimpse, uint64_t state)
{
    /* Without a lock, other threads run beside a part of the collection. */
    if (layout->is_free_threaded)
        return false;
    uint64_t collector =
        glimpse_word(glimpse, state + layout->thread_interpreter) + layout->interpreter_collector;
    return glimpse_try(glimpse, collector + layout->collector_is_busy, sizeof(int)) == 1;
}

/*
 * One native call runs many frames. In 3.11 the outermost of them is marked, and the call has a
 * CFrame; later they are followed by a frame that lies on the native stack.
 */
bool python_follow_frames(FrameChain *chain, const PythonLayout *layout, Glimpse *glimpse,
                          uint64_t state)
{
    enum { FIRST_NATIVE_OWNER = 3 };
    chain->count = chain->anchored = chain->witnessed = 0;
    chain->is_whole = true;
    chain->collects = state && is_collecting(layout, glimpse, state);
    if (!state)
        return true;
    uint64_t slot = python_top_slot(layout, glimpse, state), frame = glimpse_word(glimpse, slot);
    uint64_t cframe = layout->minor < 12 ? glimpse_word(glimpse, state + layout->thread_cframe) : 0;
    chain->witnesses[chain->witnessed++] = (Witness){slot, frame};
    for (unsigned steps = 0;
         frame && chain->count < MAX_SCRIPT_FRAMES && steps < 2 * MAX_SCRIPT_FRAMES; steps++) {
        unsigned owner =
            layout->minor > 10 ? glimpse_number(glimpse, frame + layout->frame_owner, 1) : 0;
        if (layout->minor >= 12 && owner >= FIRST_NATIVE_OWNER)
            anchor_frames(chain, frame);
        else
            chain->frames[chain->count++] = read_frame(layout, glimpse, frame);
        frame = glimpse_word(glimpse, frame + layout->frame_previous);
        if (layout->minor == 11 && owner) {
            anchor_frames(chain, cframe);
            cframe = glimpse_word(glimpse, cframe + layout->cframe_previous);
            if (glimpse_word(glimpse, cframe + layout->cframe_frame) != frame)
                return false;
        }
    }
    chain->is_whole = !frame;
    if (!chain->is_whole && goes_round(chain))
        return false;
    if (layout->minor == 10)
        anchor_each(chain, layout, glimpse, cframe);
    else if (chain->is_whole && chain->anchored < chain->count)
        return false;
    anchor_frames(chain, UINT64_MAX);
    if (!chain->count)
        return !glimpse->failed;
    const RawFrame *top = chain->frames;
    chain->witnesses[chain->witnessed++] =
        (Witness){top->address + layout->frame_instruction, top->instruction};
    if (top->anchor != UINT64_MAX)
        glimpse_read(glimpse, top->anchor - LOOP_BYTES, chain->loop, LOOP_BYTES);
    return !glimpse->failed;
}

uint64_t python_instruction_number(const RawFrame *frame, const PythonLayout *layout,
                                   Glimpse *glimpse)
{
    enum { UNIT_BYTES = 2 };
    if (layout->minor == 10)
        return (uint32_t)(frame->instruction + 1);
    uint64_t start = frame->code_address + layout->code_instructions;
    if (frame->copy) { /* they are in an array that starts with its length */
        uint64_t copies = glimpse_word(glimpse, frame->code_address + layout->code_copies);
        start = glimpse_word(glimpse, copies + (frame->copy + UINT64_C(1)) * sizeof start);
    }
    return (frame->instruction + UNIT_BYTES - start) / UNIT_BYTES;
}
