#include "tools/run/signals.h"

#include <stddef.h>
#include <sys/signalfd.h>

Signals signals_catch(bool with_sigchld)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&set, SIGHUP);
    if (with_sigchld) {
        sigaddset(&set, SIGCHLD);
        signal(SIGCHLD, SIG_DFL);
    }
    Signals signals = {.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), .caught = set};
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    static sigset_t first;
    static bool is_known;
    sigprocmask(SIG_BLOCK, &set, is_known ? NULL : &first);
    is_known = true;
    signals.before = first;
    return signals;
}

void signals_catch_too(Signals *signals, int number)
{
    sigaddset(&signals->caught, number);
    sigprocmask(SIG_BLOCK, &signals->caught, NULL);
    signalfd(signals->fd, &signals->caught, 0);
}
