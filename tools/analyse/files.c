/* The program's files, and the devices that hold them. */
#include "tools/analyse/analyses.h"

#include "events/model/each.h"

#include <math.h>

typedef struct {
    Transfer sum;
    WaitTimes times;
    uint64_t doubt; /* by how many its requests may be off */
} FileUse;

/* Calls are shared out in proportion to bytes, yet all that is certain is that each moves one. */
static void add_doubts(FileUse *uses, const Transfer *first, const Transfer *end, bool writing)
{
    uint64_t calls = 0, bytes = 0;
    for (const Transfer *transfer = first; transfer < end; transfer++) {
        calls += writing ? transfer->writes : transfer->reads;
        bytes += writing ? transfer->write_bytes : transfer->read_bytes;
    }
    for (const Transfer *transfer = first; transfer < end; transfer++) {
        uint64_t own = writing ? transfer->write_bytes : transfer->read_bytes;
        uint64_t most = MIN(calls, own), least = calls - MIN(calls, bytes - own);
        uses[transfer->resource].doubt += most - MIN(most, least);
    }
}

static bool shows_transfer(const View *view, const Transfer *transfer)
{
    return view_shows(view, transfer->thread,
                      MIN(transfer->time_ns, AT(Run, view->recording->runs, 0)->elapsed_ns));
}

/* The transfers from one look at a process follow each other, with one time and thread. */
static void doubt_estimates(const View *view, FileUse *uses)
{
    const GArray *all = view->profile->transfers;
    for (unsigned from = 0, to = 0; from < all->len; from = to) {
        const Transfer *first = AT(Transfer, all, from);
        while (to < all->len && AT(Transfer, all, to)->time_ns == first->time_ns &&
               AT(Transfer, all, to)->thread == first->thread)
            to++;
        for (int writing = 0; writing < 2 && shows_transfer(view, first); writing++)
            add_doubts(uses, first, first + (to - from), writing);
    }
}

static bool is_mixed(const FileUse *use)
{
    enum { HARMLESS = 100 };
    return use->doubt > MAX((use->sum.reads + use->sum.writes) / 5, HARMLESS);
}

static FileUse *add_up(const View *view)
{
    const Profile *profile = view->profile;
    FileUse *uses = g_new0(FileUse, profile->resources->len);
    FOR_EACH (Transfer, transfer, profile->transfers) {
        Transfer *sum = &uses[transfer->resource].sum;
        if (!shows_transfer(view, transfer))
            continue;
        sum->reads += transfer->reads;
        sum->writes += transfer->writes;
        sum->read_bytes += transfer->read_bytes;
        sum->write_bytes += transfer->write_bytes;
        sum->device_read_bytes += transfer->device_read_bytes;
        sum->device_write_bytes += transfer->device_write_bytes;
        sum->sequential += transfer->sequential;
        sum->random += transfer->random;
    }
    if (!profile->sampling.traces_io)
        doubt_estimates(view, uses);
    for (unsigned wait = 0; wait < profile->waits->len; wait++) {
        WaitTimes *times = &uses[AT(Wait, profile->waits, wait)->resource].times;
        times->wait_s += view->waits[wait].wait_s;
        times->stake_s += view->waits[wait].stake_s;
    }
    return uses;
}

static Cell bytes_if(bool known, uint64_t bytes)
{
    return known ? cell_integer((int64_t)bytes) : CELL_NONE;
}

/* Requests are stored in batches, each under one of its process's threads. */
static bool cuts_batches(const View *view)
{
    return view->options.thread || view->options.region || view_cuts_time(view);
}

static void add_file(Table *table, const View *view, const Resource *resource, const FileUse *use)
{
    const Sampling *sampling = &view->profile->sampling;
    const Transfer *sum = &use->sum;
    uint64_t requests = sum->reads + sum->writes, bytes = sum->read_bytes + sum->write_bytes;
    bool is_file = resource->kind == RESOURCE_FILE, known = resource->kind != RESOURCE_UNKNOWN;
    if (!requests && !bytes && !(is_file && resource->mode && use->times.wait_s > 0))
        return;
    bool exact = sampling->traces_io && !sampling->overflowed && !cuts_batches(view);
    bool counted = requests || bytes || exact, told = exact || (requests && !is_mixed(use));
    const char *access = !is_file || sum->sequential + sum->random == 0 ? NULL
                         : sum->random * 4 > sum->sequential            ? "random"
                                                                        : "sequential";
    uint64_t from_device = MIN(sum->device_read_bytes, sum->read_bytes);
    TABLE_APPEND(
        table, cell_text(known ? resource->name : "[other]"), cell_text(resource->mode),
        bytes_if(told, requests), bytes_if(counted, bytes),
        cell_number(requests && told ? (double)bytes / (double)requests : NAN), cell_text(access),
        cell_number(is_file
                        ? percent((double)(sum->read_bytes - from_device), (double)sum->read_bytes)
                        : NAN),
        cell_number(known ? use->times.wait_s : NAN),
        cell_text(resource_kind_names[resource->kind]), bytes_if(is_file, resource->size),
        cell_text(resource->file_system), cell_text(resource->device), bytes_if(told, sum->reads),
        bytes_if(told, sum->writes), bytes_if(counted, sum->read_bytes),
        bytes_if(counted, sum->write_bytes),
        bytes_if(is_file && counted, sum->read_bytes - from_device),
        bytes_if(is_file && counted, sum->device_read_bytes),
        cell_number(known ? use->times.stake_s : NAN), cell_text(exact ? "exact" : "estimated"));
    if (is_file && resource->file_system && table_rows(table) <= 3)
        table_note(table, "%s is on %s%s%s.", resource->name, resource->file_system,
                   resource->device ? ", " : "", resource->device ?: "");
}

/* Together, the requests that cannot be told apart are known. Their bytes have rows already. */
static void add_mixed(Table *table, const View *view, const FileUse *uses)
{
    Transfer sum = {0};
    for (const FileUse *use = uses; use < uses + view->profile->resources->len; use++) {
        if (!is_mixed(use))
            continue;
        sum.reads += use->sum.reads;
        sum.writes += use->sum.writes;
        sum.read_bytes += use->sum.read_bytes;
        sum.write_bytes += use->sum.write_bytes;
    }
    uint64_t requests = sum.reads + sum.writes;
    if (!requests)
        return;
    unsigned row = table_rows(table);
    g_array_set_size(table->cells, table->cells->len + table->columns->len);
    table_set(table, row, "path", cell_text(MIXED_FILES));
    table_set(table, row, "kind", cell_text(resource_kind_names[RESOURCE_UNKNOWN]));
    table_set(table, row, "requests", bytes_if(true, requests));
    table_set(table, row, "reads", bytes_if(true, sum.reads));
    table_set(table, row, "writes", bytes_if(true, sum.writes));
    table_set(table, row, "mean_request_bytes",
              cell_number((double)(sum.read_bytes + sum.write_bytes) / (double)requests));
    table_set(table, row, "quality", cell_text("estimated"));
    table_note(table, MIXED_FILES
               " has the requests of the files that show none: they were in use together.");
}

static void add_files(Report *report, const FileUse *uses)
{
    static const Column columns[] = {{"path", COLUMN_NAME},
                                     {"mode", 0},
                                     {"requests", 0},
                                     {"bytes", COLUMN_BYTES},
                                     {"mean_request_bytes", COLUMN_BYTES},
                                     {"access", 0},
                                     {"cached_pct", 0},
                                     {"wait_s", 0},
                                     {"kind", COLUMN_DETAIL},
                                     {"size", COLUMN_DETAIL},
                                     {"file_system", COLUMN_DETAIL},
                                     {"device", COLUMN_DETAIL},
                                     {"reads", COLUMN_DETAIL},
                                     {"writes", COLUMN_DETAIL},
                                     {"read_bytes", COLUMN_DETAIL},
                                     {"write_bytes", COLUMN_DETAIL},
                                     {"cache_read_bytes", COLUMN_DETAIL},
                                     {"device_read_bytes", COLUMN_DETAIL},
                                     {"at_stake_s", COLUMN_DETAIL},
                                     {"quality", COLUMN_DETAIL},
                                     {NULL, 0}};
    const View *view = report->view;
    Table *table = report_add_table(report, "files", "Files", columns);
    table->top = 6;
    for (unsigned i = 0; i < view->profile->resources->len; i++)
        add_file(table, view, AT(Resource, view->profile->resources, i), &uses[i]);
    table_sort(table, "requests");
    table_sort(table, "wait_s");
    add_mixed(table, view, uses);
    /* The loader's few reads alone are not worth a table. */
    table->in_summary = table_rows(table) > (table_rows(table) &&
                                             g_str_equal(table_text(table, 0, "path"), "[other]") &&
                                             table_number(table, 0, "requests") < 100);
    if (table_rows(table))
        table_note(table, "%s [other] is what could not be tied to a file.",
                   g_str_equal(table_text(table, 0, "quality"), "exact")
                       ? "Requests and bytes are exact; the cached share is estimated."
                   : view->profile->sampling.traces_io
                       ? "Estimated."
                       : "Estimated; as root, --trace-io counts exactly.");
    if (cuts_batches(view))
        table_note(table, "Requests are dated late, mostly by up to 20 ms, and those of a process "
                          "may go to another of its threads.");
}

static int device_waited_for(const View *view, const Span *span, const void *name)
{
    return span_is_wait(span) && view_resource_of(view, span->wait)->device == name ? 0 : -1;
}

static void add_devices(Report *report, const FileUse *uses)
{
    static const Column columns[] = {{"device", 0},
                                     {"busy_pct", COLUMN_BAR},
                                     {"read_bytes", COLUMN_BYTES},
                                     {"write_bytes", COLUMN_BYTES},
                                     {"our_read_bytes", COLUMN_BYTES},
                                     {"our_write_bytes", COLUMN_BYTES},
                                     {"our_wait_pct", 0},
                                     {"reads", COLUMN_DETAIL},
                                     {"writes", COLUMN_DETAIL},
                                     {NULL, 0}};
    const View *view = report->view;
    const Profile *profile = view->profile;
    Table *table = report_add_table(
        report, "devices", "Devices: everyone's use during the whole run, and ours", columns);
    table->in_summary = false;
    FOR_EACH (DeviceUse, device, profile->devices) {
        uint64_t read = 0, written = 0;
        for (unsigned i = 0; i < profile->resources->len; i++) {
            /* What was tied to no file can only have gone to the one device that was in use. */
            if (AT(Resource, profile->resources, i)->device == device->name ||
                (i == 0 && profile->devices->len == 1)) {
                read += uses[i].sum.device_read_bytes;
                written += uses[i].sum.device_write_bytes;
            }
        }
        g_autofree double *waited_s = view_coverage(view, 1, device_waited_for, device->name);
        TABLE_APPEND(table, cell_text(device->name),
                     cell_number(percent((double)device->busy_ns,
                                         (double)AT(Run, view->recording->runs, 0)->elapsed_ns)),
                     bytes_if(true, device->read_bytes), bytes_if(true, device->write_bytes),
                     bytes_if(true, read), bytes_if(true, written),
                     cell_number(percent(*waited_s, view->run_s)), bytes_if(true, device->reads),
                     bytes_if(true, device->writes));
        table->in_summary |= *waited_s > view->run_s / 20;
    }
    table_sort(table, "busy_pct");
    if (table_rows(table))
        table_note(table, "Ours is estimated, and counts writes when they are made: they may reach "
                          "the device later.");
}

void analyse_files(Report *report)
{
    g_autofree FileUse *uses = add_up(report->view);
    add_files(report, uses);
    add_devices(report, uses);
}
