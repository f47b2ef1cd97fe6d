/* Runs every operation against the CPU's baseline instruction set on one thread.
 *
 * Usage: test_operations [PATTERN], where PATTERN picks cases by name, as in 'span_*'.
 * TEST_DEVICE=cuda tests the CUDA back end, in each precision that the card has or in
 * TEST_PRECISION alone; otherwise the CPU's other instruction sets and thread counts are tested.
 * TEST_SHAPES=large adds the sizes of a large model, and TEST_SHAPES=few suits slow tools. */
#include "kernels/cuda.h"
#include "tests/operations/trial.h"

static const int64_t SHAPES[][2] = {{0, 5},    {1, 1},     {3, 7},       {37, 131},   {150, 24},
                                    {6, 64},   {33, 9},    {2, 1024},    {5, 1501},   {1100, 3},
                                    {3, 4104}, {70001, 8}, {2051, 1024}, {300, 3092}, {600, 1500}};
enum { FEW_SHAPES = 5, USUAL_SHAPES = 11, ALL_SHAPES = sizeof SHAPES / sizeof *SHAPES };
static const char *const LAYOUT_NAMES[LAYOUTS] = {"padded", "shifted", "dense", "mixed"};

static sl_backend reference, subject;

static bool setting_is(const char *name, const char *value) {
    const char *found = getenv(name);
    return found && !strcmp(found, value);
}

static void run_on(trial *t, sl_backend *backend, const operation_case *operation,
                   const char *order, const char *what) {
    setenv("SPANLINK_EMULATOR_ORDER", order, 1);
    t->backend = backend;
    t->is_reference = backend == &reference;
    operation->run(t);
    collect(t);
    check_guards(t, what);
}

static void run_trial(const operation_case *operation, int64_t rows, int64_t columns,
                      tensor_layout layout) {
    trial expected = {.rows = rows,
                      .columns = columns,
                      .magnitude = 1,
                      .precision = subject.traits.precision,
                      .layout = layout};
    uint64_t variant = expected.precision * 100 + subject.traits.threads;
    expected.random.state = sl_seed_with(variant, (rows << 20 | columns) * LAYOUTS + layout);
    trial found = expected, repeated = expected;
    repeated.unguarded = true;
    char what[320];
    snprintf(what, sizeof what, "%s, %ld x %ld, %s", subject.name, (long)rows, (long)columns,
             LAYOUT_NAMES[layout]);
    run_on(&expected, &reference, operation, "forward", "the reference");
    run_on(&found, &subject, operation, "forward", what);
    check_close(&found, &expected, what);
    run_on(&repeated, &subject, operation, (rows + layout) % 2 ? "reverse" : "shuffled", what);
    check_identical(&repeated, &found, what);
    forget(&expected);
    forget(&found);
    forget(&repeated);
}

static void run_case(void **state) {
    const operation_case *operation = *state;
    bool few = setting_is("TEST_SHAPES", "few"), large = setting_is("TEST_SHAPES", "large");
    for (int shape = 0; shape < (few ? FEW_SHAPES : large ? ALL_SHAPES : USUAL_SHAPES); shape++)
        for (tensor_layout layout = PADDED; layout < LAYOUTS; layout++)
            if (layout == PADDED || layout == MIXED || (!few && shape < USUAL_SHAPES))
                run_trial(operation, SHAPES[shape][0], SHAPES[shape][1], layout);
    if (operation->rows && !few)
        run_trial(operation, operation->rows, operation->columns, PADDED);
}

static int reserve_workspace(sl_backend *backend) {
    sl_error error;
    int64_t bytes = sl_round_up(backend->traits.workspace_bytes, 256);
    if (sl_backend_reserve_lasting(backend, bytes, &error) == SL_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}

/* A run through all precisions does not repeat the code that they share. */
static bool is_due(const operation_case *operation) {
    sl_precision precision = subject.traits.precision;
    if (precision == SL_PRECISION_FP32 || getenv("TEST_PRECISION"))
        return true;
    return operation->precisions >=
           (precision == SL_PRECISION_TF32 ? EACH_PRECISION : EACH_STORAGE);
}

/* Closes the subject, and returns the number of failures. */
static int test_subject(void) {
    const operation_case *const groups[] = {
        MOVING_CASES, LAYER_CASES, ATTENTION_CASES, SPAN_CASES, PAIR_CASES, OPTIMIZER_CASES, NULL};
    struct CMUnitTest tests[64] = {{0}};
    size_t count = 0;
    for (const operation_case *const *group = groups; *group; group++)
        for (const operation_case *operation = *group; operation->name; operation++)
            if (is_due(operation))
                tests[count++] =
                    (struct CMUnitTest){operation->name, run_case, NULL, NULL, (void *)operation};
    printf("%s\n", subject.name);
    int failures = reserve_workspace(&subject) ||
                   _cmocka_run_group_tests(subject.name, tests, count, NULL, NULL);
    sl_backend_close(&subject);
    return failures;
}

static int test_cpu(void) {
    const char *const sets[] = {"baseline", "avx2", "avx512"};
    const int threads[] = {3, 2, 1};
    int failures = 0;
    for (int i = 0; i < 3; i++) {
        sl_error error;
        if (sl_cpu_open(&subject, threads[i], sets[i], &error) == SL_OK)
            failures += test_subject();
        else
            printf("left out: %s\n", error.message);
    }
    return failures;
}

/* Every card has fp32 and fp16; one before Ampere lacks the others. */
static int test_cuda(void) {
    const char *const names[] = {"auto", "fp32", "tf32", "bf16", "fp16"};
    bool chosen = getenv("TEST_PRECISION");
    int failures = 0;
    for (sl_precision precision = SL_PRECISION_FP32; precision <= SL_PRECISION_FP16; precision++) {
        sl_error error;
        if (chosen && !setting_is("TEST_PRECISION", names[precision]))
            continue;
        if (sl_cuda_open(&subject, 0, precision, true, &error) == SL_OK) {
            failures += test_subject();
        } else {
            printf("left out: %s\n", error.message);
            failures += chosen || precision == SL_PRECISION_FP32 || precision == SL_PRECISION_FP16;
        }
    }
    return failures;
}

int main(int count, char **arguments) {
    sl_error error;
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    if (sl_cpu_open(&reference, 1, "baseline", &error) != SL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int failures = reserve_workspace(&reference) ||
                   (setting_is("TEST_DEVICE", "cuda") ? test_cuda() : test_cpu());
    sl_backend_close(&reference);
    return failures;
}
