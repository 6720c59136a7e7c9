/* SPDX-License-Identifier: GPL-2.0 */
/* A server's counts for each run: a table, of which a client GETs the row that holds its own. */
#ifndef LNET_TRAFFIC_REPORT_H
#define LNET_TRAFFIC_REPORT_H

#include <linux/types.h>

#define TRAFFIC_REPORT_ROWS 64
#define TRAFFIC_REPORT_COLUMNS 32

struct traffic_report {
	__le64 run; /* 0: unused */
	__le64 received, twice, corrupt;
};

#define TRAFFIC_REPORT_ROW_SIZE (TRAFFIC_REPORT_COLUMNS * sizeof(struct traffic_report))

static inline unsigned int traffic_report_row(u32 run)
{
	return run % TRAFFIC_REPORT_ROWS;
}

#endif
