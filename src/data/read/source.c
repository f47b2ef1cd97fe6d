#include "data/read/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "data/bounds.h"
#include "data/read/encoding.h"

enum { BLOCK = 1 << 16 };

/* A line that has been read may have become a word and a sentence. */
enum { BYTES_A_BYTE = 4, BYTES_A_LINE = 128, NEGLIGIBLE_BYTES = 1 << 20 };

struct sl_source {
    const char *name;
    const sl_log *log;
    int file;
    bool owns_file, started, file_ended;
    int64_t most_left; /* to read of a regular file, before it counts as endless */

    bool compressed, inside_member;
    z_stream zip; /* its input is what is left of `stored`, compressed or not */
    uint8_t stored[BLOCK];

    sl_transcoder decoder;
    char raw[BLOCK];
    int64_t raw_length;

    sl_text text; /* decoded; the first `skipped` bytes are done with */
    int64_t skipped, line;
    bool after_return, ended;

    int64_t room, reserved, more_bytes;
    int64_t document_line, document_bytes; /* where it began, and how much of it is skipped */

    /* A fault is reported once the text before it is used up. */
    bool faulty, reported;
    sl_error fault;
};

sl_status sl_source_open(sl_source **source, const char *path, const char *name, const sl_log *log,
                         sl_error *error) {
    bool owns_file = strcmp(path, "-") != 0;
    int file = owns_file ? (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC)) : STDIN_FILENO;
    if (file < 0)
        return sl_fail(error, "%s: cannot open: %s", name, strerror(errno));
    sl_source *opened = *source = sl_allocate(1, sizeof **source);
    if (!opened) {
        if (owns_file)
            close(file);
        return sl_out_of_memory(error);
    }
    opened->name = name;
    opened->log = log;
    opened->file = file;
    opened->owns_file = owns_file;
    opened->line = 1;
    struct stat about;
    bool regular = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
    opened->most_left = regular ? 2 * about.st_size + NEGLIGIBLE_BYTES : INT64_MAX;
    return SL_OK;
}

void sl_source_close(sl_source *source) {
    if (!source)
        return;
    if (source->compressed)
        inflateEnd(&source->zip);
    if (source->owns_file)
        close(source->file);
    sl_transcoder_close(&source->decoder);
    sl_text_free(&source->text);
    free(source);
}

/* Once `stored` is used up, refills it with at least `count` bytes, if the file has them. */
static sl_status store(sl_source *source, unsigned count, sl_error *error) {
    if (source->zip.avail_in > 0)
        return SL_OK;
    source->zip.next_in = source->stored;
    while (source->zip.avail_in < count && !source->file_ended) {
        unsigned have = source->zip.avail_in;
        ssize_t size = read(source->file, source->stored + have, BLOCK - have);
        if (size < 0 && errno != EINTR)
            return sl_fail(error, "cannot read: %s", strerror(errno));
        source->zip.avail_in += (unsigned)sl_max(size, 0);
        source->file_ended = size == 0;
        if ((source->most_left -= sl_max(size, 0)) < 0)
            return sl_fail(error, "the file keeps growing as it is read; if this job's output is "
                                  "piped into it, send that elsewhere");
    }
    return SL_OK;
}

static sl_status start(sl_source *source, sl_error *error) {
    source->started = true;
    SL_TRY(store(source, 2, error));
    if (source->zip.avail_in < 2 || source->stored[0] != 0x1f || source->stored[1] != 0x8b)
        return SL_OK;
    source->compressed = inflateInit2(&source->zip, MAX_WBITS + 16) == Z_OK;
    return source->compressed ? SL_OK : sl_out_of_memory(error);
}

/* gzip files may be joined end to end, and padded with zeros. */
static sl_status inflate_some(sl_source *source, sl_error *error) {
    z_stream *zip = &source->zip;
    for (; !source->inside_member && zip->avail_in > 0 && !*zip->next_in; zip->avail_in--)
        zip->next_in++;
    if (!source->inside_member && zip->avail_in == 0)
        return SL_OK;
    zip->next_out = (uint8_t *)source->raw + source->raw_length;
    zip->avail_out = (unsigned)(BLOCK - source->raw_length);
    int result = inflate(zip, Z_NO_FLUSH);
    source->raw_length = BLOCK - zip->avail_out;
    source->inside_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(zip);
    if (result == Z_BUF_ERROR)
        return sl_fail(error, "the gzip data ends early (was the file cut short?)");
    if (result != Z_OK)
        return sl_fail(error, "the gzip data is damaged: %s", zip->msg ? zip->msg : zError(result));
    return SL_OK;
}

static sl_status fill_raw(sl_source *source, sl_error *error) {
    if (!source->started)
        SL_TRY(start(source, error));
    SL_TRY(store(source, 1, error));
    if (source->compressed)
        return inflate_some(source, error);
    int64_t size = sl_min(source->zip.avail_in, BLOCK - source->raw_length);
    memcpy(source->raw + source->raw_length, source->zip.next_in, (size_t)size);
    source->raw_length += size;
    source->zip.next_in += size;
    source->zip.avail_in -= (unsigned)size;
    return SL_OK;
}

static void decode_block(sl_source *source) {
    sl_text *text = &source->text;
    if (source->skipped > text->length / 2) {
        text->length -= source->skipped;
        memmove(text->data, text->data + source->skipped, (size_t)text->length + 1);
        source->skipped = 0;
    }
    source->faulty = fill_raw(source, &source->fault) != SL_OK;
    source->ended = source->file_ended && !source->zip.avail_in && !source->inside_member;
    sl_slice raw = {source->raw, source->raw_length};
    bool had_invalid_bytes = source->decoder.has_invalid_bytes;
    source->faulty |=
        sl_transcode(&source->decoder, &raw, source->ended, text, &source->fault) != SL_OK;
    memmove(source->raw, raw.bytes, (size_t)raw.length);
    source->raw_length = raw.length;
    if (source->decoder.has_invalid_bytes && !had_invalid_bytes && !source->faulty)
        sl_warn(source->log,
                "%s: some bytes are not UTF-8, and are read as Windows-1252; if that is wrong, "
                "convert it to UTF-8",
                source->name);
}

void sl_source_begin_document(sl_source *source, int64_t room) {
    source->room = room;
    source->reserved = source->more_bytes = source->document_bytes = 0;
    source->document_line = source->line;
}

sl_status sl_source_reserve(sl_source *source, int64_t bytes, sl_error *error) {
    if (bytes > NEGLIGIBLE_BYTES)
        source->reserved = sl_max(source->reserved, bytes);
    if (!source->room || source->reserved <= source->room)
        return SL_OK;
    return sl_fail_as(SL_ERROR_BUDGET, error,
                      "reading this document may take more than the %s that the budget leaves; "
                      "split it, or raise --budget to what spanlink plan says",
                      sl_label_bytes(source->room).text);
}

sl_status sl_source_reserve_more(sl_source *source, int64_t bytes, sl_error *error) {
    int64_t text = source->document_bytes + source->text.length - source->skipped;
    int64_t lines = source->line - source->document_line;
    source->more_bytes += bytes;
    return sl_source_reserve(
        source, BYTES_A_BYTE * text + BYTES_A_LINE * lines + source->more_bytes, error);
}

int64_t sl_source_reserved(const sl_source *source) {
    return source->reserved;
}

sl_status sl_source_peek(sl_source *source, int64_t count, sl_slice *ahead, sl_error *error) {
    while (source->text.length - source->skipped < count && !source->ended && !source->faulty) {
        SL_TRY(sl_source_reserve_more(source, 0, error));
        decode_block(source);
    }
    *ahead = (sl_slice){sl_text_string(&source->text) + source->skipped,
                        source->text.length - source->skipped};
    if (ahead->length >= count || !source->faulty)
        return SL_OK;
    source->reported = true;
    return sl_fail(error, "%s", source->fault.message);
}

int64_t sl_source_line(const sl_source *source, int64_t offset) {
    const char *bytes = sl_text_string(&source->text) + source->skipped;
    int64_t line = source->line;
    bool after_return = source->after_return;
    for (int64_t i = 0; i < offset; i++) {
        line += bytes[i] == '\r' || (bytes[i] == '\n' && !after_return);
        after_return = bytes[i] == '\r';
    }
    return line;
}

int64_t sl_source_failed_line(const sl_source *source) {
    return source->reported ? sl_source_line(source, source->text.length - source->skipped) : 0;
}

void sl_source_skip(sl_source *source, int64_t count) {
    if (count == 0)
        return;
    source->line = sl_source_line(source, count);
    source->skipped += count;
    source->document_bytes += count;
    source->after_return = source->text.data[source->skipped - 1] == '\r';
}

sl_status sl_source_peek_line(sl_source *source, int64_t *offset, sl_slice *line, sl_error *error) {
    sl_slice ahead;
    int64_t end = *offset;
    do {
        SL_TRY(sl_source_peek(source, end + 1, &ahead, error));
        if (end == ahead.length)
            break;
        end += (int64_t)strcspn(ahead.bytes + end, "\r\n");
        if (end - *offset > SL_MOST_BYTES)
            return sl_fail(error, "the line is longer than the limit of %s; split the document",
                           sl_label_bytes(SL_MOST_BYTES).text);
    } while (end == ahead.length);
    *line = (sl_slice){*offset < ahead.length ? ahead.bytes + *offset : NULL, end - *offset};
    *offset = sl_min(end + 1, ahead.length);
    return SL_OK;
}

sl_status sl_source_next_line(sl_source *source, sl_slice *line, int64_t *size, sl_error *error) {
    sl_slice ahead;
    SL_TRY(sl_source_peek(source, 1, &ahead, error));
    if (source->after_return && ahead.bytes[0] == '\n')
        sl_source_skip(source, 1);
    *size = 0;
    SL_TRY(sl_source_peek_line(source, size, line, error));
    /* Files that were joined end to end keep their byte-order marks. */
    sl_slice_skip(line, "\xef\xbb\xbf");
    return SL_OK;
}
