/* matrix_rate FORM,M,N,K,COUNT...: prints the seconds that oneDNN takes for so many float32
 * products of each shape, after one that is not timed. FORM is NN, NT or TN, for what is
 * transposed. */
#include <dnnl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/system.h"

enum { MOST = 1 << 20 };

typedef struct {
    char form_a, form_b;
    int64_t m, n, k, count;
} products;

static bool parse(const char *text, products *p) {
    if (strspn(text, "NT") != 2)
        return false;
    *p = (products){.form_a = text[0], .form_b = text[1]};
    text += 2;
    int64_t *numbers[] = {&p->m, &p->n, &p->k, &p->count, NULL};
    for (int64_t **number = numbers; *number; number++) {
        char *end = NULL;
        **number = *text == ',' ? strtoll(text + 1, &end, 10) : 0;
        if (**number < 1 || **number > MOST)
            return false;
        text = end;
    }
    return !*text;
}

/* False if memory runs out. */
static bool time_products(products p, double *seconds) {
    int64_t floats = p.m * p.k + p.k * p.n + p.m * p.n;
    float *a = sl_allocate(floats, sizeof *a);
    if (!a)
        return false;
    for (int64_t i = 0; i < floats; i++)
        a[i] = (float)(i % 97) / 97 - 0.5f;
    float *b = a + p.m * p.k, *out = b + p.k * p.n;
    bool worked = true;
    for (int64_t done = -1; done < p.count && worked; done++) {
        double started = sl_seconds();
        worked = dnnl_sgemm(p.form_a, p.form_b, p.m, p.n, p.k, 1, a, p.form_a == 'T' ? p.m : p.k, b,
                            p.form_b == 'T' ? p.k : p.n, 0, out, p.n) == dnnl_success;
        *seconds += done < 0 ? 0 : sl_seconds() - started;
    }
    free(a);
    return worked;
}

static int usage(void) {
    fputs("Usage: matrix_rate FORM,M,N,K,COUNT..., such as NT,512,4096,1024,24\n", stderr);
    return 2;
}

int main(int count, char **words) {
    if (count < 2)
        return usage();
    double seconds = 0;
    for (int i = 1; i < count; i++) {
        products p;
        if (!parse(words[i], &p))
            return usage();
        if (!time_products(p, &seconds)) {
            fprintf(stderr, "%s: out of memory\n", words[i]);
            return 1;
        }
    }
    printf("%.9f\n", seconds);
    return 0;
}
