#include "events/model/value.h"

#include "events/base/lock.h"

#include <math.h>
#include <string.h>

static guint reason_hash(gconstpointer key)
{
    return g_direct_hash(((const Reason *)key)->cause);
}

static gboolean reason_equal(gconstpointer left, gconstpointer right)
{
    const Reason *a = left, *b = right;
    return a->cause == b->cause && a->remedy == b->remedy;
}

static const Reason *intern_reason(const char *cause, const char *remedy)
{
    static GHashTable *known;
    process_lock();
    Reason wanted = {g_intern_string(cause), g_intern_string(remedy)};
    if (!known)
        known = g_hash_table_new(reason_hash, reason_equal);
    Reason *reason = g_hash_table_lookup(known, &wanted);
    if (!reason) {
        reason = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(known, reason);
    }
    process_unlock();
    return reason;
}

const Reason *reason_new(const char *remedy, const char *cause_format, ...)
{
    /* So that threads which read meters of their own do not queue for the lock. */
    static _Thread_local const Reason *recent[64];

    va_list args;
    va_start(args, cause_format);
    g_autofree char *made = strchr(cause_format, '%') ? g_strdup_vprintf(cause_format, args) : NULL;
    va_end(args);
    const char *cause = made ?: cause_format;
    const Reason **slot = &recent[g_str_hash(cause) % G_N_ELEMENTS(recent)];
    if (!*slot || strcmp((*slot)->cause, cause) != 0 || g_strcmp0((*slot)->remedy, remedy) != 0)
        *slot = intern_reason(cause, remedy);
    return *slot;
}

Value value_exact(double number)
{
    return (Value){.number = number};
}

Value value_simulated(double number)
{
    return (Value){.number = number,
                   .quality = QUALITY_SIMULATED,
                   .reason = reason_new(NULL, "a model of the CPU counted it, in user mode only")};
}

Value value_unavailable(const Reason *reason)
{
    return (Value){.number = NAN, .quality = QUALITY_UNAVAILABLE, .reason = reason};
}

bool value_available(Value value)
{
    return value.quality != QUALITY_UNAVAILABLE;
}

Value value_degrade(Value value, Quality quality, const Reason *reason)
{
    if (quality <= value.quality)
        return value;
    if (quality == QUALITY_UNAVAILABLE)
        return value_unavailable(reason);
    value.quality = quality;
    value.reason = reason;
    return value;
}

Value value_depend(Value value, Value input)
{
    value.user_only |= input.user_only;
    return value_degrade(value, input.quality, input.reason);
}

const char *quality_name(Quality quality)
{
    static const char *const names[] = {"exact", "scaled", "estimated", "simulated", "unavailable"};
    return names[quality];
}
