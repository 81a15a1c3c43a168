// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <math.h>

#include "interval.h"

/* The points of t for each confidence, for FEWEST_VALUES and more. */
static const double t_points[][MOST_VALUES - FEWEST_VALUES + 1] = {
	[PERCENT_95] = {
		2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093
	},
	[PERCENT_99] = {
		3.250, 3.169, 3.106, 3.055, 3.012, 2.977, 2.947, 2.921, 2.898, 2.878, 2.861
	},
};

struct interval interval_of_mean(const double *values, int count, enum confidence confidence)
{
	double mean = 0, squares = 0, half_width;

	assert(count >= FEWEST_VALUES && count <= MOST_VALUES);
	for (int i = 0; i < count; i++)
		mean += values[i] / count;
	for (int i = 0; i < count; i++)
		squares += pow(values[i] - mean, 2);
	half_width = t_points[confidence][count - FEWEST_VALUES] *
		     sqrt(squares / (count - 1) / count);
	return (struct interval){ mean, mean - half_width, mean + half_width };
}
