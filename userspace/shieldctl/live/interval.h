/* SPDX-License-Identifier: GPL-2.0 */
/* A mean, with its 95% confidence interval by Student's t. */
#ifndef SHIELDCTL_INTERVAL_H
#define SHIELDCTL_INTERVAL_H

struct interval {
	double mean, low, high;
};

/* For 10 to 20 values. */
struct interval interval_of_mean(const double *values, int count);

#endif
