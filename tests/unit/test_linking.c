/* Linking entities at a document's end, from made-up scores. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "predict/decode.h"
#include "tests/support/testing.h"

enum { MOST_WORDS = 2048, MOST_SPANS = 32, MOST_PAIRS = MOST_SPANS * MOST_SPANS / 2, FAR = 600 };

static sl_document document;
static int32_t kept[MOST_SPANS][SL_SPAN_COLUMNS], span_count;
static int32_t unfound = -1; /* a span that is no mention unless one links to it */
static char kinds[MOST_SPANS];
static float scores[MOST_PAIRS], confidences[MOST_SPANS];

static void add_word(const char *word, size_t length) {
    int32_t *offset = &document.word_offsets[document.word_count++];
    memcpy(document.word_bytes + *offset, word, length);
    document.word_bytes[*offset + length] = '\0';
    offset[1] = *offset + (int32_t)length + 1;
    if (length == 1 && *word == '.')
        document.sentence_starts[document.sentence_count++] = document.word_count;
    document.sentence_starts[document.sentence_count] = document.word_count;
}

/* Of two spans that start together, the shorter must come first. */
static void close_span(char bracket) {
    int32_t span = span_count - 1;
    while (kept[span][SL_SPAN_END] >= 0)
        span--;
    if (span > 0 && kept[span - 1][SL_SPAN_END] < 0 &&
        kept[span - 1][SL_SPAN_START] == kept[span][SL_SPAN_START])
        kinds[span] = kinds[span - 1], span--;
    kinds[span] = (char)(bracket - 2);
    kept[span][SL_SPAN_END] = document.word_count - 1;
}

/* Words are parted by spaces. [A person], {a place} and <several people> are mentions, and "~" is
 * a long stretch of other words. */
static void read_story(const char *text) {
    static char bytes[MOST_WORDS * 8];
    static int32_t offsets[MOST_WORDS + 1], sentences[MOST_WORDS + 1];
    document = (sl_document){.sentence_count = 1,
                             .word_bytes = bytes,
                             .word_offsets = offsets,
                             .sentence_starts = sentences};
    for (span_count = 0; *text; text += *text == ' ') {
        for (; strchr("[{<", *text); span_count++) {
            kinds[span_count] = *text++;
            kept[span_count][SL_SPAN_START] = document.word_count;
            kept[span_count][SL_SPAN_END] = -1;
        }
        size_t length = strcspn(text, " ]}>");
        for (int copies = *text == '~' ? FAR : 1; copies > 0; copies--)
            add_word(text, length);
        for (text += length; *text && *text != ' '; text++)
            close_span(*text);
    }
}

static float *score_of(long span, long antecedent) {
    return &scores[sl_pairs_before(span, MOST_SPANS) + span - antecedent - 1];
}

/* "3>1:4" gives span 3 a score of 4 for span 1. With NULL, each likes its nearest antecedent best,
 * and then the next. */
static void read_links(const char *links) {
    for (int32_t span = 0; span < span_count; span++)
        for (int32_t back = 1; back <= span; back++)
            *score_of(span, span - back) = !links && back <= 2 ? 3 - (float)back : -20;
    for (char *rest = (char *)links; rest && *rest;) {
        long span = strtol(rest, &rest, 10), antecedent = strtol(rest + 1, &rest, 10);
        *score_of(span, antecedent) = strtof(rest + 1, &rest);
    }
}

/* As a model with the types person and place would give them. A head is its span's last word. */
static void describe(float *classes, float *heads, int32_t span) {
    int32_t start = kept[span][SL_SPAN_START], end = kept[span][SL_SPAN_END];
    bool is_pronoun =
        start == end && sl_word_is(&document, end, " i me my you he him she her they ");
    classes[kinds[span] == '{'] = 1;
    classes[2 + (kinds[span] == '<' ? SL_PLURAL : SL_SINGULAR)] = 1;
    classes[2 + SL_NUMBERS +
            (is_pronoun                          ? SL_FORM_PRONOUN
             : sl_is_capitalized(&document, end) ? SL_FORM_NAME
                                                 : SL_FORM_DESCRIPTION)] = 1;
    if (sl_has_word(&document, start, end, " and "))
        heads[start] = MOST_WORDS;
    else /* above the head of any span that ends within this one */
        heads[end] = fmaxf(heads[end], (float)end + 1);
}

/* `expected` has each mention's cluster, as the number of its first mention in base 36. */
static void check_with(const char *types, const char *text, const char *links,
                       const char *expected) {
    static int32_t pairs[MOST_PAIRS][SL_PAIR_COLUMNS];
    float mention_scores[MOST_SPANS], heads[MOST_WORDS] = {0};
    float classes[MOST_SPANS][2 + SL_NUMBERS + SL_FORMS] = {0};
    sl_config config = {
        .model = {.max_antecedents = MOST_SPANS, .mention_loss = 1, .singletons = true}};
    config.model.entity_types = sl_path_format("%s", types);
    read_story(text);
    read_links(links);
    for (int32_t span = 0, pair = 0; span < span_count; span++) {
        mention_scores[span] = span == unfound ? -1 : 1;
        describe(classes[span], heads, span);
        for (int32_t back = 1; back <= span; back++)
            pairs[pair++][SL_PAIR_ANTECEDENT] = span - back;
    }
    sl_pass_output output = {.kept_count = span_count,
                             .kept = kept,
                             .pairs = pairs,
                             .scores = scores,
                             .mention_scores = mention_scores,
                             .class_scores = *classes,
                             .head_scores = heads};
    sl_error error;
    sl_decoded p;
    assert_ok(sl_decode_create(&p, span_count, MOST_SPANS, &error));
    assert_ok(sl_decode_prepare(&p, span_count, &document, &config, &error));
    assert_ok(sl_decode_anchor_names(&p, span_count, &error));
    assert_ok(sl_decode_add(&p, 0, &output, NULL, &config, &error));
    assert_ok(sl_decode_end(&p, &error));
    char found[MOST_SPANS + 1] = {0};
    for (int32_t i = 0; i < span_count; i++) {
        int32_t slot = p.links.chosen[i];
        int32_t linked = slot < 0 ? i : p.links.antecedents[MOST_SPANS * i + slot];
        assert_int_equal(p.mentions[linked].cluster, p.mentions[i].cluster);
        assert_int_equal(slot < 0, p.mentions[i].cluster == i);
        assert_true(slot < 0 || linked < i);
        found[i] = "0123456789abcdefghijklmnopqrstuv"[p.mentions[i].cluster];
        confidences[i] = p.mentions[i].confidence;
    }
    assert_string_equal(found, expected);
    sl_decode_free(&p);
}

static void check_tagged(const char *text, const char *links, const char *expected) {
    check_with("person,place", text, links, expected);
}

/* With attributes and without. */
static void check(const char *text, const char *links, const char *expected) {
    check_with("", text, links, expected);
    check_tagged(text, links, expected);
}

TEST(a_wrong_pronoun_does_not_join_two_people) {
    check("so [Mara] and [she] met [Ines] , [her] , [her] . [Mara] and [she]", NULL, "0022200");
}

TEST(a_new_name_takes_the_best_cluster_that_could_bear_it) {
    check("so [Mara Quill] met [Ines] as [Miss Quill] or [Mara]", NULL, "0100");
    check("so [she] was [Mara]", NULL, "00");
}

TEST(titles_keep_relatives_apart) {
    check("[Mr. Quill] , [Mrs. Quill] , [Miss Quill] , [MR QUILL]", NULL, "0120");
    check("so [Mrs. Tom Quill] , [Mr. Tom Quill] , [Tom Quill]", "", "011");
}

TEST(epithets_and_possessives_are_no_part_of_a_name) {
    check_with("", "so [Mara] met [Ines] , [Tom] , [poor little Mara] , [Ines 's]", NULL, "01201");
}

TEST(capitals_alone_make_no_name) {
    check_with("", "so [Mara] . [Nobody] , [I] , [Madam] , [her aunt]", NULL, "00000");
}

TEST(short_forms_join_without_the_model) {
    check_tagged("so [Mr. Quill] ~ [Quill] ~ [Mrs. Quill]", "", "002");
    check_tagged("so [Quill] ~ [Colonel Quill]", "", "00");
    check_tagged("so [Lady Anne] ~ [Lady Anne Quill] ~ [Anne]", "", "000");
}

TEST(a_first_name_meets_its_title_through_the_full_name) {
    check_tagged("so [Mara] , [she] , [her] ~ [Miss Quill] ~ [Mara Quill] , [Tom Quill]",
                 "1>0:9 2>1:9", "000005");
}

TEST(a_middle_name_does_not_join_two_families) {
    check_tagged("so [Mr. Reed] , [Mr. Quill] , [Tom Reed Quill]", "", "011");
    check_tagged("so [Mr. Reed] , [Mr. Reed] , [Mr. Quill] , [Reed Quill]", "", "0022");
}

TEST(a_wife_or_a_mother_needs_the_model) {
    const char *text = "so [Mara Quill] , [she] , [her] , [Mrs. Quill]";
    check_tagged(text, "1>0:9 2>1:9", "0003");
    check_tagged(text, "1>0:9 2>1:9 3>0:2", "0000");
}

TEST(a_title_is_learnt_from_the_text) {
    check_tagged("[an inspector] , [Inspector Quill] ~ [Tom Quill] ~ [Quill]", "", "0111");
    check_tagged("[an earl] , [Frank Quill] ~ [Tom Quill] ~ [Frank]", "", "0121");
    check_tagged("so [Bill Quill] paid the bill for [Mara Quill]", "", "01");
}

TEST(a_full_name_that_is_always_spelt_out_is_another_person) {
    check_tagged("so [Mr. Quill] , [Mr. Tom Quill] , [Tom Quill]", "", "000");
    check_tagged("so [Mr. Quill] , [Mr. Tom Quill] , [Mr. Tom Quill] , [Mr. Tom Quill] , [Tom]",
                 "1>0:0.5", "01111");
    check_tagged("so [Dr. Tom Quill] , [Dr. Tom Quill] , [Dr. Tom Quill] , [Dr. Quill]", "3>2:4",
                 "0000");
    check_tagged("so [Tom W. Quill] , [Tom H. W. Quill]", "1>0:0.5", "01");
    check_tagged("so <[Mr. Quill] and [Mr. Tom Quill]>", "2>0:3", "012");
    check_tagged("we met [Mr. Tom Quill] and [Mr. Quill] left", "", "00");
}

TEST(a_shared_word_goes_to_the_commoner_name_unless_the_model_knows_better) {
    const char *text = "so [Tom Quill] , [Tom Reed] , [Tom Reed] , [Tom]";
    check_tagged(text, "", "0111");
    check_tagged(text, "3>0:3", "0110");
}

TEST(other_names_than_peoples_need_the_model) {
    check_tagged("in {New York} or {York}", "", "01");
    check_tagged("in {Lake Orin} or {Orin}", "1>0:2", "00");
    check_tagged("in {Lake Orin} with [Orin]", "1>0:2", "01");
}

TEST(unlike_names_need_it_to_be_sure) {
    check_tagged("in {the United Provinces} or {UP}", "1>0:4", "00");
    check_tagged("so [Tom W. Quill] , [TWQ] , [Ines]", "1>0:4 2>1:4", "002");
    check_tagged("in {Orin} or {Tarn}", "1>0:0.5", "01");
}

TEST(a_link_to_other_boundaries_of_a_mention_adds_to_the_confidence) {
    unfound = 0;
    check_tagged("so [the old [pilot]] said [she] won", "2>0:2 2>1:3", "011");
    assert_true(fabs(confidences[2] - (exp(2) + exp(3)) / (1 + exp(2) + exp(3))) < 1e-6);
    check_tagged("so [[the pilot] 's aunt] said [she] won", "2>0:2 2>1:3", "011");
    assert_true(fabs(confidences[2] - exp(3) / (1 + exp(2) + exp(3))) < 1e-6);
    unfound = -1;
}

TEST(a_pronoun_of_the_wrong_gender_takes_its_next_link) {
    check("so [Mr. Quill] met [Mara] and [she] bowed", "2>0:3 2>1:2", "011");
    assert_true(fabs(confidences[2] - exp(2) / (1 + exp(2) + exp(3))) < 1e-6);
    check("so [Mr. Quill] and [she]", "1>0:3", "01");
    check_tagged("in {Orin} , {Orin} , {Orin} , [he]", "3>2:3", "0003");
    check_tagged("on {Orin} , {Orin} , {Orin} , {she}", "3>2:3", "0000");
    check("so [Mr. Quill] and <they>", "1>0:3", "01");
}

TEST(later_pronouns_give_a_name_its_gender) {
    check("so [Sam] , [she] . [Sam] , [he] , [him] , [he] , [him]", "1>0:9 3>2:9 4>3:9 5>4:9 6>5:9",
          "0100000");
}

TEST(a_description_takes_the_name_that_most_evidence_is_for) {
    check("so [her father] met [Mr. Reed] . [Mr. Quill] was [her father] , [her father]",
          "1>0:1 2>0:1 3>0:3 3>2:2.5 4>3:3 4>2:2.5", "01000");
}

TEST(a_list_of_names_is_one_group_in_any_order) {
    check_tagged("so <Tom and Ines> ~ <Ines and Tom> ~ <Tom and Mara> , [Tom]", "", "0023");
}

TEST(a_description_that_keeps_to_one_entity_joins_it_from_afar) {
    const char *text = "so <the twins> , <the twins> , <the twins> ~ <the twins>";
    check_tagged(text, "1>0:5 2>1:5", "0000");
    check_tagged(text, "1>0:5", "0023");
    check_tagged("so {the room} , {the room} , {the room} ~ {the room}", "1>0:5 2>1:5", "0003");
}

TEST(a_tag_says_who_is_quoted) {
    check("“ [I] lost , ” said [Nora] . “ And [I] won , ” [Piet] said , “ for [me] . ”", "2>0:5",
          "00222");
    check("so [Nora] met [Piet] . [Nora] said : “ [I] lost . ”", "3>1:5", "0100");
    check("so [Hugo] met [Agnes] . “ [You] hurt [me] , ” [he] said .", "2>0:3 2>1:2 3>1:3 4>0:5",
          "01100");
}

TEST(a_turn_has_one_speaker_who_is_not_its_listener) {
    check("so [Hugo] met [Agnes] . “ [I] lost [my] key , and [I] blame [you] . ”",
          "2>0:3 3>1:1 3>0:0.5 4>3:5 5>0:3 5>1:1", "010001");
}

TEST(two_people_take_turns) {
    check("“ [I] lost , ” said [Hugo] . “ [I] won , ” said [Agnes] ~ “ [I] lost , [Agnes] . ” "
          "“ Did [you] ? [I] won . ” “ [I] know . ”",
          "4>1:5 6>5:1 6>4:0.5 7>4:1 7>5:0.5 8>7:1 8>4:0.5", "002202020");
}

TEST(a_paragraph_may_have_two_speakers) {
    check("so [Nora] said , “ [I] lost . ” then [Piet] said : “ [I] won . ”", "3>1:5", "0022");
    check("so [a friend of [Nora]] said , “ [I] lost . ”", "", "010");
    check_with("", "so a friend of Nora [Berg] said , “ [I] lost . ”", "", "01");
}

TEST(a_quoted_term_closes) {
    check("at ‘ Red Lion ’ then [I] slept . ‘ Up , ’ said [Nora]", "", "01");
}

TEST(a_country_is_not_the_man_of_its_name) {
    check_tagged("in {Orin} , {Orin} , {its} ports . [Tom Orin] , [Orin] , [he]", "2>1:5 5>4:5",
                 "000333");
}

TEST(a_narrator_is_not_one_who_is_quoted) {
    check("then [I] came . “ [I] wait , ” said [Hugo] . then [I] left", "3>1:3", "0110");
}

TEST(a_tags_subject_and_its_speech_still_link_back) {
    check("so [a girl] came . “ [I] lost , ” said [the girl]", "2>0:2", "000");
    check("so [a girl] came . “ [I] lost , ” said [the girl]", "2>1:5 1>0:2", "000");
    check("then [I] came . “ [I] lost , ” said [the girl]", "1>0:5", "011");
}

TEST(what_only_looks_like_a_tag_is_none) {
    check("so [Nora] . “ Am [I] late ? ” [Piet] said nothing", "1>0:5", "002");
    check("so [Nora] . “ [I] lost . ” [Piet] said so", "1>0:5", "002");
    check("so [Nora] . “ It reads ‘ [I] lost ’ , ” said [Piet]", "1>0:5", "002");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_pronoun_does_not_join_two_people),
        cmocka_unit_test(a_new_name_takes_the_best_cluster_that_could_bear_it),
        cmocka_unit_test(titles_keep_relatives_apart),
        cmocka_unit_test(epithets_and_possessives_are_no_part_of_a_name),
        cmocka_unit_test(capitals_alone_make_no_name),
        cmocka_unit_test(short_forms_join_without_the_model),
        cmocka_unit_test(a_first_name_meets_its_title_through_the_full_name),
        cmocka_unit_test(a_middle_name_does_not_join_two_families),
        cmocka_unit_test(a_wife_or_a_mother_needs_the_model),
        cmocka_unit_test(a_title_is_learnt_from_the_text),
        cmocka_unit_test(a_full_name_that_is_always_spelt_out_is_another_person),
        cmocka_unit_test(a_shared_word_goes_to_the_commoner_name_unless_the_model_knows_better),
        cmocka_unit_test(other_names_than_peoples_need_the_model),
        cmocka_unit_test(unlike_names_need_it_to_be_sure),
        cmocka_unit_test(a_link_to_other_boundaries_of_a_mention_adds_to_the_confidence),
        cmocka_unit_test(a_pronoun_of_the_wrong_gender_takes_its_next_link),
        cmocka_unit_test(later_pronouns_give_a_name_its_gender),
        cmocka_unit_test(a_description_takes_the_name_that_most_evidence_is_for),
        cmocka_unit_test(a_list_of_names_is_one_group_in_any_order),
        cmocka_unit_test(a_description_that_keeps_to_one_entity_joins_it_from_afar),
        cmocka_unit_test(a_tag_says_who_is_quoted),
        cmocka_unit_test(a_turn_has_one_speaker_who_is_not_its_listener),
        cmocka_unit_test(two_people_take_turns),
        cmocka_unit_test(a_paragraph_may_have_two_speakers),
        cmocka_unit_test(a_quoted_term_closes),
        cmocka_unit_test(a_country_is_not_the_man_of_its_name),
        cmocka_unit_test(a_narrator_is_not_one_who_is_quoted),
        cmocka_unit_test(a_tags_subject_and_its_speech_still_link_back),
        cmocka_unit_test(what_only_looks_like_a_tag_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
