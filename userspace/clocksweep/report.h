/* SPDX-License-Identifier: GPL-2.0 */
/* What clocksweep prints, as text or as JSON. */
#ifndef CLOCKSWEEP_REPORT_H
#define CLOCKSWEEP_REPORT_H

void report_settings(void);
/* The settings, and the results of a run that took @seconds. */
void report(double seconds);

#endif
