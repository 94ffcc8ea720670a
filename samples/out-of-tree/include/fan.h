/* SPDX-License-Identifier: GPL-2.0 */
#define FAN_FULL_DUTY	255
#define FAN_STEPS	101
