/* SPDX-License-Identifier: GPL-2.0 */
/* Leaves the machine out of memory for a while, with nobody killed for it. One caller at a time. */
#ifndef PUMP_HOG_H
#define PUMP_HOG_H

/* Returns when not one more page can be had, even by reclaim. */
void hog_take_all(void);
void hog_release(void);

#endif
