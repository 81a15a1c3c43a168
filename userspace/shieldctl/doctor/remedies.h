/* SPDX-License-Identifier: GPL-2.0 */
/* What doctor advises, with the commands that do it. */
#ifndef SHIELDCTL_REMEDIES_H
#define SHIELDCTL_REMEDIES_H

#include <json-c/json.h>

#include "patient.h"

/* Add the remedies that suit it to a list, the cheapest for its gain first. */
void remedies_append(struct json_object *list, const struct patient *patient, bool as_json);

#endif
