/* The opcodes are described in Python's pickletools module. */
#include "store/weights/pickle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

// clang-format off
enum {
    MARK = '(', STOP = '.', BINFLOAT = 'G', BININT = 'J', BININT1 = 'K', BININT2 = 'M', NONE = 'N',
    BINPERSID = 'Q', REDUCE = 'R', BINSTRING = 'T', SHORT_BINSTRING = 'U', BINUNICODE = 'X',
    BINBYTES = 'B', SHORT_BINBYTES = 'C', APPEND = 'a', BUILD = 'b', GLOBAL = 'c', APPENDS = 'e',
    BINGET = 'h', LONG_BINGET = 'j', BINPUT = 'q', LONG_BINPUT = 'r', SETITEM = 's', TUPLE = 't',
    SETITEMS = 'u', EMPTY_DICT = '}', EMPTY_LIST = ']', EMPTY_TUPLE = ')', PROTO = 0x80,
    TUPLE1 = 0x85, TUPLE2 = 0x86, TUPLE3 = 0x87, NEWTRUE = 0x88, NEWFALSE = 0x89, LONG1 = 0x8a,
    SHORT_BINUNICODE = 0x8c, STACK_GLOBAL = 0x93, MEMOIZE = 0x94, FRAME = 0x95,
};
// clang-format on

#define ORDERED_DICTIONARY "collections.OrderedDict"
#define NAME_LIMIT 256

typedef struct {
    sl_pickle_value **items;
    int64_t count, capacity;
} value_list;

typedef struct {
    sl_pickle *pickle;
    FILE *stream;
    int64_t limit, position, made;
    bool (*allows)(const char *global);
    value_list stack; /* NULL is a mark */
    value_list memo;  /* NULL is an unused slot */
    sl_error *error;
} reader;

static sl_status damaged(reader *r) {
    return sl_fail(r->error, "the pickle is damaged at its byte %" PRId64, r->position);
}

static sl_status check_room(reader *r, int64_t length) {
    if (length <= r->limit - r->position)
        return SL_OK;
    return sl_fail(r->error, "the pickle does not end within %s", sl_label_bytes(r->limit).text);
}

static sl_status take(reader *r, void *bytes, int64_t length) {
    SL_TRY(check_room(r, length));
    if (fread(bytes, 1, (size_t)length, r->stream) != (size_t)length)
        return sl_fail(r->error, "the file ends too soon (copy or download it again)");
    r->position += length;
    return SL_OK;
}

static sl_status take_unsigned(reader *r, int width, int64_t *number) {
    *number = 0;
    return take(r, number, width);
}

static sl_status append(value_list *list, sl_pickle_value *value, sl_error *error) {
    SL_TRY(sl_grow(&list->items, &list->capacity, list->count + 1, sizeof(void *), error));
    list->items[list->count++] = value;
    return SL_OK;
}

/* Every value and every item counts towards the limit, which so bounds time and memory. */
static sl_status spend(reader *r, int64_t count) {
    r->made += count;
    if (r->made > SL_PICKLE_VALUE_LIMIT)
        return sl_fail(r->error, "the pickle is over the limit of %s values",
                       sl_label_count(SL_PICKLE_VALUE_LIMIT).text);
    return SL_OK;
}

static sl_status make(reader *r, sl_pickle_kind kind, int64_t text_length,
                      sl_pickle_value **value) {
    SL_TRY(spend(r, 1));
    *value = sl_allocate((int64_t)sizeof **value + text_length + 1, 1);
    if (!*value)
        return sl_out_of_memory(r->error);
    (*value)->kind = kind;
    (*value)->older = r->pickle->newest;
    r->pickle->newest = *value;
    return SL_OK;
}

static sl_status push_new(reader *r, sl_pickle_kind kind, int64_t integer) {
    sl_pickle_value *value;
    SL_TRY(make(r, kind, 0, &value));
    value->integer = integer;
    return append(&r->stack, value, r->error);
}

/* NULL for a mark, or past the bottom of the stack. */
static sl_pickle_value *peek(const reader *r, int64_t depth) {
    return depth < r->stack.count ? r->stack.items[r->stack.count - 1 - depth] : NULL;
}

static sl_status extend(reader *r, sl_pickle_value *value, sl_pickle_value *const *items,
                        int64_t count) {
    SL_TRY(spend(r, count));
    SL_TRY(
        sl_grow(&value->items, &value->capacity, value->count + count, sizeof(void *), r->error));
    for (int64_t i = 0; i < count; i++) {
        if (!items[i])
            return damaged(r);
        value->items[value->count++] = items[i];
    }
    return SL_OK;
}

enum { TO_MARK = -1 };

/* Pops `count` values, or those above the last mark and the mark. They stay at `*items` until
 * the next push. */
static sl_status pop(reader *r, int64_t *count, sl_pickle_value ***items) {
    bool marked = *count == TO_MARK;
    if (marked)
        for (*count = 0; peek(r, *count);)
            ++*count;
    if (*count + marked > r->stack.count)
        return damaged(r);
    *items = *count ? r->stack.items + r->stack.count - *count : NULL;
    r->stack.count -= *count + marked;
    return SL_OK;
}

/* Replaces the top values with a new one that holds them. */
static sl_status gather(reader *r, sl_pickle_kind kind, int64_t count) {
    sl_pickle_value *value, **items;
    SL_TRY(make(r, kind, 0, &value));
    SL_TRY(pop(r, &count, &items));
    SL_TRY(extend(r, value, items, count));
    return append(&r->stack, value, r->error);
}

/* Moves the top values into the container below them. */
static sl_status fill(reader *r, sl_pickle_kind kind, int64_t count) {
    sl_pickle_value **items;
    SL_TRY(pop(r, &count, &items));
    sl_pickle_value *container = peek(r, 0);
    if (!container || container->kind != kind || (kind == SL_PICKLE_DICTIONARY && count % 2))
        return damaged(r);
    return extend(r, container, items, count);
}

static sl_status push_unsigned(reader *r, int width) {
    int64_t number;
    SL_TRY(take_unsigned(r, width, &number));
    return push_new(r, SL_PICKLE_INTEGER, number);
}

static sl_status push_signed(reader *r, int64_t width) {
    unsigned char bytes[256] = {0};
    SL_TRY(take(r, bytes, width));
    int64_t number = width > 0 && bytes[width - 1] >= 0x80 ? -1 : 0;
    if (width > 8)
        return push_new(r, SL_PICKLE_NUMBER, 0);
    memcpy(&number, bytes, (size_t)width);
    return push_new(r, SL_PICKLE_INTEGER, number);
}

static sl_status push_string(reader *r, int width) {
    int64_t length;
    sl_pickle_value *value;
    SL_TRY(take_unsigned(r, width, &length));
    SL_TRY(check_room(r, length));
    SL_TRY(make(r, SL_PICKLE_STRING, length, &value));
    value->integer = length;
    SL_TRY(take(r, value->text, length));
    return append(&r->stack, value, r->error);
}

static sl_status push_global(reader *r, const char *module, const char *name) {
    char global[2 * NAME_LIMIT];
    int length = snprintf(global, sizeof global, "%.255s.%.255s", module, name);
    if (strcmp(global, ORDERED_DICTIONARY) != 0 && !r->allows(global))
        return sl_fail(r->error,
                       "the pickle asks for %s, which is not plain tensor data and is never run "
                       "(save the model's state_dict() alone, or use safetensors)",
                       global);
    sl_pickle_value *value;
    SL_TRY(make(r, SL_PICKLE_GLOBAL, length, &value));
    memcpy(value->text, global, (size_t)length);
    return append(&r->stack, value, r->error);
}

static sl_status take_line(reader *r, char line[NAME_LIMIT]) {
    for (int i = 0; i < NAME_LIMIT; i++) {
        SL_TRY(take(r, &line[i], 1));
        if (line[i] == '\n') {
            line[i] = '\0';
            return SL_OK;
        }
    }
    return damaged(r);
}

static sl_status global_from_lines(reader *r) {
    char module[NAME_LIMIT], name[NAME_LIMIT];
    SL_TRY(take_line(r, module));
    SL_TRY(take_line(r, name));
    return push_global(r, module, name);
}

static sl_status global_from_stack(reader *r) {
    const sl_pickle_value *module = peek(r, 1), *name = peek(r, 0);
    if (!module || !name || module->kind != SL_PICKLE_STRING || name->kind != SL_PICKLE_STRING)
        return damaged(r);
    r->stack.count -= 2;
    return push_global(r, module->text, name->text);
}

static sl_status reduce(reader *r) {
    const sl_pickle_value *function = peek(r, 1), *arguments = peek(r, 0);
    if (!function || !arguments || function->kind != SL_PICKLE_GLOBAL ||
        arguments->kind != SL_PICKLE_LIST)
        return damaged(r);
    if (strcmp(function->text, ORDERED_DICTIONARY) != 0)
        return gather(r, SL_PICKLE_CALL, 2);
    sl_pickle_value *dictionary;
    SL_TRY(make(r, SL_PICKLE_DICTIONARY, 0, &dictionary));
    /* Python 2 passes the items as a list of pairs. */
    const sl_pickle_value *pairs = sl_pickle_item(arguments, 0, SL_PICKLE_LIST);
    if (arguments->count != (pairs ? 1 : 0))
        return damaged(r);
    for (int64_t i = 0; pairs && i < pairs->count; i++) {
        const sl_pickle_value *pair = sl_pickle_item(pairs, i, SL_PICKLE_LIST);
        SL_TRY(pair && pair->count == 2 ? extend(r, dictionary, pair->items, 2) : damaged(r));
    }
    r->stack.count -= 2;
    return append(&r->stack, dictionary, r->error);
}

/* Sets an object's attributes. A state_dict has one, its modules' versions, which we never need. */
static sl_status build(reader *r) {
    if (!peek(r, 0) || !peek(r, 1) || peek(r, 1)->kind != SL_PICKLE_DICTIONARY)
        return damaged(r);
    r->stack.count--;
    return SL_OK;
}

/* A width of 0 means the next free slot. */
static sl_status remember(reader *r, int width) {
    int64_t slot = r->memo.count;
    if (width > 0)
        SL_TRY(take_unsigned(r, width, &slot));
    /* Picklers number the slots in order, so there are never more of them than values. */
    if (!peek(r, 0) || slot > r->made)
        return damaged(r);
    while (r->memo.count <= slot)
        SL_TRY(append(&r->memo, NULL, r->error));
    r->memo.items[slot] = peek(r, 0);
    return SL_OK;
}

static sl_status recall(reader *r, int width) {
    int64_t slot;
    SL_TRY(take_unsigned(r, width, &slot));
    if (slot < 0 || slot >= r->memo.count || !r->memo.items[slot])
        return damaged(r);
    SL_TRY(spend(r, 1));
    return append(&r->stack, r->memo.items[slot], r->error);
}

static sl_status step(reader *r, int opcode) {
    int64_t number;
    // clang-format off
    switch (opcode) {
    case PROTO: return take_unsigned(r, 1, &number);
    case FRAME: return take_unsigned(r, 8, &number);
    case MARK: SL_TRY(spend(r, 1)); return append(&r->stack, NULL, r->error);
    case NONE: return push_new(r, SL_PICKLE_NONE, 0);
    case NEWTRUE: case NEWFALSE: return push_new(r, SL_PICKLE_INTEGER, opcode == NEWTRUE);
    case BININT1: return push_unsigned(r, 1);
    case BININT2: return push_unsigned(r, 2);
    case BININT: return push_signed(r, 4);
    case LONG1: SL_TRY(take_unsigned(r, 1, &number)); return push_signed(r, number);
    case BINFLOAT: SL_TRY(take_unsigned(r, 8, &number)); return push_new(r, SL_PICKLE_NUMBER, 0);
    case SHORT_BINSTRING: case SHORT_BINBYTES: case SHORT_BINUNICODE: return push_string(r, 1);
    case BINSTRING: case BINBYTES: case BINUNICODE: return push_string(r, 4);
    case EMPTY_TUPLE: case EMPTY_LIST: return push_new(r, SL_PICKLE_LIST, 0);
    case EMPTY_DICT: return push_new(r, SL_PICKLE_DICTIONARY, 0);
    case TUPLE1: case TUPLE2: case TUPLE3: return gather(r, SL_PICKLE_LIST, opcode - TUPLE1 + 1);
    case TUPLE: return gather(r, SL_PICKLE_LIST, TO_MARK);
    case BINPERSID: return gather(r, SL_PICKLE_PERSISTENT, 1);
    case APPEND: return fill(r, SL_PICKLE_LIST, 1);
    case APPENDS: return fill(r, SL_PICKLE_LIST, TO_MARK);
    case SETITEM: return fill(r, SL_PICKLE_DICTIONARY, 2);
    case SETITEMS: return fill(r, SL_PICKLE_DICTIONARY, TO_MARK);
    case GLOBAL: return global_from_lines(r);
    case STACK_GLOBAL: return global_from_stack(r);
    case REDUCE: return reduce(r);
    case BUILD: return build(r);
    case MEMOIZE: return remember(r, 0);
    case BINPUT: return remember(r, 1);
    case LONG_BINPUT: return remember(r, 4);
    case BINGET: return recall(r, 1);
    case LONG_BINGET: return recall(r, 4);
    default: break;
    }
    // clang-format on
    return sl_fail(r->error,
                   "the pickle's byte %" PRId64 " is opcode 0x%02x, which files of weights do not "
                   "use (save the model's state_dict() alone, or use safetensors)",
                   r->position, opcode);
}

static sl_status run(reader *r) {
    for (;;) {
        unsigned char opcode;
        SL_TRY(take(r, &opcode, 1));
        if (opcode == STOP)
            break;
        SL_TRY(step(r, opcode));
    }
    r->pickle->root = peek(r, 0);
    return r->pickle->root ? SL_OK : damaged(r);
}

sl_status sl_pickle_read(sl_pickle *pickle, FILE *stream, int64_t limit,
                         bool (*allows)(const char *global), sl_error *error) {
    *pickle = (sl_pickle){0};
    reader r = {
        .pickle = pickle, .stream = stream, .limit = limit, .allows = allows, .error = error};
    sl_status status = run(&r);
    free(r.stack.items);
    free(r.memo.items);
    return status;
}

void sl_pickle_free(sl_pickle *pickle) {
    while (pickle->newest) {
        sl_pickle_value *value = pickle->newest;
        pickle->newest = value->older;
        free(value->items);
        free(value);
    }
    pickle->root = NULL;
}

const sl_pickle_value *sl_pickle_item(const sl_pickle_value *parent, int64_t index,
                                      sl_pickle_kind kind) {
    if (!parent || index >= parent->count || parent->items[index]->kind != kind)
        return NULL;
    return parent->items[index];
}
