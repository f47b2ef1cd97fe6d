/* The English word lists behind the splitting rules, in the form that sl_scan_is takes. */
#ifndef SL_TOKENIZER_TEXT_ENGLISH_H
#define SL_TOKENIZER_TEXT_ENGLISH_H

/* Abbreviations, without their last period. */
extern const char sl_leading_abbreviations[];  /* never end a sentence: Mrs, e.g */
extern const char sl_titles[];                 /* the same, but only with a capital: Gen, Rev */
extern const char sl_abbreviations[];          /* may end one: etc, Inc */
extern const char sl_capital_abbreviations[];  /* the same, but only with a capital: Co, Calif */
extern const char sl_number_abbreviations[];   /* only in front of a number: No, Fig */
extern const char sl_doubtful_abbreviations[]; /* with a capital, in mid-sentence: Mass, Sat */

extern const char sl_clitics[];  /* after an apostrophe, a word of their own: s, ll */
extern const char sl_elisions[]; /* keep an apostrophe in front: em, til */
extern const char sl_prefixes[]; /* keep the hyphen after them: non, co */
extern const char sl_suffixes[]; /* keep the hyphen in front of them: esque */
extern const char sl_units[];    /* come off a number: km, pm */

/* With a capital, these are far more often a sentence's first word than part of a name. */
extern const char sl_sentence_openers[];

extern const char sl_speech_verbs[];

#endif
