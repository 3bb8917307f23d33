/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DISTRIBUTION_H
#define DISTRIBUTION_H

const char *distribution_get_headers_command(const char *release);
const char *distribution_describe_prebuilt(const char *release);

#endif
