/* Plants faults and checks that the emulator reports each, and that it passes their repairs. */
#include <cublas_v2.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <initializer_list>

#include "tests/emulator/internal.cuh"

extern "C" {
#include <cmocka.h>
}

#define TEST(name) static void name(void **)

enum { COUNT = 96 };

static cudaStream_t stream;
static float *numbers; /* COUNT of them on the device: 0, 1, 2, ... */
static float result[COUNT];

static void require(bool condition) {
    if (!condition)
        fputs("a requirement failed\n", stderr), _exit(255);
}

static cudaError_t fetch() {
    cudaError_t status = cudaGetLastError();
    if (!status)
        status = cudaMemcpyAsync(result, numbers, sizeof result, cudaMemcpyDeviceToHost, stream);
    return status ? status : cudaStreamSynchronize(stream);
}

/* Runs `body` in a process of its own, since a fault ends the context. Its status is what `body`
 * returns, or minus the signal that ends it. */
template <typename Body> static void expect(int status, const char *message, Body body) {
    FILE *log = tmpfile();
    fflush(nullptr);
    if (fork() == 0) {
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        signal(SIGSEGV, SIG_DFL);
        dup2(fileno(log), STDERR_FILENO);
        for (int i = 0; i < COUNT; i++)
            result[i] = i;
        require(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) &&
                !cudaMalloc(reinterpret_cast<void **>(&numbers), sizeof result) &&
                !cudaMemcpyAsync(numbers, result, sizeof result, cudaMemcpyHostToDevice, stream));
        _exit(body() % 255);
    }
    int ending;
    wait(&ending);
    char text[2048] = "";
    rewind(log);
    text[fread(text, 1, sizeof text - 1, log)] = '\0';
    fclose(log);
    if (*message ? !strstr(text, message) : *text)
        fail_msg("expected \"%s\", got \"%s\"", message, text);
    assert_int_equal(WIFSIGNALED(ending) ? -WTERMSIG(ending) : WEXITSTATUS(ending), status % 255);
}

template <typename Body> static void expect_in_each_order(int status, const char *text, Body body) {
    for (const char *order : {"reverse", "shuffled", "forward"}) {
        setenv("SPANLINK_EMULATOR_ORDER", order, 1);
        expect(status, text, body);
    }
}

template <typename... Parameters, typename... Arguments>
static cudaError_t run(void (*kernel)(Parameters...), int threads, Arguments... arguments) {
    emulator_launch(kernel, 1, threads, stream, numbers, arguments...);
    return fetch();
}

/* Each thread takes its left neighbour's number, which happens to work in forward order. */
__global__ static void shift(float *x, bool first_barrier, bool second_barrier) {
    __shared__ float staged[COUNT];
    staged[threadIdx.x] = x[threadIdx.x];
    if (first_barrier)
        __syncthreads();
    x[threadIdx.x] = staged[max(int(threadIdx.x) - 1, 0)];
    if (second_barrier)
        __syncthreads();
    staged[threadIdx.x] = 0;
}

TEST(catches_a_missing_barrier) {
    expect_in_each_order(cudaErrorLaunchFailure, "barrier",
                         [] { return run(shift, COUNT, false, true); });
    expect_in_each_order(cudaErrorLaunchFailure, "a barrier is missing",
                         [] { return run(shift, COUNT, true, false); });
    expect_in_each_order(0, "", [] { return run(shift, COUNT, true, true) || result[64] != 63; });
}

__global__ static void swap_lanes(float *x, bool barrier) {
    __shared__ float staged[warpSize];
    staged[threadIdx.x] = x[threadIdx.x];
    if (barrier)
        __syncwarp();
    else
        __shfl_sync(~0u, 0, 0);
    x[threadIdx.x] = staged[threadIdx.x ^ 1];
}

TEST(a_shuffle_is_no_barrier) {
    expect(cudaErrorLaunchFailure, "a barrier is missing",
           [] { return run(swap_lanes, 32, false); });
    expect(0, "", [] { return run(swap_lanes, 32, true) || result[4] != 5; });
}

__global__ static void diverge(float *x, bool shuffle) {
    if (!shuffle && threadIdx.x == 40)
        return;
    if (shuffle && threadIdx.x < 16)
        x[threadIdx.x] = __shfl_xor_sync(~0u, 1.0f, 1);
    __syncthreads();
}

TEST(catches_divergence) {
    for (bool shuffle : {false, true})
        expect(cudaErrorLaunchFailure, "diverge", [=] { return run(diverge, COUNT, shuffle); });
}

__global__ static void exchange(float *x) {
    float own = x[threadIdx.x], sum = own;
    for (int flip = 16; flip > 0; flip /= 2)
        sum += __shfl_xor_sync(~0u, sum, flip);
    float values[] = {sum, __shfl_up_sync(~0u, own, 2), __shfl_down_sync(~0u, own, 2),
                      __shfl_sync(~0u, own, 3, 8), float(__ballot_sync(~0u, own < 35))};
    x[threadIdx.x] = values[threadIdx.x % 5];
}

TEST(shuffles_follow_the_programming_guide) {
    expect_in_each_order(0, "", [] {
        require(!run(exchange, COUNT) && result[0] == 496 && result[35] == 1520);
        require(result[1] == 1 && result[6] == 4 && result[7] == 9 && result[62] == 62);
        require(result[43] == 43 && result[53] == 51 && result[39] == 7 && result[69] == 0);
        return 0;
    });
}

__global__ static void race(float *x) {
    x[0] = x[0] * 0.5f + threadIdx.x;
    x[1] = blockIdx.x;
}

TEST(orders_expose_a_race_in_global_memory) {
    expect(0, "", [] {
        float seen[2][2];
        for (int reverse : {0, 1}) {
            setenv("SPANLINK_EMULATOR_ORDER", reverse ? "reverse" : "forward", 1);
            emulator_launch(race, 5, 64, stream, numbers);
            require(!fetch());
            memcpy(seen[reverse], result, sizeof seen[0]);
        }
        return seen[0][0] < 60 || seen[1][0] > 4 || seen[0][1] != 4 || seen[1][1] != 0;
    });
}

__global__ static void read_one(float *x, const float *source) {
    x[0] = *source;
}

TEST(catches_a_read_out_of_bounds) {
    for (int index : {-1, int(COUNT)})
        expect(cudaErrorIllegalAddress, "out of bounds",
               [=] { return run(read_one, 1, numbers + index); });
    expect(0, "", [] { return run(read_one, 1, numbers + COUNT - 1) || result[0] != COUNT - 1; });
}

TEST(catches_a_device_read_of_host_memory) {
    expect(cudaErrorIllegalAddress, "not device memory",
           [] { return run(read_one, 1, new float(1)); });
}

TEST(catches_a_host_read_of_device_memory) {
    expect(-SIGSEGV, "host code touched device memory", [] { return fetch() + int(numbers[1]); });
}

struct alignas(16) Pack {
    float values[4];
};

__global__ static void read_wide(float *x, int first, bool own_type) {
    if (own_type)
        x[0] = Pack(*reinterpret_cast<const Pack *>(x + first)).values[1];
    else
        x[0] = float4(*reinterpret_cast<const float4 *>(x + first)).y;
}

TEST(catches_a_misaligned_wide_load) {
    for (bool own : {false, true}) {
        expect(cudaErrorMisalignedAddress, "misaligned", [=] { return run(read_wide, 1, 2, own); });
        expect(0, "", [=] { return run(read_wide, 1, 4, own) || result[0] != 5; });
    }
}

TEST(checks_launch_limits) {
    const dim3 shapes[][2] = {{0, 32}, {1, 1025}, {{1, 65536}, 1}, {1, {64, 32}}, {1, {1, 1, 65}}};
    for (const dim3 *shape : shapes)
        expect(cudaErrorInvalidConfiguration, "no card can launch", [=] {
            emulator_launch(race, shape[0], shape[1], stream, numbers);
            return cudaGetLastError();
        });
}

TEST(memory_is_poisoned_and_bounded) {
    setenv("SPANLINK_EMULATOR_CARDS", "8.0:140", 1);
    expect(0, "", [] {
        void *more;
        require(!cudaMalloc(reinterpret_cast<void **>(&numbers), 8 << 20) && !fetch());
        return !isnan(result[5]) || cudaMalloc(&more, 4 << 20) != cudaErrorMemoryAllocation;
    });
    unsetenv("SPANLINK_EMULATOR_CARDS");
}

TEST(a_copy_to_pinned_memory_needs_a_synchronisation) {
    expect(0, "", [] {
        float *pinned;
        require(!cudaMallocHost(reinterpret_cast<void **>(&pinned), 4));
        require(!cudaMemcpyAsync(pinned, numbers + 7, 4, cudaMemcpyDeviceToHost, stream));
        return !isnan(*pinned) || cudaStreamSynchronize(stream) || *pinned != 7;
    });
}

TEST(copies_with_pageable_memory_are_late_too) {
    expect(0, "", [] {
        float sent = 1, received = 0;
        require(!cudaMemcpyAsync(numbers, &sent, 4, cudaMemcpyHostToDevice, stream));
        sent = 2;
        require(!cudaMemcpyAsync(&received, numbers, 4, cudaMemcpyDeviceToHost, stream));
        return received != 0 || cudaStreamSynchronize(stream) || received != 2;
    });
}

/* C (2 x 2, at 64) = A (2 x 3, at 0) B (3 x 2, at 16), with one thing changed. */
struct Call {
    int a_leading = 2, c_at = 64, count = 1, workspace_offset = 0;
    cudaDataType inputs = CUDA_R_32F, output = CUDA_R_32F;
    cublasOperation_t a_operation = CUBLAS_OP_N;
    bool stream_last = false;

    int operator()() const {
        cublasHandle_t handle;
        char *workspace;
        float one = 1, zero = 0;
        require(!cublasCreate(&handle) && !cublasSetStream(handle, stream) &&
                !cudaMalloc(reinterpret_cast<void **>(&workspace), 1 << 20));
        if (int status = cublasSetWorkspace(handle, workspace + workspace_offset, 1 << 19))
            return status;
        require(!stream_last || !cublasSetStream(handle, stream));
        int status = cublasGemmStridedBatchedEx(handle, a_operation, CUBLAS_OP_N, 2, 2, 3, &one,
                                                numbers, inputs, a_leading, 0, numbers + 16, inputs,
                                                3, 0, &zero, numbers + c_at, output, 2, 3, count,
                                                CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
        return status ? status : fetch();
    }
};

#define CHANGED(change) \
    [] {                \
        Call call;      \
        change;         \
        return call();  \
    }

TEST(products_are_column_major) {
    expect(0, "", [] {
        return Call()() || result[64] != 2 * 17 + 4 * 18 || result[65] != 16 + 3 * 17 + 5 * 18 ||
               result[66] != 2 * 20 + 4 * 21;
    });
}

TEST(catches_a_wrong_leading_dimension) {
    expect(CUBLAS_STATUS_INVALID_VALUE, "leading dimension is 1", CHANGED(call.a_leading = 1));
    expect(CUBLAS_STATUS_INVALID_VALUE, "A has 3 rows", CHANGED(call.a_operation = CUBLAS_OP_T));
    expect(CUBLAS_STATUS_EXECUTION_FAILED, "A is not all in", CHANGED(call.a_leading = 48));
}

TEST(enforces_the_other_rules_of_cublas) {
    expect(CUBLAS_STATUS_NOT_SUPPORTED, "types", CHANGED(call.output = CUDA_R_16F));
    expect(CUBLAS_STATUS_ALLOC_FAILED, "resets", CHANGED(call.stream_last = true));
    expect(CUBLAS_STATUS_INVALID_VALUE, "256", CHANGED(call.workspace_offset = 128));
    expect(CUBLAS_STATUS_EXECUTION_FAILED, "outputs overlap", CHANGED(call.count = 2));
    expect(CUBLAS_STATUS_EXECUTION_FAILED, "overlaps an input", CHANGED(call.c_at = 4));
    expect(0, "", CHANGED(call.inputs = CUDA_R_16BF));
    setenv("SPANLINK_EMULATOR_CARDS", "7.5:16384", 1);
    expect(CUBLAS_STATUS_NOT_SUPPORTED, "types", CHANGED(call.inputs = CUDA_R_16BF));
    unsetenv("SPANLINK_EMULATOR_CARDS");
}

enum Alignment { ALIGNED, UNALIGNED, LARGE_AND_UNALIGNED };

/* A product of 16-bit matrices, A, B and C, that is aligned until something is changed. */
struct Layout {
    cublasOperation_t a_operation = CUBLAS_OP_N, b_operation = CUBLAS_OP_N;
    cudaDataType output = CUDA_R_16F;
    int m = 8, n = 8, k = 8, count = 1;
    int leading[3] = {128, 128, 128}, offset[3] = {}, stride[3] = {1 << 14, 1 << 14, 1 << 14};

    /* How the emulator counts it. */
    int operator()() const {
        cublasHandle_t handle;
        char *memory;
        float one = 1, zero = 0;
        require(!cublasCreate(&handle) && !cublasSetStream(handle, stream) &&
                !cudaMalloc(reinterpret_cast<void **>(&memory), 4 << 20) &&
                !cublasSetWorkspace(handle, memory + (3 << 20), 1 << 20));
        auto at = [&](int matrix) { return memory + (matrix << 20) + offset[matrix]; };
        require(!cublasGemmStridedBatchedEx(
            handle, a_operation, b_operation, m, n, k, &one, at(0), CUDA_R_16F, leading[0],
            stride[0], at(1), CUDA_R_16F, leading[1], stride[1], &zero, at(2), output, leading[2],
            stride[2], count, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        return int(emulator::counts.unaligned_products + emulator::counts.large_unaligned_products);
    }
};

#define EXPECT_COUNTED(alignment, ...) \
    expect(alignment, "", [=] {        \
        Layout call;                   \
        __VA_ARGS__;                   \
        return call();                 \
    })

TEST(tensor_cores_want_aligned_addresses_and_strides) {
    for (int matrix = 0; matrix < 3; matrix++)
        for (int bytes : {8, 16}) {
            Alignment alignment = bytes == 16 ? ALIGNED : UNALIGNED;
            EXPECT_COUNTED(alignment, call.offset[matrix] = bytes);
            EXPECT_COUNTED(alignment, call.leading[matrix] += bytes / 2);
            EXPECT_COUNTED(alignment, call.stride[matrix] += bytes / 2, call.count = 2);
            EXPECT_COUNTED(ALIGNED, call.stride[matrix] += bytes / 2);
        }
}

/* Four numbers are 16 bytes only in a float32 C, which parts C's clause from A's. */
TEST(tensor_cores_want_whole_stored_columns) {
    constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
    for (cublasOperation_t a : {N, T})
        for (cublasOperation_t b : {N, T}) {
            auto turn = [=](Layout &call) { call.a_operation = a, call.b_operation = b; };
            EXPECT_COUNTED(UNALIGNED, turn(call), call.m = 4);
            EXPECT_COUNTED(a == N ? UNALIGNED : ALIGNED, turn(call), call.m = 4,
                           call.output = CUDA_R_32F);
            EXPECT_COUNTED(b == T ? UNALIGNED : ALIGNED, turn(call), call.n = 4);
            EXPECT_COUNTED(a == T || b == N ? UNALIGNED : ALIGNED, turn(call), call.k = 4);
        }
}

TEST(a_large_product_has_a_million_multiply_adds) {
    EXPECT_COUNTED(ALIGNED, call.m = call.n = call.k = 128);
    EXPECT_COUNTED(UNALIGNED, call.m = 63, call.n = call.k = 128);
    EXPECT_COUNTED(LARGE_AND_UNALIGNED, call.m = 65, call.n = call.k = 128);
    EXPECT_COUNTED(LARGE_AND_UNALIGNED, call.m = 63, call.n = call.k = 128, call.count = 2);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(catches_a_missing_barrier),
        cmocka_unit_test(a_shuffle_is_no_barrier),
        cmocka_unit_test(catches_divergence),
        cmocka_unit_test(shuffles_follow_the_programming_guide),
        cmocka_unit_test(orders_expose_a_race_in_global_memory),
        cmocka_unit_test(catches_a_read_out_of_bounds),
        cmocka_unit_test(catches_a_device_read_of_host_memory),
        cmocka_unit_test(catches_a_host_read_of_device_memory),
        cmocka_unit_test(catches_a_misaligned_wide_load),
        cmocka_unit_test(checks_launch_limits),
        cmocka_unit_test(memory_is_poisoned_and_bounded),
        cmocka_unit_test(a_copy_to_pinned_memory_needs_a_synchronisation),
        cmocka_unit_test(copies_with_pageable_memory_are_late_too),
        cmocka_unit_test(products_are_column_major),
        cmocka_unit_test(catches_a_wrong_leading_dimension),
        cmocka_unit_test(enforces_the_other_rules_of_cublas),
        cmocka_unit_test(tensor_cores_want_aligned_addresses_and_strides),
        cmocka_unit_test(tensor_cores_want_whole_stored_columns),
        cmocka_unit_test(a_large_product_has_a_million_multiply_adds),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
