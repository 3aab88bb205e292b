#include "events/model/profile.h"

#include "events/base/each.h"
#include "events/model/interpreter.h"
#include "events/model/parallel.h"

const char *const state_names[STATE_COUNT] = {"USR", "SYS", "TRP", "TFL", "DFL",
                                              "KFL", "LCK", "SLP", "LAT", "STP"};
const char *const resource_kind_names[RESOURCE_KIND_COUNT] = {
    "unknown", "file",  "file-management", "fault", "pipe",      "socket", "device", "poll",
    "lock",    "sleep", "stopped",         "other", "condition", "join",   "child",  "signal"};

Profile *profile_new(void)
{
    Profile profile = {{0},
                       ARRAY_OF(CodeModule),
                       ARRAY_OF(Function),
                       ARRAY_OF(Location),
                       ARRAY_OF(Stack),
                       ARRAY_OF(Sample),
                       ARRAY_OF(Resource),
                       ARRAY_OF(Wait),
                       ARRAY_OF(Span),
                       ARRAY_OF(Transfer),
                       ARRAY_OF(DeviceUse),
                       ARRAY_OF(RegionSpan),
                       ARRAY_OF(Access),
                       ARRAY_OF(Burst),
                       ARRAY_OF(Fingerprint),
                       ARRAY_OF(FirstTouch),
                       ARRAY_OF(SampledEvent),
                       ARRAY_OF(MemorySample),
                       ARRAY_OF(DataObject),
                       ARRAY_OF(Cost),
                       ARRAY_OF(MemoryLook),
                       ARRAY_OF(KeptPage),
                       ARRAY_OF(Storm),
                       NULL};
    return g_memdup2(&profile, sizeof profile);
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    GArray *arrays[] = {
        profile->objects,      profile->costs,  profile->modules,        profile->functions,
        profile->locations,    profile->stacks, profile->samples,        profile->resources,
        profile->waits,        profile->spans,  profile->transfers,      profile->devices,
        profile->accesses,     profile->bursts, profile->fingerprints,   profile->touches,
        profile->region_spans, profile->events, profile->memory_samples, profile->memory_looks,
        profile->kept_pages,   profile->storms};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    if (profile->openmp) {
        g_array_unref(profile->openmp->loops);
        g_array_unref(profile->openmp->stacks);
    }
    g_free(profile->openmp);
    g_free(profile);
}

bool module_is_system(const CodeModule *module)
{
    static const char *const patterns[] = {
        "libc.so*",  "libc-2.*",    "ld-linux*",     "ld-2.*",       "ld-musl*",
        "libm.so*",  "libmvec.so*", "libpthread*",   "librt.so*",    "libdl.so*",
        "libnss_*",  "libgcc_s*",   "libatomic.so*", "libstdc++*",   "libc++*",
        "libgomp*",  "libomp*",     "libiomp*",      "libgfortran*", "libstd-*",
        "libjvm.so", "libjava.so",  "libcoreclr.so", "libjemalloc*", "libtcmalloc*"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], module->base_name ?: module->name))
            return true;
    /* Go's runtime is linked into the program. */
    if (module->kind == CODE_FILE && module->runtime)
        return !g_str_equal(module->runtime, "go");
    return module->kind == CODE_KERNEL || module->kind == CODE_VDSO ||
           (module->kind == CODE_FILE &&
            file_is_interpreter(module->base_name ?: module->name, module->path)) ||
           (module->kind == CODE_SCRIPT && g_str_equal(module->name, COLLECTOR_MODULE));
}

bool resource_is_io(ResourceKind kind)
{
    return kind >= RESOURCE_FILE && kind <= RESOURCE_POLL;
}

bool accesses_contend(const Access *a, const Access *b, uint64_t window_ns)
{
    return a->thread != b->thread && a->cpu != b->cpu && (a->writes || b->writes) &&
           MAX(a->time_ns, b->time_ns) - MIN(a->time_ns, b->time_ns) <= window_ns;
}

bool burst_interleaves(const Burst *burst)
{
    return burst->hits >= BURST_LEAST_HITS && burst->alternations >= burst->hits / 5;
}
