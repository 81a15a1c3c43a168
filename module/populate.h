/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_POPULATE_H
#define _PS_POPULATE_H

#include <linux/mm.h>

struct vm_area_struct *ps_find_area(struct mm_struct *mm, unsigned long address);
bool ps_is_all_holes(struct vm_area_struct *vma, unsigned long start, unsigned long end);
int ps_populate(struct vm_area_struct *vma, unsigned long start, unsigned long end, int *tried);

#endif
