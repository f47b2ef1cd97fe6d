#include "runtime/job.h"

#include "base/array.h"
#include "kernels/cuda.h"

sl_status sl_job_check_precision(const sl_job *job, sl_error *error) {
    if (job->config->precision != SL_PRECISION_INT8)
        return SL_OK;
    if (job->training && !job->config->encoder.lora_rank)
        return sl_fail(error, "precision=int8 is for prediction and for training adapters; set "
                              "encoder.lora_rank, or train with precision=auto");
    const sl_architecture *shape = job->architecture;
    if (job->training && sl_max(3 * shape->hidden, shape->intermediate) > SL_MOST_INT8_TRANSPOSED)
        return sl_fail(error, "this encoder is too wide to train in int8; set precision=auto");
    if (job->devices.device == SL_DEVICE_CUDA)
        return sl_fail(error, "precision=int8 is for the CPU; use --device cpu, or precision=auto");
    return SL_OK;
}

sl_status sl_job_cards(const sl_job *job, const sl_log *log, sl_cards *cards, sl_error *error) {
    sl_device_options devices = job->devices;
    if (job->config->precision == SL_PRECISION_INT8)
        devices.device = SL_DEVICE_CPU;
    return sl_choose_cards(devices, log, cards, error);
}

sl_status sl_job_open_device(const sl_job *job, sl_backend *backend, int card, const sl_log *log,
                             sl_error *error) {
    sl_precision precision = job->config->precision;
    if (card >= 0)
        return sl_cuda_open(backend, card, precision, !job->devices.shares_process, error);
    if (precision == SL_PRECISION_TF32 || precision == SL_PRECISION_FP16)
        return sl_fail(error,
                       "the CPU computes in fp32, bf16 or int8; set precision=auto, or use a GPU");
    SL_TRY(sl_cpu_open(backend, job->devices.threads, NULL, error));
    bool lacking = precision == SL_PRECISION_BF16 && !sl_cpu_has_bf16(backend);
    if (lacking)
        sl_warn(log, "using fp32, because precision=bf16 needs AVX-512 BF16 or AMX, which this "
                     "processor lacks or ONEDNN_MAX_CPU_ISA rules out");
    if (precision == SL_PRECISION_AUTO && !job->training && job->config->prediction.prefer_int8)
        precision = SL_PRECISION_INT8;
    if (lacking || precision == SL_PRECISION_AUTO)
        precision = SL_PRECISION_FP32;
    sl_cpu_configure(backend, precision, job->training);
    return SL_OK;
}

int64_t sl_job_within_share(const sl_job *job, int64_t host_bytes) {
    return job->host_share ? sl_min(job->host_share, host_bytes) : host_bytes;
}
