#include "store/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/system.h"
#include "tokenizer/files.h"

/* SpanBERT-large's archive has six members and unpacks to 1.4 GiB. */
#define UNPACKED_LIMIT ((int64_t)16 << 30)
#define MEMBER_LIMIT 10000

/* libarchive crashes on some failed allocations, so it starts only with ample room. */
#define LIBRARY_BYTES (4 << 20)

static const struct {
    const char *name;
    int64_t limit;
} wanted[] = {{SL_ARCHIVE_CONFIG, 1 << 20}, {SL_ARCHIVE_WEIGHTS, UNPACKED_LIMIT}};

/* The first reading takes AllenNLP's files. If it finds a model folder instead, a second one takes
 * that. */
typedef struct {
    FILE *files[SL_COUNT(wanted)];
    int64_t models; /* folders that have SL_MODEL_WEIGHTS, other than a run's last/ */
    sl_path prefix; /* of the members in the latest of those */
    sl_path folder; /* where they go, in the second reading */
} contents;

/* zlib inflates for libarchive, whose own gzip filter does not check the CRC. */
typedef struct {
    gzFile source;
    struct archive *tar;
    int64_t unpacked;
    const char *fault; /* what went wrong below the tar format, or NULL */
    char input[1 << 16], output[1 << 16];
} unpacker;

bool sl_is_archive(const char *path) {
    enum { TAR_MAGIC_POSITION = 257 };
    struct stat about;
    bool regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    int file = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    char start[TAR_MAGIC_POSITION + 8] = {0};
    ssize_t length = read(file, start, sizeof start);
    close(file);
    const char *magic = start + TAR_MAGIC_POSITION;
    return memcmp(start, "\x1f\x8b", 2) == 0 ||
           (length == sizeof start &&
            (memcmp(magic, "ustar", 6) == 0 || memcmp(magic, "ustar  ", 8) == 0));
}

static la_ssize_t inflate_block(struct archive *tar, void *context, const void **block) {
    (void)tar;
    unpacker *u = context;
    int length = gzread(u->source, u->input, sizeof u->input), code;
    gzerror(u->source, &code);
    *block = u->input;
    u->unpacked += sl_max(length, 0);
    if (u->unpacked > UNPACKED_LIMIT)
        u->fault = "it unpacks to more than the limit of 16 GiB";
    else if (code == Z_ERRNO)
        u->fault = strerror(errno);
    else if (code == Z_MEM_ERROR)
        u->fault = "out of memory";
    else if (code != Z_OK)
        u->fault = "it is damaged or cut off (copy or download it again)";
    return u->fault ? -1 : length;
}

static sl_status read_failure(const unpacker *u, sl_error *error) {
    if (u->fault)
        return sl_fail(error, "cannot unpack: %s", u->fault);
    if (archive_errno(u->tar) == ENOMEM)
        return sl_out_of_memory(error);
    const char *cause = archive_error_string(u->tar);
    return sl_fail(error, "not a whole tar archive, as AllenNLP's model.tar.gz is: %s",
                   cause ? cause : "unknown cause");
}

static FILE *open_nameless(const char *folder) {
    sl_path path = sl_path_join(folder, "spanlink-XXXXXX");
    int file = mkostemp(path.text, O_CLOEXEC);
    if (file < 0)
        return NULL;
    unlink(path.text);
    FILE *stream = fdopen(file, "wb");
    if (!stream)
        close(file);
    return stream;
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    if (folder && folder[0])
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp"; /* /tmp is often held in memory */
}

static sl_status cannot_write(sl_error *error) {
    if (errno == ENOMEM)
        return sl_out_of_memory(error);
    return sl_fail(error, "cannot write in %s: %s (TMPDIR sets where archives are unpacked)",
                   temporary_folder(), strerror(errno));
}

/* `stream` is NULL if it could not be opened. */
static sl_status copy_member(unpacker *u, FILE *stream, sl_error *error) {
    bool written = stream != NULL;
    la_ssize_t length = 0;
    while (written && (length = archive_read_data(u->tar, u->output, sizeof u->output)) > 0)
        written = fwrite(u->output, 1, (size_t)length, stream) == (size_t)length;
    if (!written || fflush(stream) != 0)
        return cannot_write(error);
    return length < 0 ? read_failure(u, error) : SL_OK;
}

static sl_status check_member(struct archive_entry *member, const char *name, int64_t limit,
                              bool is_repeated, sl_error *error) {
    int64_t size = archive_entry_size(member);
    if (size > limit)
        return sl_fail(error, "%s holds %s, over the limit of %s", name ? name : "a member",
                       sl_label_bytes(size).text, sl_label_bytes(limit).text);
    if (name && (archive_entry_filetype(member) != AE_IFREG || archive_entry_hardlink(member)))
        return sl_fail(error, "%s is not a regular file (pack it with tar --dereference)", name);
    return is_repeated ? sl_fail(error, "it holds %s twice", name) : SL_OK;
}

static void note_model(contents *c, const char *name) {
    const char *base = basename(name);
    sl_path prefix = sl_path_format("/%.*s", (int)(base - name), name);
    bool is_last = sl_ends_with(prefix.text, "/" SL_RUN_LAST "/");
    if (strcmp(base, SL_MODEL_WEIGHTS) != 0 || strstr(prefix.text, "/" SL_RUN_PREVIOUS) ||
        (is_last && c->prefix.text[0]))
        return;
    c->models += !is_last;
    c->prefix = prefix;
}

static sl_status take_allennlps(unpacker *u, struct archive_entry *member, const char *name,
                                contents *c, sl_error *error) {
    note_model(c, name);
    for (int64_t i = 0; i < SL_COUNT(wanted); i++) {
        if (strcmp(name, wanted[i].name) != 0)
            continue;
        SL_TRY(check_member(member, name, wanted[i].limit, c->files[i] != NULL, error));
        return copy_member(u, c->files[i] = open_nameless(temporary_folder()), error);
    }
    return check_member(member, NULL, UNPACKED_LIMIT, false, error);
}

static bool is_models_file(const char *name) {
    for (int i = 0; sl_tokenizer_file(i); i++)
        if (strcmp(name, sl_tokenizer_file(i)) == 0)
            return true;
    return strcmp(name, SL_MODEL_CONFIG) == 0 || strcmp(name, SL_MODEL_WEIGHTS) == 0 ||
           strcmp(name, SL_CHECKSUMS) == 0;
}

static sl_status take_models(unpacker *u, struct archive_entry *member, const char *name,
                             const contents *c, sl_error *error) {
    const char *prefix = c->prefix.text + 1;
    if (!sl_starts_with(name, prefix) || !is_models_file(name += strlen(prefix)))
        return SL_OK;
    sl_path path = sl_path_join(c->folder.text, name);
    SL_TRY(check_member(member, name, UNPACKED_LIMIT, sl_is_file(path.text), error));
    FILE *stream = fopen(path.text, "wbxe");
    sl_status status = copy_member(u, stream, error);
    if (stream)
        fclose(stream);
    return status;
}

static sl_status visit_member(unpacker *u, struct archive_entry *member, contents *c,
                              sl_error *error) {
    const char *name = archive_entry_pathname(member) ? archive_entry_pathname(member) : "";
    while (sl_starts_with(name, "./"))
        name += 2;
    return c->folder.text[0] ? take_models(u, member, name, c, error)
                             : take_allennlps(u, member, name, c, error);
}

static sl_status unpack(unpacker *u, contents *c, sl_error *error) {
    if (archive_read_support_format_tar(u->tar) != ARCHIVE_OK ||
        archive_read_open(u->tar, u, NULL, inflate_block, NULL) != ARCHIVE_OK)
        return read_failure(u, error);
    struct archive_entry *member;
    for (int count = 1, code; (code = archive_read_next_header(u->tar, &member)) != ARCHIVE_EOF;
         count++) {
        if (code != ARCHIVE_OK && code != ARCHIVE_WARN)
            return read_failure(u, error);
        if (count > MEMBER_LIMIT)
            return sl_fail(error, "it is over the limit of %d members", MEMBER_LIMIT);
        SL_TRY(visit_member(u, member, c, error));
    }
    const void *padding;
    while (inflate_block(u->tar, u, &padding) > 0) /* the CRC comes last */
        continue;
    return u->fault ? read_failure(u, error) : SL_OK;
}

static sl_status read_through(const char *path, contents *c, sl_error *error) {
    unpacker *u = sl_can_allocate(LIBRARY_BYTES) ? sl_allocate(1, sizeof *u) : NULL;
    if (!u)
        return sl_out_of_memory(error);
    sl_status status;
    u->source = gzopen(path, "rbe");
    if (!u->source)
        SL_CHECK(errno == ENOMEM ? sl_out_of_memory(error)
                                 : sl_fail(error, "cannot open: %s", strerror(errno)));
    u->tar = archive_read_new();
    SL_CHECK(u->tar ? SL_OK : sl_out_of_memory(error));
    status = unpack(u, c, error);
done:
    archive_read_free(u->tar);
    gzclose(u->source);
    free(u);
    return status;
}

static sl_status unpack_folder(const char *path, contents *c, sl_error *error) {
    if (c->models > 1)
        return sl_fail(error, "it holds several models; pack one model's folder, or one run's");
    sl_path folder = sl_path_join(temporary_folder(), "spanlink-XXXXXX");
    if (!mkdtemp(folder.text))
        return cannot_write(error);
    c->folder = folder;
    return read_through(path, c, error);
}

static sl_status unpack_model(const char *path, contents *c, sl_error *error) {
    SL_TRY(read_through(path, c, error));
    if (c->prefix.text[0] && !c->files[1])
        return unpack_folder(path, c, error);
    for (int64_t i = 0; i < SL_COUNT(wanted); i++)
        if (!c->files[i])
            return sl_fail(
                error,
                "it has no %s at its top level, so it is not an AllenNLP archive, and no "
                "model folder with " SL_MODEL_WEIGHTS,
                wanted[i].name);
    return SL_OK;
}

sl_status sl_archive_unpack(const char *path, sl_unpacked *unpacked, sl_error *error) {
    contents c = {.models = 0};
    sl_status status = unpack_model(path, &c, error);
    *unpacked = (sl_unpacked){c.files[0], c.files[1], c.folder};
    if (status != SL_OK) {
        sl_error_prefix(error, "%s", path);
        sl_unpacked_close(unpacked);
    }
    return status;
}

sl_path sl_unpacked_path(FILE *file) {
    return sl_path_format("/proc/self/fd/%d", fileno(file));
}

void sl_unpacked_close(sl_unpacked *unpacked) {
    if (unpacked->config)
        fclose(unpacked->config);
    if (unpacked->weights)
        fclose(unpacked->weights);
    if (unpacked->folder.text[0])
        sl_remove_tree(unpacked->folder.text, &(sl_error){0});
    *unpacked = (sl_unpacked){0};
}
