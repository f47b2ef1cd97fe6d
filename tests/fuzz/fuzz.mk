# libFuzzer targets for the parsers, built with clang under ASan and UBSan.
#   make fuzzers                      builds every tests/fuzz/fuzz_NAME.c as build/fuzz/fuzz_NAME
#   make fuzz-conll FUZZ_SECONDS=600  runs one; its corpus and findings stay in build/fuzz/

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_FOLDER := $(BUILD)/fuzz
FUZZ_TARGETS := $(wildcard tests/fuzz/fuzz_*.c)
FUZZ_SOURCES := $(call sources,src/base src/data src/store tokenizer,*.c) \
                $(filter-out $(FUZZ_TARGETS),$(wildcard tests/fuzz/*.c))

FUZZ_INPUTS := tests/fixtures/inputs
FUZZ_SEEDS_conll := $(wildcard $(FUZZ_INPUTS)/*/*conll)
FUZZ_SEEDS_conllu := $(wildcard $(FUZZ_INPUTS)/*/*.conllu)
FUZZ_SEEDS_csv := $(wildcard $(FUZZ_INPUTS)/*/*sv)
FUZZ_SEEDS_html := $(wildcard $(FUZZ_INPUTS)/*/*.html)
FUZZ_SEEDS_markdown := $(wildcard $(FUZZ_INPUTS)/*/guide.md $(FUZZ_INPUTS)/*/*.html)
FUZZ_SEEDS_transcript := $(wildcard $(FUZZ_INPUTS)/*/chat.txt)
FUZZ_SEEDS_dialects := $(wildcard $(FUZZ_INPUTS)/*/*.json* $(FUZZ_INPUTS)/*.jsonl)
FUZZ_SEEDS_sentencepiece := $(wildcard tests/fixtures/sentencepiece/*.model \
                                       tests/fixtures/sentencepiece/*.json)
FUZZ_SEEDS_text := $(wildcard $(FUZZ_INPUTS)/*/*.txt $(FUZZ_INPUTS)/documents/*)

.PHONY: fuzzers
fuzzers: $(FUZZ_TARGETS:tests/fuzz/%.c=$(FUZZ_FOLDER)/%)

$(FUZZ_FOLDER)/objects/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(FUZZ_CC) $(SL_CPPFLAGS) -std=c11 $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZ_FOLDER)/libparsers.a: $(FUZZ_SOURCES:%.c=$(FUZZ_FOLDER)/objects/%.o)
	@rm -f $@
	$(AR) qcs $@ $^

$(FUZZ_FOLDER)/fuzz_%: $(FUZZ_FOLDER)/objects/tests/fuzz/fuzz_%.o $(FUZZ_FOLDER)/libparsers.a
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(filter-out -ldnnl,$(SL_LIBS))

fuzz-%: $(FUZZ_FOLDER)/fuzz_%
	@mkdir -p $(FUZZ_FOLDER)/corpus/$*
	$(if $(FUZZ_SEEDS_$*),cp --parents $(FUZZ_SEEDS_$*) $(FUZZ_FOLDER)/corpus/$*)
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 -print_final_stats=1 \
	  -artifact_prefix=$(FUZZ_FOLDER)/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	  $(FUZZ_FOLDER)/corpus/$*

-include $(call sources,$(FUZZ_FOLDER)/objects,*.d)
