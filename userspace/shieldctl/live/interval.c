// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <math.h>

#include "interval.h"

#define FEWEST 10
#define MOST 20

/* The 97.5% point of t, for FEWEST values and more. */
static const double t_points[MOST - FEWEST + 1] = {
	2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093
};

struct interval interval_of_mean(const double *values, int count)
{
	double mean = 0, squares = 0, half_width;

	assert(count >= FEWEST && count <= MOST);
	for (int i = 0; i < count; i++)
		mean += values[i] / count;
	for (int i = 0; i < count; i++)
		squares += pow(values[i] - mean, 2);
	half_width = t_points[count - FEWEST] * sqrt(squares / (count - 1) / count);
	return (struct interval){ mean, mean - half_width, mean + half_width };
}
