/* What an engine is to do, and on which devices it may. */
#ifndef SL_RUNTIME_JOB_H
#define SL_RUNTIME_JOB_H

#include "plan/planner.h"
#include "runtime/devices.h"

typedef struct {
    const sl_config *config;
    const sl_architecture *architecture;
    sl_device_options devices;
    bool training;
    int64_t data_bytes;     /* main memory held throughout, by the tokenizer and data sets */
    int64_t document_bytes; /* and the most that one takes while it is at hand, if known */
    /* Gives the planner every document that is known beforehand. It may be called repeatedly. */
    sl_status (*list_documents)(void *context, sl_planner *planner, sl_error *error);
    void *context;
    /* For one of several ranks: its share of the host's main memory, and a call between opening the
     * device and planning for it, which may add to the traits' runtime_bytes. */
    int64_t host_share;
    sl_status (*prepare_device)(void *context, sl_backend *backend, sl_error *error);
} sl_job;

/* Refuses a precision that the job cannot have on any of the devices that it asks for. */
sl_status sl_job_check_precision(const sl_job *job, sl_error *error);

/* The GPUs that it may run on. */
sl_status sl_job_cards(const sl_job *job, const sl_log *log, sl_cards *cards, sl_error *error);

/* `card` is -1 for the CPU. */
sl_status sl_job_open_device(const sl_job *job, sl_backend *backend, int card, const sl_log *log,
                             sl_error *error);

/* So much of the host's main memory, or the job's share if that is less. */
int64_t sl_job_within_share(const sl_job *job, int64_t host_bytes);

#endif
