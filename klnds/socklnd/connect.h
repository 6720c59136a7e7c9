/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a path its connections, by dialling and by admitting those that peers made. */
#ifndef SOCKLND_CONNECT_H
#define SOCKLND_CONNECT_H

#include "greeting.h"
#include "path.h"

/* Moves a peer's greeting from the caller's list to its path. False if there is no room. */
bool socklnd_connect_arrive(struct socklnd_iface *iface, struct socklnd_greeting *greeting);

/* For the path's work item. */
void socklnd_connect_run(struct socklnd_path *path);
/* Drops the dials. */
void socklnd_connect_hang_up(struct socklnd_path *path);
/* Drops the arrivals. */
void socklnd_connect_turn_away(struct socklnd_path *path);

#endif
