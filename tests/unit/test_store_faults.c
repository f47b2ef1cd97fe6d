/* Reading models when the system refuses: each allocation in turn, and links. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "model_io/model_folder.h"
#include "model_io/model_spec.h"
#include "spanlink.h"
#include "store/hub/blob.h"
#include "store/hub/cache.h"
#include "store/weights/weights.h"
#include "tests/support/tokenizers.h"
#include "train/run_folder.h"

#define CHECKPOINT FIXTURES "format-1/last"

static int64_t until_failure = -1;

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
#define CAN_FAIL_ALLOCATIONS true
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static bool fails_now(void) {
    if (until_failure < 0 || until_failure-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return fails_now() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails_now() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    return fails_now() ? NULL : __libc_realloc(old, size);
}

/* jansson does not survive a failure to double its buffer for a string, which is why sl_json_parse
 * first asks whether there is room. */
static void *allocate_for_jansson(size_t size) {
    return size > 16 && (size & (size - 1)) == 0 ? __libc_malloc(size) : malloc(size);
}
#else
#define CAN_FAIL_ALLOCATIONS false
#define allocate_for_jansson malloc
#endif

typedef sl_status reader(const char *path, sl_error *error);

static void fail_each_allocation(reader *read_it, const char *path) {
    if (!CAN_FAIL_ALLOCATIONS)
        skip();
    sl_error error;
    int64_t refusals = 0;
    assert_ok(read_it(path, &error));
    for (int64_t spared = 0;; spared++) {
        until_failure = spared;
        errno = 0;
        sl_status status = read_it(path, &error);
        bool was_reached = until_failure < 0;
        until_failure = -1;
        if (status != SL_OK && !strstr(error.message, "out of memory"))
            fail_with("%s, allocation %lld: %s", path, (long long)spared, error.message);
        refusals += status != SL_OK;
        if (!was_reached)
            break;
    }
    assert_true(refusals > 0);
}

static sl_status read_weights(const char *path, sl_error *error) {
    sl_weights *weights;
    SL_TRY(sl_weights_open(&weights, path, error));
    sl_status status = sl_weights_verify(weights, NULL, error);
    sl_weights_close(weights);
    return status;
}

TEST(weights_are_not_blamed_for_a_lack_of_memory) {
    fail_each_allocation(read_weights, FIXTURES "weights/samples.safetensors");
    fail_each_allocation(read_weights, FIXTURES "weights/zip.bin");
    fail_each_allocation(read_weights, FIXTURES "weights/older.bin");
}

static sl_status read_archive(const char *path, sl_error *error) {
    sl_unpacked files;
    if (!sl_is_archive(path))
        return sl_fail(error, "not an archive");
    SL_TRY(sl_archive_unpack(path, &files, error));
    sl_unpacked_close(&files);
    return SL_OK;
}

/* Under a real limit, since libarchive too must be asked only when there is room. */
TEST(an_archive_is_not_blamed) {
    sl_error error;
    sl_text sizes = {0};
    struct rlimit usual;
    if (!CAN_FAIL_ALLOCATIONS || getrlimit(RLIMIT_AS, &usual) != 0)
        skip();
    assert_ok(sl_read_file("/proc/self/statm", &sizes, &error));
    rlim_t held = strtoull(sizes.data, NULL, 10) * (rlim_t)getpagesize(), room = 0;
    sl_text_free(&sizes);
    /* Grows the stack while that is still allowed. */
    assert_ok(read_archive(FIXTURES "reference/distance/model.tar.gz", &error));
    for (sl_status status = SL_ERROR; status != SL_OK; room += 16 << 10) {
        setrlimit(RLIMIT_AS, &(struct rlimit){held + room, usual.rlim_max});
        status = read_archive(FIXTURES "reference/distance/model.tar.gz", &error);
        setrlimit(RLIMIT_AS, &usual);
        if (status != SL_OK && !strstr(error.message, "out of memory"))
            fail_with("%s", error.message);
    }
    assert_true(room > 16 << 10);
}

static sl_status read_tokenizer(const char *folder, sl_error *error) {
    sl_tokenizer *tokenizer;
    SL_TRY(sl_model_folder_read_tokenizer(folder, &tokenizer, NULL, error));
    sl_tokenizer_free(tokenizer);
    return SL_OK;
}

TEST(a_tokenizer_is_not_blamed) {
    sl_error error;
    sl_text pieces = {0};
    for (int i = 0; i < 0x150; i++)
        sl_text_printf(&pieces, "%s\"\\u%04x\":%d", i ? "," : "{", '!' + i, i);
    sl_text_add(&pieces, ",\"<s>\":336,\"</s>\":337,\"<unk>\":338,\"ab\":339}");
    folder_with("two", "vocab.json", pieces.data);
    sl_text_free(&pieces);
    sl_path two = folder_with("two", "merges.txt", "a b\n"), one = folder_with("one", "x", "");
    sl_tokenizer *tokenizer = load_tokenizer(two, SL_CASE_AUTO);
    assert_ok(sl_tokenizer_save(tokenizer, one.text, &error));
    sl_tokenizer_free(tokenizer);
    fail_each_allocation(read_tokenizer, two.text);
    fail_each_allocation(read_tokenizer, one.text);
    fail_each_allocation(read_tokenizer, FIXTURES "sentencepiece");
    fail_each_allocation(read_tokenizer, CHECKPOINT);
}

static sl_status find_checkpoint(const char *run, sl_error *error) {
    sl_run_folder folder = sl_run_folder_at(run, SL_RUN_RECOVER);
    SL_TRY(sl_run_folder_find_checkpoint(&folder, NULL, error));
    return folder.recovering ? SL_OK : sl_fail(error, "the run would start afresh");
}

TEST(a_checkpoint_is_not_given_up) {
    fail_each_allocation(find_checkpoint, FIXTURES "format-1");
}

static sl_status read_config(const char *folder, sl_error *error) {
    static sl_model_spec spec;
    return sl_model_folder_read(folder, &spec.config, &spec.architecture, &spec.base, NULL, error);
}

TEST(a_config_is_not_blamed) {
    fail_each_allocation(read_config, CHECKPOINT);
}

/* As on a file system that has none. */
int symlink(const char *target, const char *link) {
    (void)target;
    errno = access(link, F_OK) == 0 ? EEXIST : EPERM;
    return -1;
}

TEST(a_cache_without_links_keeps_each_files_hash) {
    sl_error error;
    sl_repository repository = {.commit = "c", .folder = scratch_path("cache")};
    repository.locks = scratch_path("locks");
    sl_hub_file file = {.name = "config.json", .tag = "9e26dfeeb6e641a33dae4961196235bdb965b21b"};
    folder_with("cache/blobs", file.tag, "{}");
    assert_ok(sl_repository_fetch(&repository, &file, false, &error));
    bool damaged;
    sl_path path = scratch_path("cache/snapshots/c/config.json");
    assert_ok(sl_blob_verify(path.text, NULL, &damaged, &error));
    scratch_file("cache/snapshots/c/config.json", "[]");
    assert_fails_with(sl_blob_verify(path.text, NULL, &damaged, &error), "does not have the hash");
    assert_true(damaged);
}

TEST(the_library_refuses_a_damaged_model) {
    static const char *const names[] = {"checksums.json", "config.json", "model.safetensors",
                                        "tokenizer_config.json", "vocab.txt"};
    sl_error error;
    sl_path folder = folder_with("model", "x", "");
    for (int i = 0; i < SL_COUNT(names); i++) {
        sl_text content = {0};
        assert_ok(sl_read_file(sl_path_join(CHECKPOINT, names[i]).text, &content, &error));
        int64_t length = i + 1 < SL_COUNT(names) ? content.length : content.length / 2;
        assert_ok(
            sl_write_file(sl_path_join(folder.text, names[i]).text, content.data, length, &error));
        sl_text_free(&content);
    }
    spanlink_model *model;
    spanlink_error said;
    assert_int_equal(spanlink_load(&model, folder.text, NULL, NULL, &said), SL_ERROR);
    assert_non_null(strstr(said.message, "vocab.txt: its size or checksum"));
}

static sl_status draw_text(const char *text, sl_error *error) {
    const spanlink_span spans[] = {{0, 0, 4}, {0, 10, 13}, {1, 10, 13}, {2, 10, 21}};
    spanlink_error said;
    spanlink_document *document;
    char *html = NULL, *resolved = NULL;
    bool failed = spanlink_from_spans(&document, NULL, text, strlen(text), spans, 4, &said) ||
                  spanlink_format(document, "html-fragment", &html, NULL, &said) ||
                  spanlink_format(document, "resolved", &resolved, NULL, &said);
    if (!failed) {
        assert_true(sl_ends_with(html, "</div>") && strstr(html, "<bdi>Mara's bicycle</bdi>"));
        assert_string_equal(resolved, "Mara sold Mara's bicycle.\n");
    }
    spanlink_string_free(html);
    spanlink_string_free(resolved);
    spanlink_document_free(document);
    return failed ? sl_fail(error, "%s", said.message) : SL_OK;
}

TEST(a_document_is_formatted_whole_or_not_at_all) {
    fail_each_allocation(draw_text, "Mara sold her bicycle.");
}

int main(void) {
    json_set_alloc_funcs(allocate_for_jansson, free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_not_blamed_for_a_lack_of_memory),
        cmocka_unit_test(an_archive_is_not_blamed),
        cmocka_unit_test(a_tokenizer_is_not_blamed),
        cmocka_unit_test(a_checkpoint_is_not_given_up),
        cmocka_unit_test(a_config_is_not_blamed),
        cmocka_unit_test(a_cache_without_links_keeps_each_files_hash),
        cmocka_unit_test(the_library_refuses_a_damaged_model),
        cmocka_unit_test(a_document_is_formatted_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
