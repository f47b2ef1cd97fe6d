/* Reads Python's pickles, protocols 2 to 5, as plain data. Nothing is imported or called: a call
 * becomes a value that records the function's name and its arguments. */
#ifndef SL_STORE_WEIGHTS_PICKLE_H
#define SL_STORE_WEIGHTS_PICKLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

#define SL_PICKLE_VALUE_LIMIT 1000000

typedef enum {
    SL_PICKLE_NONE,
    SL_PICKLE_INTEGER,    /* `integer`; booleans too */
    SL_PICKLE_NUMBER,     /* a float or a huge integer, whose value is not kept */
    SL_PICKLE_STRING,     /* `text`, of `integer` bytes; byte strings too */
    SL_PICKLE_LIST,       /* `items`; tuples too */
    SL_PICKLE_DICTIONARY, /* `items`, each key before its value; an OrderedDict too */
    SL_PICKLE_GLOBAL,     /* `text`, as "module.name" */
    SL_PICKLE_CALL,       /* `items`: a global, and the list of its arguments */
    SL_PICKLE_PERSISTENT, /* `items`: the one value that identifies an outside object */
} sl_pickle_kind;

/* Values may be shared, and may contain themselves. */
typedef struct sl_pickle_value {
    sl_pickle_kind kind;
    int64_t integer;
    struct sl_pickle_value **items;
    int64_t count, capacity;
    struct sl_pickle_value *older; /* the one made before this */
    char text[];                   /* ends in NUL */
} sl_pickle_value;

typedef struct {
    const sl_pickle_value *root;
    sl_pickle_value *newest; /* leads, through `older`, to every value */
} sl_pickle;

/* Reads one pickle of at most `limit` bytes, and leaves the stream just after it. Any global but
 * collections.OrderedDict and those that `allows` accepts is refused by name. Free the pickle
 * after a failure too. */
sl_status sl_pickle_read(sl_pickle *pickle, FILE *stream, int64_t limit,
                         bool (*allows)(const char *global), sl_error *error);
void sl_pickle_free(sl_pickle *pickle);

/* The item at `index` if `parent` has one of that kind, else NULL. `parent` may be NULL. */
const sl_pickle_value *sl_pickle_item(const sl_pickle_value *parent, int64_t index,
                                      sl_pickle_kind kind);

#endif
