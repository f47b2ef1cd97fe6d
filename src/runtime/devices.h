/* The device and the memory that the user asked for. */
#ifndef SL_RUNTIME_DEVICES_H
#define SL_RUNTIME_DEVICES_H

#include "base/log.h"
#include "kernels/backend.h"

typedef enum { SL_DEVICE_AUTO, SL_DEVICE_CPU, SL_DEVICE_CUDA } sl_device_kind;

enum { SL_MOST_THREADS = 1024 };

/* {0} asks for the best device, all its cores and what memory it has free. */
typedef struct {
    sl_device_kind device;
    bool has_ordinal; /* else any GPU will do */
    int ordinal;
    int threads;
    int64_t budget;
    bool wait;
    bool shares_process; /* with a caller, whose memory and CUDA context are not ours */
} sl_device_options;

/* "auto", "cpu", "cuda" or "cuda:N". */
sl_status sl_parse_device(const char *text, sl_device_options *devices, sl_error *error);

/* "14GiB", "3.5 GB", "800M" or a number of bytes. */
sl_status sl_parse_bytes(const char *text, int64_t *bytes, sl_error *error);

/* The GPUs to try, from `first` up to `last`. None means the CPU. */
typedef struct {
    int first, last;
} sl_cards;

sl_status sl_choose_cards(sl_device_options devices, const sl_log *log, sl_cards *cards,
                          sl_error *error);

/* What a job may count on of so many bytes, leaving a margin for others. */
int64_t sl_less_margin(int64_t bytes);

#endif
