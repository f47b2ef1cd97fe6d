#include "data/read/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "base/files.h"
#include "data/slice.h"

/* Only the files of the highest rank in a folder are read. OntoNotes keeps a document's gold and
 * automatic annotation, and their skeletons, side by side. */
typedef enum { UNKNOWN, DOCUMENTS, ONTONOTES, ONTONOTES_GOLD, RANKS } rank;

/* So much of a listing is within a plan's allowance for the program. */
enum { ALLOWED_BYTES = 8 << 20 };

bool sl_has_suffix(const char *name, const char *suffixes) {
    sl_slice own = sl_slice_of(name);
    if (own.length > 3 && strcasecmp(name + own.length - 3, ".gz") == 0)
        own.length -= 3;
    for (sl_slice rest = sl_slice_of(suffixes); rest.length > 0;) {
        sl_slice suffix = sl_slice_item(&rest, " ");
        if (sl_slices_match(sl_slice_from(own, sl_max(own.length - suffix.length, 0)), suffix))
            return true;
    }
    return false;
}

static bool reads_tables(const sl_read_options *options) {
    return options->from &&
           (strcmp(options->from, "csv") == 0 || strcmp(options->from, "tsv") == 0);
}

static rank rank_of(const char *name, const sl_read_options *options) {
    if (sl_has_suffix(name, "_conll"))
        return sl_has_suffix(name, "gold_conll") ? ONTONOTES_GOLD : ONTONOTES;
    if (reads_tables(options))
        return sl_has_suffix(name, SL_TABLE_ENDINGS) ? DOCUMENTS : UNKNOWN;
    bool is_read = sl_has_suffix(name, SL_JSON_ENDINGS " .conll .conllu") ||
                   (options->text_field && sl_has_suffix(name, SL_TABLE_ENDINGS)) ||
                   (!options->need_labels &&
                    sl_has_suffix(name, ".txt " SL_MARKDOWN_ENDINGS " " SL_HTML_ENDINGS));
    return is_read ? DOCUMENTS : UNKNOWN;
}

/* fts and scandir hold hundreds of bytes for each name, before any can be counted. So the folder is
 * walked twice: to count, and then to list. */
typedef struct {
    const sl_read_options *options;
    sl_path path;         /* of the current entry */
    size_t folder_length; /* of the part of it that the user gave, with a slash */
    int64_t counts[RANKS], bytes[RANKS];
    sl_path firsts[RANKS];
    rank best;
    sl_file_list *listing; /* NULL while counting */
} walk;

typedef struct ancestor {
    struct stat about;
    const struct ancestor *parent;
} ancestor;

/* By name at each level, so that a folder's files stay together. */
static int compare_paths(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    int left = *a == '/' ? 1 : 2 * (uint8_t)*a, right = *b == '/' ? 1 : 2 * (uint8_t)*b;
    return left - right;
}

static int by_path(const void *a, const void *b) {
    return compare_paths(*(char *const *)a, *(char *const *)b);
}

static void take_file(walk *w) {
    const char *path = w->path.text, *inner = path + w->folder_length;
    int64_t size = (int64_t)strlen(inner) + 1;
    rank kind = rank_of(path, w->options);
    if (w->listing && kind == w->best) {
        sl_text_append(&w->listing->bytes, inner, size);
        w->listing->count++;
    } else if (!w->listing) {
        if (w->counts[kind]++ == 0 || compare_paths(path, w->firsts[kind].text) < 0)
            memcpy(w->firsts[kind].text, path, w->folder_length + (size_t)size);
        w->bytes[kind] += size;
        w->best = (rank)sl_max(w->best, kind);
    }
}

static sl_status cannot_read(const walk *w, sl_error *error) {
    return sl_fail(error, "%s: cannot read: %s", w->path.text, strerror(errno));
}

static sl_status visit_folder(walk *w, const ancestor *folder, sl_error *error);

/* Follows links. One that leads nowhere is listed, so that reading it gives the error. */
static sl_status visit(walk *w, const ancestor *parent, sl_error *error) {
    ancestor entry = {.parent = parent};
    const sl_read_options *options = w->options;
    if (stat(w->path.text, &entry.about) != 0 && lstat(w->path.text, &entry.about) != 0)
        return cannot_read(w, error);
    if (parent && sl_is_own_output(w->path.text, &entry.about, options->outputs,
                                   w->listing ? NULL : options->log))
        return SL_OK;
    if (S_ISREG(entry.about.st_mode) || S_ISLNK(entry.about.st_mode))
        take_file(w);
    for (; parent; parent = parent->parent)
        if (sl_same_inode(&parent->about, &entry.about))
            return SL_OK;
    return S_ISDIR(entry.about.st_mode) ? visit_folder(w, &entry, error) : SL_OK;
}

static sl_status visit_folder(walk *w, const ancestor *folder, sl_error *error) {
    DIR *entries = opendir(w->path.text);
    if (!entries)
        return cannot_read(w, error);
    sl_status status = SL_OK;
    size_t length = strlen(w->path.text);
    const char *slash = w->path.text[length - 1] == '/' ? "" : "/";
    for (struct dirent *entry; status == SL_OK && (errno = 0, entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        snprintf(w->path.text + length, sizeof w->path.text - length, "%s%s", slash, entry->d_name);
        status = visit(w, folder, error);
        w->path.text[length] = '\0';
    }
    if (status == SL_OK && errno)
        status = cannot_read(w, error);
    closedir(entries);
    return status;
}

/* Sorting takes a second array of pointers. */
static int64_t bytes_to_list(int64_t count, int64_t path_bytes) {
    return sl_max(path_bytes + 2 * count * (int64_t)sizeof(char *) - ALLOWED_BYTES, 0);
}

int64_t sl_file_list_bytes(const sl_file_list *listing) {
    return bytes_to_list(listing->count, listing->bytes.length);
}

static sl_status fill(walk *w, sl_file_list *listing, sl_error *error) {
    w->listing = listing;
    SL_TRY(SL_RESERVE(listing->bytes.data, listing->bytes.capacity, w->bytes[w->best] + 1, error));
    SL_TRY(visit(w, NULL, error));
    listing->paths = sl_allocate(listing->count, sizeof *listing->paths);
    if (!listing->paths || listing->bytes.failed)
        return sl_out_of_memory(error);
    char *path = listing->bytes.data;
    for (int64_t i = 0; i < listing->count; path += strlen(path) + 1)
        listing->paths[i++] = path;
    qsort(listing->paths, (size_t)listing->count, sizeof *listing->paths, by_path);
    return SL_OK;
}

static void warn_of_others(const walk *w, const char *folder) {
    int64_t left_out = 0;
    const char *first = NULL;
    for (rank kind = UNKNOWN; kind < w->best; kind++) {
        left_out += w->counts[kind];
        if (w->counts[kind] && (!first || compare_paths(w->firsts[kind].text, first) < 0))
            first = w->firsts[kind].text;
    }
    if (left_out)
        sl_warn(w->options->log,
                "%s: left out %s of %s files, such as %s, since their names do not end in %s",
                folder, sl_label_count(left_out).text,
                sl_label_count(left_out + w->counts[w->best]).text, first,
                w->best == ONTONOTES_GOLD  ? "gold_conll"
                : w->best == ONTONOTES     ? "_conll"
                : reads_tables(w->options) ? ".csv or .tsv"
                : w->options->need_labels  ? ".jsonl, .json, .conll or .conllu"
                                           : ".txt, .md, .html, .jsonl, .json, .conll or .conllu "
                                             "(tables are read with --text-field)");
}

sl_status sl_list_folder(const char *folder, const sl_read_options *options, sl_file_list *listing,
                         sl_error *error) {
    walk w = {.options = options,
              .path = sl_path_format("%s", folder),
              .folder_length = strlen(folder) + !sl_ends_with(folder, "/")};
    int64_t room = options->room;
    SL_TRY(visit(&w, NULL, error));
    if (room && bytes_to_list(w.counts[w.best], w.bytes[w.best]) > room)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "%s: listing its %s files takes more than the %s that the budget leaves; "
                          "give it in parts, or raise --budget to what spanlink plan says",
                          folder, sl_label_count(w.counts[w.best]).text, sl_label_bytes(room).text);
    SL_TRY(fill(&w, listing, error));
    if (listing->count == 0)
        return sl_fail(error, "%s: this folder has no files to read", folder);
    warn_of_others(&w, folder);
    return SL_OK;
}

void sl_file_list_free(sl_file_list *listing) {
    sl_text_free(&listing->bytes);
    free(listing->paths);
    *listing = (sl_file_list){0};
}
