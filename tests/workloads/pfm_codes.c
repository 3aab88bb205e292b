/* pfm-codes PMU EVENT...: prints libpfm4's code for each event of that Arm PMU that it knows. */
#include <dlfcn.h>
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    enum { EVENT_BITS = 0xffff };
    void *library = argc > 1 ? dlopen("libpfm.so.4", RTLD_LAZY) : NULL;
    if (!library)
        return 1;
    __typeof__(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
    __typeof__(pfm_get_os_event_encoding) *encode = dlsym(library, "pfm_get_os_event_encoding");
    setenv("LIBPFM_FORCE_PMU", argv[1], 1);
    if (initialize() != PFM_SUCCESS)
        return 1;
    for (int i = 2; i < argc; i++) {
        uint64_t codes[8];
        pfm_pmu_encode_arg_t request = {.codes = codes, .count = 8, .size = sizeof request};
        if (encode(argv[i], PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &request) == PFM_SUCCESS)
            printf("%s 0x%" PRIx64 "\n", argv[i], codes[0] & EVENT_BITS);
    }
    return 0;
}
