#include "tools/analyse/view/mpi.h"

#include "events/base/each.h"
#include "events/base/wildcard.h"
#include "tools/analyse/view/walk.h"

const char MPI_MODULES[] = "libmpi.so*,libmpi_*,libmpich*,libmpifort*,libmpicxx*,libopen-pal*,"
                           "libopen-rte*,mca_*.so,libpmi*,libucp.so*,libuct*,libucs.so*,"
                           "libfabric.so*,libpsm2.so*";

unsigned *mpi_entries(const View *view)
{
    const Profile *profile = view->profile;
    g_auto(GStrv) patterns = g_strsplit(MPI_MODULES, ",", -1);
    g_autofree bool *is_mpi = g_new0(bool, profile->modules->len);
    for (unsigned i = 0; i < profile->modules->len; i++)
        for (char **pattern = patterns; *pattern; pattern++)
            is_mpi[i] |= wildcard_matches(*pattern, AT(CodeModule, profile->modules, i)->name);
    unsigned *entries = g_new0(unsigned, profile->stacks->len);
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        const Function *function = view_function(view, view_location(view, stack));
        /* The standard reserves these names, which is all that a static program shows. */
        bool inside = is_mpi[function->module] || g_str_has_prefix(function->name, "MPI_") ||
                      g_str_has_prefix(function->name, "PMPI_");
        entries[stack] = entries[view_caller(view, stack)] ?: inside ? stack : 0;
    }
    return entries;
}

const char *mpi_call_name(const View *view, unsigned entry)
{
    const char *name = view_service_name(view, view_location(view, entry));
    return g_str_has_prefix(name, "PMPI_") ? g_intern_string(name + 1) : name;
}

typedef struct {
    uint64_t inside_ns;
    bool calls_mpi; /* if not, it is one of MPI's own threads, which are inside all their life */
} ThreadInMpi;

typedef struct {
    const View *view;
    const unsigned *entries;
    ThreadInMpi *threads;
} Tally;

static void charge(const Stretch *stretch, void *data)
{
    const Tally *tally = data;
    ThreadInMpi *thread = &tally->threads[stretch->span->thread];
    unsigned entry = tally->entries[stretch->stack];
    if (!entry)
        return;
    thread->inside_ns += stretch->length_ns;
    thread->calls_mpi =
        thread->calls_mpi || view_site(tally->view, view_caller(tally->view, entry)).user;
}

double mpi_seconds(const View *view, const unsigned *entries)
{
    const GArray *all = view->recording->threads;
    g_autofree ThreadInMpi *threads = g_new0(ThreadInMpi, all->len);
    view_walk(view, charge, &(Tally){view, entries, threads});
    uint64_t most_ns = 0;
    for (unsigned i = 0; i < all->len; i++)
        if (threads[i].calls_mpi || AT(Thread, all, i)->tid == AT(Thread, all, i)->pid)
            most_ns = MAX(most_ns, threads[i].inside_ns);
    return MIN((double)most_ns / 1e9, view->run_s);
}
