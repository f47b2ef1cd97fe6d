#include "tokenizer/text/english.h"

const char sl_leading_abbreviations[] =
    " mr mrs messrs mme mlle dr drs prof mt capt lt sgt cpl pvt cmdr supt insp msgr e.g i.e cf viz "
    "vs approx ";

const char sl_titles[] = " ms mx gen col maj adm brig gov sen sens rep reps pres rev hon fr ste ";

const char sl_abbreviations[] =
    " etc inc ltd corp bros jr sr esq st ave blvd rd ft dept univ assn govt ibid eds pp vols oz lb "
    "lbs sq yr yrs hr hrs tsp tbsp misc incl esp wm thos chas ";

const char sl_capital_abbreviations[] =
    " co cos feb apr aug sept oct nov dec tues thurs fri ariz calif colo conn fla ky md mich minn "
    "mont neb nev okla tenn tex va vt wis wyo ";

const char sl_number_abbreviations[] = " no nos fig figs eq eqs vol ch chap sec art para p op ca c "
                                       "b d est ext tel jan mar jun jul sep "
                                       "mon tue wed thu sat sun ";

const char sl_doubtful_abbreviations[] = " ala ark del ga ill ind kan la mass miss mo ore pa wash "
                                         "jan mar jun jul sep mon tue wed thu sat sun ";

const char sl_clitics[] = " s m d re ve ll em ";

const char sl_elisions[] = " em til till cause cuz cos bout n t ";

const char sl_prefixes[] =
    " a anti arch bi co counter cross cyber de e eco ex extra hyper inter intra macro mega micro "
    "mid mini mis multi neo non over pan para post pre pro proto pseudo quasi re semi socio sub "
    "super tri ultra un uni vice uh mm hm covid ";

const char sl_suffixes[] = " esque ette fest fold gate ish itis less most rama wise ";

const char sl_units[] = " am pm a p mm cm km mg kg ml ft lb lbs oz mph kph kb mb gb tb hz khz mhz "
                        "ghz kw mw bn min mins hr hrs ";

const char sl_sentence_openers[] =
    " a after all also although an and are as at because before both but by can did do does during "
    "each even for from he her here his how however i if in is it its let many meanwhile most my "
    "no not now oh on once one our she since so some such that the their then there these they "
    "this those though thus to was we well what when where which while who why with yeah yes yet "
    "you your ";

const char sl_speech_verbs[] =
    " said says asked asks cried replied answered shouted whispered exclaimed added called yelled "
    "demanded inquired muttered murmured repeated screamed snapped wondered ";
