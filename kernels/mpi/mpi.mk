# The MPI plug-in, which `make` builds whenever it finds mpicc.
#   make MPI=0              leaves it out
#   make MPICC=mpicc.mpich  builds it for that MPI

MPICC ?= mpicc
MPI_COMPILER := $(shell command -v $(MPICC))

ifneq ($(MPI_COMPILER),)

# Open MPI's and MPICH's wrappers both show their command.
MPI_COMMAND := $(shell $(MPI_COMPILER) -show 2>/dev/null)
MPI_INCLUDES := $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_COMMAND)))
lint: SL_CPPFLAGS += $(MPI_INCLUDES)

ifneq ($(MPI),0)
MPI_PLUGIN := $(BUILD)/libspanlink-mpi.so
all: $(MPI_PLUGIN)
endif

# Its name follows the wrapper's command, so that loading another MPI builds the plug-in again.
MPI_STAMP := $(BUILD)/objects/kernels/mpi/built-for-$(firstword \
  $(shell echo '$(MPI_COMPILER) $(MPI_COMMAND)' | cksum))

$(MPI_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/built-for*
	@touch $@

$(BUILD)/libspanlink-mpi.so: $(wildcard kernels/mpi/*.[ch]) src/base/error.c src/base/error.h $(MPI_STAMP)
	$(MPI_COMPILER) -D_GNU_SOURCE -I. -Isrc $(MPI_INCLUDES) $(CPPFLAGS) \
	  $(filter-out -fopenmp,$(SL_CFLAGS)) $(CFLAGS) -fvisibility=hidden -shared $(LDFLAGS) \
	  -o $@ $(filter %.c,$^) -ldl || \
	  { echo 'The MPI plug-in needs MPI 3 and its headers. make MPI=0 builds without it.' >&2; exit 1; }

endif
