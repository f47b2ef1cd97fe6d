/* Sums by MPI on the CPU, as rank 0 of two. The other rank is a double, all of whose floats are 1.
 */
#include "distributed/allreduce.h"

#include <semaphore.h>

#include "base/array.h"
#include "tests/support/testing.h"

enum { CHUNK = 1 << 19, FLOATS = 3 * CHUNK + 5 };

static struct {
    sem_t chunks_summed;
    const float *sent; /* for its slice of the chunk at hand */
    int exchanges, failing_exchange;
} peer;

static sl_status exchange(sl_place place, void *received, const void *sent, int bytes,
                          sl_error *error) {
    (void)place;
    if (++peer.exchanges == peer.failing_exchange)
        return sl_fail(error, "the network is down");
    memcpy(received, sent, (size_t)bytes);
    for (int i = 0; i < bytes / 4; i++)
        ((float *)received)[bytes / 4 + i] = 1;
    peer.sent = (const float *)sent + bytes / 4;
    return SL_OK;
}

/* Apart from sums, it says what this rank says. */
static sl_status gather(sl_place place, void *all, int bytes, sl_error *error) {
    (void)place, (void)error;
    if (!peer.sent) {
        memcpy((char *)all + bytes, all, (size_t)bytes);
        return SL_OK;
    }
    for (int i = 0; i < bytes / 4; i++)
        ((float *)all)[bytes / 4 + i] = peer.sent[i] + 1;
    peer.sent = NULL;
    sem_post(&peer.chunks_summed);
    return SL_OK;
}

typedef struct {
    sl_ranks ranks;
    sl_backend backend;
    sl_allreduce sums;
    float *row;
} job;

static void begin(job *j, bool any_thread, int failing_exchange) {
    static const sl_mpi_plugin mpi = {.gather = gather, .exchange = exchange};
    sl_error error;
    peer.exchanges = 0;
    peer.failing_exchange = failing_exchange;
    sem_init(&peer.chunks_summed, 0, 0);
    *j = (job){.ranks = {.place = {.size = 2, .any_thread = any_thread},
                         .mpi = &mpi,
                         .gathered = sl_allocate(2, SL_MOST_GATHERED)},
               .row = sl_allocate(FLOATS, sizeof(float))};
    if (!j->ranks.gathered || !j->row)
        fail_with("out of memory");
    assert_ok(sl_cpu_open(&j->backend, 1, NULL, &error));
    assert_ok(sl_allreduce_connect(&j->ranks, &j->backend, FLOATS, NULL, &error));
    sl_tensor row = {j->row, 1, FLOATS, FLOATS, SL_F32};
    assert_ok(sl_allreduce_begin(&j->sums, &j->ranks, &j->backend, row, &error));
}

static void fill_and_offer(job *j, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        j->row[i] = (float)i;
    sl_allreduce_offer(&j->sums, first);
}

static void end(job *j) {
    sl_backend_close(&j->backend);
    sem_destroy(&peer.chunks_summed);
    free(j->ranks.gathered);
    free(j->ranks.chunks);
    free(j->row);
}

static void assert_summed(job *j) {
    sl_error error;
    assert_ok(sl_allreduce_finish(&j->sums, &error));
    assert_int_equal(peer.exchanges, 4);
    for (int64_t i = 0; i < FLOATS; i++)
        if (j->row[i] != (float)(i + 1))
            fail_with("float %lld is %g", (long long)i, j->row[i]);
}

TEST(whole_chunks_are_summed_while_the_rest_is_still_being_filled) {
    job j;
    begin(&j, true, 0);
    fill_and_offer(&j, CHUNK + 6, FLOATS);
    sem_wait(&peer.chunks_summed);
    fill_and_offer(&j, CHUNK + 5, CHUNK + 6);
    sem_wait(&peer.chunks_summed);
    assert_int_equal(peer.exchanges, 2);
    fill_and_offer(&j, 0, CHUNK + 5);
    assert_summed(&j);
    end(&j);
}

TEST(an_mpi_for_one_thread_makes_the_same_sums_at_the_end) {
    job j;
    begin(&j, false, 0);
    fill_and_offer(&j, 0, FLOATS);
    assert_false(j.sums.has_thread);
    assert_summed(&j);
    end(&j);
}

TEST(the_threads_failure_is_the_steps) {
    sl_error error;
    job j;
    begin(&j, true, 2);
    fill_and_offer(&j, 0, FLOATS);
    assert_int_equal(sl_allreduce_finish(&j.sums, &error), SL_ERROR);
    assert_string_equal(error.message, "the network is down");
    assert_int_equal(j.ranks.state, SL_RANKS_BROKEN);
    assert_int_equal(peer.exchanges, 2);
    end(&j);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_chunks_are_summed_while_the_rest_is_still_being_filled),
        cmocka_unit_test(an_mpi_for_one_thread_makes_the_same_sums_at_the_end),
        cmocka_unit_test(the_threads_failure_is_the_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
