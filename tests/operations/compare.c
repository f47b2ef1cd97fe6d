/* How close is close enough.
 *
 * With `scale` the largest magnitude in the reference's tensor (or the case's `magnitude`), an
 * element may be off by the sum of:
 * - FLOAT_SLACK * scale, for float32 sums in another order and for other versions of exp and erf;
 * - on tensor cores, the truncation of a product's sums, which grows with its `inner_size`;
 * - one rounding of the element to the type that it is stored in;
 * - one rounding of `scale` to the activation type for each of the case's `inner_roundings`.
 * Inputs are exact in both back ends' types, so they add nothing. */
#include <math.h>

#include "tests/operations/trial.h"

static const float FLOAT_SLACK = 1e-5f;

/* The largest relative error of one rounding. */
static float roundoff(sl_type type) {
    return type == SL_BF16 ? 0x1p-8f : type == SL_F16 ? 0x1p-11f : 0;
}

static float activation_roundoff(const trial *t) {
    bool tf32 = t->precision == SL_PRECISION_TF32;
    return roundoff(tf32 ? SL_F16 : sl_activation_type(&t->backend->traits));
}

/* Tensor cores multiply exactly, but do not round as they add. They take the running sum and a
 * block of at least 4 products, cut each to the last place of the largest, and cut the total to
 * float32 (Fasi and others, "Numerical behavior of NVIDIA tensor cores", 2021). That place is at
 * most 2^-23 of the sum, which `scale` bounds, and a cut loses half a place on average.
 * - The totals are cut towards zero, so while the sum keeps its sign their k / 4 losses add up, to
 *   k / 8 places.
 * - The k products have either sign, so their losses add as a square root. Each has a deviation of
 *   1 / sqrt(3) places, and the sum is mostly far under `scale`, so sqrt(k) places are ample.
 * At k = 4104 that is 7e-5 of `scale`, a seventh of one rounding to fp16 or tf32.
 * test_tolerance.c tries it on a model of such a core, and on faults. */
static float truncation(const trial *t) {
    float k = t->precision == SL_PRECISION_FP32 ? 0 : (float)t->inner_size;
    return (k / 8 + sqrtf(k)) * 0x1p-23f;
}

float slack_of(const trial *t, float scale) {
    return scale * (FLOAT_SLACK + truncation(t) + t->inner_roundings * activation_roundoff(t));
}

static int64_t count_of(const guarded_tensor *guarded) {
    return guarded->tensor.rows * guarded->tensor.columns;
}

static int64_t index_of(const guarded_tensor *guarded, int64_t element) {
    sl_tensor tensor = guarded->tensor;
    return guarded->first + element / tensor.columns * tensor.stride + element % tensor.columns;
}

static uint32_t bits_at(const guarded_tensor *guarded, const void *block, int64_t index) {
    return sl_type_size(guarded->tensor.type) == 2 ? ((const uint16_t *)block)[index]
                                                   : ((const uint32_t *)block)[index];
}

static float result_at(const guarded_tensor *guarded, int64_t element) {
    return number_at(guarded->tensor.type, guarded->after, index_of(guarded, element));
}

static uint32_t result_bits(const guarded_tensor *guarded, int64_t element) {
    return bits_at(guarded, guarded->after, index_of(guarded, element));
}

#define fail_at(what, number, guarded, element, format, ...)                              \
    fail_with("%s: tensor %d (in the case's order) at [%ld, %ld]: " format, what, number, \
              (long)((element) / (guarded)->tensor.columns),                              \
              (long)((element) % (guarded)->tensor.columns), __VA_ARGS__)

void check_guards(const trial *t, const char *what) {
    for (int number = 0; number < t->tensor_count; number++) {
        const guarded_tensor *guarded = &t->tensors[number];
        sl_tensor tensor = guarded->tensor;
        for (int64_t index = 0; index < guarded->block.columns; index++) {
            bool same =
                bits_at(guarded, guarded->before, index) == bits_at(guarded, guarded->after, index);
            if (same && guarded->role != OUTPUT)
                continue;
            int64_t offset = index - guarded->first;
            bool inside = offset >= 0 && offset < tensor.rows * tensor.stride &&
                          offset % tensor.stride < tensor.columns;
            const char *fault = !inside                  ? (same ? NULL : "a guard was written")
                                : guarded->role == INPUT ? "an input was written"
                                : same                   ? "an output was left or is poison"
                                                         : NULL;
            if (fault)
                fail_with("%s: tensor %d (in the case's order), offset %ld with stride %ld: %s",
                          what, number, (long)offset, (long)tensor.stride, fault);
        }
    }
}

static void check_floats(const trial *t, int number, const guarded_tensor *reference,
                         const char *what) {
    const guarded_tensor *guarded = &t->tensors[number];
    float scale = t->magnitude;
    for (int64_t i = 0; i < count_of(reference); i++) {
        if (isfinite(result_at(reference, i)))
            scale = fmaxf(scale, fabsf(result_at(reference, i)));
        else if (!t->not_finite)
            fail_at(what, number, guarded, i, "the reference gives %g", result_at(reference, i));
    }
    float slack = t->exact ? 0 : slack_of(t, scale);
    for (int64_t i = 0; i < count_of(reference); i++) {
        float found = result_at(guarded, i), expected = result_at(reference, i);
        float stored = rounded_to(guarded->tensor.type, expected);
        if (found == stored || (isnan(found) && isnan(expected)))
            continue;
        float allowed = t->exact ? 0 : slack + roundoff(guarded->tensor.type) * fabsf(expected);
        if (!isfinite(stored) || !(fabsf(found - expected) <= allowed))
            fail_at(what, number, guarded, i, "%.9g, not %.9g +- %.2g", found, expected, allowed);
    }
}

void check_close(const trial *t, const trial *reference, const char *what) {
    assert_int_equal(t->tensor_count, reference->tensor_count);
    for (int number = 0; number < t->tensor_count; number++) {
        const guarded_tensor *guarded = &t->tensors[number], *wanted = &reference->tensors[number];
        if (guarded->role == INPUT || guarded->role == SCRATCH)
            continue;
        if (guarded->tensor.type != SL_I32) {
            check_floats(t, number, wanted, what);
            continue;
        }
        for (int64_t i = 0; i < count_of(guarded); i++)
            if (result_bits(guarded, i) != result_bits(wanted, i))
                fail_at(what, number, guarded, i, "%d, not %d", (int)result_bits(guarded, i),
                        (int)result_bits(wanted, i));
    }
}

void check_identical(const trial *t, const trial *earlier, const char *what) {
    for (int number = 0; number < t->tensor_count; number++) {
        const guarded_tensor *guarded = &t->tensors[number], *first = &earlier->tensors[number];
        for (int64_t i = 0; guarded->role != SCRATCH && i < count_of(guarded); i++)
            if (result_bits(guarded, i) != result_bits(first, i))
                fail_at(what, number, guarded, i, "the bits %#x repeat as %#x",
                        result_bits(first, i), result_bits(guarded, i));
    }
}
