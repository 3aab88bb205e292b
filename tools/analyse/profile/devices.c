/* The block devices that were in use, and the program's part in that. */
#include "tools/analyse/profile/files.h"

#include "events/base/each.h"
#include "tools/analyse/view/file_use.h"

#include <math.h>

DEFINE_TABLE(devices, DeviceRow, BASIS_SWITCHES, ON_LOSS_MARKED,
             .title = "Devices: everyone's use during the whole run, and ours",
             .row = "disk that was used", .order = {COLUMN(DeviceRow, busy_pct)},
             .on_request = true);

static int device_waited_for(const View *view, const Span *span, const void *name)
{
    return span_is_wait(span) && view_resource_of(view, span->wait)->device == name ? 0 : -1;
}

typedef enum { READ, WRITTEN } Way;

/* What reached a device from the files on `device`; with NULL, what was tied to none. */
static uint64_t tied_bytes(const Profile *profile, const FileUse *uses, const char *device, Way way)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < profile->resources->len; i++)
        if (AT(Resource, profile->resources, i)->device == device)
            bytes += way == READ ? uses[i].sum.device_read_bytes : uses[i].sum.device_write_bytes;
    return bytes;
}

/* How much of what was tied to no file it may have had. Writes may reach it after the run. */
static uint64_t room_on(const Profile *profile, const FileUse *uses, const DeviceUse *device,
                        Way way)
{
    uint64_t untied = tied_bytes(profile, uses, NULL, way);
    uint64_t tied = tied_bytes(profile, uses, device->name, way);
    return way == READ ? MIN(untied, device->read_bytes - MIN(device->read_bytes, tied)) : untied;
}

/* NAN if too much of it could as well have gone to another device. */
static double our_bytes(const Profile *profile, const FileUse *uses, const DeviceUse *device,
                        Way way)
{
    uint64_t most = room_on(profile, uses, device, way),
             least = tied_bytes(profile, uses, NULL, way);
    FOR_EACH (DeviceUse, other, profile->devices)
        if (other != device)
            least -= MIN(least, room_on(profile, uses, other, way));
    least = MIN(least, most);
    uint64_t sure = tied_bytes(profile, uses, device->name, way) + least;
    return is_within_a_fifth(sure, most - least) ? (double)sure : NAN;
}

static void fill(Report *report)
{
    const View *view = report->view;
    const Profile *profile = view->profile;
    g_autofree FileUse *uses = file_uses(view);
    Table *table = report_add(report, &devices_table);
    bool lacks_bytes = false, lacks_wait = false;
    FOR_EACH (DeviceUse, device, profile->devices) {
        double read = our_bytes(profile, uses, device, READ);
        double written = our_bytes(profile, uses, device, WRITTEN);
        g_autofree double *waited_s = view_coverage(view, 1, device_waited_for, device->name);
        bool knows_wait = is_wait_known(view, uses, *waited_s);
        lacks_bytes |= isnan(read + written);
        lacks_wait |= !knows_wait;
        ADD_ROW(DeviceRow, table, .device = device->name,
                .busy_pct = percent((double)device->busy_ns,
                                    (double)AT(Run, view->recording->runs, 0)->elapsed_ns),
                .read_bytes = device->read_bytes, .write_bytes = device->write_bytes,
                .our_read_bytes = read, .our_write_bytes = written,
                .our_wait_pct = knows_wait ? percent(*waited_s, view->run_s) : NAN,
                .reads = device->reads, .writes = device->writes);
        table->in_summary |= *waited_s > view->run_s / 20;
    }
    table_finish(table);
    if (table_rows(table))
        table_note(table, "Ours is estimated, and counts writes when they are made: they may reach "
                          "the device later.");
    if (lacks_bytes)
        table_note(table, "Ours is missing where bytes that were tied to no file may be another "
                          "device's. A longer run ties more.");
    if (lacks_wait)
        table_note(table, UNSEEN_WAITS_NOTE);
}

const Analysis devices_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&devices_table)};
