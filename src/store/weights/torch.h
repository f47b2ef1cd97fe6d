/* For weights.c: lists the tensors in the two formats that torch.save writes. */
#ifndef SL_STORE_WEIGHTS_TORCH_H
#define SL_STORE_WEIGHTS_TORCH_H

#include "store/weights/tensor_file.h"

sl_status sl_torch_index_zip(sl_tensor_file *file, sl_error *error);
sl_status sl_torch_index_older(sl_tensor_file *file, sl_error *error); /* before PyTorch 1.6 */

#endif
