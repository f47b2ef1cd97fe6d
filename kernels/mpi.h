/* Several processes, through the MPI plug-in. */
#ifndef SL_KERNELS_MPI_H
#define SL_KERNELS_MPI_H

#include "kernels/mpi/interface.h"

/* Joins the processes that mpirun or srun started together with this one. If there are none, it
 * loads nothing, `*plugin` is NULL, and the place is the first of one. So too after a failure. */
sl_status sl_mpi_join(const sl_mpi_plugin **plugin, sl_place *place, sl_error *error);

#endif
