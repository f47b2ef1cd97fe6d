/* The choice of vector code, and of the number formats' instructions. */
#include <dnnl.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "kernels/cpu/cpu.h"

#define CALL(file, set) SL_INSTALLER_NAME(file, set)(ops);
#define DECLARE(file, set) SL_INSTALLER(file, set);
#define DEFINE_SET(set)                                                          \
    SL_VECTOR_FILES(DECLARE, set)                                                \
    extern const sl_number_format SL_FORMAT(float32, set), SL_FORMAT(bf16, set), \
        SL_FORMAT(int8, set);                                                    \
    static void install_##set(sl_operations *ops) {                              \
        SL_VECTOR_FILES(CALL, set)                                               \
    }

typedef struct sl_instruction_set {
    const char *name;
    dnnl_cpu_isa_t needs;
    const char *base; /* the set that has all of its code but a format or two */
    void (*install)(sl_operations *);
    const sl_number_format *float32, *bf16, *int8;
    const char *bf16_by, *int8_by; /* the extensions that they use, if any */
} instruction_set;

#define SET(name, needs, base, bf16_set, int8_set, bf16_by, int8_by)                               \
    {                                                                                              \
        name, needs, #base, install_##base, &SL_FORMAT(float32, base), &SL_FORMAT(bf16, bf16_set), \
            &SL_FORMAT(int8, int8_set), bf16_by, int8_by                                           \
    }

DEFINE_SET(baseline)
#ifdef __x86_64__
DEFINE_SET(avx2)
DEFINE_SET(avx512)
extern const sl_number_format SL_FORMAT(int8, avx2_vnni), SL_FORMAT(int8, avx512_vnni),
    SL_FORMAT(bf16, avx512_bf16), SL_FORMAT(bf16, amx);
#endif

/* The best first. */
static const instruction_set SETS[] = {
#ifdef __x86_64__
    SET("amx", dnnl_cpu_isa_avx512_core_amx, avx512, amx, avx512_vnni, "AMX", "VNNI"),
    SET("avx512_bf16", dnnl_cpu_isa_avx512_core_bf16, avx512, avx512_bf16, avx512_vnni, "BF16",
        "VNNI"),
    SET("avx512_vnni", dnnl_cpu_isa_avx512_core_vnni, avx512, avx512, avx512_vnni, NULL, "VNNI"),
    SET("avx512", dnnl_cpu_isa_avx512_core, avx512, avx512, avx512, NULL, NULL),
    SET("avx2_vnni", dnnl_cpu_isa_avx2_vnni, avx2, avx2, avx2_vnni, NULL, "VNNI"),
    SET("avx2", dnnl_cpu_isa_avx2, avx2, avx2, avx2, NULL, NULL),
#endif
    SET("baseline", 0, baseline, baseline, baseline, NULL, NULL)};

/* oneDNN asks the processor and the system, gets the process leave to use AMX, and keeps to
 * ONEDNN_MAX_CPU_ISA. A set's number has the bits of those that it includes. */
static const instruction_set *find_set(const char *wanted) {
    dnnl_cpu_isa_t present = dnnl_get_effective_cpu_isa();
    for (const instruction_set *set = SETS; set < SETS + SL_COUNT(SETS); set++)
        if ((present & set->needs) == set->needs && (!wanted || strcmp(wanted, set->name) == 0))
            return set;
    return NULL;
}

bool sl_cpu_install(sl_backend *backend, const char *instruction_set_name) {
    sl_cpu *cpu = backend->context;
    if (!(cpu->set = find_set(instruction_set_name)))
        return false;
    cpu->set->install(&cpu->ops);
    cpu->formats[SL_PRECISION_FP32] = cpu->set->float32;
    cpu->formats[SL_PRECISION_BF16] = cpu->set->bf16;
    cpu->formats[SL_PRECISION_INT8] = cpu->set->int8;
    sl_cpu_configure(backend, SL_PRECISION_FP32, true);
    return true;
}

bool sl_cpu_has_bf16(const sl_backend *backend) {
    return ((const sl_cpu *)backend->context)->set->bf16_by != NULL;
}

void sl_cpu_configure(sl_backend *backend, sl_precision precision, bool training) {
    sl_cpu *cpu = backend->context;
    bool bf16 = precision == SL_PRECISION_BF16, int8 = precision == SL_PRECISION_INT8;
    const char *extension = bf16 ? cpu->set->bf16_by : int8 ? cpu->set->int8_by : NULL;
    int threads = backend->traits.threads;
    backend->traits.precision = precision;
    backend->traits.workspace_bytes =
        (int64_t)threads * SL_PREPARED_BYTES + (training || bf16 ? SL_CHUNK_BYTES : 0);
    /* int8 is so fast that a tile's pairs had better stay in the threads' own caches. */
    backend->traits.pair_tile = int8 && !training ? sl_min(256 * (int64_t)threads, 2048) : 2048;
    /* Without VNNI, int8's steps are too coarse for the scores. It has no backward pass. */
    cpu->attention_precision = int8 && (!extension || training) ? SL_PRECISION_FP32 : precision;
    snprintf(backend->name, sizeof backend->name, "cpu (%d thread%s, %s%s%s%s)", threads,
             threads == 1 ? "" : "s", cpu->set->base, extension ? " with " : "",
             extension ? extension : "",
             bf16   ? ", bf16"
             : int8 ? ", int8"
                    : "");
}
