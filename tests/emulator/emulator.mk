# The CUDA back end compiled for the host, over an emulator. It needs g++ and the toolkit's headers.

EMULATOR_HEADERS ?= $(patsubst %/cublas_v2.h,%,$(firstword $(wildcard \
  $(addsuffix /include/cublas_v2.h,$(dir $(realpath $(shell command -v $(or $(NVCC),nvcc)))).. /usr/local/cuda))))

EMULATOR := $(BUILD)/emulator/libspanlink-cuda.so
EMULATOR_OBJECTS := $(patsubst %,$(BUILD)/objects/emulated/%.o,$(wildcard tests/emulator/*.cpp))
EMULATED_OBJECTS := $(patsubst %,$(BUILD)/objects/emulated/%.o,$(CUDA_SOURCES))

# Debian keeps the toolkit's headers in /usr/include, whose place in the search must not change.
EMULATOR_COMPILE = $(CXX) -std=c++17 -I. -Isrc -idirafter $(EMULATOR_HEADERS) -O2 -g1 -fPIC \
  -fvisibility=hidden -fno-strict-aliasing -U_FORTIFY_SOURCE -Wall -Wextra -Wno-unknown-pragmas \
  $(WERROR) -MMD -MP
# tests/emulator/accesses.cpp supplies the functions that this instrumentation calls.
EMULATOR_CHECKS := -fsanitize=thread,alignment --param tsan-instrument-func-entry-exit=0

.PHONY: emulator test-cuda-emulated
emulator: $(EMULATOR)

$(BUILD)/objects/emulated/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(EMULATOR_COMPILE) -O3 -c -o $@ $<

$(BUILD)/objects/emulated/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(EMULATOR_COMPILE) $(EMULATOR_CHECKS) -include tests/emulator/device.cuh -x c++ -c -o $@ $<

# It stands in for the driver's libraries too, in a folder that only its own dlopen searches.
$(EMULATOR): $(EMULATED_OBJECTS) $(EMULATOR_OBJECTS)
	@mkdir -p $(@D)/driver
	$(CXX) -shared -Wl,--no-undefined,-Bsymbolic,-z,nodelete \
	  -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/driver' -o $@ $^ -ldl
	ln -sf ../$(@F) $(@D)/driver/libcuda.so.1
	ln -sf ../$(@F) $(@D)/driver/libnvidia-ml.so.1
	$(if $(wildcard $(EMULATOR_HEADERS)/nccl.h),ln -sf $(@F) $(@D)/libnccl.so.2)

$(BUILD)/emulator/test_emulator: $(BUILD)/objects/emulated/tests/emulator/test_emulator.cu.o \
                                 $(EMULATOR_OBJECTS)
	@mkdir -p $(@D)
	$(CXX) -o $@ $^ -lcmocka

$(BUILD)/emulator/test_cards $(BUILD)/emulator/test_library: $(BUILD)/%: $(BUILD)/objects/tests/%.o \
  $(call objects,tests/library/support.c) $(SUPPORT_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(SL_LIBS) -lcmocka

# The slowest first, since they run side by side.
EMULATED_TESTS := $(addprefix $(BUILD)/,tests/unit/test_reference tests/test_operations \
  tests/test_precisions tests/unit/test_planning tests/unit/test_head_packs tests/unit/test_padding \
  emulator/test_emulator emulator/test_cards emulator/test_library)

# For checks that use the emulator where there is one.
.PHONY: emulator-if-possible
emulator-if-possible: $(if $(EMULATOR_HEADERS),$(EMULATOR))

ifneq ($(EMULATOR_HEADERS),)
test-cuda-emulated: $(EMULATOR) $(BUILD)/spanlink $(MPI_PLUGIN) $(EMULATED_TESTS)
	$(PYTHON) tests/emulator/run.py $(BUILD) $(EMULATED_TESTS)

ifeq ($(filter 0,$(CUDA))$(SANITIZED),)
test: test-cuda-emulated
endif
else
test-cuda-emulated:
	@echo "The emulator needs the CUDA toolkit's headers: put nvcc on the PATH" >&2; exit 1
endif
