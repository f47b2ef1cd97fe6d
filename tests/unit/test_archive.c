#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <unistd.h>

#include "store/archive.h"
#include "store/weights/weights.h"
#include "tests/support/testing.h"

#define CASE FIXTURES "reference/distance/"

typedef struct {
    const char *name;
    const char *link; /* NULL for a file */
    int64_t size;     /* of zeros */
} member;

/* The list ends with a member without a name. */
static sl_path pack(const member *members) {
    sl_path path = scratch_path("packed.tar.gz");
    struct archive *tar = archive_write_new();
    archive_write_add_filter_gzip(tar);
    archive_write_set_format_pax_restricted(tar);
    assert_int_equal(archive_write_open_filename(tar, path.text), ARCHIVE_OK);
    for (; members->name; members++) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, members->name);
        archive_entry_set_filetype(entry, members->link ? AE_IFLNK : AE_IFREG);
        archive_entry_set_symlink(entry, members->link);
        archive_entry_set_size(entry, members->size);
        assert_int_equal(archive_write_header(tar, entry), ARCHIVE_OK);
        archive_entry_free(entry);
    }
    assert_int_equal(archive_write_free(tar), ARCHIVE_OK);
    return path;
}

#define PACK(...) pack((member[]){__VA_ARGS__, {0}}).text

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        fail_with("cannot list %s", path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

static int use_own_temporary_folder(void **state) {
    sl_error error;
    sl_path folder = scratch_path("temporary");
    (void)state;
    return sl_remove_tree(folder.text, &error) || sl_make_folders(folder.text, &error) ||
           setenv("TMPDIR", folder.text, 1);
}

static void check_refused(const char *path, const char *message) {
    sl_error error;
    sl_unpacked files;
    assert_fails_with(sl_archive_unpack(path, &files, &error), message);
    assert_true(!files.config && !files.weights);
    assert_int_equal(count_entries(scratch_path("temporary").text), 0);
}

TEST(an_archive_holds_the_reference_weights) {
    sl_error error;
    sl_unpacked files;
    sl_weights *unpacked, *expected;
    assert_true(sl_is_archive(CASE "model.tar.gz"));
    assert_false(sl_is_archive(CASE "allennlp_config.json") || sl_is_archive(CASE "encoder"));
    assert_ok(sl_archive_unpack(CASE "model.tar.gz", &files, &error));
    assert_ok(sl_weights_open(&unpacked, sl_unpacked_path(files.weights).text, &error));
    assert_ok(sl_weights_open(&expected, CASE "weights.safetensors", &error));
    assert_true(sl_weights_count(expected) > 20);
    for (int64_t i = 0; i < sl_weights_count(expected); i++) {
        static float wanted[4096], found[4096];
        const sl_stored_tensor *tensor = sl_weights_at(expected, i);
        const sl_stored_tensor *twin = sl_weights_find(unpacked, tensor->name);
        if (!twin || tensor->count > 4096)
            fail_with("cannot compare %s", tensor->name);
        assert_ok(sl_weights_read(expected, tensor, 0, tensor->count, wanted, &error));
        assert_ok(sl_weights_read(unpacked, twin, 0, twin->count, found, &error));
        assert_memory_equal(found, wanted, sizeof found);
    }
    sl_weights_close(unpacked);
    sl_weights_close(expected);
    sl_unpacked_close(&files);
}

TEST(no_file_gets_a_name) {
    sl_error error;
    sl_unpacked files;
    sl_path outside = scratch_path("outside");
    assert_ok(sl_archive_unpack(PACK({.name = "./config.json"}, {.name = "../weights.th"},
                                     {.name = outside.text}, {.name = "up", .link = ".."},
                                     {.name = "up/config.json"}, {.name = "weights.th"}),
                                &files, &error));
    assert_int_equal(count_entries(scratch_path("temporary").text), 0);
    assert_false(sl_is_file(outside.text));
    sl_unpacked_close(&files);
}

TEST(a_wrong_archive_is_refused_and_leaves_nothing) {
    check_refused(PACK({.name = "config.json"}), "has no weights.th");
    check_refused(PACK({.name = "model/config.json"}), "no config.json at its top level");
    check_refused(PACK({.name = "weights.th", .link = "best.th"}), "not a regular file");
    check_refused(PACK({.name = "weights.th"}, {.name = "./weights.th"}), "twice");
    check_refused(PACK({.name = "config.json", .size = 2 << 20}), "over the limit of 1");
    check_refused(CASE "docs.conll", "not a whole tar archive");
    check_refused(CASE "missing.tar.gz", "cannot open");
    static member many[10002];
    for (int i = 0; i < 10001; i++)
        many[i].name = "empty";
    check_refused(pack(many).text, "limit of 10000 members");
}

TEST(damage_is_noticed) {
    sl_error error;
    sl_text whole = {0};
    sl_path path = scratch_path("damaged.tar.gz");
    assert_ok(sl_read_file(CASE "model.tar.gz", &whole, &error));
    for (int64_t length = whole.length - 1; length > 0; length -= 9001) {
        assert_ok(sl_write_file(path.text, whole.data, length, &error));
        check_refused(path.text, "damaged or cut off");
    }
    whole.data[whole.length - 8] ^= 1; /* in the CRC */
    assert_ok(sl_write_file(path.text, whole.data, whole.length, &error));
    check_refused(path.text, "damaged or cut off");
    sl_text_free(&whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_archive_holds_the_reference_weights, use_own_temporary_folder),
        cmocka_unit_test_setup(no_file_gets_a_name, use_own_temporary_folder),
        cmocka_unit_test_setup(a_wrong_archive_is_refused_and_leaves_nothing,
                               use_own_temporary_folder),
        cmocka_unit_test_setup(damage_is_noticed, use_own_temporary_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
