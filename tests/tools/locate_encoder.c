/* locate_encoder NAME weights|no-weights [BESIDE]: prints the encoder's folder, weights and commit,
 * a line each. Messages and finished tasks go to standard error. With STOP_AFTER=N, the work is
 * stopped after N messages and reports of progress. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/hub/hub.h"

static void print_message(void *told, sl_log_level level, const char *text) {
    ++*(long *)told;
    fprintf(stderr, "%s: %s\n", level == SL_WARNING ? "warning" : "note", text);
}

static void print_progress(void *told, const sl_progress *progress) {
    ++*(long *)told;
    if (progress->done == progress->total)
        fprintf(stderr, "%s: %" PRId64 " %s\n", progress->task, progress->done, progress->unit);
}

static bool should_stop(void *told) {
    const char *enough = getenv("STOP_AFTER");
    return enough && *(long *)told >= strtol(enough, NULL, 10);
}

int main(int count, char **arguments) {
    if (count < 3)
        return SL_ERROR_USAGE;
    sl_log log = {print_message, print_progress, should_stop, &(long){0}};
    sl_encoder_files files;
    sl_error error;
    sl_status status = sl_encoder_locate(
        arguments[1], arguments[3], strcmp(arguments[2], "weights") == 0, &log, &files, &error);
    if (status == SL_OK)
        printf("%s\n%s\n%s\n", files.folder.text, files.weights.text, files.revision);
    else
        fprintf(stderr, "%s\n", error.message);
    return (int)status;
}
