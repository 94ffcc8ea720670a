/* SPDX-License-Identifier: MIT */
/* The agent is the guest's first process. It answers the host's requests, one at a time. */
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* channel.py has the same numbers, and says what each frame carries. */
enum kind {
	RUN = 1,
	RUN_ON_TERMINAL,
	READ_FILE,
	WRITE_FILE,
	KERNEL_LOG,
	EXCHANGE,
	INPUT,
	RESIZE,
	OUTPUT,
	ERROR_OUTPUT,
	REPLY,
	DONE,
};

struct header {
	uint32_t kind;
	uint32_t request;
	int32_t value;
	uint32_t size;
};

/* The most that the console driver takes in one write, less the header. */
#define CHUNK (32 * 1024 - sizeof(struct header))

/* The frame that was received last. A zero byte follows its payload. */
extern struct header frame;
extern char *payload;
extern int channel;

void open_channel(void);
void receive_frame(void);
void send_frame(enum kind kind, int value, const void *data, size_t size);

void prepare_commands(void);
int run_command(bool on_terminal);

void open_kernel_log(void);
int send_kernel_log(void);
int read_file(void);
int write_file(void);
bool exchange(void);

_Noreturn void die(const char *action);
