# Tests that see only spanlink.h, and run on the shared library.

LIBRARY_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/library/test_*.c))
TEST_PROGRAMS += $(LIBRARY_TESTS)

$(LIBRARY_TESTS): $(BUILD)/%: $(BUILD)/objects/%.o $(BUILD)/libspanlink.so \
                  $(call objects,tests/library/support.c tests/support/testing.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(SL_LIBS) -lcmocka -Wl,-rpath,'$$ORIGIN/../..'

# A locale with a decimal comma. Where it cannot be made, its test is skipped.
test-programs: $(BUILD)/locales
$(BUILD)/locales:
	@mkdir -p $@
	-localedef -i de_DE -f ISO-8859-1 $@/de_DE

# ThreadSanitizer cannot see how GCC's OpenMP orders its team, so each model here has one thread.
# Without a random layout of memory it starts on every kernel.
RACE_TESTS := $(addprefix $(BUILD)/races/tests/,library/test_threads unit/test_overlap)
.PHONY: test-races
test-races:
	$(MAKE) $(RACE_TESTS) BUILD=$(BUILD)/races SANITIZED=1 \
	  CFLAGS='-O0 -g1 -fsanitize=thread' VECTOR_FLAGS=
	$$(setarch -R true 2>/dev/null && echo setarch -R) \
	  $(PYTHON) tests/run.py --no-cli $(BUILD)/races $(RACE_TESTS)
