/* The back end that plans: it runs nothing, and counts the multiply-adds of the products. */
#ifndef SL_KERNELS_COUNTING_H
#define SL_KERNELS_COUNTING_H

#include "kernels/operations.h"

extern const sl_operations sl_counting_operations;

#endif
