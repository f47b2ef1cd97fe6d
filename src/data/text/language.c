#include "data/text/language.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include "base/array.h"
#include "tokenizer/text/scan.h"

enum { WORDS_SEEN = 300, FEWEST_SIGNS = 3, WORDS_WITHOUT_ENGLISH = 40 };

/* Neither list has a word that is common on the other side, such as "a", "in", "is" or "was". */
static const char english[] =
    " the and to that it with as you his they be this have from or by not but what were when she "
    "him their there which are would will has been its my our your who about if on of he ";

static const char others[] =
    " der die das und ist nicht ein eine einen sie er ich den dem mit sich auf zu von auch sein "
    "ihr ihre ihren seine hat het een en van dat zij hij ze niet zijn haar op te ik voor naar le "
    "la les des du de et est une un il elle qui que dans pour pas au avec sa ses sur ce el los las "
    "y una por con su del se ella para lo es di che e non della lei lui sua suo ha gli uma um os "
    "em ele ela seu dos com da na och att det som han hon hun og jeg jag inte ikke med av til ja "
    "ei oli nie jest się że z w je ve bir bu için yang dan itu ";

static bool is_in_another_script(int32_t code) {
    return code > 0x2ff && u_isalpha(code) &&
           uscript_getScript(code, &(UErrorCode){U_ZERO_ERROR}) != USCRIPT_LATIN;
}

bool sl_is_not_english(const sl_document *document) {
    int64_t own = 0, foreign = 0, other_script = 0, lower_case = 0, accented = 0;
    for (int32_t word = 0; word < sl_min(document->word_count, WORDS_SEEN); word++) {
        sl_scan scan = {sl_word(document, word), sl_word_length(document, word)};
        sl_byte_range whole = {0, scan.length};
        int32_t first = sl_scan_at(&scan, 0);
        bool lower = sl_code_is_lower(first);
        own += sl_scan_is(&scan, whole, english);
        foreign += sl_scan_is(&scan, whole, others);
        bool is_symbol = sl_code_is_letter(first) && sl_scan_next(&scan, 0) == scan.length; /* β */
        other_script += !is_symbol && is_in_another_script(first);
        lower_case += lower;
        accented += lower && !is_symbol &&
                    u_isalpha(sl_scan_at(&scan, sl_scan_while(&scan, 0, sl_code_is_ascii_letter)));
    }
    int64_t signs = foreign + other_script + accented;
    return (signs >= FEWEST_SIGNS && signs > 3 * own && 8 * signs >= lower_case) ||
           (own == 0 && lower_case >= WORDS_WITHOUT_ENGLISH && signs > 0);
}
