/* The steps and options of a tokenizer.json with a unigram model. */
#include "base/array.h"
#include "tests/support/tokenizers.h"
#include "tokenizer/files.h"
#include "tokenizer/normalizers/nfc.h"

#define STRIP "{'type':'Strip','strip_left':false,'strip_right':true}"
#define JOIN "{'type':'Replace','pattern':{'Regex':'\\\\s{2,}|[\\\\n\\\\r\\\\t]'},'content':' '}"
#define NORMALIZERS(steps) "{'type':'Sequence','normalizers':[" steps "]}"
#define NFC NORMALIZERS(JOIN ",{'type':'NFC'}," STRIP)
#define LOST NORMALIZERS(STRIP ",{'type':'Replace','pattern':{'String':' {2,}'},'content':'▁'}")

#define METASPACE(options) "{'type':'Metaspace','replacement':'▁'" options "}"
#define FIRST METASPACE(",'prepend_scheme':'first'")
#define SPLITTERS(one, other) "{'type':'Sequence','pretokenizers':[" one "," other "]}"
#define AT_SPACES "{'type':'WhitespaceSplit'}"
#define AT_PUNCTUATION "{'type':'Punctuation','behavior':'Isolated'}"

#define GENERAL "{'tokenizer_class':'PreTrainedTokenizerFast'}"

/* What is NULL is as the family usually has it, but without rules. ' stands for ". */
typedef struct {
    bool is_xlm_r;
    const char *normalizer, *splitter, *model, *special_pieces, *config;
} layout;

static const char *const spellings[] = {"0", "1", "2", "?", "▁", "▁a", "a", "é", ",", "한"};

static const char *given_or(const char *given, const char *usual) {
    return given ? given : usual;
}

static sl_path write_json(const char *file, sl_text *text) {
    for (int64_t at = 0; at < text->length; at++)
        if (text->data[at] == '\'')
            text->data[at] = '"';
    sl_path folder = folder_with("layout", file, text->data);
    sl_text_free(text);
    return folder;
}

static sl_path folder_of(layout l) {
    sl_text text = {0};
    sl_text_add(&text, given_or(l.config, "{}"));
    write_json(SL_TOKENIZER_CONFIG, &text);
    sl_text_printf(
        &text, "{'normalizer':%s,'pre_tokenizer':%s,'model':{'type':'Unigram',%s,'vocab':[%s",
        given_or(l.normalizer, l.is_xlm_r ? "null" : NFC),
        given_or(l.splitter, l.is_xlm_r ? SPLITTERS(AT_SPACES, METASPACE("")) : METASPACE("")),
        given_or(l.model, "'unk_id':3"),
        given_or(l.special_pieces, l.is_xlm_r ? "['<s>',0],['<pad>',0],['</s>',0],['<unk>',0]"
                                              : "['[PAD]',0],['[CLS]',0],['[SEP]',0],['[UNK]',0]"));
    for (int id = 4; id < SL_COUNT(spellings); id++)
        sl_text_printf(&text, ",['%s',-1]", spellings[id]);
    sl_text_add(&text, "]}}");
    return write_json("tokenizer.json", &text);
}

static void assert_cut(const sl_tokenizer *tokenizer, const char *word, const char *expected) {
    assert_spelled(tokenizer, spellings, SL_COUNT(spellings), word, expected);
}

/* Both before and after it is saved. */
static void assert_pieces(layout l, const char *word, const char *expected) {
    sl_error error;
    sl_path saved = folder_with("saved", "other", "");
    sl_tokenizer *first = load_tokenizer(folder_of(l), SL_CASE_AUTO);
    assert_ok(sl_tokenizer_save(first, saved.text, &error));
    sl_tokenizer *second = load_tokenizer(saved, SL_CASE_AUTO);
    assert_cut(first, word, expected);
    assert_cut(second, word, expected);
    assert_int_equal(sl_tokenizer_fingerprint(first), sl_tokenizer_fingerprint(second));
    sl_tokenizer_free(first);
    sl_tokenizer_free(second);
}

TEST(deberta_may_have_nfc_in_place_of_rules) {
    assert_pieces((layout){0}, "e\u0301\u1112\u1161\u11ab", "▁ é 한");
    assert_pieces((layout){0}, "a\ta\na\u00a0\u3000a\u00a0a \u3000", "▁a ▁a ▁a ▁a ? a");
    assert_pieces((layout){0}, "ªa\xff", "▁ ? a ?");
    assert_pieces((layout){0}, "\n", "");
    assert_pieces((layout){.config = GENERAL}, "e\u0301", "▁ é");
    assert_pieces((layout){.config = "{'do_lower_case':true,'split_by_punct':true}"}, "E\u0301,A",
                  "▁ é ▁ , ▁a");
}

TEST(nfc_is_that_of_unicode_9) {
    const char *const cases[][2] = {
        {"a\u0302\u0323", "\u1ead"},                      /* marks are ordered */
        {"a\u0305\u0301", "a\u0305\u0301"},               /* one of the same class blocks */
        {"a\u0301\u0316", "\u00e1\u0316"},                /* one of a lower class does not */
        {"\u0301\u0316a", "\u0316\u0301a"},               /* no letter comes first */
        {"\u0958\u212b", "\u0915\u093c\u00c5"},           /* never composed again */
        {"\u1100\u0301\u1161", "\u1100\u0301\u1161"},     /* letters must touch */
        {"\U00011935\U00011930", "\U00011935\U00011930"}, /* a pair of Unicode 13 */
        {"\xff", "\ufffd"},
    };
    for (int i = 0; i < SL_COUNT(cases); i++) {
        sl_text text = {0};
        sl_append_nfc(&text, cases[i][0], (int64_t)strlen(cases[i][0]));
        assert_string_equal(text.data, cases[i][1]);
        sl_text_free(&text);
    }
}

TEST(nfc_takes_linear_time) {
    sl_tokenizer *tokenizer = load_tokenizer(folder_of((layout){0}), SL_CASE_AUTO);
    const char *const parts[] = {"\u0301\u0316\u0334", "e\u0301", "\U0001d160", "\t ", "\xfe"};
    assert_linear_work(tokenizer, parts, SL_COUNT(parts), 0);
    sl_tokenizer_free(tokenizer);
}

TEST(xlm_r_without_rules_has_a_warning) {
    const layout layouts[] = {{.is_xlm_r = true, .normalizer = LOST},
                              {.is_xlm_r = true, .normalizer = "null"}};
    for (int i = 0; i < SL_COUNT(layouts); i++) {
        assert_pieces(layouts[i], "aª  e\u0301 ", "▁a ? ▁ ?");
        sl_tokenizer *tokenizer = load_tokenizer(folder_of(layouts[i]), SL_CASE_AUTO);
        assert_non_null(strstr(sl_tokenizer_warning(tokenizer), "has no normalization rules"));
        sl_tokenizer_free(tokenizer);
    }
    sl_tokenizer *whole = load_tokenizer(sl_path_join(FIXTURES, "sentencepiece"), SL_CASE_AUTO);
    assert_null(sl_tokenizer_warning(whole));
    sl_tokenizer_free(whole);
}

TEST(the_class_decides_whether_the_config_or_the_steps_count) {
    const char *general = "{'tokenizer_class':'TokenizersBackend','do_lower_case':true,"
                          "'split_by_punct':true,'add_prefix_space':false}";
    assert_pieces((layout){.config = general}, "A,a", "▁ ? , a");
    assert_pieces((layout){.is_xlm_r = true, .config = general}, "a", "▁a");
    assert_pieces((layout){.is_xlm_r = true, .splitter = METASPACE("")}, "a\ta", "▁a ▁a");
    assert_pieces((layout){.splitter = FIRST, .config = "{'add_prefix_space':false}"}, "a a",
                  "▁a ▁a");
}

#define UNKNOWN_SECOND "['<s>',0],['<unk>',0],['</s>',0],['<pad>',0]"
#define UNKNOWN_SCORED "['[PAD]',0],['[CLS]',0],['[SEP]',0],['[UNK]',-1]"

TEST(an_unusual_unknown_piece_is_kept) {
    assert_pieces((layout){.is_xlm_r = true,
                           .model = "'unk_id':1",
                           .special_pieces = UNKNOWN_SECOND,
                           .config = GENERAL},
                  "x", "▁ 1");
    assert_pieces((layout){.special_pieces = UNKNOWN_SCORED, .config = "{'unk_id':3}"}, "x", "▁ ?");
    assert_pieces((layout){.special_pieces = UNKNOWN_SCORED, .config = GENERAL}, "x", "▁ ?");
}

TEST(what_would_give_other_ids_is_refused_by_name) {
    const struct {
        layout layout;
        const char *message;
    } cases[] = {
        {{.is_xlm_r = true, .config = "{'add_prefix_space':false}"},
         "add_prefix_space false is not supported"},
        {{.config = "{'add_prefix_space':false,'split_by_punct':true}"}, "split_by_punct with"},
        {{.splitter = SPLITTERS(AT_PUNCTUATION, FIRST)}, "split_by_punct with"},
        {{.is_xlm_r = true, .splitter = SPLITTERS(AT_SPACES, FIRST)},
         "prepend_scheme of \"first\""},
        {{.splitter = METASPACE(",'prepend_scheme':'never'")}, "prepend_scheme of \"never\""},
        {{.splitter = METASPACE(",'add_prefix_space':false")}, "Metaspace's add_prefix_space"},
        {{.splitter = METASPACE(",'split':false")}, "split is supported only as true"},
        {{.splitter = "{'type':'Metaspace','replacement':'_'}"}, "Metaspace's replacement"},
        {{.splitter = SPLITTERS("{'type':'Punctuation','behavior':'Removed'}", METASPACE(""))},
         "Punctuation's behavior"},
        {{.splitter = SPLITTERS(METASPACE(""), METASPACE(""))}, "pre_tokenizer (Metaspace)"},
        {{.splitter = "null"}, "pre_tokenizer (none)"},
        {{.is_xlm_r = true, .splitter = SPLITTERS(AT_PUNCTUATION, METASPACE(""))}, "(Punctuation)"},
        {{.model = "'unk_id':3,'byte_fallback':true"}, "byte_fallback is supported only as false"},
        {{.model = "'unk_id':0"}, "unk_id in tokenizer.json is not 3"},
        {{.model = "'unk_id':null"}, "unk_id in tokenizer.json is not 3"},
        {{.is_xlm_r = true, .model = "'unk_id':1", .special_pieces = UNKNOWN_SECOND},
         "is not piece 3"},
        {{.special_pieces = UNKNOWN_SCORED}, "set unk_id to 3"},
        {{.is_xlm_r = true, .splitter = METASPACE(""), .config = GENERAL},
         "otherwise than XLMRoberta"},
        {{.splitter = SPLITTERS(AT_SPACES, METASPACE("")), .config = GENERAL},
         "otherwise than DebertaV2Tokenizer"},
        {{.normalizer = "{'type':'NFC'}"}, "normalizer (NFC)"},
        {{.is_xlm_r = true, .normalizer = NFC}, "normalizer (NFC)"},
        {{.is_xlm_r = true, .normalizer = NORMALIZERS(STRIP ",{'type':'Lowercase'}")},
         "(Lowercase)"},
        {{.is_xlm_r = true,
          .normalizer = "{'type':'Replace','pattern':{'Regex':' {2,}'},'content':'a'}"},
         "normalizer (Replace)"},
        {{.normalizer = "null"}, "delete this file and put the base encoder's spm.model"},
        {{.normalizer = "{'type':'NFKC'}"},
         "delete tokenizer.json and put the base encoder's spm."},
        {{.is_xlm_r = true, .normalizer = "{'type':'NFKC'}"},
         "the base encoder's sentencepiece.bpe.model"},
    };
    for (int i = 0; i < SL_COUNT(cases); i++)
        assert_tokenizer_refused(folder_of(cases[i].layout), cases[i].message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deberta_may_have_nfc_in_place_of_rules),
        cmocka_unit_test(nfc_is_that_of_unicode_9),
        cmocka_unit_test(nfc_takes_linear_time),
        cmocka_unit_test(xlm_r_without_rules_has_a_warning),
        cmocka_unit_test(the_class_decides_whether_the_config_or_the_steps_count),
        cmocka_unit_test(an_unusual_unknown_piece_is_kept),
        cmocka_unit_test(what_would_give_other_ids_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
