# make            build/spanlink, libspanlink, and the plug-ins whose compilers are found
# make test       every test; needs no network and no GPU
# make sanitize   the C code's tests under AddressSanitizer and UndefinedBehaviorSanitizer
# make install    everything, under $(DESTDIR)$(PREFIX); make uninstall removes it
# make deb        a Debian package, in build/
# make lint       formatters, linters and type checks
# Nothing here installs packages: scripts/install-packages does that.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
PACKAGES := jansson libutf8proc libcurl libcrypto libarchive zlib icu-uc md4c gumbo

SL_CPPFLAGS := -D_GNU_SOURCE -I. -Isrc $(shell pkg-config --silence-errors --cflags $(PACKAGES))
SL_CFLAGS := -std=c11 -fopenmp -fPIC -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $(WERROR)
SL_LIBS := $(shell pkg-config --silence-errors --libs $(PACKAGES)) -ldnnl -ljsonnet -lcsv -ldl -lm
COMPILE = $(CC) $(SL_CPPFLAGS) $(CPPFLAGS) $(SL_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -fopenmp $(CFLAGS) $(LDFLAGS)

# The CPU's vector code is compiled once for each instruction set and chosen at run time.
# The extensions of a set each have a number format, and use the rest of that set's code.
X86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine))
INSTRUCTION_SETS := baseline $(if $(X86),avx2 avx512)
EXTENSIONS := $(if $(X86),int8.avx2_vnni int8.avx512_vnni bf16.avx512_bf16 bf16.amx)
VECTOR_FLAGS := -O3 -fno-math-errno -fno-trapping-math -ffp-contract=fast
VECTOR_FLAGS_avx2 := -mavx2 -mfma
VECTOR_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mprfchw \
                       -mprefer-vector-width=512
VECTOR_FLAGS_avx2_vnni := $(VECTOR_FLAGS_avx2) -mavxvnni
VECTOR_FLAGS_avx512_vnni := $(VECTOR_FLAGS_avx512) -mavx512vnni
VECTOR_FLAGS_avx512_bf16 := $(VECTOR_FLAGS_avx512) -mavx512bf16
VECTOR_FLAGS_amx := $(VECTOR_FLAGS_avx512_bf16) -mamx-tile -mamx-bf16

sources = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

CLI_SOURCES := $(call sources,src/cli,*.c)
VECTOR_SOURCES := $(wildcard kernels/cpu/vector/*.c)
LIBRARY_SOURCES := $(filter-out $(CLI_SOURCES),$(call sources,src tokenizer,*.c)) \
                   $(wildcard kernels/*.c kernels/cpu/*.c)
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES)) \
                   $(foreach set,$(INSTRUCTION_SETS),$(VECTOR_SOURCES:%.c=$(BUILD)/objects/%.$(set).o)) \
                   $(EXTENSIONS:%=$(BUILD)/objects/kernels/cpu/vector/%.o)
# With every symbol, for the program and the tests. src/api/library.mk makes the public libraries.
LIBRARY := $(BUILD)/objects/internal.a

SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

.PHONY: all libraries tools test test-programs sanitize lint format clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/spanlink

libraries:
	@pkg-config --exists $(PACKAGES) || \
	  { echo 'Libraries are missing ($(PACKAGES)): run scripts/install-packages' >&2; exit 1; }

$(BUILD)/spanlink: $(call objects,$(CLI_SOURCES)) $(LIBRARY)
	$(LINK) -o $@ $^ $(SL_LIBS)

$(LIBRARY): $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/objects/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

define vector_rule
$(BUILD)/objects/%.$(1).o: %.c | libraries
	@mkdir -p $$(@D)
	$$(COMPILE) $$(VECTOR_FLAGS) $$(VECTOR_FLAGS_$(1)) -DSL_INSTRUCTION_SET=$(1) -c -o $$@ $$<
endef
$(foreach set,$(INSTRUCTION_SETS) $(subst .,,$(suffix $(EXTENSIONS))),$(eval $(call vector_rule,$(set))))

$(BUILD)/tests/unit/%: $(BUILD)/objects/tests/unit/%.o $(SUPPORT_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(SL_LIBS) -lcmocka

$(BUILD)/tools/%: $(BUILD)/objects/tests/tools/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(SL_LIBS)

-include $(wildcard kernels/*/*.mk src/*/*.mk packaging/*.mk tests/*/*.mk)

tools: $(TOOLS)

test-programs: all tools $(TEST_PROGRAMS)

test: test-programs
	$(PYTHON) tests/run.py $(BUILD) $(TEST_PROGRAMS)

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize SANITIZED=1 \
	  CFLAGS='-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'

lint: $(BUILD)/spanlink
	BUILD=$(BUILD) scripts/lint $(SL_CPPFLAGS)

format:
	git ls-files -co --exclude-standard '*.[ch]' '*.cu' '*.cuh' '*.cpp' | xargs clang-format -i

clean:
	rm -rf $(BUILD)

-include $(call sources,$(BUILD)/objects,*.d)
