#include "data/read/encoding.h"

#include <unicode/ucnv_cb.h>
#include <unicode/ustring.h>
#include <unicode/utf8.h>

#include "base/array.h"
#include "tokenizer/characters/utf8.h"

/* ICU calls this for bytes that are not UTF-8. */
static void read_invalid_bytes(const void *context, UConverterToUnicodeArgs *arguments,
                               const char *bytes, int32_t length, UConverterCallbackReason reason,
                               UErrorCode *code) {
    if (reason > UCNV_IRREGULAR)
        return;
    sl_transcoder *decoder = (sl_transcoder *)context;
    UChar units[U8_MAX_LENGTH + 1];
    decoder->has_invalid_bytes = true;
    *code = U_ZERO_ERROR;
    length = ucnv_toUChars(decoder->windows_1252, units, SL_COUNT(units), bytes, length, code);
    ucnv_cbToUWriteUChars(arguments, units, length, 0, code);
}

static sl_status open_converters(sl_transcoder *decoder, const char *encoding, sl_error *error) {
    UErrorCode code = U_ZERO_ERROR;
    decoder->from = ucnv_open(encoding, &code);
    decoder->windows_1252 = ucnv_open("windows-1252", &code);
    if (U_FAILURE(code))
        return code == U_MEMORY_ALLOCATION_ERROR
                   ? sl_out_of_memory(error)
                   : sl_fail(error, "ICU has no converter (%s); install its data again",
                             u_errorName(code));
    decoder->unit_bytes = ucnv_getMinCharSize(decoder->from);
    ucnv_setToUCallBack(decoder->from,
                        decoder->unit_bytes == 1 ? read_invalid_bytes : UCNV_TO_U_CALLBACK_STOP,
                        decoder, NULL, NULL, &code);
    return SL_OK;
}

void sl_transcoder_close(sl_transcoder *decoder) {
    ucnv_close(decoder->from);
    ucnv_close(decoder->windows_1252);
}

/* `units` has room for all that a part can become, so no character is parted there. */
static UErrorCode convert(UConverter *from, sl_slice block, bool last, sl_text *text) {
    enum { PART = 2048, HELD = 8 };
    UErrorCode code = U_ZERO_ERROR;
    do {
        UChar units[PART + HELD], *end = units;
        char bytes[3 * (PART + HELD)];
        int32_t length = 0;
        const char *source = block.bytes;
        block = sl_slice_from(block, sl_min(block.length, PART));
        ucnv_toUnicode(from, &end, units + SL_COUNT(units), &source, block.bytes, NULL,
                       last && block.length == 0, &code);
        u_strToUTF8(bytes, sizeof bytes, &length, units, (int32_t)(end - units), &(UErrorCode){0});
        sl_text_append(text, bytes, length);
    } while (block.length > 0 && U_SUCCESS(code));
    return code;
}

static bool is_in(UChar32 point, char first, char last) {
    return point >= first && point <= last;
}

/* In Windows-1252, an accented letter and the marks after it, as in CAFÉ” or Fuß…, are by chance a
 * character of UTF-8. That is not so for one beside another, for punctuation and emoji, or for a
 * Latin letter inside a word. */
static bool may_be_accidental(sl_slice character, UChar32 before, UChar32 after) {
    /* „…†‘’“”•–—™‹›«»®°·´½ŠšŽž, the no-break space and the soft hyphen */
    static const char marks[] = "\x84\x85\x86\x91\x92\x93\x94\x95\x96\x97\x99\x8b\x9b"
                                "\xab\xbb\xae\xb0\xb7\xb4\xbd\x8a\x9a\x8e\x9e\xa0\xad";
    uint8_t lead = (uint8_t)character.bytes[0], mark = (uint8_t)character.bytes[1];
    if (before >= 0x80 || after >= 0x80 || lead == 0xc2 || lead == 0xe2 || lead == 0xef ||
        lead == 0xf0)
        return false;
    bool marked = true;
    for (int64_t i = 1; i < character.length; i++)
        marked &= memchr(marks, character.bytes[i], sizeof marks - 1) != NULL;
    if (lead > 0xc5) /* no Latin letter of western Europe; D7 is the sign of multiplication */
        return marked || lead == 0xd7 || is_in(before | 32, 'a', 'z');
    bool joins = mark == 0x92 || mark == 0xad; /* an apostrophe or a soft hyphen */
    bool ends = is_in(before, 'A', 'Z') ? !is_in(after, 'A', 'Z')
                                        : !is_in(after | 32, 'a', 'z') && mark != 0xa0;
    return marked && !is_in(before, 'a', 'z') && (joins || ends);
}

/* Once a file has been mostly UTF-8, all in it that can be UTF-8 is. */
static void count_invalid_bytes(sl_transcoder *decoder, sl_slice block) {
    for (int64_t at = 0;
         !decoder->is_utf8 && (at = sl_ascii_end(block.bytes, block.length, at)) < block.length;) {
        UChar32 point;
        U8_NEXT(block.bytes, at, block.length, point);
        decoder->invalid_bytes += point < 0;
        decoder->characters += point >= 0x80;
    }
    decoder->is_utf8 |= decoder->characters > 0 && decoder->characters >= decoder->invalid_bytes;
}

/* UTF-8 is read as such however many bytes around it are not, unless by accident. */
static UErrorCode convert_narrow(sl_transcoder *decoder, sl_slice block, sl_text *text) {
    int32_t done = 0, length = (int32_t)block.length;
    count_invalid_bytes(decoder, block);
    for (int32_t at = 0; at < length && decoder->invalid_bytes && !decoder->is_utf8;) {
        int32_t start = at;
        UChar32 point, after = ' ';
        U8_NEXT(block.bytes, at, length, point);
        int32_t next = at;
        if (point >= 0x80 && next < length)
            U8_NEXT(block.bytes, next, length, after);
        sl_slice character = {block.bytes + start, at - start};
        if (point >= 0x80 && may_be_accidental(character, decoder->last_point, after)) {
            convert(decoder->from, (sl_slice){block.bytes + done, start - done}, true, text);
            convert(decoder->windows_1252, character, true, text);
            done = at;
        }
        decoder->last_point = point;
    }
    sl_slice rest = sl_slice_from(block, done);
    if (!sl_utf8_is_valid(rest.bytes, rest.length))
        return convert(decoder->from, rest, true, text);
    sl_text_append(text, rest.bytes, rest.length);
    return U_ZERO_ERROR;
}

static sl_status decode_block(sl_transcoder *decoder, sl_slice *raw, bool last, sl_text *text,
                              sl_error *error) {
    bool narrow = decoder->unit_bytes == 1;
    int32_t length = (int32_t)raw->length;
    if (narrow && !last)
        U8_TRUNCATE_IF_INCOMPLETE(raw->bytes, 0, length);
    sl_slice block = {raw->bytes, length};
    *raw = sl_slice_from(*raw, length);
    int64_t start = text->length;
    UErrorCode code =
        narrow ? convert_narrow(decoder, block, text) : convert(decoder->from, block, last, text);
    if (text->failed)
        return sl_out_of_memory(error);
    int64_t before_nul = start + (int64_t)strlen(text->data + start);
    if (before_nul < text->length) {
        text->length = before_nul;
        return sl_fail(error,
                       "a NUL byte shows that this is not text; save it as plain text in UTF-8");
    }
    int bits = 8 * decoder->unit_bytes;
    if (code == U_TRUNCATED_CHAR_FOUND)
        return sl_fail(error, "the UTF-%d text ends inside a character (was it cut short?)", bits);
    return U_SUCCESS(code)
               ? SL_OK
               : sl_fail(error, "this is not valid UTF-%d; save the file as UTF-8", bits);
}

static sl_status refuse_other_kinds(sl_slice raw, sl_error *error) {
    static const struct {
        const char *magic, *advice;
    } kinds[] = {
        {"%PDF-", "a PDF file; extract its text first, for example with pdftotext"},
        {"PK\x03\x04", "a zip archive or an office document; unpack it, or save it as plain text"},
        {"\xd0\xcf\x11\xe0", "an office document; save it as plain text"},
        {"{\\rtf", "an RTF document; save it as plain text"},
        {"BZh91AY", "compressed with bzip2; unpack it, or use gzip"},
        {"\3757zXZ", "compressed with xz; unpack it, or use gzip"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
        {"PAR1\x15", "a Parquet file; export it as JSON Lines"},
    };
    for (int i = 0; i < SL_COUNT(kinds); i++)
        if (sl_slice_skip(&raw, kinds[i].magic))
            return sl_fail(error, "this is %s", kinds[i].advice);
    return SL_OK;
}

/* Removes any byte-order mark. Without one, UTF-16 shows in the zero halves of its first two
 * characters. */
static const char *read_mark(sl_transcoder *decoder, sl_slice *raw) {
    UErrorCode code = U_ZERO_ERROR;
    int32_t size;
    const char *first = raw->bytes;
    const char *marked = ucnv_detectUnicodeSignature(first, (int32_t)raw->length, &size, &code);
    if (marked && sl_starts_with(marked, "UTF-") && strchr("813", marked[4])) { /* 8, 16 or 32 */
        *raw = sl_slice_from(*raw, size);
        decoder->is_utf8 = true;
        return marked;
    }
    if (raw->length >= 4 && !first[0] != !first[1] && !first[0] == !first[2] &&
        !first[1] == !first[3])
        return first[0] ? "UTF-16LE" : "UTF-16BE";
    return "UTF-8";
}

sl_status sl_transcode(sl_transcoder *decoder, sl_slice *raw, bool last, sl_text *text,
                       sl_error *error) {
    if (!decoder->unit_bytes) {
        if (raw->length < 8 && !last)
            return SL_OK;
        SL_TRY(refuse_other_kinds(*raw, error));
        SL_TRY(open_converters(decoder, read_mark(decoder, raw), error));
    }
    return decode_block(decoder, raw, last, text, error);
}

void sl_append_as_utf8(sl_text *text, sl_slice raw) {
    if (sl_utf8_is_valid(raw.bytes, raw.length)) {
        sl_text_append(text, raw.bytes, raw.length);
        return;
    }
    sl_transcoder decoder = {0};
    sl_error ignored; /* a name holds no NUL, so only memory can run out */
    text->failed |= open_converters(&decoder, "UTF-8", &ignored) != SL_OK ||
                    decode_block(&decoder, &raw, true, text, &ignored) != SL_OK;
    sl_transcoder_close(&decoder);
}
