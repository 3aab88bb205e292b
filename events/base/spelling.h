/* From the names that Fortran and OpenMP compilers make up to those that the user wrote. */
#pragma once

#include <stdbool.h>

/* Where the mark of an OpenMP body begins, as in "f._omp_fn.0" and ".omp_outlined."; or NULL. */
const char *outlined_suffix(const char *name);
/* "f" of gfortran's "__m_MOD_f" or Flang's "_QMmPf"; any other name as it is. A part of `name`. */
const char *without_fortran_module(const char *name);
/* Whether a compiler makes `symbol` of what the source calls `name`: "f_", "f.0" or "MAIN__". */
bool is_fortran_spelling(const char *symbol, const char *name);
/* Whether `symbol` is the function `name`, or may be one of its OpenMP bodies. */
bool is_part_of_function(const char *symbol, const char *name);
