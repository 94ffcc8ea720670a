// SPDX-License-Identifier: MIT
/* Tidies up after a program. Reproducers have the same code, from folder.h. */
#include "interpreter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "folder.h"

bool empty_folder(const char *folder)
{
	return empty(AT_FDCWD, folder, 0) && !access(folder, W_OK);
}
