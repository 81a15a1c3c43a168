/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux 7 uses and sparse 0.6.4 lacks. For scripts/lint.sh alone. */
#define __typeof_unqual__ __typeof__
#define __builtin_strlen(literal) (sizeof(literal) - 1)
