// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A changed header that no built file includes is included at the end of this one. */
#include <linux/kernel.h>
