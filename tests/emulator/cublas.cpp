/* A double of cuBLAS. It computes column-major products and refuses what cuBLAS's manual rules out
 * for cublasGemmEx, cublasGemmStridedBatchedEx and cublasSetWorkspace. */
#include "tests/emulator/internal.cuh"

#include <cublas_v2.h>

#include <algorithm>

using namespace emulator;

struct cublasContext {
    int card;
    cudaStream_t stream;
    Range workspace;
    cublasMath_t math;
    int64_t products = 0;
};

namespace {

/* The manual: a smaller workspace may give CUBLAS_STATUS_ALLOC_FAILED. */
constexpr size_t LEAST_WORKSPACE = 16 << 10;

/* The product with which a handle first meets a shape that needs more kernels. */
constexpr int64_t LATE_PRODUCT = 100;

/* In multiply-adds. A smaller product takes less time than its launch, whatever its kernel. */
constexpr int64_t LARGE_PRODUCT = 1 << 20;

/* A batch of matrices, with `rows` and `columns` as they are stored. */
struct Matrices {
    char name;
    const void *data;
    cudaDataType type;
    int64_t rows, columns, leading, stride;
    bool transposed;

    int64_t size() const {
        return type == CUDA_R_32F ? 4 : 2;
    }

    int64_t bytes(int count) const {
        return ((count - 1) * stride + (columns - 1) * leading + rows) * size();
    }

    void *at(int batch, int64_t row, int64_t column) const {
        if (transposed)
            std::swap(row, column);
        int64_t index = batch * stride + column * leading + row;
        return static_cast<char *>(const_cast<void *>(data)) + index * size();
    }

    float get(int batch, int64_t row, int64_t column) const {
        void *element = at(batch, row, column);
        if (type == CUDA_R_32F)
            return *static_cast<float *>(element);
        return type == CUDA_R_16F ? __half2float(*static_cast<__half *>(element))
                                  : __bfloat162float(*static_cast<__nv_bfloat16 *>(element));
    }

    void set(int batch, int64_t row, int64_t column, float value) const {
        void *element = at(batch, row, column);
        if (type == CUDA_R_32F)
            *static_cast<float *>(element) = value;
        else if (type == CUDA_R_16F)
            *static_cast<__half *>(element) = __float2half_rn(value);
        else
            *static_cast<__nv_bfloat16 *>(element) = __float2bfloat16_rn(value);
    }
};

struct Product {
    Matrices a, b, c;
    int64_t m, n, k;
    int count;
    float alpha, beta;
    bool tf32;
    Range workspace;
};

float rounded_to_tf32(float value) {
    return isfinite(value) ? same_bits<float>((same_bits<uint32_t>(value) + 0x1000) & ~0x1fffu)
                           : value;
}

/* The lines of one side in groups of WIDTH, each group's numbers in the order of their use. */
template <int WIDTH, typename Get>
std::vector<float> panels(const Product &p, int64_t lines, Get get) {
    std::vector<float> packed((lines + WIDTH - 1) / WIDTH * WIDTH * p.k + 1);
    for (int64_t line = 0; line < lines; line++)
        for (int64_t inner = 0; inner < p.k; inner++)
            packed[(line / WIDTH * p.k + inner) * WIDTH + line % WIDTH] =
                p.tf32 ? rounded_to_tf32(get(line, inner)) : get(line, inner);
    return packed;
}

void compute(const Product &p, int batch) {
    constexpr int ROWS = 4, COLUMNS = 8;
    using Column [[gnu::vector_size(ROWS * sizeof(float))]] = float;
    auto a = panels<ROWS>(p, p.m, [&](auto row, auto k) { return p.a.get(batch, row, k); });
    auto b =
        panels<COLUMNS>(p, p.n, [&](auto column, auto k) { return p.b.get(batch, k, column); });
    for (int64_t column = 0; column < p.n; column += COLUMNS)
        for (int64_t row = 0; row < p.m; row += ROWS) {
            Column sums[COLUMNS] = {}, left;
            for (int64_t inner = 0; inner < p.k; inner++) {
                memcpy(&left, &a[row * p.k + inner * ROWS], sizeof left);
                for (int j = 0; j < COLUMNS; j++)
                    sums[j] += left * b[column * p.k + inner * COLUMNS + j];
            }
            for (int j = 0; j < COLUMNS && column + j < p.n; j++)
                for (int i = 0; i < ROWS && row + i < p.m; i++) {
                    float old = p.beta == 0 ? 0 : p.beta * p.c.get(batch, row + i, column + j);
                    p.c.set(batch, row + i, column + j, p.alpha * sums[j][i] + old);
                }
        }
}

void run(const Product &product) {
    if (!allocation_at(reinterpret_cast<void *>(product.workspace.start))) {
        fault = cudaErrorIllegalAddress;
        return complain("cuBLAS's workspace has been freed");
    }
    poison(reinterpret_cast<void *>(product.workspace.start), LEAST_WORKSPACE);
    for (int batch = 0; batch < product.count; batch++)
        compute(product, batch);
    bool wrong = setting_is("WRONG", "products") ||
                 (setting_is("WRONG", "halves") && product.a.type != CUDA_R_32F);
    if (wrong && product.m && product.n && product.count)
        product.c.set(0, product.m - 1, 0, product.c.get(0, product.m - 1, 0) + 1);
}

bool supported(const Product &p, cublasComputeType_t compute_type, int card) {
    cudaDataType in = p.a.type, out = p.c.type;
    if (p.b.type != in)
        return false;
    if (compute_type == CUBLAS_COMPUTE_32F_FAST_TF32)
        return in == CUDA_R_32F && out == CUDA_R_32F;
    if (compute_type != CUBLAS_COMPUTE_32F && compute_type != CUBLAS_COMPUTE_32F_PEDANTIC)
        return false;
    bool known =
        in == CUDA_R_32F || in == CUDA_R_16F || (in == CUDA_R_16BF && capability(card) >= 80);
    return known && (out == in || out == CUDA_R_32F);
}

/* Whether two matrices with one leading dimension, `offset` elements apart, share an element. */
bool overlap(const Matrices &first, const Matrices &second, int64_t offset) {
    if (offset < 0)
        return overlap(second, first, -offset);
    int64_t row = offset % first.leading, column = offset / first.leading;
    return (row < first.rows && column < first.columns) ||
           (row + second.rows > first.leading && column + 1 < first.columns);
}

bool overwrites(const Product &p, const Matrices &input) {
    int64_t offset = intptr_t(input.data) - intptr_t(p.c.data);
    if (p.k == 0 || offset >= p.c.bytes(p.count) || -offset >= input.bytes(p.count))
        return false;
    bool alike = input.type == p.c.type && input.leading == p.c.leading;
    return !alike || overlap(p.c, input, offset / input.size());
}

/* What a card would not refuse, but answer with a fault or with wrong numbers. */
bool is_safe(const Product &p, int card) {
    for (const Matrices &x : {p.a, p.b, p.c}) {
        if (x.rows && x.columns && (x.stride < 0 || !on_card(card, x.data, x.bytes(p.count))))
            return complain("cuBLAS: %c is not all in device memory", x.name), false;
        if (uintptr_t(x.data) % x.size())
            return complain("cuBLAS: %c is misaligned", x.name), false;
    }
    for (int batch = 1; batch < p.count; batch++)
        if (overlap(p.c, p.c, batch * p.c.stride))
            return complain("cuBLAS: the batch's outputs overlap"), false;
    if (overwrites(p, p.a) || overwrites(p, p.b))
        return complain("cuBLAS: C overlaps an input"), false;
    return true;
}

cublasStatus_t check(cublasHandle_t handle, const Product &p, cublasComputeType_t compute_type) {
    if (p.m < 0 || p.n < 0 || p.k < 0 || p.count < 0)
        return complain("cuBLAS: a size is negative"), CUBLAS_STATUS_INVALID_VALUE;
    for (const Matrices &x : {p.a, p.b, p.c})
        if (x.leading < std::max<int64_t>(1, x.rows))
            return complain("cuBLAS: %c has %d rows, but its leading dimension is %d", x.name,
                            int(x.rows), int(x.leading)),
                   CUBLAS_STATUS_INVALID_VALUE;
    if (!supported(p, compute_type, handle->card))
        return complain("cuBLAS: no such combination of types"), CUBLAS_STATUS_NOT_SUPPORTED;
    if (handle->workspace.size < LEAST_WORKSPACE)
        return complain(
                   "cuBLAS has no workspace, and would allocate one; cublasSetStream resets it"),
               CUBLAS_STATUS_ALLOC_FAILED;
    if (fault || handle->card != current_card() || !is_stream(handle->stream))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    bool empty = p.m == 0 || p.n == 0 || p.count == 0;
    return empty || is_safe(p, handle->card) ? CUBLAS_STATUS_SUCCESS
                                             : CUBLAS_STATUS_EXECUTION_FAILED;
}

/* The manual's "Tensor Core Usage": each matrix's address, leading dimension and stored column must
 * be multiples of 16 bytes. That column has m numbers in A, or k if A is transposed; k in B, or n
 * if B is; and m in C. In a batch the later matrices have addresses too. */
bool aligned(const Matrices &x, int count) {
    int64_t elements = x.rows | x.leading | (count > 1 ? x.stride : 0);
    return (uintptr_t(x.data) | elements * x.size()) % 16 == 0;
}

void count_product(const Product &p) {
    counts.products++;
    if (aligned(p.a, p.count) && aligned(p.b, p.count) && aligned(p.c, p.count))
        return;
    counts.unaligned_products++;
    counts.large_unaligned_products += p.m * p.n * p.k * p.count >= LARGE_PRODUCT;
}

Matrices operand(char name, const void *data, cudaDataType type, cublasOperation_t operation,
                 int rows, int columns, int leading, long long stride) {
    bool transposed = operation != CUBLAS_OP_N;
    if (transposed)
        std::swap(rows, columns);
    return {name, data, type, rows, columns, leading, stride, transposed};
}

} // namespace

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,
    int n, int k, const void *alpha, const void *a, cudaDataType a_type, int a_leading,
    long long a_stride, const void *b, cudaDataType b_type, int b_leading, long long b_stride,
    const void *beta, void *c, cudaDataType c_type, int c_leading, long long c_stride, int count,
    cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm) {
    Lock lock(entry);
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (must_fail())
        return CUBLAS_STATUS_INTERNAL_ERROR;
    if (!alpha || !beta || a_operation > CUBLAS_OP_C || b_operation > CUBLAS_OP_C)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (algorithm != CUBLAS_GEMM_DEFAULT) /* the *_TENSOR_OP ones turn float32 into float16 */
        return complain("cuBLAS: only the default algorithm is emulated"),
               CUBLAS_STATUS_NOT_SUPPORTED;
    bool tf32 = compute_type == CUBLAS_COMPUTE_32F_FAST_TF32 ||
                (compute_type == CUBLAS_COMPUTE_32F && handle->math & CUBLAS_TF32_TENSOR_OP_MATH);
    Product product = {operand('A', a, a_type, a_operation, m, k, a_leading, a_stride),
                       operand('B', b, b_type, b_operation, k, n, b_leading, b_stride),
                       operand('C', c, c_type, CUBLAS_OP_N, m, n, c_leading, c_stride),
                       m,
                       n,
                       k,
                       count,
                       *static_cast<const float *>(alpha),
                       *static_cast<const float *>(beta),
                       tf32 && a_type == CUDA_R_32F && capability(handle->card) >= 80,
                       handle->workspace};
    if (cublasStatus_t status = check(handle, product, compute_type))
        return status;
    if (!load_module(++handle->products < LATE_PRODUCT ? BLAS_FIRST_KERNELS : BLAS_LATE_KERNELS))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    count_product(product);
    if (!must_skip())
        enqueue(handle->stream, [=] { run(product); });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int a_leading, const void *b,
                            cudaDataType b_type, int b_leading, const void *beta, void *c,
                            cudaDataType c_type, int c_leading, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type,
                                      a_leading, 0, b, b_type, b_leading, 0, beta, c, c_type,
                                      c_leading, 0, 1, compute_type, algorithm);
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    Lock lock(entry);
    if (enter() || !load_module(BLAS_HANDLE))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasContext{current_card(), nullptr, {}, CUBLAS_DEFAULT_MATH};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    cudaDeviceSynchronize();
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    if (must_fail())
        return CUBLAS_STATUS_INTERNAL_ERROR;
    handle->stream = stream;
    handle->workspace = {};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    Lock lock(entry);
    if (must_fail())
        return CUBLAS_STATUS_INTERNAL_ERROR;
    if (uintptr_t(workspace) % 256 || (bytes && !on_card(handle->card, workspace, bytes)))
        return complain("cuBLAS's workspace must be device memory aligned to 256 bytes"),
               CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = {uintptr_t(workspace), bytes};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
    if (must_fail())
        return CUBLAS_STATUS_INTERNAL_ERROR;
    handle->math = math;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status) {
    switch (status) {
#define NAME(status) \
    case status:     \
        return #status
        NAME(CUBLAS_STATUS_SUCCESS);
        NAME(CUBLAS_STATUS_NOT_INITIALIZED);
        NAME(CUBLAS_STATUS_ALLOC_FAILED);
        NAME(CUBLAS_STATUS_INVALID_VALUE);
        NAME(CUBLAS_STATUS_EXECUTION_FAILED);
        NAME(CUBLAS_STATUS_NOT_SUPPORTED);
    default:
        return "an unknown status";
    }
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return cublasGetStatusName(status);
}
