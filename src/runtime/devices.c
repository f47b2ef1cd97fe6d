#include "runtime/devices.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "kernels/cuda.h"

sl_status sl_parse_device(const char *text, sl_device_options *devices, sl_error *error) {
    const char *digits = sl_starts_with(text, "cuda:") ? text + strlen("cuda:") : "";
    size_t length = strlen(digits);
    devices->has_ordinal = length > 0 && length < 5 && strspn(digits, "0123456789") == length;
    devices->ordinal = devices->has_ordinal ? (int)strtol(digits, NULL, 10) : 0;
    if (strcmp(text, "auto") == 0)
        devices->device = SL_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        devices->device = SL_DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0 || devices->has_ordinal)
        devices->device = SL_DEVICE_CUDA;
    else
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "unknown device %s; give auto, cpu, cuda or cuda:N", text);
    return SL_OK;
}

/* 0 for an unknown unit. A lone letter is binary, as it is to Slurm and Docker. */
static double unit_bytes(const char *unit) {
    static const char letters[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *letter = strchr(letters, toupper((unsigned char)*unit));
    if (!letter)
        return 0;
    double power = (double)(letter - letters + 1);
    if (!unit[1] || strcasecmp(unit + 1, "iB") == 0 || strcasecmp(unit + 1, "i") == 0)
        return pow(1024, power);
    return strcasecmp(unit + 1, "B") == 0 ? pow(1000, power) : 0;
}

sl_status sl_parse_bytes(const char *text, int64_t *bytes, sl_error *error) {
    char *unit;
    double number = strtod(text, &unit);
    double value = number * unit_bytes(unit + strspn(unit, " "));
    /* A bare 14 is a forgotten unit far more often than a budget of 14 bytes. */
    if (!(value >= 1 && value < 1e18) || (!*unit && number < 1024))
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s is not a size; give a number and a unit, such as 14GiB or 800MiB",
                          text);
    *bytes = (int64_t)value;
    return SL_OK;
}

sl_status sl_choose_cards(sl_device_options devices, const sl_log *log, sl_cards *cards,
                          sl_error *error) {
    *cards = (sl_cards){0};
    if (devices.device == SL_DEVICE_CPU)
        return SL_OK;
    int count;
    bool expected;
    if (sl_cuda_count(&count, &expected, error) != SL_OK) {
        if (devices.device == SL_DEVICE_CUDA)
            return SL_ERROR;
        if (!expected)
            sl_warn(log, "using the CPU, because %s", error->message);
        return SL_OK;
    }
    if (devices.has_ordinal && devices.ordinal >= count)
        return sl_fail(error, "there is no cuda:%d; this machine has cuda:0 to cuda:%d",
                       devices.ordinal, count - 1);
    *cards = devices.has_ordinal ? (sl_cards){devices.ordinal, devices.ordinal + 1}
                                 : (sl_cards){0, count};
    return SL_OK;
}

int64_t sl_less_margin(int64_t bytes) {
    return bytes - sl_min(bytes / 20, (int64_t)1 << 30);
}
