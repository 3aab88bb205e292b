/*
 * Marks regions of a program for `perfset stat` and `perfset record`.
 * Build with `pkg-config --cflags --libs perfset`, or with -DPERFSET_NO_REGIONS and no library.
 *
 * Regions nest within a thread. No call fails, prints or changes errno, and unless the program runs
 * under perfset each returns at once. A name is copied, and compared as text.
 */
#ifndef PERFSET_REGION_H
#define PERFSET_REGION_H

#include <stdint.h>

#define PERFSET_JOIN_(a, b) a##b
#define PERFSET_SCOPE_NAME_(number) PERFSET_JOIN_(perfset_scope_, number)

#ifdef PERFSET_NO_REGIONS

/* As with assert, the arguments are not evaluated. These two, never defined, check their types. */
int perfset_takes_name_(const char *name);
int perfset_takes_count_(uint64_t count);

static __inline__ uint64_t perfset_no_calls_(double *seconds)
{
    if (seconds)
        *seconds = 0;
    return 0;
}

#define perfset_region_begin(name) ((void)sizeof(perfset_takes_name_(name)))
#define perfset_region_end(name) perfset_region_begin(name)
#define perfset_region_end_only(name) perfset_region_begin(name)
#define perfset_region_scope(name) (perfset_region_begin(name), "")
#define perfset_region_items(count) ((void)sizeof(perfset_takes_count_(count)))
#define perfset_region_reset(name) perfset_region_begin(name)
#define perfset_region_read(name, seconds) (perfset_region_begin(name), perfset_no_calls_(seconds))
/* A declaration, as it is with regions. */
#define PERFSET_REGION(name) \
    enum { PERFSET_SCOPE_NAME_(__COUNTER__) = sizeof(perfset_takes_name_(name)) }

#else

#ifdef __cplusplus
extern "C" {
#endif

void perfset_region_begin(const char *name);
/* Regions inside it that are still open are dropped, with a warning in the report. */
void perfset_region_end(const char *name);
/* For regions that overlap: those that are open inside it go on, and are counted outside it. */
void perfset_region_end_only(const char *name);
/* Begins a region, and returns a name that lasts, to end it with. For PERFSET_REGION. */
const char *perfset_region_scope(const char *name);
/* Adds to the work done by the innermost open region: rows, bytes, requests. */
void perfset_region_items(uint64_t count);

/*
 * These two are about the region that perfset_region_begin(name) would enter here and now. If the
 * thread has never entered that, they are about its regions of that name anywhere in the tree.
 */

/* Forgets this thread's calls of it so far, as after a warm-up. */
void perfset_region_reset(const char *name);
/* Returns this thread's finished calls of it, or 0 if it is not measured. Stores their real time
 * unless `seconds` is NULL. */
uint64_t perfset_region_read(const char *name, double *seconds);

#ifdef __cplusplus
}
#endif

/* PERFSET_REGION(name); is a region from here to the end of the block. */
#ifdef __cplusplus

namespace perfset
{
class Scope
{
  public:
    explicit Scope(const char *name) : name_(perfset_region_scope(name))
    {
    }
    ~Scope()
    {
        perfset_region_end(name_);
    }

  private:
    Scope(const Scope &);
    Scope &operator=(const Scope &);
    const char *name_;
};
} /* namespace perfset */

#define PERFSET_REGION(name) const ::perfset::Scope PERFSET_SCOPE_NAME_(__COUNTER__)(name)

#else

static __inline__ void perfset_scope_end_(const char *const *name)
{
    perfset_region_end(*name);
}

#define PERFSET_REGION(name)                           \
    const char *const PERFSET_SCOPE_NAME_(__COUNTER__) \
        __attribute__((cleanup(perfset_scope_end_), unused)) = perfset_region_scope(name)

#endif /* __cplusplus */
#endif /* PERFSET_NO_REGIONS */
#endif
