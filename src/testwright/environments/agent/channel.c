// SPDX-License-Identifier: MIT
/* Frames on the virtio port. */
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_PAYLOAD (64 * 1024)
#define BOARD_FOLDER "/testwright-board"
#define RELAY BOARD_FOLDER "/bin/sh"

struct header frame;
char *payload;
int channel;

static int to_host;
static size_t capacity;

static void make_room(size_t size)
{
	if (size <= capacity)
		return;
	capacity = size;
	payload = realloc(payload, capacity);
	if (!payload)
		die("hold a request");
}

/* A board has no such port. There the frames go through two pipes, to the program in boards/relay/. */
static void start_relay(void)
{
	channel = open(BOARD_FOLDER "/requests", O_RDWR | O_CLOEXEC);
	to_host = open(BOARD_FOLDER "/answers", O_RDWR | O_CLOEXEC);
	if (channel < 0 || to_host < 0)
		die("open its pipes");
	if (!fork()) {
		execl(RELAY, "testwright-relay", NULL);
		die("start its relay");
	}
}

void open_channel(void)
{
	glob_t ports;

	make_room(USUAL_PAYLOAD + 1);
	if (!access(RELAY, X_OK)) {
		start_relay();
		return;
	}
	/* The driver adds its port from a work queue, which may run after init has started. */
	for (int tries = 0; glob("/dev/vport*p1", 0, NULL, &ports); tries++) {
		if (tries == 2000)
			die("find its port (CONFIG_VIRTIO_CONSOLE, CONFIG_VIRTIO_MMIO_CMDLINE_DEVICES)");
		usleep(5000);
	}
	to_host = channel = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (channel < 0)
		die("open its port");
	globfree(&ports);
}

static void receive_exactly(void *buffer, size_t size)
{
	while (size) {
		ssize_t count = read(channel, buffer, size);

		if (count < 0 && errno != EINTR)
			die("read from the host");
		if (count == 0) /* the driver has not yet heard that the host is connected */
			usleep(1000);
		if (count > 0) {
			buffer += count;
			size -= count;
		}
	}
}

void receive_frame(void)
{
	receive_exactly(&frame, sizeof(frame));
	make_room(frame.size + 1UL);
	receive_exactly(payload, frame.size);
	payload[frame.size] = 0;
}

static void send_exactly(const void *data, size_t size)
{
	while (size) {
		ssize_t count = write(to_host, data, size);

		/* A test may have told the kernel to fail allocations. */
		if (count < 0 && errno != EINTR && errno != ENOMEM)
			die("write to the host");
		if (count > 0) {
			data += count;
			size -= count;
		}
	}
}

void send_frame(enum kind kind, int value, const void *data, size_t size)
{
	static struct {
		struct header header;
		char data[CHUNK];
	} packet;
	size_t first = size < CHUNK ? size : CHUNK;

	packet.header = (struct header){ kind, frame.request, value, size };
	if (first)
		memcpy(packet.data, data, first);
	send_exactly(&packet, sizeof(packet.header) + first);
	send_exactly(data + first, size - first);
}
