/* Finds and loads the CUDA plug-in. It stays loaded, since the CUDA runtime has exit handlers. */
#include "kernels/cuda.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/shipped.h"
#include "kernels/self_check.h"

enum { DRIVER_IS_STUB = 34, DRIVER_HAS_NO_DEVICE = 100 }; /* values of the driver's CUresult */

/* The folder has two links of its own, and one for each thread. */
void sl_cuda_prefer_lazy_loading(void) {
    struct stat threads;
    if (stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3)
        setenv("CUDA_MODULE_LOADING", "LAZY", 0);
}

/* Asks the driver itself, because loading cuBLAS would cost a machine without a GPU time and
 * resident memory. The driver's other complaints are left for the plug-in to explain. */
static sl_status find_card(sl_error *error) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*start)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
    if (start)
        sl_cuda_prefer_lazy_loading();
    int result = start ? start(0) : DRIVER_IS_STUB;
    if (result == DRIVER_IS_STUB)
        return sl_fail(error, "no NVIDIA driver is installed; install one, or use --device cpu");
    if (result == DRIVER_HAS_NO_DEVICE)
        return sl_fail(error, "the NVIDIA driver sees no GPU; check nvidia-smi and "
                              "CUDA_VISIBLE_DEVICES, or use --device cpu");
    return SL_OK;
}

static sl_status find_plugin(sl_path *path, bool *expected, sl_error *error) {
    const char *named = getenv("SPANLINK_CUDA_PLUGIN");
    if (named && *named) {
        *path = *named == '/' ? sl_path_format("%s", named) : sl_path_join(".", named);
        if (!sl_is_file(path->text))
            return sl_fail(error, "%s: no such file; correct or unset SPANLINK_CUDA_PLUGIN", named);
        sl_cuda_prefer_lazy_loading();
        return SL_OK;
    }
    *expected = find_card(error) != SL_OK;
    if (*expected)
        return SL_ERROR;
    *path = sl_shipped_path("libspanlink-cuda.so", "lib/spanlink/libspanlink-cuda.so");
    if (!sl_is_file(path->text))
        return sl_fail(error,
                       "there is a GPU, but %s is missing; install the CUDA toolkit and run make "
                       "with nvcc on the PATH, or use --device cpu",
                       path->text);
    return SL_OK;
}

static sl_status load(const sl_cuda_plugin **plugin, bool *expected, sl_error *error) {
    sl_path path;
    *expected = false;
    SL_TRY(find_plugin(&path, expected, error));
    void *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return sl_fail(error,
                       "cannot load the CUDA plug-in: %s; put the CUDA toolkit's libraries on "
                       "LD_LIBRARY_PATH, or run make again",
                       dlerror());
    const sl_cuda_plugin *(*entry)(void) =
        (const sl_cuda_plugin *(*)(void))dlsym(library, "spanlink_cuda_plugin");
    *plugin = entry ? entry() : NULL;
    if (!*plugin || (*plugin)->interface != SL_CUDA_INTERFACE)
        return sl_fail(error, "%s is not the CUDA plug-in of this version of spanlink; run make",
                       path.text);
    return SL_OK;
}

sl_status sl_cuda_count(int *count, bool *expected, sl_error *error) {
    const sl_cuda_plugin *plugin;
    *count = 0;
    SL_TRY(load(&plugin, expected, error));
    return plugin->count(count, expected, error);
}

sl_status sl_cuda_look(sl_backend *backend, sl_memory *memory, int ordinal, sl_precision precision,
                       sl_error *error) {
    const sl_cuda_plugin *plugin;
    SL_TRY(load(&plugin, &(bool){0}, error));
    return plugin->look(backend, memory, ordinal, precision, error);
}

static sl_status try_card(sl_backend *backend, sl_error *error) {
    sl_mismatch wrong;
    sl_status status = sl_self_check(backend, &wrong, error);
    if (status == SL_ERROR)
        sl_error_prefix(error, "%s failed the self-check", backend->name);
    if (!wrong.subject)
        return status;
    bool in_fp32 = backend->traits.precision == SL_PRECISION_FP32;
    return sl_fail(error,
                   "%s failed the self-check of %s (%.6g and %.6g, for %.6g and %.6g), so its "
                   "results would be wrong; %suse another --device, such as cpu, and report this "
                   "with the output of nvidia-smi",
                   backend->name, wrong.subject, wrong.found.length, wrong.found.projection,
                   wrong.known.length, wrong.known.projection,
                   in_fp32 ? "" : "try --set precision=fp32, or ");
}

sl_status sl_cuda_open(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                       sl_error *error) {
    const sl_cuda_plugin *plugin;
    bool expected;
    *backend = (sl_backend){0};
    SL_TRY(load(&plugin, &expected, error));
    return plugin->open(backend, ordinal, precision, alone, try_card, error);
}

sl_status sl_cuda_identify(int ordinal, sl_cuda_id *id, sl_error *error) {
    const sl_cuda_plugin *plugin;
    SL_TRY(load(&plugin, &(bool){0}, error));
    return plugin->identify(ordinal, id, error);
}

sl_status sl_cuda_get_queue(sl_cuda_queue *queue, sl_error *error) {
    const sl_cuda_plugin *plugin;
    SL_TRY(load(&plugin, &(bool){0}, error));
    *queue = plugin->queue;
    return SL_OK;
}

/* Both 16-bit types take the same room, and every card with tensor cores gets one of them. */
sl_traits sl_cuda_planning_traits(sl_precision precision) {
    return sl_cuda_traits(precision == SL_PRECISION_AUTO ? SL_PRECISION_FP16 : precision,
                          SL_CUDA_UNMEASURED_BYTES);
}
