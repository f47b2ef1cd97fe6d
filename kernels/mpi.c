/* Notices a launcher, and loads the MPI plug-in. It stays loaded, since MPI has exit handlers. */
#include "kernels/mpi.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/shipped.h"

typedef struct {
    const char *variable; /* that tells of it; NULL if there is no launcher */
    long least, most;     /* ranks */
} launch;

/* The innermost launcher counts: mpirun inside a Slurm job starts its helpers with srun. A batch
 * script has SLURM_NTASKS but is no step. Plain PMIx tells each process only its own rank. */
static launch find_launch(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; i < SL_COUNT(sizes); i++) {
        const char *text = getenv(sizes[i]);
        long size = text ? strtol(text, NULL, 10) : 0;
        if (size > 0)
            return (launch){size > 1 ? sizes[i] : NULL, size, size};
    }
    const char *rank = getenv("PMIX_RANK");
    return rank ? (launch){"PMIX_RANK", strtol(rank, NULL, 10) + 1, INT_MAX} : (launch){0};
}

static sl_status load(const sl_mpi_plugin **plugin, sl_error *error) {
    sl_path path = sl_shipped_path("libspanlink-mpi.so", "lib/spanlink/libspanlink-mpi.so");
    if (!sl_is_file(path.text))
        return sl_fail(error, "%s is missing; install MPI and run make with mpicc on the PATH",
                       path.text);
    /* Some MPIs load parts of themselves that expect the library's symbols to be global. */
    void *library = dlopen(path.text, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return sl_fail(error,
                       "the MPI plug-in does not load: %s; put MPI's libraries on "
                       "LD_LIBRARY_PATH, or run make again",
                       dlerror());
    const sl_mpi_plugin *(*entry)(void) =
        (const sl_mpi_plugin *(*)(void))dlsym(library, "spanlink_mpi_plugin");
    *plugin = entry ? entry() : NULL;
    if (!*plugin || (*plugin)->interface != SL_MPI_INTERFACE)
        return sl_fail(error, "%s is not the MPI plug-in of this version of spanlink; run make",
                       path.text);
    return SL_OK;
}

static sl_status join(launch launched, const sl_mpi_plugin **plugin, sl_place *place,
                      sl_error *error) {
    SL_TRY(load(plugin, error));
    SL_TRY((*plugin)->join(place, error));
    if (place->size >= launched.least && place->size <= launched.most)
        return SL_OK;
    (*plugin)->leave();
    return sl_fail(error,
                   "MPI sees %d; use the mpirun of the MPI that spanlink was built with, or give "
                   "srun --mpi=pmix for Open MPI and --mpi=pmi2 for MPICH",
                   place->size);
}

sl_status sl_mpi_join(const sl_mpi_plugin **plugin, sl_place *place, sl_error *error) {
    launch launched = find_launch();
    sl_status status = launched.variable ? join(launched, plugin, place, error) : SL_OK;
    if (!launched.variable || status != SL_OK) {
        *plugin = NULL;
        *place = (sl_place){.size = 1, .local_size = 1};
    }
    if (status != SL_OK) {
        sl_error cause = *error;
        sl_error_set(error,
                     "a launcher started several ranks (%s=%s), but %s. For a run of this process "
                     "alone, unset that variable.",
                     launched.variable, getenv(launched.variable), cause.message);
    }
    return status;
}
