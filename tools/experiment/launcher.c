#include "tools/experiment/launcher.h"

#include "events/base/each.h"
#include "tools/experiment/drain.h"
#include "tools/experiment/figures.h"
#include "tools/run/signals.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Launcher {
    int pid, socket, signals;
    int signal;
    const Stage *stage;
    Drain *drain; /* here, where its work is not the command's, nor its clock's */
};

typedef struct {
    unsigned entrant;
    AttemptKind kind;
} Request;

/* Texts go as bytes, since users' text need not be UTF-8. */
#define VALUE_TYPE "(dubayay)"
#define MEASURE_TYPE "(ayayayayu" VALUE_TYPE "d)"

static GVariant *pack_value(const Value *value)
{
    const Reason *reason = value->reason ?: &(Reason){0};
    return g_variant_new("(dub^ay^ay)", value->number, value->quality, value->user_only,
                         reason->cause ?: "", reason->remedy ?: "");
}

/* Takes the reference. */
static Value unpack_value(GVariant *packed)
{
    Value value;
    const char *cause, *remedy;
    gboolean user_only;
    g_variant_get(packed, "(dub^&ay^&ay)", &value.number, &value.quality, &user_only, &cause,
                  &remedy);
    value.user_only = user_only;
    value.reason = *cause ? reason_new(*remedy ? remedy : NULL, "%s", cause) : NULL;
    g_variant_unref(packed);
    return value;
}

static GVariant *pack(const Attempt *attempt)
{
    GVariantBuilder values, divisors, measures, warnings;
    g_variant_builder_init(&values, G_VARIANT_TYPE("a" VALUE_TYPE));
    FOR_EACH (Value, value, attempt->values)
        g_variant_builder_add_value(&values, pack_value(value));
    g_variant_builder_init(&divisors, G_VARIANT_TYPE("ad"));
    FOR_EACH (double, divisor, attempt->divisors)
        g_variant_builder_add(&divisors, "d", *divisor);
    g_variant_builder_init(&measures, G_VARIANT_TYPE("a" MEASURE_TYPE));
    FOR_EACH (Measure, measure, attempt->measures) {
        const Gauge *gauge = &measure->gauge;
        g_variant_builder_add(&measures, "(^ay^ay^ay^ayu@" VALUE_TYPE "d)", gauge->name,
                              gauge->title, gauge->unit, gauge->better ?: "", gauge->kind,
                              pack_value(&measure->value), measure->divisor);
    }
    g_variant_builder_init(&warnings, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    FOR_EACH_PTR (char, warning, attempt->warnings)
        g_variant_builder_add(&warnings, "^ay", warning);
    return g_variant_ref_sink(g_variant_new(
        "(^ayia" VALUE_TYPE "ada" MEASURE_TYPE "aay^aybb)",
        attempt->error ? attempt->error->message : "", attempt->exit_status, &values, &divisors,
        &measures, &warnings, attempt->placement ?: "", attempt->verified, attempt->was_slowed));
}

static void unpack_measures(GVariantIter *packed, GArray *measures)
{
    const char *name, *title, *unit, *better;
    GaugeKind kind;
    GVariant *value;
    double divisor;
    while (g_variant_iter_next(packed, "(^&ay^&ay^&ay^&ayu@" VALUE_TYPE "d)", &name, &title, &unit,
                               &better, &kind, &value, &divisor)) {
        Measure measure = {{g_intern_string(name), g_intern_string(title), g_intern_string(unit),
                            *better ? g_intern_string(better) : NULL, kind},
                           unpack_value(value),
                           divisor};
        g_array_append_val(measures, measure);
    }
}

static void unpack(const void *bytes, size_t size, Attempt *attempt)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE("(ayia" VALUE_TYPE "ada" MEASURE_TYPE "aayaybb)"),
                                bytes, size, TRUE, NULL, NULL));
    g_autoptr(GVariantIter) values = NULL, divisors = NULL, measures = NULL, warnings = NULL;
    const char *failure, *placement;
    gboolean verified, was_slowed;
    g_variant_get(packed, "(^&ayia" VALUE_TYPE "ada" MEASURE_TYPE "aay^&aybb)", &failure,
                  &attempt->exit_status, &values, &divisors, &measures, &warnings, &placement,
                  &verified, &was_slowed);
    if (*failure)
        fail(&attempt->error, ERROR_INPUT, "%s", failure);
    attempt->placement = *placement ? g_intern_string(placement) : NULL;
    attempt->verified = verified;
    attempt->was_slowed = was_slowed;
    for (GVariant *next; (next = g_variant_iter_next_value(values));) {
        Value value = unpack_value(next);
        g_array_append_val(attempt->values, value);
    }
    for (double divisor; g_variant_iter_next(divisors, "d", &divisor);)
        g_array_append_val(attempt->divisors, divisor);
    unpack_measures(measures, attempt->measures);
    for (char *warning; g_variant_iter_next(warnings, "^ay", &warning);)
        g_ptr_array_add(attempt->warnings, warning);
}

static bool receive(int socket, void *bytes, size_t size)
{
    for (ssize_t got; size; size -= got, bytes = (char *)bytes + got)
        if ((got = recv(socket, bytes, size, 0)) <= 0)
            return false;
    return true;
}

static void reply(int socket, Attempt attempt)
{
    g_autoptr(GVariant) packed = pack(&attempt);
    size_t size = g_variant_get_size(packed);
    send(socket, &size, sizeof size, MSG_NOSIGNAL);
    send(socket, g_variant_get_data(packed), size, MSG_NOSIGNAL);
    attempt_clear(&attempt);
}

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Enclosure;

/* `pipe` may be -1. */
static void send_request(int socket, Request request, int pipe)
{
    Enclosure enclosure = {.bytes = {0}};
    enclosure.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof pipe), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&enclosure.header), &pipe, sizeof pipe);
    sendmsg(socket,
            &(struct msghdr){.msg_iov = &(struct iovec){&request, sizeof request},
                             .msg_iovlen = 1,
                             .msg_control = &enclosure,
                             .msg_controllen = pipe < 0 ? 0 : sizeof enclosure},
            MSG_NOSIGNAL);
}

static bool receive_request(int socket, Request *request, int *pipe)
{
    Enclosure enclosure;
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = &enclosure,
                             .msg_controllen = sizeof enclosure};
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != sizeof *request)
        return false;
    *pipe = -1;
    if (message.msg_controllen)
        memcpy(pipe, CMSG_DATA(&enclosure.header), sizeof *pipe);
    return true;
}

G_GNUC_NORETURN static void serve(const Stage *stage, int socket)
{
    attempts_begin();
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* which is passed on to the command */
    Request request;
    for (int pipe; receive_request(socket, &request, &pipe);) {
        Attempt attempt =
            attempt_run(stage, AT(Entrant, stage->lineup, request.entrant), request.kind, pipe);
        if (pipe >= 0)
            close(pipe);
        reply(socket, attempt);
    }
    reply(socket, attempts_end(stage));
    _exit(0);
}

Launcher *launcher_new(const Stage *stage, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_errno(error, "cannot prepare the runs (see 'ulimit -n')");
        return NULL;
    }
    signal(SIGCHLD, SIG_DFL);
    g_autoptr(Launcher) launcher = g_new(Launcher, 1);
    *launcher = (Launcher){.pid = fork(), .socket = ends[0], .signals = -1, .stage = stage};
    if (launcher->pid == 0) {
        close(ends[0]);
        serve(stage, ends[1]);
    }
    bool ok = (launcher->pid > 0 && (launcher->signals = signals_catch(false).fd) >= 0) ||
              fail_errno(error, "cannot start the runs");
    close(ends[1]);
    return ok && (launcher->drain = drain_new(stage->figures->len ? FIGURE_SEARCH_BYTES : 0, error))
               ? g_steal_pointer(&launcher)
               : NULL;
}

int launcher_signal(Launcher *launcher)
{
    struct signalfd_siginfo signal;
    while (read(launcher->signals, &signal, sizeof signal) == sizeof signal) {
        launcher->signal = (int)signal.ssi_signo;
        /* The terminal has already signalled the whole foreground group. */
        if (signal.ssi_code != SI_KERNEL && launcher->pid > 0)
            kill(launcher->pid, launcher->signal);
    }
    return launcher->signal;
}

static Attempt await_reply(Launcher *launcher)
{
    struct pollfd waits[] = {{launcher->socket, POLLIN, 0}, {launcher->signals, POLLIN, 0}};
    while (launcher->drain && !waits[0].revents) {
        drain_await(launcher->drain, waits, G_N_ELEMENTS(waits));
        launcher_signal(launcher);
    }
    Attempt attempt = attempt_new();
    size_t size = 0;
    g_autofree char *bytes = receive(launcher->socket, &size, sizeof size) ? g_malloc(size) : NULL;
    if (bytes && receive(launcher->socket, bytes, size))
        unpack(bytes, size, &attempt);
    else
        fail(&attempt.error, ERROR_SYSTEM, "the process that starts the runs was killed");
    return attempt;
}

Attempt launcher_run(Launcher *launcher, unsigned entrant, AttemptKind kind)
{
    /* A new pipe for each run, as a command can change its size and flags. */
    bool piped =
        !launcher->stage->shows_output && !AT(Entrant, launcher->stage->lineup, entrant)->output;
    GError *error = NULL;
    int pipe = piped ? drain_add_pipe(launcher->drain, &error) : -1;
    if (error) {
        Attempt failed = attempt_new();
        failed.error = error;
        return failed;
    }
    send_request(launcher->socket, (Request){entrant, kind}, pipe);
    if (piped)
        close(pipe);
    Attempt attempt = await_reply(launcher);
    const GString *output = drain_kept(launcher->drain);
    if (piped)
        figures_find(launcher->stage->figures, output->str, output->len, attempt.measures);
    figures_complete(launcher->stage->figures, attempt.measures);
    return attempt;
}

bool launcher_finish(Launcher *launcher, GError **error)
{
    if (launcher->pid <= 0)
        return true;
    shutdown(launcher->socket, SHUT_WR);
    g_auto(Attempt) attempt = await_reply(launcher);
    waitpid(launcher->pid, NULL, 0);
    launcher->pid = 0;
    return !attempt.error || fail(error, attempt.error->code, "%s", attempt.error->message);
}

void launcher_free(Launcher *launcher)
{
    if (!launcher)
        return;
    launcher_finish(launcher, NULL);
    g_clear_pointer(&launcher->drain, drain_free);
    close(launcher->socket);
    if (launcher->signals >= 0)
        close(launcher->signals);
    g_free(launcher);
}
