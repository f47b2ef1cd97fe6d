/* tests/checks/check_weight_files.py writes the fixtures with PyTorch. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/array.h"
#include "store/weights/pickle.h"
#include "store/weights/safetensors.h"
#include "store/weights/weights.h"
#include "tests/support/testing.h"

static const char *const formats[] = {FIXTURES "weights/samples.safetensors",
                                      FIXTURES "weights/zip.bin", FIXTURES "weights/older.bin",
                                      FIXTURES "weights/protocol4.bin"};

static const sl_stored_tensor *tensor_named(const sl_weights *weights, const char *name) {
    const sl_stored_tensor *tensor = sl_weights_find(weights, name);
    if (!tensor)
        fail_with("%s lacks %s", sl_weights_path(weights), name);
    return tensor;
}

/* Reads every range of the tensor. */
static void check_values(sl_weights *weights, const char *name, const float *expected,
                         int64_t total) {
    sl_error error;
    const sl_stored_tensor *tensor = tensor_named(weights, name);
    assert_int_equal(tensor->count, total);
    for (int64_t first = 0; first < total; first++)
        for (int64_t count = 1; first + count <= total; count++) {
            float values[32] = {0};
            assert_ok(sl_weights_read(weights, tensor, first, count, values, &error));
            assert_memory_equal(values, expected + first, count * sizeof(float));
            assert_true(values[count] == 0);
        }
}

#define CHECK_VALUES(name, ...) \
    check_values(weights, name, (float[]){__VA_ARGS__}, SL_COUNT(((float[]){__VA_ARGS__})))

TEST(every_format_gives_the_same_values) {
    for (int64_t i = 0; i < SL_COUNT(formats); i++) {
        sl_error error;
        sl_weights *weights;
        assert_ok(sl_weights_open(&weights, formats[i], &error));
        CHECK_VALUES("permuted", 0, 4, 8, 12, 16, 20, 1, 5, 9, 13, 17, 21, 2, 6, 10, 14, 18, 22, 3,
                     7, 11, 15, 19, 23);
        CHECK_VALUES("sliced", 7, 9, 11, 13, 15, 17);
        CHECK_VALUES("expanded", 5, 5, 5, 6, 6, 6);
        CHECK_VALUES("scalar", 7);
        CHECK_VALUES("parameter", 1.5f, -2);
        CHECK_VALUES("float16", 1.5f, -2, 0x1p-24f, 65504, -INFINITY);
        CHECK_VALUES("bfloat16", 1.5f, -0x1p100f);
        CHECK_VALUES("float64", 1.5f, -2);
        CHECK_VALUES("int32", 3, -4);
        CHECK_VALUES("int64", 3, -0x1p40f);
        if (i > 0)
            CHECK_VALUES("nested.inner", 9);
        assert_int_equal(sl_weights_count(weights), i > 0 ? 16 : 15);
        assert_int_equal(tensor_named(weights, "empty")->count, 0);
        assert_memory_equal(tensor_named(weights, "permuted")->shape, ((int64_t[]){4, 2, 3}), 24);
        float value;
        assert_fails_with(
            sl_weights_read(weights, tensor_named(weights, "bool"), 0, 1, &value, &error),
            "tensor \"bool\": its type is BOOL");
        assert_fails_with(
            sl_weights_read(weights, tensor_named(weights, "plain"), 24, 1, &value, &error),
            "cannot read 1 elements from 24 of 24");
        sl_weights_close(weights);
    }
}

TEST(the_fields_of_a_large_zip_file_are_read) {
    sl_error error;
    sl_weights *weights;
    assert_ok(sl_weights_open(&weights, FIXTURES "weights/zip64.bin", &error));
    CHECK_VALUES("sliced", 7, 9, 11, 13, 15, 17);
    sl_weights_close(weights);
}

TEST(encoder_tensors_are_found_under_older_names) {
    static const char *const prefixes[] = {"roberta.", "bert.", NULL};
    sl_error error;
    sl_weights *weights;
    assert_ok(sl_weights_open(&weights, formats[1], &error));
    assert_ptr_equal(sl_weights_find_encoder(weights, prefixes, "embeddings.LayerNorm.weight"),
                     tensor_named(weights, "bert.embeddings.LayerNorm.gamma"));
    assert_ptr_equal(sl_weights_find_encoder(weights, prefixes, "embeddings.LayerNorm.bias"),
                     tensor_named(weights, "embeddings.LayerNorm.beta"));
    assert_ptr_equal(sl_weights_find_encoder(weights, prefixes, "plain"),
                     tensor_named(weights, "plain"));
    assert_null(sl_weights_find_encoder(weights, prefixes, "embeddings.word_embeddings.weight"));
    assert_null(sl_weights_find(weights, "embeddings.LayerNorm.bias"));
    sl_weights_close(weights);
}

static void check_refused(const void *bytes, int64_t length, const char *message) {
    sl_error error;
    sl_weights *weights;
    sl_path path = scratch_path("refused.bin");
    FILE *stream = fopen(path.text, "wb");
    if (!stream || fwrite(bytes, 1, (size_t)length, stream) != (size_t)length || fclose(stream))
        fail_with("cannot write %s", path.text);
    assert_fails_with(sl_weights_open(&weights, path.text, &error), message);
    assert_non_null(strstr(error.message, path.text));
    assert_null(weights);
}

#define CHECK_REFUSED(literal, message) check_refused(literal, sizeof(literal) - 1, message)

TEST(a_file_cut_anywhere_is_refused) {
    for (int64_t i = 0; i < SL_COUNT(formats); i++) {
        sl_error error;
        sl_text whole = {0};
        assert_ok(sl_read_file(formats[i], &whole, &error));
        for (int64_t length = whole.length - 1; length > 32; length -= 29)
            check_refused(whole.data, length, "again)");
        sl_text_free(&whole);
    }
}

/* Flips a bit in each byte in turn. Wherever the file then passes, it must give the same values. */
TEST(damage_anywhere_in_a_zip_file_is_noticed_or_harmless) {
    sl_error error;
    sl_text whole = {0};
    sl_path path = scratch_path("flipped.bin");
    assert_ok(sl_read_file(FIXTURES "weights/zip64.bin", &whole, &error));
    assert_ok(sl_write_file(path.text, whole.data, whole.length, &error));
    int file = open(path.text, O_WRONLY), by_crc = 0;
    for (int64_t at = 0; at < whole.length; at++) {
        sl_weights *weights;
        assert_int_equal(pwrite(file, &(char){(char)(whole.data[at] ^ 1)}, 1, at), 1);
        if (sl_weights_open(&weights, path.text, &error) == SL_OK &&
            sl_weights_verify(weights, NULL, &error) == SL_OK)
            CHECK_VALUES("sliced", 7, 9, 11, 13, 15, 17);
        else
            by_crc += strstr(error.message, "CRC-32") != NULL;
        sl_weights_close(weights);
        assert_int_equal(pwrite(file, whole.data + at, 1, at), 1);
    }
    assert_true(by_crc > 24 * 4);
    close(file);
    sl_text_free(&whole);
}

TEST(a_zip_file_that_was_saved_without_crcs_is_read) {
    sl_error error;
    sl_text whole = {0};
    sl_weights *weights;
    sl_path path = scratch_path("without.bin");
    assert_ok(sl_read_file(formats[1], &whole, &error));
    for (char *entry = whole.data;
         (entry = memmem(entry, (size_t)(whole.data + whole.length - entry), "PK\1\2", 4)); entry++)
        memset(entry + 16, 0, 4);
    assert_ok(sl_write_file(path.text, whole.data, whole.length, &error));
    assert_ok(sl_weights_open(&weights, path.text, &error));
    assert_ok(sl_weights_verify(weights, NULL, &error));
    CHECK_VALUES("scalar", 7);
    sl_weights_close(weights);
    sl_text_free(&whole);
}

#define OLDER "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3.\x80\2}."

TEST(other_files_are_refused_with_the_cause) {
    CHECK_REFUSED("", "is empty");
    CHECK_REFUSED("<html>Not found</html>", "not a safetensors or PyTorch file");
    CHECK_REFUSED("version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
    CHECK_REFUSED("\x80\2}.", "not one that torch.save wrote");
    CHECK_REFUSED("\0\0\0\1\0\0\0\0{}", "the limit is 8");
    CHECK_REFUSED(OLDER "cbuiltins\nprint\n)R.", "asks for builtins.print");
    CHECK_REFUSED(OLDER "\x8c\10builtins\x8c\5print\x93)R.", "asks for builtins.print");
    CHECK_REFUSED(OLDER "(ibuiltins\nprint\n.", "opcode 0x69");
    CHECK_REFUSED(OLDER "X\xff\xff\xff\x7f", "does not end within");
    CHECK_REFUSED(OLDER "}r\xff\xff\xff\x7f.", "damaged");
    CHECK_REFUSED(OLDER "}q\0U\1ah\0s.].", "nest over 16 deep");
    CHECK_REFUSED(OLDER "].].", "expected a dictionary");
}

static void check_header(const char *entry, const char *message) {
    char bytes[256] = {0};
    bytes[0] = (char)snprintf(bytes + 8, 120, "{\"w\":{%s}}", entry);
    check_refused(bytes, sizeof bytes, message);
}

TEST(a_misdescribed_tensor_is_named) {
    check_header("\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[0,8]",
                 "tensor \"w\": its shape needs 12 bytes, but it has 8");
    check_header("\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,8]", "needs 4 bytes");
    check_header("\"dtype\":\"F32\",\"shape\":[-1],\"data_offsets\":[0,8]", "impossible");
    check_header("\"dtype\":\"F32\",\"shape\":[4294967296,4294967296],\"data_offsets\":[0,0]",
                 "impossible");
    check_header("\"dtype\":\"F32\",\"shape\":[1,1,1,1,1,1,1,1,1],\"data_offsets\":[0,4]",
                 "limit of 8 dimensions");
    check_header("\"dtype\":\"Q4\",\"shape\":[],\"data_offsets\":[0,4]", "unknown dtype \"Q4\"");
    check_header("\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[4,0]", "rising data_offsets");
}

static bool allows_nothing(const char *global) {
    return !global;
}

TEST(python_2_ordered_dictionaries_are_read) {
    char bytes[] = "\x80\2ccollections\nOrderedDict\n]](U\1aJ\xfe\xff\xff\xff"
                   "ea\x85R.";
    FILE *stream = fmemopen(bytes, sizeof bytes, "rb");
    sl_error error;
    sl_pickle pickle;
    assert_ok(sl_pickle_read(&pickle, stream, sizeof bytes, allows_nothing, &error));
    assert_int_equal(pickle.root->kind, SL_PICKLE_DICTIONARY);
    assert_string_equal(pickle.root->items[0]->text, "a");
    assert_int_equal(pickle.root->items[1]->integer, -2);
    sl_pickle_free(&pickle);
    fclose(stream);
}

static sl_status write_values(const char *path, int64_t count, sl_error *error) {
    static const sl_stored_tensor tensors[] = {{.name = "b \"x\"", .rank = 2, .shape = {2, 2}},
                                               {.name = "a", .rank = 0}};
    static const float values[] = {1, 2, 3, 4, 5, 6};
    sl_safetensors_writer *writer;
    sl_status status;
    SL_CHECK(sl_safetensors_create(&writer, path, tensors, 2, SL_WRITE_FLOAT32, error));
    SL_CHECK(sl_safetensors_append(writer, values, 3, error));
    SL_CHECK(sl_safetensors_append(writer, values + 3, count - 3, error));
done:
    return sl_safetensors_finish(writer, status, error);
}

TEST(a_written_file_is_whole_or_absent) {
    sl_error error;
    sl_weights *weights;
    sl_path path = scratch_path("written.safetensors");
    assert_fails_with(write_values(path.text, 4, &error), "hold 5 values, but 4 were given");
    assert_fails_with(write_values(path.text, 6, &error), "hold 5 values, but 6 were given");
    assert_false(sl_is_file(path.text));
    assert_ok(write_values(path.text, 5, &error));
    assert_ok(sl_weights_open(&weights, path.text, &error));
    CHECK_VALUES("b \"x\"", 1, 2, 3, 4);
    CHECK_VALUES("a", 5);
    assert_int_equal(sl_weights_at(weights, 0)->position % 8, 0);
    sl_weights_close(weights);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_values),
        cmocka_unit_test(the_fields_of_a_large_zip_file_are_read),
        cmocka_unit_test(encoder_tensors_are_found_under_older_names),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(damage_anywhere_in_a_zip_file_is_noticed_or_harmless),
        cmocka_unit_test(a_zip_file_that_was_saved_without_crcs_is_read),
        cmocka_unit_test(other_files_are_refused_with_the_cause),
        cmocka_unit_test(a_misdescribed_tensor_is_named),
        cmocka_unit_test(python_2_ordered_dictionaries_are_read),
        cmocka_unit_test(a_written_file_is_whole_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
