/* The plug-in's entry, and all that spanlink asks of MPI. It needs MPI 3. */
#include <mpi.h>
#include <sched.h>
#include <time.h>

#include "kernels/mpi/nccl.h"

static sl_status checked(int result, const char *task, sl_error *error) {
    if (result == MPI_SUCCESS)
        return SL_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(result, cause, &(int){0});
    return sl_fail(error, "MPI could not %s: %s; check the network and the other ranks' hosts",
                   task, cause);
}

/* MPI's own waiting spins, and would take a core from the rank that is waited for. */
static int await(int result, MPI_Request *request) {
    double started = MPI_Wtime();
    for (int done = 0; result == MPI_SUCCESS;) {
        result = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            break;
        double waited = MPI_Wtime() - started;
        if (waited < 1e-3)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, waited < 0.064 ? (long)(waited * 1e9 / 32) : 2000000},
                      NULL);
    }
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
    MPI_Comm_free(&host);
    return checked(result, "group the ranks by host", error);
}

static sl_status join(sl_place *place, sl_error *error) {
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0}) != MPI_SUCCESS)
        return sl_fail(error, "MPI does not start; use the launcher of the MPI that spanlink was "
                              "built with");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &place->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place->size);
    return find_host(place, error);
}

static sl_status gather(void *all, int bytes, sl_error *error) {
    MPI_Request request;
    int result = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, bytes, MPI_BYTE,
                                MPI_COMM_WORLD, &request);
    return checked(await(result, &request), "hear from every rank", error);
}

static sl_status exchange(void *received, const void *sent, int bytes, sl_error *error) {
    MPI_Request request;
    int result =
        MPI_Ialltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD, &request);
    return checked(await(result, &request), "exchange gradients", error);
}

static sl_status broadcast(void *data, int bytes, int from, sl_error *error) {
    MPI_Request request;
    int result = MPI_Ibcast(data, bytes, MPI_BYTE, from, MPI_COMM_WORLD, &request);
    return checked(await(result, &request), "reach every rank", error);
}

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
                                         .leave = leave,
                                         .abort = abort_all,
                                         .nccl = &sl_nccl_table};
    return &plugin;
}
