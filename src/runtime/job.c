#include "runtime/job.h"

#include "base/array.h"

sl_status sl_job_check_precision(const sl_job *job, sl_error *error) {
    if (job->config->precision != SL_PRECISION_INT8)
        return SL_OK;
    if (job->training)
        return sl_fail(error, "precision=int8 is for prediction; train with precision=auto, and "
                              "give --set precision=int8 to predict or evaluate");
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

int64_t sl_job_within_share(const sl_job *job, int64_t host_bytes) {
    return job->host_share ? sl_min(job->host_share, host_bytes) : host_bytes;
}
