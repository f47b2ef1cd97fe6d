/* The plug-in's entry, and all that spanlink asks of MPI. It needs MPI 3. */
#include <errno.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "kernels/mpi/nccl.h"

static sl_status checked(int result, const char *task, sl_error *error) {
    if (result == MPI_SUCCESS)
        return SL_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(result, cause, &(int){0});
    return sl_fail(error, "MPI could not %s: %s; check the network and the other ranks' hosts",
                   task, cause);
}

static sl_status watch(sl_place place, sl_error *error) {
    if (!place.watched_process || kill(place.watched_process, 0) == 0 || errno != ESRCH)
        return SL_OK;
    return sl_fail(error,
                   "rank %d (process %d) has died; if it was killed for its memory, lower "
                   "--budget; --recover goes on from the last checkpoint",
                   place.watched_rank, place.watched_process);
}

/* MPI's own waiting spins, and would take a core from the rank that is waited for. A rank that has
 * done its part may leave, so a death counts only if the wait goes on well past it. */
static sl_status await(sl_place place, int result, MPI_Request *request, const char *task,
                       sl_error *error) {
    const double spinning = 1e-3, longest_nap = 2e-3, grace = 2;
    double started = MPI_Wtime(), seen = started;
    for (int done = 0; result == MPI_SUCCESS;) {
        result = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            break;
        double now = MPI_Wtime(), nap = (now - started) / 32;
        if (now - started < spinning) {
            sched_yield();
            continue;
        }
        if (watch(place, error) == SL_OK)
            seen = now;
        else if (now - seen > grace)
            return SL_ERROR;
        nanosleep(&(struct timespec){0, (long)(1e9 * (nap < longest_nap ? nap : longest_nap))},
                  NULL);
    }
    return checked(result, task, error);
}

/* A process id means something only within its namespace. */
static int find_watched(MPI_Comm host, sl_place *place) {
    struct stat space = {0};
    bool known = stat("/proc/self/ns/pid", &space) == 0;
    int64_t mine[3] = {place->rank, getpid(), (int64_t)space.st_ino}, next[3] = {0};
    int size = place->local_size;
    int result =
        MPI_Sendrecv(mine, 3, MPI_INT64_T, (place->local_rank + size - 1) % size, 0, next, 3,
                     MPI_INT64_T, (place->local_rank + 1) % size, 0, host, MPI_STATUS_IGNORE);
    place->watched_rank = (int)next[0];
    place->watched_process = known && next[2] == mine[2] ? (int)next[1] : 0;
    return result;
}

static sl_status find_host(sl_place *place, sl_error *error) {
    MPI_Comm host;
    SL_TRY(checked(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place->rank,
                                       MPI_INFO_NULL, &host),
                   "group the ranks by host", error));
    MPI_Comm_rank(host, &place->local_rank);
    MPI_Comm_size(host, &place->local_size);
    place->host = place->rank;
    int result = MPI_Bcast(&place->host, 1, MPI_INT, 0, host);
    if (result == MPI_SUCCESS)
        result = find_watched(host, place);
    MPI_Comm_free(&host);
    return checked(result, "group the ranks by host", error);
}

static sl_status join(sl_place *place, sl_error *error) {
    int threading = MPI_THREAD_SINGLE;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading) != MPI_SUCCESS)
        return sl_fail(error, "MPI does not start; use the launcher of the MPI that spanlink was "
                              "built with");
    place->any_thread = threading >= MPI_THREAD_SERIALIZED;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &place->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place->size);
    return find_host(place, error);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test completes */
static sl_status gather(sl_place place, void *all, int bytes, sl_error *error) {
    MPI_Request request;
    int result = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, bytes, MPI_BYTE,
                                MPI_COMM_WORLD, &request);
    return await(place, result, &request, "hear from every rank", error);
}

static sl_status exchange(sl_place place, void *received, const void *sent, int bytes,
                          sl_error *error) {
    MPI_Request request;
    int result =
        MPI_Ialltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD, &request);
    return await(place, result, &request, "exchange gradients", error);
}

static sl_status broadcast(sl_place place, void *data, int bytes, int from, sl_error *error) {
    MPI_Request request;
    int result = MPI_Ibcast(data, bytes, MPI_BYTE, from, MPI_COMM_WORLD, &request);
    return await(place, result, &request, "reach every rank", error);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void leave(void) {
    MPI_Finalize();
}

static void abort_all(sl_status status) {
    MPI_Abort(MPI_COMM_WORLD, (int)status);
}

const sl_mpi_plugin *spanlink_mpi_plugin(void) {
    static const sl_mpi_plugin plugin = {.interface = SL_MPI_INTERFACE,
                                         .join = join,
                                         .gather = gather,
                                         .exchange = exchange,
                                         .broadcast = broadcast,
                                         .watch = watch,
                                         .leave = leave,
                                         .abort = abort_all,
                                         .nccl = &sl_nccl_table};
    return &plugin;
}
