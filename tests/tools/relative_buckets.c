/* relative_buckets CONFIG: prints a DeBERTa's row of the relative embeddings for each distance that
 * its positions allow, from the lowest on. */
#include <stdio.h>

#include "model/architecture.h"
#include "model/encoders/deberta.h"

int main(int count, char **words) {
    if (count != 2) {
        fputs("Usage: relative_buckets CONFIG\n", stderr);
        return SL_ERROR_USAGE;
    }
    sl_error error;
    sl_architecture shape;
    json_t *config = json_load_file(words[1], 0, NULL);
    sl_status status = sl_architecture_parse(&shape, config, &error);
    json_decref(config);
    if (status != SL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return (int)status;
    }
    for (int64_t distance = 1 - shape.positions; distance < shape.positions; distance++)
        printf("%d\n", sl_deberta_bucket(&shape, distance));
    return 0;
}
