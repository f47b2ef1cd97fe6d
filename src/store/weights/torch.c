/* Both formats pickle a dictionary of tensors, each a view of a storage whose bytes lie outside the
 * pickle: in a zip member of its own, or in a row after the pickles. */
#include "store/weights/torch.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "store/weights/pickle.h"
#include "store/weights/zip.h"

enum { NESTING_LIMIT = 16, KEY_LIMIT = 64 };

typedef struct {
    sl_tensor_file *file;
    json_t *storages; /* in the older format, each key's position and length */
    sl_text name;     /* of the entry being visited */
    int64_t visited;
    sl_error *error;
} indexer;

typedef struct {
    const sl_stored_type *type;
    const char *key;
    int64_t first; /* element; above 0 only in the views of storages that PyTorch 0.4 wrote */
} storage_reference;

static bool rebuilds_tensor(const char *global) {
    return strcmp(global, "torch._utils._rebuild_tensor_v2") == 0 ||
           strcmp(global, "torch._utils._rebuild_tensor") == 0;
}

static bool rebuilds_parameter(const char *global) {
    return strcmp(global, "torch._utils._rebuild_parameter") == 0;
}

static bool allows(const char *global) {
    return rebuilds_tensor(global) || rebuilds_parameter(global) || sl_stored_type_named(global);
}

/* -1 unless the item is a whole number. */
static int64_t size_at(const sl_pickle_value *list, int64_t index) {
    const sl_pickle_value *item = sl_pickle_item(list, index, SL_PICKLE_INTEGER);
    return item ? item->integer : -1;
}

/* The identifier is ("storage", type, key, device, elements), and in the older format a view. */
static sl_status read_reference(const sl_pickle_value *persistent, storage_reference *storage,
                                sl_error *error) {
    const sl_pickle_value *identifier = sl_pickle_item(persistent, 0, SL_PICKLE_LIST);
    const sl_pickle_value *type = sl_pickle_item(identifier, 1, SL_PICKLE_GLOBAL);
    const sl_pickle_value *key = sl_pickle_item(identifier, 2, SL_PICKLE_STRING);
    const sl_pickle_value *view = sl_pickle_item(identifier, 5, SL_PICKLE_LIST);
    *storage = (storage_reference){.type = type ? sl_stored_type_named(type->text) : NULL,
                                   .key = key && key->integer <= KEY_LIMIT ? key->text : NULL,
                                   .first = view ? size_at(view, 1) : 0};
    if (!storage->type || !storage->key || storage->first < 0)
        return sl_fail(error, "the reference to a storage is damaged");
    return SL_OK;
}

static sl_status locate_storage(const indexer *in, const char *key, sl_file_range *range) {
    if (in->file->members) {
        char name[KEY_LIMIT + sizeof "data/"];
        snprintf(name, sizeof name, "data/%s", key);
        return sl_zip_locate(in->file, in->file->members, name, range, in->error);
    }
    json_int_t position, length;
    if (json_unpack(json_object_get(in->storages, key), "[II]", &position, &length) != 0)
        return sl_fail(in->error, "its storage is not in the file");
    *range = (sl_file_range){position, length};
    return SL_OK;
}

/* The arguments are (storage, offset, shape, strides, requires_grad, hooks, flags). */
static sl_status add_tensor(indexer *in, const sl_pickle_value *arguments) {
    storage_reference storage;
    sl_file_range range;
    SL_TRY(read_reference(sl_pickle_item(arguments, 0, SL_PICKLE_PERSISTENT), &storage, in->error));
    SL_TRY(locate_storage(in, storage.key, &range));
    const sl_pickle_value *shape = sl_pickle_item(arguments, 2, SL_PICKLE_LIST);
    const sl_pickle_value *strides = sl_pickle_item(arguments, 3, SL_PICKLE_LIST);
    const sl_pickle_value *flags = sl_pickle_item(arguments, 6, SL_PICKLE_DICTIONARY);
    int64_t offset = size_at(arguments, 1), elements = range.length / storage.type->size;
    if (!shape || !strides || shape->count != strides->count || offset < 0 ||
        offset > elements - storage.first)
        return sl_fail(in->error, "its offset, shape or strides are damaged");
    if (shape->count > SL_STORED_RANK_LIMIT)
        return sl_fail(in->error, "it is over the limit of %d dimensions", SL_STORED_RANK_LIMIT);
    if (flags && flags->count > 0)
        return sl_fail(in->error, "it is a negated or conjugated view (save its clone())");
    int64_t skipped = (storage.first + offset) * storage.type->size;
    sl_stored_tensor tensor = {.name = sl_text_string(&in->name),
                               .rank = (int)shape->count,
                               .type = storage.type,
                               .position = range.position + skipped};
    for (int axis = 0; axis < tensor.rank; axis++) {
        tensor.shape[axis] = size_at(shape, axis);
        tensor.strides[axis] = size_at(strides, axis);
    }
    return sl_tensor_file_add(in->file, &tensor, range.length - skipped, in->error);
}

static sl_status visit_call(indexer *in, const sl_pickle_value *call) {
    if (rebuilds_parameter(call->items[0]->text))
        call = sl_pickle_item(call->items[1], 0, SL_PICKLE_CALL);
    sl_status status = call && rebuilds_tensor(call->items[0]->text)
                           ? add_tensor(in, call->items[1])
                           : sl_fail(in->error, "its description is damaged");
    if (status != SL_OK)
        sl_error_prefix(in->error, "tensor \"%.200s\"", sl_text_string(&in->name));
    return status;
}

/* Entries that are neither tensors nor dictionaries, such as an epoch's number, are no weights. */
static sl_status visit_dictionary(indexer *in, const sl_pickle_value *dictionary, int depth) {
    in->visited += dictionary->count;
    if (depth > NESTING_LIMIT || in->visited > SL_PICKLE_VALUE_LIMIT)
        return sl_fail(in->error, "its dictionaries nest over %d deep, or repeat without end",
                       NESTING_LIMIT);
    int64_t prefix_length = in->name.length;
    for (int64_t i = 0; i < dictionary->count; i += 2) {
        const sl_pickle_value *key = sl_pickle_item(dictionary, i, SL_PICKLE_STRING);
        const sl_pickle_value *value = dictionary->items[i + 1];
        if (!key)
            continue;
        in->name.length = prefix_length;
        sl_text_add(&in->name, depth > 0 ? "." : "");
        sl_text_append(&in->name, key->text, sl_min(key->integer, SL_TENSOR_NAME_LIMIT + 1));
        if (in->name.failed)
            return sl_out_of_memory(in->error);
        if (value->kind == SL_PICKLE_DICTIONARY)
            SL_TRY(visit_dictionary(in, value, depth + 1));
        else if (value->kind == SL_PICKLE_CALL)
            SL_TRY(visit_call(in, value));
    }
    return SL_OK;
}

static sl_status visit_root(indexer *in, const sl_pickle *pickle) {
    if (pickle->root->kind != SL_PICKLE_DICTIONARY)
        return sl_fail(in->error, "expected a dictionary of tensors (save a state_dict())");
    sl_status status = visit_dictionary(in, pickle->root, 0);
    sl_text_free(&in->name);
    return status;
}

static sl_status check_byte_order(const indexer *in) {
    sl_file_range range;
    char order[sizeof "little"] = {0};
    if (!json_object_get(in->file->members, "byteorder"))
        return SL_OK;
    SL_TRY(sl_zip_verify_member(in->file, in->file->members, "byteorder", NULL, in->error));
    SL_TRY(sl_zip_locate(in->file, in->file->members, "byteorder", &range, in->error));
    SL_TRY(sl_tensor_file_read(in->file, range.position, order,
                               sl_min(range.length, sizeof order - 1), in->error));
    if (strcmp(order, "little") != 0)
        return sl_fail(in->error,
                       "it was saved on a big-endian machine (convert it to safetensors)");
    return SL_OK;
}

sl_status sl_torch_index_zip(sl_tensor_file *file, sl_error *error) {
    indexer in = {.file = file, .error = error};
    sl_pickle pickle = {0};
    sl_file_range range;
    sl_status status;
    SL_CHECK(sl_zip_list(file, &file->members, error));
    SL_CHECK(check_byte_order(&in));
    SL_CHECK(sl_zip_locate(file, file->members, "data.pkl", &range, error));
    SL_CHECK(sl_zip_verify_member(file, file->members, "data.pkl", NULL, error));
    if (fseeko(file->stream, range.position, SEEK_SET) != 0)
        SL_CHECK(sl_fail(error, "cannot read: %s", strerror(errno)));
    SL_CHECK(sl_pickle_read(&pickle, file->stream, sl_min(range.length, SL_TENSOR_INDEX_LIMIT),
                            allows, error));
    status = visit_root(&in, &pickle);
done:
    sl_pickle_free(&pickle);
    return status;
}

/* Only the references to a storage say how large its elements are. */
static sl_status note_element_sizes(const sl_pickle *pickle, json_t *sizes, sl_error *error) {
    for (const sl_pickle_value *value = pickle->newest; value; value = value->older) {
        storage_reference storage;
        if (value->kind != SL_PICKLE_PERSISTENT)
            continue;
        SL_TRY(read_reference(value, &storage, error));
        if (json_object_set_new_nocheck(sizes, storage.key, json_integer(storage.type->size)) != 0)
            return sl_out_of_memory(error);
    }
    return SL_OK;
}

/* Each storage is its count of elements in 8 bytes, then the elements. */
static sl_status place_storages(indexer *in, const sl_pickle_value *keys, const json_t *sizes) {
    int64_t position = ftello(in->file->stream);
    for (int64_t i = 0; i < keys->count; i++) {
        const sl_pickle_value *key = sl_pickle_item(keys, i, SL_PICKLE_STRING);
        bool usable = key && key->integer <= KEY_LIMIT;
        int64_t size = usable ? json_integer_value(json_object_get(sizes, key->text)) : 0, count;
        if (size == 0)
            return sl_fail(in->error, "the list of storages is damaged");
        SL_TRY(sl_tensor_file_read(in->file, position, &count, sizeof count, in->error));
        position += sizeof count;
        if (count < 0 || count > (in->file->size - position) / size)
            return sl_fail(in->error, "the file ends too soon (copy or download it again)");
        json_t *range = json_pack("[II]", (json_int_t)position, (json_int_t)count * size);
        if (json_object_set_new_nocheck(in->storages, key->text, range) != 0)
            return sl_out_of_memory(in->error);
        position += count * size;
    }
    return SL_OK;
}

static sl_status check_magic_number(const sl_tensor_file *file, sl_error *error) {
    static const char magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    char start[32] = {0};
    SL_TRY(sl_tensor_file_read(file, 0, start, sl_min(file->size, sizeof start), error));
    if (!memmem(start, sizeof start, magic, sizeof magic - 1))
        return sl_fail(error, "this is a pickle, but not one that torch.save wrote");
    return SL_OK;
}

sl_status sl_torch_index_older(sl_tensor_file *file, sl_error *error) {
    enum { MAGIC_NUMBER, VERSION, MACHINE, TENSORS, KEYS, PICKLES };
    sl_pickle pickles[PICKLES] = {0};
    indexer in = {.file = file, .storages = json_object(), .error = error};
    json_t *sizes = json_object();
    sl_status status;
    SL_CHECK(in.storages && sizes ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(check_magic_number(file, error));
    for (int i = 0; i < PICKLES; i++)
        SL_CHECK(sl_pickle_read(&pickles[i], file->stream,
                                i < TENSORS ? 4096 : SL_TENSOR_INDEX_LIMIT, allows, error));
    SL_CHECK(note_element_sizes(&pickles[TENSORS], sizes, error));
    SL_CHECK(place_storages(&in, pickles[KEYS].root, sizes));
    status = visit_root(&in, &pickles[TENSORS]);
done:
    for (int i = 0; i < PICKLES; i++)
        sl_pickle_free(&pickles[i]);
    json_decref(sizes);
    json_decref(in.storages);
    return status;
}
