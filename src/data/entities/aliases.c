#include "data/entities/aliases.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/array.h"
#include "data/entities/phrases.h"
#include "data/read/source.h"
#include "data/string_table.h"

enum { MOST_BYTES = 1 << 18, MOST_NAME_BYTES = 400, MOST_SHOWN = 5 };

typedef struct {
    char *name;
    int64_t line;
    int32_t first; /* of its line's names */
    bool is_found;
} alias;

struct sl_aliases {
    const char *path;
    sl_string_table keys; /* parallel to `items` */
    alias *items;
    int64_t capacity;
};

/* Ignores case, spaces, punctuation and a first "the". The caller frees it. NULL means out of
 * memory. */
static char *key_of(sl_slice name) {
    uint8_t *key = NULL;
    if (name.length > 4 && strncasecmp(name.bytes, "the ", 4) == 0)
        name = sl_slice_from(name, 4);
    if (utf8proc_map((const uint8_t *)name.bytes, name.length, &key,
                     UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_LUMP) < 0)
        return NULL;
    uint8_t *end = key;
    for (const uint8_t *c = key; *c; c++)
        if (*c >= 0x80 || isalnum(*c))
            *end++ = *c;
    *end = '\0';
    return (char *)key;
}

static sl_status add_name(sl_aliases *aliases, sl_slice name, int32_t first, int64_t line,
                          sl_error *error) {
    if (name.length > MOST_NAME_BYTES)
        return sl_fail(error, "a name has more than the limit of %d bytes", MOST_NAME_BYTES);
    int32_t count = aliases->keys.count, number = 0;
    SL_TRY(SL_RESERVE(aliases->items, aliases->capacity, count + 1, error));
    aliases->items[count] = (alias){.line = line, .first = first};
    char *key = key_of(name);
    sl_status status =
        key ? sl_string_table_number(&aliases->keys, sl_slice_of(key), &number, error)
            : sl_out_of_memory(error);
    free(key);
    SL_TRY(status);
    if (aliases->items[number].line != line)
        return sl_fail(error, "\"%.*s\" is also on line %" PRId64 "; give each name to one entity",
                       SL_QUOTE(name), aliases->items[number].line);
    if (number == count && !(aliases->items[count].name = strndup(name.bytes, (size_t)name.length)))
        return sl_out_of_memory(error);
    return SL_OK;
}

static sl_status add_line(sl_aliases *aliases, sl_slice names, bool file_has_tabs, int64_t line,
                          sl_error *error) {
    if (!file_has_tabs && (sl_slice_has(names, ",") || sl_slice_has(names, ";")))
        return sl_fail(error,
                       "names are separated by tabs, and this file has none; save it as TSV, or "
                       "if this line is one name, end it with a tab");
    for (int32_t first = aliases->keys.count; names.length > 0;) {
        sl_slice name = sl_slice_trim(sl_slice_item(&names, "\t"));
        if (name.length >= 2 && name.bytes[0] == '"' && name.bytes[name.length - 1] == '"')
            name = sl_slice_trim((sl_slice){name.bytes + 1, name.length - 2});
        if (name.length > 0)
            SL_TRY(add_name(aliases, name, first, line, error));
    }
    return SL_OK;
}

sl_status sl_aliases_read(sl_aliases **made, const char *path, const sl_log *log, sl_error *error) {
    sl_aliases *aliases = *made = sl_allocate(1, sizeof *aliases);
    sl_source *source = NULL;
    sl_slice rest;
    sl_status status;
    SL_CHECK(aliases ? SL_OK : sl_out_of_memory(error));
    aliases->path = path;
    SL_CHECK(sl_source_open(&source, path, path, log, error));
    if ((status = sl_source_peek(source, MOST_BYTES + 1, &rest, error)) != SL_OK)
        sl_error_prefix(error, "%s", path);
    else if (rest.length > MOST_BYTES)
        status = sl_fail(error, "%s: this is larger than the limit of %s; list fewer names", path,
                         sl_label_bytes(MOST_BYTES).text);
    bool has_tabs = status == SL_OK && rest.length > 0 && sl_slice_has(rest, "\t");
    for (int64_t line = 1; status == SL_OK && rest.length > 0; line++)
        if ((status = add_line(aliases, sl_slice_line(&rest), has_tabs, line, error)) != SL_OK)
            sl_error_prefix(error, "%s:%" PRId64, path, line);
done:
    sl_source_close(source);
    return status;
}

void sl_aliases_free(sl_aliases *aliases) {
    if (!aliases)
        return;
    for (int32_t i = 0; i < aliases->keys.count; i++)
        free(aliases->items[i].name);
    sl_string_table_free(&aliases->keys);
    free(aliases->items);
    free(aliases);
}

/* Sets `*first` to the first name on the line that has these words, if one does. */
static sl_status look_up(sl_aliases *aliases, const sl_document *document, int32_t start,
                         int32_t end, int32_t *first, sl_error *error) {
    if (*first >= 0 || sl_kind_of_name(document, start, end) <= SL_NO_NAME)
        return SL_OK;
    sl_text words = {0};
    sl_append_words(&words, document, start, end);
    char *key = words.failed ? NULL : key_of(sl_slice_of(sl_text_string(&words)));
    sl_text_free(&words);
    if (!key)
        return sl_out_of_memory(error);
    int32_t number = sl_string_table_find(&aliases->keys, sl_slice_of(key));
    free(key);
    /* "Rose" is not "the rose". */
    const char *name = number >= 0 ? aliases->items[number].name : "", *last = strrchr(name, ' ');
    if (number >= 0 &&
        (sl_is_capitalized(document, end) || !isupper((uint8_t)(last ? last[1] : name[0])))) {
        aliases->items[number].is_found = true;
        *first = aliases->items[number].first;
    }
    return SL_OK;
}

/* Gives each mention the number of its line's first name, or else -1. */
static sl_status find_listed(sl_aliases *aliases, const sl_document *document, int32_t *listed,
                             sl_error *error) {
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention own = document->clusters.mentions[i];
        sl_phrase phrase = sl_phrase_of(
            document, sl_attribute_list_find(&document->attributes, own.start, own.end), own, NULL);
        own.end -= own.end > own.start && sl_word_is(document, own.end, " 's ");
        listed[i] = -1;
        SL_TRY(look_up(aliases, document, own.start, own.end, &listed[i], error));
        SL_TRY(look_up(aliases, document, phrase.start, phrase.end, &listed[i], error));
    }
    return SL_OK;
}

/* Spreads those numbers over each cluster that has any. */
static void follow_names(sl_clusters *clusters, int32_t *listed) {
    sl_mention *mentions = clusters->mentions;
    for (int64_t i = 0; i < clusters->mention_count; i++)
        if (listed[i] >= 0)
            mentions[i].confidence = 1;
        else if (i > 0 && mentions[i - 1].cluster == mentions[i].cluster)
            listed[i] = listed[i - 1];
    for (int64_t i = clusters->mention_count - 2; i >= 0; i--)
        if (listed[i] < 0 && mentions[i + 1].cluster == mentions[i].cluster)
            listed[i] = listed[i + 1];
}

sl_status sl_aliases_apply(sl_aliases *aliases, sl_document *document, sl_error *error) {
    sl_clusters *clusters = &document->clusters;
    int32_t names = aliases->keys.count, count = 0;
    int32_t *listed = sl_allocate(clusters->mention_count, sizeof *listed);
    int32_t *numbers = sl_allocate(names + clusters->count, sizeof *numbers); /* plus one */
    document->given_names = sl_allocate(clusters->mention_count, sizeof *document->given_names);
    sl_status status;
    SL_CHECK(listed && numbers && document->given_names ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(find_listed(aliases, document, listed, error));
    follow_names(clusters, listed);
    for (int64_t i = 0; i < clusters->mention_count; i++) {
        sl_mention *mention = &clusters->mentions[i];
        int32_t *number = &numbers[listed[i] >= 0 ? listed[i] : names + mention->cluster];
        if (!*number) {
            document->given_names[count] = listed[i] >= 0 ? aliases->items[listed[i]].name : NULL;
            *number = ++count;
        }
        mention->cluster = *number - 1;
    }
    status = sl_clusters_group(clusters, error);
done:
    free(listed);
    free(numbers);
    return status;
}

void sl_aliases_report(const sl_aliases *aliases, const sl_log *log) {
    sl_text shown = {0};
    int64_t count = 0;
    for (int32_t i = 0; i < aliases->keys.count; i++)
        if (!aliases->items[i].is_found && count++ < MOST_SHOWN)
            sl_text_printf(&shown, "%s\"%.60s\" (line %" PRId64 ")", count > 1 ? ", " : "",
                           aliases->items[i].name, aliases->items[i].line);
    if (count > MOST_SHOWN)
        sl_text_printf(&shown, " and %s more", sl_label_count(count - MOST_SHOWN).text);
    if (count)
        sl_warn(log, "%s: no mention is %s", aliases->path, sl_text_string(&shown));
    sl_text_free(&shown);
}
