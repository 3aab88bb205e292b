#include "tools/run/region/log.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/kernel/perf.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

/* A region's calls within one lane's outermost call. */
typedef struct Part {
    int region;
    uint64_t calls, unfinished, first_at, real_ns, max_ns, items;
    uint64_t covered_ns, covered_until; /* by its children, which may overlap */
    struct Part *first_child, *last_child, *sibling;
    bool listed;     /* among its parent's children */
    bool incomplete; /* of a lane's root */
} Part;

struct RegionLog {
    FILE *file;
    const GArray *regions;
    uint64_t start_ns, unix_start_us;
    int run;
    GHashTable *parts; /* by lane and region; NO_REGION is the lane's root */
    GPtrArray *names;  /* as JSON, by region */
};

RegionLog *region_log_new(FILE *file, const GArray *regions, uint64_t start_ns, int run)
{
    uint64_t unix_start_us = g_get_real_time() - (now_ns() - start_ns) / 1000;
    RegionLog log = {file,
                     regions,
                     start_ns,
                     unix_start_us,
                     run,
                     pair_table_new(g_free),
                     g_ptr_array_new_with_free_func(free)};
    return g_memdup2(&log, sizeof log);
}

void region_log_free(RegionLog *log)
{
    if (!log)
        return;
    g_hash_table_unref(log->parts);
    g_ptr_array_unref(log->names);
    g_free(log);
}

static Part *part_of(RegionLog *log, unsigned lane, int region)
{
    Part *part = g_hash_table_lookup(log->parts, pair_key(lane, region));
    if (!part) {
        part = g_memdup2(&(Part){.region = region}, sizeof *part);
        g_hash_table_insert(log->parts, pair_key(lane, region), part);
    }
    if (region == NO_REGION || part->listed)
        return part;
    Part *parent = part_of(log, lane, AT(Region, log->regions, region)->parent);
    *(parent->last_child ? &parent->last_child->sibling : &parent->first_child) = part;
    parent->last_child = part;
    part->listed = true;
    return part;
}

static void clear(Part *part)
{
    for (Part *child = part->first_child, *next; child; child = next) {
        next = child->sibling;
        clear(child);
    }
    *part = (Part){.region = part->region};
}

static const char *quoted_name(RegionLog *log, unsigned region)
{
    while (log->names->len <= region) {
        json_t *name = json_string(AT(Region, log->regions, log->names->len)->name);
        g_ptr_array_add(log->names, json_dumps(name, JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
        json_decref(name);
    }
    return log->names->pdata[region];
}

static void write_seconds(const RegionLog *log, const char *key, uint64_t ns)
{
    fprintf(log->file, ",\"%s\":%" PRIu64 ".%09" PRIu64, key, ns / 1000000000, ns % 1000000000);
}

/* Leaves the object open. */
static void write_part(RegionLog *log, const Part *part, bool complete)
{
    fprintf(log->file, "{\"region\":%s", quoted_name(log, part->region));
    if (part->calls) {
        write_seconds(log, "start_s", part->first_at - log->start_ns);
        write_seconds(log, "real_s", part->real_ns);
    }
    if (AT(Region, log->regions, part->region)->parent != NO_REGION)
        fprintf(log->file, ",\"calls\":%" PRIu64, part->calls);
    if (part->calls > 1)
        write_seconds(log, "max_s", part->max_ns);
    if (part->items)
        fprintf(log->file, ",\"items\":%" PRIu64, part->items);
    if (part->unfinished)
        fputs(",\"unfinished\":true", log->file);
    for (const Part *child = part->first_child; child; child = child->sibling) {
        fputs(child == part->first_child ? ",\"children\":[" : "},", log->file);
        write_part(log, child, complete);
    }
    if (part->first_child)
        fputs("}]", log->file);
    if (part->first_child && complete)
        write_seconds(log, "unexplained_s", part->real_ns - MIN(part->covered_ns, part->real_ns));
}

static void write_line(RegionLog *log, const Part *part, const RegionCall *call, bool complete)
{
    uint64_t unix_us = log->unix_start_us + (call->at - log->start_ns) / 1000;
    write_part(log, part, complete);
    fprintf(log->file, ",\"unix_time\":%" PRIu64 ".%06" PRIu64 ",\"tid\":%d", unix_us / 1000000,
            unix_us % 1000000, call->tid);
    if (log->run >= 0)
        fprintf(log->file, ",\"run\":%d", log->run);
    fputs(complete ? "}\n" : ",\"incomplete\":true}\n", log->file);
}

/* Calls come in the order of their ends. */
static void cover(Part *parent, const RegionCall *call)
{
    uint64_t end = call->at + call->length_ns;
    parent->covered_ns += end - CLAMP(parent->covered_until, call->at, end);
    parent->covered_until = end;
}

void region_log_add(RegionLog *log, const RegionCall *call)
{
    Part *root = part_of(log, call->lane, NO_REGION);
    if (call->after_loss)
        clear(root);
    root->incomplete |= call->after_gap;
    Part *part = part_of(log, call->lane, (int)call->region);
    if (!part->calls++)
        part->first_at = call->at;
    part->unfinished += call->unfinished;
    part->real_ns += call->length_ns;
    part->max_ns = MAX(part->max_ns, call->length_ns);
    part->items += call->items;
    int parent = AT(Region, log->regions, call->region)->parent;
    if (parent != NO_REGION) {
        cover(part_of(log, call->lane, parent), call);
        return;
    }
    write_line(log, part, call, !root->incomplete);
    clear(root);
}
