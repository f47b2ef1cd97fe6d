/* Finds and loads the CUDA plug-in. It stays loaded, since the CUDA runtime has exit handlers. */
#include "kernels/cuda.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/shipped.h"
#include "kernels/cuda/plugin.h"

enum { DRIVER_IS_STUB = 34, DRIVER_HAS_NO_DEVICE = 100 }; /* values of the driver's CUresult */

/* Asks the driver itself, because loading cuBLAS would cost a machine without a GPU time and
 * resident memory. The driver's other complaints are left for the plug-in to explain. */
static sl_status find_card(sl_error *error) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*start)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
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

sl_status sl_cuda_open(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                       sl_error *error) {
    const sl_cuda_plugin *plugin;
    bool expected;
    *backend = (sl_backend){0};
    SL_TRY(load(&plugin, &expected, error));
    return plugin->open(backend, ordinal, precision, alone, error);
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
                          (int64_t)1 << 30);
}
