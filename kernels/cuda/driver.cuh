/* What the driver and NVML tell of a card without a context being made on it. Both libraries come
 * with the driver, so they are found at run time. */
#ifndef SL_KERNELS_CUDA_DRIVER_CUH
#define SL_KERNELS_CUDA_DRIVER_CUH

#include <cuda_runtime_api.h>

extern "C" {
#include "kernels/cuda/interface.h"
}

namespace spanlink {

/* Whether something in this process, such as PyTorch, uses the card already. */
bool has_context(int ordinal);

bool loads_lazily();

/* Of a MIG instance it is the instance's own UUID, and not that of the card that it is part of. */
sl_cuda_id id_of(int ordinal, const cudaDeviceProp &card);

/* NULL if NVML does not work here, or does not know the card. */
using NvmlCard = struct NvmlHandle *;
NvmlCard find_in_nvml(sl_cuda_id id);

struct Usage {
    int64_t total, free; /* both 0 if NVML cannot tell; the total has what the driver reserves */
    int64_t own;         /* 0 unless it lists this process, which in a container it may not */
    int processes;       /* at least so many, those that draw included */
};

Usage usage_of(NvmlCard card);

} // namespace spanlink

#endif
