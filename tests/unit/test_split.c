#include "base/array.h"
#include "base/random.h"
#include "tests/support/testing.h"
#include "tokenizer/text/split.h"

/* `expected` has a space between words and " | " between sentences. */
static void assert_split(const char *text, const char *expected) {
    sl_error error;
    sl_split split = {0};
    sl_text found = {0};
    assert_ok(sl_split_text(text, (int64_t)strlen(text), &split, &error));
    for (int64_t word = 0, sentence = 1; word < split.word_count; word++) {
        bool begins = word == split.sentence_starts[sentence];
        sentence += begins;
        sl_text_add(&found, begins ? " | " : word ? " " : "");
        sl_byte_range range = split.words[word];
        sl_text_append(&found, text + range.start, range.end - range.start);
    }
    assert_string_equal(sl_text_string(&found), expected);
    sl_text_free(&found);
    sl_split_free(&split);
}

TEST(clitics_come_off) {
    assert_split("I can't, won’t and cannot; she'd've gone",
                 "I ca n't , wo n’t and can not ; she 'd 've gone");
    assert_split("DON'T take O'Neil's or the owls' at six o'clock",
                 "DO N'T take O'Neil 's or the owls ' at six o'clock");
    assert_split("'Twas gonna get 'em in the '90s", "'T was gon na get 'em in the '90s");
    assert_split("the letter 's' and 'owls'", "the letter ' s ' and ' owls '");
    assert_split("It 's split , is n't it ?", "It 's split , is n't it ?");
}

TEST(hyphens_split_except_at_affixes) {
    assert_split("a well-fed co-owner, once-a-day e-mail",
                 "a well - fed co-owner , once - a - day e-mail");
    assert_split("th- the owl--or two—left", "th- the owl -- or two — left");
    assert_split("won 3-1 on 2020-01-31, call 555-0100", "won 3 - 1 on 2020-01-31 , call 555-0100");
}

TEST(numbers_and_addresses_stay_whole) {
    assert_split("$1,200.50 (.5%) at 8:30pm, 1/2 of 10km, 3rd",
                 "$ 1,200.50 ( .5 % ) at 8:30 pm , 1/2 of 10 km , 3rd");
    assert_split("(https://example.org/a_(b)?c=1). Ask a.b@example.org, @ada or AT&T.",
                 "( https://example.org/a_(b)?c=1 ) . | Ask a.b@example.org , @ada or AT&T .");
    assert_split("C++ and/or example.org/a-b :)", "C++ and / or example.org/a-b :)");
}

TEST(abbreviations_keep_their_period) {
    assert_split("Dr. J. R. Amis, Ph.D., left the U.S. Army at 5 p.m. He was No. 4.",
                 "Dr. J. R. Amis , Ph.D. , left the U.S. Army at 5 p.m. | He was No. 4 .");
    assert_split("I said no. So did I. Ada chose plan B. It failed.",
                 "I said no . | So did I . | Ada chose plan B . | It failed .");
    assert_split("In Salem, Mass., I´m at Mass. Ada has tea etc. Bo has none.",
                 "In Salem , Mass. , I ´m at Mass . | Ada has tea etc. | Bo has none .");
    assert_split("Amis et al. met Al. Owls hoot, e.g. The Owl.",
                 "Amis et al. met Al . | Owls hoot , e.g. The Owl .");
}

TEST(closing_marks_stay_with_their_sentence) {
    assert_split("\"Go.\" \"Why?\" she asked. \"Now!\" Mrs. Hale said. (It rained.) Oh! dear.",
                 "\" Go . \" | \" Why ? \" she asked . | \" Now ! \" Mrs. Hale said . | "
                 "( It rained . ) | Oh ! dear .");
    assert_split("It left.[1] It woke.--She slept... and then--” He left.Then it rained",
                 "It left . [ 1 ] | It woke . | -- She slept ... and then -- ” | He left . | "
                 "Then it rained");
    assert_split("He met (yes!) Ada.", "He met ( yes ! ) Ada .");
    assert_split("no capitals. none at all? no", "no capitals . | none at all ? | no");
}

TEST(a_blank_line_is_a_break_and_a_line_end_is_not) {
    assert_split("One\nTwo\r\nThree\rFour\r\r\nFive", "One Two Three Four Five");
    assert_split("One\n \nTwo\r\n\r\nThree\r\rFour\u2029Five", "One | Two | Three | Four | Five");
    assert_split("Buy:\n- eggs\n- tea\n1. Boil it\n2. Pour it at\n45. Done",
                 "Buy : | - eggs | - tea | 1. Boil it | 2. Pour it at 45 . | Done");
    assert_split("# Act\nAda: Tea\nBo: No\nthanks", "# Act | Ada : Tea | Bo : No thanks");
    assert_split("", "");
    assert_split(" \n\u00a0", "");
}

TEST(other_scripts_and_emoji) {
    assert_split("猫醒了。“它饿了！”好", "猫 醒 了 。 | “ 它 饿 了 ！ ” | 好");
    assert_split("cafe\u0301 co\u00adop👩🏽\u200d🚀🇳🇿🇫🇷",
                 "cafe\u0301 co\u00adop 👩🏽\u200d🚀 🇳🇿 🇫🇷");
}

TEST(a_wrapped_book) {
    sl_error error;
    sl_text text = {0};
    assert_ok(sl_read_file(FIXTURES "inputs/odd/wrapped.txt", &text, &error));
    assert_split(text.data,
                 "Mrs. Hale , who lived at No. 4 , did n’t answer . | "
                 "“ She ’s out , ” said Dr. Q. Amis . | CHAPTER TWO | The door opened .");
    sl_text_free(&text);
}

static void assert_words_cover(const sl_scan *text, const sl_split *split) {
    int line_ends;
    int64_t at = 0;
    for (int64_t word = 0; word < split->word_count; word++) {
        sl_byte_range range = split->words[word];
        assert_int_equal(range.start, sl_scan_space(text, at, &line_ends));
        assert_true(range.end > range.start && (text->bytes[range.start] & 0xc0) != 0x80);
        for (at = range.start; at < range.end; at++)
            assert_false(sl_code_is_space(sl_scan_at(text, at)));
    }
    assert_int_equal(sl_scan_space(text, at, &line_ends), text->length);
    assert_int_equal(split->sentence_starts[0], 0);
    for (int64_t i = 0; i < split->sentence_count; i++)
        assert_true(split->sentence_starts[i] < split->sentence_starts[i + 1]);
    assert_int_equal(split->sentence_starts[split->sentence_count], split->word_count);
}

TEST(random_text_keeps_every_character_but_white_space) {
    static const char *const parts[] = {
        " ",  " ", "\n", "\r", "\u00a0", ".",  ".",   "'",   "’",      "\"",     "-", "—",  "(",
        ")",  "[", "]",  "!",  ":",      "/",  "@",   ",",   "+",      "$",      "n", "t",  "s",
        "a",  "I", "Mr", "et", "al",     "c",  "www", "://", "1",      "555",    "m", "km", "猫",
        "。", "É", "🇳",  "🚀",  "cannot", "co", "tis", "٣",   "\u0301", "\u200d",
    };
    sl_error error;
    sl_random random = {1};
    sl_split split = {0};
    sl_text text = {0};
    for (int round = 0; round < 50000; round++) {
        sl_text_clear(&text);
        for (int64_t left = 1 + sl_random_below(&random, 16); left > 0; left--)
            sl_text_add(&text, parts[sl_random_below(&random, SL_COUNT(parts))]);
        char *exact = malloc((size_t)text.length); /* so that sanitizers see a read past the end */
        if (!exact)
            fail_with("out of memory");
        memcpy(exact, text.data, (size_t)text.length);
        assert_ok(sl_split_text(exact, text.length, &split, &error));
        assert_words_cover(&(sl_scan){exact, text.length}, &split);
        free(exact);
    }
    sl_text_free(&text);
    sl_split_free(&split);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clitics_come_off),
        cmocka_unit_test(hyphens_split_except_at_affixes),
        cmocka_unit_test(numbers_and_addresses_stay_whole),
        cmocka_unit_test(abbreviations_keep_their_period),
        cmocka_unit_test(closing_marks_stay_with_their_sentence),
        cmocka_unit_test(a_blank_line_is_a_break_and_a_line_end_is_not),
        cmocka_unit_test(other_scripts_and_emoji),
        cmocka_unit_test(a_wrapped_book),
        cmocka_unit_test(random_text_keeps_every_character_but_white_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
