#include "data/text/html_tags.h"

#include "base/array.h"
#include "base/text.h"
#include "data/bounds.h"
#include "tokenizer/text/scan.h"

/* The offset of the first `mark` from `at` on, or the text's length. */
static int64_t find(sl_slice text, int64_t at, const char *mark) {
    const char *found = memmem(text.bytes + at, (size_t)(text.length - at), mark, strlen(mark));
    return found ? found - text.bytes : text.length;
}

/* The offset of the tag's ">", or the text's length. */
static int64_t skip_attributes(sl_slice text, int64_t at, sl_html_tag *tag) {
    bool parted = true, before_value = false;
    for (; at < text.length && text.bytes[at] != '>'; at++) {
        char c = text.bytes[at];
        bool quoted = before_value && (c == '"' || c == '\'');
        tag->attributes += parted && !before_value && !sl_is_blank(c);
        if (quoted && (at = find(text, at + 1, c == '"' ? "\"" : "'")) == text.length)
            break;
        parted = quoted || sl_is_blank(c) || c == '/';
        before_value = c == '=' || (before_value && sl_is_blank(c));
    }
    return at;
}

bool sl_html_tag_at(sl_slice text, sl_html_tag *tag) {
    sl_slice rest = text;
    if (!sl_slice_skip(&rest, "<") || rest.length == 0)
        return false;
    *tag = (sl_html_tag){.tag = GUMBO_TAG_UNKNOWN, .closes = sl_slice_skip(&rest, "/")};
    int64_t end;
    if (rest.length > 0 && sl_code_is_ascii_letter(rest.bytes[0])) {
        tag->name = sl_slice_until(&rest, " \t\n\f\r/>");
        tag->tag = gumbo_tagn_enum(tag->name.bytes, (unsigned)tag->name.length);
        end = skip_attributes(text, text.length - rest.length, tag);
        tag->closes_itself = text.bytes[end - 1] == '/';
    } else if (!tag->closes && sl_slice_skip(&rest, "!--")) {
        end = find(text, 2, "-->") + 2;
    } else if (tag->closes || rest.bytes[0] == '!' || rest.bytes[0] == '?') {
        end = find(text, 1, ">");
    } else {
        return false;
    }
    tag->unfinished = end >= text.length;
    tag->length = sl_min(end + 1, text.length);
    return true;
}

/* How firmly an open element holds: an end tag closes only those above it that hold no more firmly
 * than its own. An element that is OPTIONAL or a CELL is also closed by the next of its name. */
typedef enum { INLINE, OPTIONAL, BLOCK, CELL, TABLE } hold;

enum { VOID = 1, RAW_TEXT = 2, HIDDEN = 4, IN_LINE = 8 };

typedef struct {
    hold hold;
    unsigned traits;
} element;

/* clang-format off */
#define IS(name, ...) [GUMBO_TAG_##name] = {__VA_ARGS__}
static const element elements[GUMBO_TAG_LAST] = {
    IS(P, OPTIONAL, 0), IS(LI, OPTIONAL, 0), IS(DD, OPTIONAL, 0), IS(DT, OPTIONAL, 0),
    IS(OPTION, OPTIONAL, 0), IS(OPTGROUP, OPTIONAL, 0), IS(RT, OPTIONAL, HIDDEN | IN_LINE),
    IS(RP, OPTIONAL, HIDDEN | IN_LINE),

    IS(ADDRESS, BLOCK, 0), IS(ARTICLE, BLOCK, 0), IS(ASIDE, BLOCK, 0), IS(BLOCKQUOTE, BLOCK, 0),
    IS(BUTTON, BLOCK, 0), IS(CENTER, BLOCK, 0), IS(DETAILS, BLOCK, 0), IS(DIR, BLOCK, 0),
    IS(DIV, BLOCK, 0), IS(DL, BLOCK, 0), IS(FIELDSET, BLOCK, 0), IS(FIGCAPTION, BLOCK, 0),
    IS(FIGURE, BLOCK, 0), IS(FOOTER, BLOCK, 0), IS(FORM, BLOCK, 0), IS(H1, BLOCK, 0),
    IS(H2, BLOCK, 0), IS(H3, BLOCK, 0), IS(H4, BLOCK, 0), IS(H5, BLOCK, 0), IS(H6, BLOCK, 0),
    IS(HEADER, BLOCK, 0), IS(HGROUP, BLOCK, 0), IS(LEGEND, BLOCK, 0), IS(MAIN, BLOCK, 0),
    IS(MENU, BLOCK, 0), IS(NAV, BLOCK, 0), IS(NOSCRIPT, BLOCK, 0), IS(OL, BLOCK, 0),
    IS(SECTION, BLOCK, 0), IS(SELECT, BLOCK, 0), IS(SUMMARY, BLOCK, 0), IS(UL, BLOCK, 0),
    IS(PRE, BLOCK, HIDDEN), IS(LISTING, BLOCK, HIDDEN), IS(FRAMESET, BLOCK, HIDDEN),

    IS(CAPTION, CELL, 0), IS(COLGROUP, CELL, 0), IS(TBODY, CELL, 0), IS(TD, CELL, 0),
    IS(TFOOT, CELL, 0), IS(TH, CELL, 0), IS(THEAD, CELL, 0), IS(TR, CELL, 0),

    IS(TABLE, TABLE, 0), IS(MARQUEE, TABLE, 0), IS(APPLET, TABLE, HIDDEN),
    IS(OBJECT, TABLE, HIDDEN), IS(TEMPLATE, TABLE, HIDDEN),

    IS(CODE, INLINE, HIDDEN), IS(KBD, INLINE, HIDDEN), IS(SAMP, INLINE, HIDDEN),
    IS(TT, INLINE, HIDDEN), IS(VAR, INLINE, HIDDEN), IS(SVG, INLINE, HIDDEN),
    IS(MATH, INLINE, HIDDEN),

    IS(SCRIPT, INLINE, RAW_TEXT | HIDDEN), IS(STYLE, INLINE, RAW_TEXT | HIDDEN),
    IS(TITLE, INLINE, RAW_TEXT | HIDDEN), IS(TEXTAREA, INLINE, RAW_TEXT | HIDDEN),
    IS(IFRAME, INLINE, RAW_TEXT | HIDDEN), IS(NOEMBED, INLINE, RAW_TEXT | HIDDEN),
    IS(NOFRAMES, INLINE, RAW_TEXT | HIDDEN), IS(XMP, BLOCK, RAW_TEXT | HIDDEN),
    IS(PLAINTEXT, BLOCK, RAW_TEXT | HIDDEN),

    IS(AREA, INLINE, VOID), IS(BASE, INLINE, VOID), IS(BR, INLINE, VOID), IS(COL, INLINE, VOID),
    IS(EMBED, INLINE, VOID | HIDDEN), IS(IMG, INLINE, VOID | HIDDEN), IS(HR, BLOCK, VOID),
    IS(INPUT, INLINE, VOID | HIDDEN), IS(LINK, INLINE, VOID), IS(META, INLINE, VOID),
    IS(PARAM, INLINE, VOID), IS(SOURCE, INLINE, VOID), IS(TRACK, INLINE, VOID),
    IS(WBR, INLINE, VOID), IS(FRAME, INLINE, VOID),

    /* However often these are written, each is open once. */
    IS(HTML, BLOCK, VOID), IS(HEAD, BLOCK, VOID | HIDDEN), IS(BODY, BLOCK, VOID),
};
/* clang-format on */

sl_break sl_html_break_at(GumboTag tag) {
    if (tag == GUMBO_TAG_BR)
        return SL_LINE_BREAK;
    return elements[tag].hold == INLINE || elements[tag].traits & IN_LINE ? SL_NO_BREAK
                                                                          : SL_BLOCK_BREAK;
}

bool sl_html_hides(GumboTag tag) {
    return elements[tag].traits & HIDDEN;
}

bool sl_html_hides_blocks(GumboTag tag) {
    element own = elements[tag];
    return own.traits & HIDDEN && !(own.traits & (VOID | IN_LINE)) &&
           (own.hold != INLINE || own.traits & RAW_TEXT);
}

/* About as deep as the parser's own stack of open elements, which it searches for every tag. */
typedef struct {
    struct {
        int64_t start;
        GumboTag tag;
        bool foreign; /* in SVG or MathML, where a tag can close itself */
    } open[SL_MOST_MARKUP_DEPTH];
    int depth;
    int64_t at; /* the tag at hand */
} stack;

static void close_element(stack *s, GumboTag tag, hold reach) {
    for (int i = s->depth - 1; i >= 0; i--) {
        if (s->open[i].tag == tag)
            s->depth = i;
        if (s->open[i].tag == tag || elements[s->open[i].tag].hold > reach)
            return;
    }
}

static bool is_foreign(const stack *s, GumboTag tag) {
    return tag == GUMBO_TAG_SVG || tag == GUMBO_TAG_MATH ||
           (s->depth > 0 && s->open[s->depth - 1].foreign && elements[tag].hold == INLINE);
}

static sl_status open_element(stack *s, const sl_html_tag *tag, sl_error *error) {
    hold own = elements[tag->tag].hold;
    bool foreign = is_foreign(s, tag->tag);
    if (elements[tag->tag].traits & VOID || (foreign && tag->closes_itself))
        return SL_OK;
    if (own == OPTIONAL || own == CELL || (tag->tag == GUMBO_TAG_A && !foreign))
        close_element(s, tag->tag, own == CELL ? CELL : OPTIONAL);
    if (s->depth == SL_MOST_MARKUP_DEPTH)
        return sl_fail(error,
                       "the HTML nests deeper than the limit of %s elements; look for tags that "
                       "are never closed",
                       sl_label_count(SL_MOST_MARKUP_DEPTH).text);
    s->open[s->depth].start = s->at;
    s->open[s->depth].tag = tag->tag;
    s->open[s->depth++].foreign = foreign;
    return SL_OK;
}

int64_t sl_html_find_end_tag(sl_slice html, int64_t at, sl_slice name) {
    for (; (at = find(html, at, "</")) + 2 + name.length <= html.length; at += 2)
        if (sl_slices_match((sl_slice){html.bytes + at + 2, name.length}, name))
            return at;
    return -1;
}

static sl_status never_closed(const char *name, sl_error *error) {
    return sl_fail(error, "this <%s> is never closed, which hides all that follows; add </%s>",
                   name, name);
}

static sl_status check_tag(stack *s, const sl_html_tag *tag, sl_error *error) {
    if (tag->unfinished)
        return sl_fail(error,
                       "this %s is never closed, which hides all that follows (was the file cut "
                       "short?); in text, write < as &lt;",
                       tag->name.length ? "tag" : "comment");
    if (tag->attributes > SL_MOST_MARKUP_DEPTH)
        return sl_fail(error, "this tag has more than the limit of %s attributes; remove some",
                       sl_label_count(SL_MOST_MARKUP_DEPTH).text);
    hold own = elements[tag->tag].hold;
    hold reach = own == INLINE ? OPTIONAL : own == OPTIONAL ? BLOCK : own;
    if (tag->name.length && tag->closes) /* </form> closes no block inside it */
        close_element(s, tag->tag, tag->tag == GUMBO_TAG_FORM ? INLINE : reach);
    return tag->name.length && !tag->closes ? open_element(s, tag, error) : SL_OK;
}

/* gumbo 0.10 fails an assertion on CDATA, and takes a table's tags in SVG or MathML for HTML's. */
static bool crashes_gumbo(const stack *s, const sl_html_tag *tag, const char *start) {
    bool in_foreign = s->depth > 0 && s->open[s->depth - 1].foreign;
    bool sets_mode = elements[tag->tag].hold == CELL || tag->tag == GUMBO_TAG_SELECT ||
                     tag->tag == GUMBO_TAG_TEMPLATE || tag->tag == GUMBO_TAG_FRAMESET ||
                     tag->tag == GUMBO_TAG_HTML;
    return sl_starts_with(start, "<![CDATA[") || (in_foreign && sets_mode && !tag->closes);
}

static sl_status check_all_closed(const stack *s, int64_t *fault, sl_error *error) {
    for (int i = 0; i < s->depth; i++) {
        *fault = s->open[i].start;
        if (sl_html_hides_blocks(s->open[i].tag))
            return never_closed(gumbo_normalized_tagname(s->open[i].tag), error);
    }
    return SL_OK;
}

sl_status sl_html_prepare(char *bytes, int64_t length, int64_t *fault, sl_error *error) {
    const sl_slice html = {bytes, length};
    stack s = {.depth = 0};
    for (int64_t at = 0; (*fault = s.at = at = find(html, at, "<")) < html.length;) {
        sl_html_tag tag;
        if (!sl_html_tag_at(sl_slice_from(html, at), &tag)) {
            at++;
            continue;
        }
        bool is_raw =
            elements[tag.tag].traits & RAW_TEXT && !tag.closes && !is_foreign(&s, tag.tag);
        bool is_xhtml = is_raw && tag.closes_itself; /* <script/> */
        if (!tag.unfinished && (is_xhtml || crashes_gumbo(&s, &tag, bytes + at))) {
            memset(bytes + at, ' ', (size_t)tag.length);
            continue;
        }
        SL_TRY(check_tag(&s, &tag, error));
        int64_t attributes = at + 1 + tag.closes + tag.name.length;
        at += tag.length;
        if (tag.tag == GUMBO_TAG_HTML || tag.tag == GUMBO_TAG_BODY) /* gumbo would pile them up */
            memset(bytes + attributes, ' ', (size_t)(at - 1 - attributes));
        if (is_raw && (at = sl_html_find_end_tag(html, at, tag.name)) < 0)
            return never_closed(gumbo_normalized_tagname(tag.tag), error);
    }
    return check_all_closed(&s, fault, error);
}
