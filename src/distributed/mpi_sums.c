/* Sums by MPI, through main memory.
 *
 * MPI moves data only while it is being called, so on the CPU a thread does that during the
 * backward pass. A card's chunks are copied by its one stream, and so are summed after the pass. */
#include <string.h>

#include "base/array.h"
#include "distributed/sums.h"

enum { CHUNK = 1 << 19 }; /* floats at a time */

static int64_t slice_of(const sl_ranks *ranks, int64_t count) {
    return sl_divide_up(count, ranks->place.size);
}

static int64_t chunk_floats(const sl_ranks *ranks) {
    return slice_of(ranks, CHUNK) * ranks->place.size;
}

/* For the ranks' terms, and for a copy of a chunk. */
int64_t sl_mpi_sums_buffer_floats(const sl_ranks *ranks) {
    return 2 * chunk_floats(ranks);
}

/* Each rank adds up one slice, in the order of the ranks, and hands it round. MPI_Allreduce would
 * move as much, but in an order that depends on the library and on where the ranks are. */
static sl_status sum_slices(sl_ranks *ranks, float *values, int64_t slice, sl_error *error) {
    float *terms = ranks->chunks, *sum = values + ranks->place.rank * slice;
    SL_TRY(ranks->mpi->exchange(ranks->place, terms, values, (int)(4 * slice), error));
    for (int rank = 1; rank < ranks->place.size; rank++) {
        const float *before = rank == 1 ? terms : sum, *term = terms + rank * slice;
#pragma omp simd
        for (int64_t i = 0; i < slice; i++)
            sum[i] = before[i] + term[i];
    }
    return ranks->mpi->gather(ranks->place, values, (int)(4 * slice), error);
}

/* A card that fails gives zeros, so its rank stays in step until the next collective. */
static sl_status sum_chunk(sl_ranks *ranks, sl_backend *backend, sl_tensor chunk, sl_error *error) {
    int64_t slice = slice_of(ranks, chunk.columns),
            rest = slice * ranks->place.size - chunk.columns;
    bool on_host = backend->traits.on_host;
    if (on_host && rest == 0)
        return sum_slices(ranks, chunk.data, slice, error);
    float *copy = ranks->chunks + chunk_floats(ranks);
    if (on_host) /* the table of operations is the main thread's */
        memcpy(copy, chunk.data, 4 * (size_t)chunk.columns);
    else
        backend->ops->download(backend, copy, chunk);
    memset(copy + chunk.columns, 0, 4 * (size_t)rest);
    SL_TRY(sum_slices(ranks, copy, slice, error));
    if (on_host)
        memcpy(chunk.data, copy, 4 * (size_t)chunk.columns);
    else
        backend->ops->upload(backend, chunk, copy);
    return SL_OK;
}

static void *sum_as_offered(void *context) {
    sl_allreduce *sums = context;
    while (sums->unsummed > 0 && sums->status == SL_OK) {
        int64_t first = sl_max(sums->unsummed - chunk_floats(sums->ranks), 0);
        pthread_mutex_lock(&sums->lock);
        while (sums->final_from > first)
            pthread_cond_wait(&sums->offered, &sums->lock);
        pthread_mutex_unlock(&sums->lock);
        sl_tensor chunk = sl_columns(sums->row, first, sums->unsummed - first);
        sums->status = sum_chunk(sums->ranks, sums->backend, chunk, &sums->error);
        sums->unsummed = first;
    }
    return NULL;
}

static void announce(sl_allreduce *sums, int64_t first) {
    pthread_mutex_lock(&sums->lock);
    sums->final_from = first;
    pthread_cond_signal(&sums->offered);
    pthread_mutex_unlock(&sums->lock);
}

/* The thread inherits the step's blocked signals, and its treatment of subnormal numbers. Without
 * one, the same sums are made at the end. */
void sl_mpi_sums_offer(sl_allreduce *sums, int64_t first) {
    announce(sums, first);
    if (!sums->has_thread && sums->backend->traits.on_host && sums->ranks->place.any_thread &&
        sums->row.columns - first >= chunk_floats(sums->ranks))
        sums->has_thread = pthread_create(&sums->thread, NULL, sum_as_offered, sums) == 0;
}

sl_status sl_mpi_sums_finish(sl_allreduce *sums, sl_error *error) {
    announce(sums, 0);
    if (sums->has_thread)
        pthread_join(sums->thread, NULL);
    else
        sum_as_offered(sums);
    sl_status status = sl_backend_finish(sums->backend, error);
    if (sums->status == SL_OK)
        return status;
    *error = sums->error;
    return sl_ranks_break_on_failure(sums->ranks, sums->status);
}
