#include "tools/cli/launch.h"

#include <glib.h>

static int number_in(const char *variable)
{
    const char *text = variable ? g_getenv(variable) : NULL;
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number
                                                                                    : -1;
}

bool launch_shares_host(void)
{
    return number_in("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 || number_in("MPI_LOCALNRANKS") > 1 ||
           number_in("SLURM_LOCALID") > 0;
}

Launch launch_of_this_process(void)
{
    /* Slurm comes last: an mpirun inside an allocation passes on the ranks of its own daemons. */
    static const struct {
        const char *rank, *size;
    } launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"PMI_RANK", "PMI_SIZE"},
                     {"PMIX_RANK", "PMIX_SIZE"},
                     {"PMI_ID", NULL}, /* MPICH's mpiexec -pmi-port */
                     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        int rank = number_in(launchers[i].rank), size = number_in(launchers[i].size);
        if (rank < 0)
            continue;
        /* PMIx tells the size only to its clients, but srun knows it. */
        if (size < 0 && g_str_has_prefix(g_getenv("PMIX_NAMESPACE") ?: "", "slurm.pmix."))
            size = number_in("SLURM_STEP_NUM_TASKS");
        /* A Slurm batch script is rank 0 of no step. */
        bool batch = g_str_has_prefix(launchers[i].rank, "SLURM") && size < 0 && rank == 0;
        if (!batch)
            return (Launch){rank, size > rank ? size : 0};
    }
    return (Launch){.rank = -1};
}
