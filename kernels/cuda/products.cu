#include "kernels/cuda/products.cuh"

#include <algorithm>
#include <climits>

namespace spanlink {

static cudaDataType data_type(sl_tensor tensor) {
    if (tensor.type == SL_F32)
        return CUDA_R_32F;
    return tensor.type == SL_F16 ? CUDA_R_16F : CUDA_R_16BF;
}

/* A single row's stride means nothing to us, but cuBLAS checks it. */
static int64_t leading(sl_tensor tensor) {
    return std::max(tensor.stride, tensor.columns);
}

static int64_t inner_size(sl_tensor a, int flags) {
    return flags & SL_TRANSPOSE_A ? a.rows : a.columns;
}

/* cuBLAS is column-major, so it sees each tensor transposed, and is asked for out' = b' a'. */
void multiply(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b, int flags, float scale,
              Batch batch) {
    Device &device = device_of(backend);
    int64_t largest = std::max(
        {leading(out), leading(a), leading(b), out.rows, inner_size(a, flags), batch.count});
    if (out.rows == 0 || out.columns == 0 ||
        !require(device, largest <= INT_MAX, "multiply matrices with sides over 2^31"))
        return;
    cublasOperation_t on_a = flags & SL_TRANSPOSE_A ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t on_b = flags & SL_TRANSPOSE_B ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasComputeType_t compute = backend->traits.precision == SL_PRECISION_TF32
                                      ? CUBLAS_COMPUTE_32F_FAST_TF32
                                      : CUBLAS_COMPUTE_32F;
    int m = (int)out.columns, n = (int)out.rows, k = (int)inner_size(a, flags);
    int lead_out = (int)leading(out), lead_a = (int)leading(a), lead_b = (int)leading(b);
    float kept = flags & SL_ACCUMULATE ? 1.0f : 0.0f;
    cublasStatus_t result =
        batch.count == 1
            ? cublasGemmEx(device.blas, on_b, on_a, m, n, k, &scale, b.data, data_type(b), lead_b,
                           a.data, data_type(a), lead_a, &kept, out.data, data_type(out), lead_out,
                           compute, CUBLAS_GEMM_DEFAULT)
            : cublasGemmStridedBatchedEx(device.blas, on_b, on_a, m, n, k, &scale, b.data,
                                         data_type(b), lead_b, batch.b_step, a.data, data_type(a),
                                         lead_a, batch.a_step, &kept, out.data, data_type(out),
                                         lead_out, batch.out_step, (int)batch.count, compute,
                                         CUBLAS_GEMM_DEFAULT);
    check(device, result, "multiply matrices");
}

static void matmul(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b, int flags) {
    multiply(backend, out, a, b, flags, 1, {1, 0, 0, 0});
}

void add_product_operations(sl_operations &table) {
    table.matmul = matmul;
}

} // namespace spanlink
