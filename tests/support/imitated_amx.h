/* The AMX code, over a model of the instructions as Intel's manual describes them. */
#ifndef SL_TESTS_SUPPORT_IMITATED_AMX_H
#define SL_TESTS_SUPPORT_IMITATED_AMX_H

#include "kernels/cpu/cpu.h"

/* For the baseline set. Where a processor would fault, the model aborts. */
void imitate_amx(sl_cpu *cpu);

#endif
