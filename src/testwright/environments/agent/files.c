// SPDX-License-Identifier: MIT
/* The requests that need no new process: files, the kernel's log, and exchanges with a driver. */
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_RECORD 8192
#define LONGEST_REPLY (256 * 1024)

static char buffer[LONGEST_REPLY];

/* Each has its own position, so that an exchange takes nothing from KERNEL_LOG. */
static int whole_log, exchange_log;

void open_kernel_log(void)
{
	whole_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	exchange_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (whole_log < 0 || exchange_log < 0)
		die("open /dev/kmsg (CONFIG_PRINTK)");
}

static bool is_report(const char *record)
{
	return strstr(record, "BUG:") || strstr(record, "WARNING:") || strstr(record, "UBSAN:") ||
	       strstr(record, "cut here");
}

/* Send the unread records, and tell whether the kernel reported a fault in them. */
static bool send_records(int log)
{
	static const char overrun[] = "4,0,0,-;testwright-agent: kernel messages were lost\n";
	static char records[CHUNK];
	bool reported = false;
	size_t used = 0;

	for (;;) {
		char *record = records + used;
		ssize_t size = read(log, record, LONGEST_RECORD);

		if (size < 0 && errno == EPIPE)
			size = stpcpy(record, overrun) - record;
		if (size <= 0)
			break;
		record[size] = 0;
		reported |= is_report(record);
		used += size;
		if (sizeof(records) - used <= LONGEST_RECORD) {
			send_frame(OUTPUT, 0, records, used);
			used = 0;
		}
	}
	if (used)
		send_frame(OUTPUT, 0, records, used);
	return reported;
}

int send_kernel_log(void)
{
	send_records(whole_log);
	return 0;
}

int read_file(void)
{
	int file = open(payload, O_RDONLY | O_NOCTTY), error;
	ssize_t size, room = frame.value;

	if (file < 0)
		return errno;
	while ((size = read(file, buffer, sizeof(buffer))) > 0 && (room -= size) >= 0)
		send_frame(OUTPUT, 0, buffer, size);
	error = size < 0 ? errno : room < 0 ? EFBIG : 0;
	close(file);
	return error;
}

int write_file(void)
{
	const char *data = payload + strlen(payload) + 1, *end = payload + frame.size;
	int file = open(payload, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0644), error = 0;

	if (file < 0)
		return errno;
	while (data < end && !error) {
		ssize_t size = write(file, data, end - data);

		if (size > 0)
			data += size;
		else
			error = size ? errno : EIO;
	}
	if (close(file) && !error)
		error = errno;
	return error;
}

/* Answer one request of an exchange, and tell whether the next may follow. */
static bool ask_driver(int driver)
{
	ssize_t size = write(driver, payload, frame.size);
	bool reported;
	int error;

	if (size >= 0)
		size = pread(driver, buffer, sizeof(buffer), 0);
	error = size < 0 ? errno : 0;
	reported = send_records(exchange_log);
	send_frame(REPLY, error, buffer, error ? 0 : size);
	return !reported;
}

/* Returns false if the host moved on to another request, which is then in `frame`. */
bool exchange(void)
{
	int driver, remaining = frame.value;

	lseek(exchange_log, 0, SEEK_END);
	driver = open(payload, O_RDWR | O_NOCTTY);
	if (driver < 0) {
		send_frame(DONE, errno, NULL, 0);
		return true;
	}
	while (remaining--) {
		receive_frame();
		if (frame.kind != INPUT) {
			close(driver);
			return false;
		}
		if (!ask_driver(driver))
			break;
	}
	close(driver);
	send_frame(DONE, 0, NULL, 0);
	return true;
}
