/* SPDX-License-Identifier: GPL-2.0 */
/* Student's confidence interval of a mean. */
#ifndef SHIELDCTL_INTERVAL_H
#define SHIELDCTL_INTERVAL_H

#define FEWEST_VALUES	10
#define MOST_VALUES	20

enum confidence { PERCENT_95, PERCENT_99 };

struct interval {
	double mean, low, high;
};

struct interval interval_of_mean(const double *values, int count, enum confidence confidence);

#endif
