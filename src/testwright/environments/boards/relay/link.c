// SPDX-License-Identifier: MIT
#include "link.h"

#include <string.h>

#define EDGE 0xf5
#define FIRST_DIGIT 0xa0
#define FROM_HOST 0x686f7374
#define FROM_BOARD 0x626f7264
#define SMALLEST_LOAD 8
#define LARGEST_LOAD 512
#define LONGEST_STRETCH (16 * 1024)
#define WINDOW 4
#define PROBE_MILLISECONDS 250

enum flag { ASK = 1, RESEND = 2, FULL = 4, TRACE = 8 };

/* Little-endian, as every supported machine is. */
struct __attribute__((packed)) header {
	uint8_t flags, token, round, round_heard;
	uint32_t position, received;
};

#define LARGEST_PACKET (sizeof(struct header) + LARGEST_LOAD + sizeof(uint32_t))

/* `bytes` starts at the position `confirmed`. `ends` are those of the packets under way. */
static struct {
	uint8_t bytes[LINK_BUFFER], round;
	size_t size, under_way, load;
	uint32_t confirmed, position, ends[WINDOW], spoke_at;
} out = { .load = LARGEST_LOAD };

static struct {
	uint8_t bytes[LINK_BUFFER], packet[LARGEST_PACKET], round, token;
	size_t size, packet_size;
	uint32_t received, bits, bit_count;
	bool gap, owes_answer, wants_trace;
} in;

static uint32_t checksum(uint32_t seed, const uint8_t *data, size_t size)
{
	uint32_t crc = ~seed;

	while (size--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

size_t link_room(void)
{
	return sizeof(out.bytes) - out.size;
}

void link_send(const uint8_t *data, size_t size)
{
	memcpy(out.bytes + out.size, data, size);
	out.size += size;
}

size_t link_peek(const uint8_t **data)
{
	*data = in.bytes;
	return in.size;
}

void link_consume(size_t size)
{
	in.size -= size;
	memmove(in.bytes, in.bytes + size, in.size);
}

bool link_is_waiting(void)
{
	return out.size;
}

bool link_take_trace_request(void)
{
	bool wanted = in.wants_trace;

	in.wants_trace = false;
	return wanted;
}

static bool is_full(void)
{
	return sizeof(in.bytes) - in.size < LONGEST_STRETCH;
}

static void unpack(const uint8_t *load, size_t size)
{
	size_t end = in.size;

	for (size_t i = 0; i < size; i++) {
		uint8_t byte = load[i];
		size_t count = byte || i + 1 == size ? 1 : load[++i];

		if (count > sizeof(in.bytes) - end)
			return;
		memset(in.bytes + end, byte, count);
		end += count;
	}
	in.received += end - in.size;
	in.size = end;
}

static void confirm(uint32_t received)
{
	size_t count = received - out.confirmed;

	while (out.under_way && (uint32_t)(out.ends[0] - out.confirmed) <= count) {
		memmove(out.ends, out.ends + 1, --out.under_way * sizeof(*out.ends));
		out.load += out.load < LARGEST_LOAD ? SMALLEST_LOAD : 0;
	}
	out.confirmed = received;
	out.size -= count;
	memmove(out.bytes, out.bytes + count, out.size);
}

static void go_back(void)
{
	out.position = out.confirmed;
	out.under_way = 0;
	out.round++;
	out.load = (out.load / SMALLEST_LOAD + 1) / 2 * SMALLEST_LOAD;
}

static void take_packet(void)
{
	struct header header;
	uint32_t crc;
	size_t size;

	if (in.packet_size < sizeof(header) + sizeof(crc) || in.packet_size > LARGEST_PACKET)
		return;
	size = in.packet_size - sizeof(crc);
	memcpy(&header, in.packet, sizeof(header));
	memcpy(&crc, in.packet + size, sizeof(crc));
	if (crc != checksum(FROM_HOST, in.packet, size) ||
	    header.received - out.confirmed > out.position - out.confirmed)
		return;
	size -= sizeof(header);

	confirm(header.received);
	if (header.flags & RESEND && header.round_heard == out.round)
		go_back();
	in.gap = header.position != in.received || (size && is_full());
	if (!in.gap)
		unpack(in.packet + sizeof(header), size);
	in.wants_trace |= header.flags & TRACE && header.token != in.token;
	in.owes_answer |= size || in.gap || header.flags & ASK;
	in.round = header.round;
	in.token = header.token;
}

void link_hear(const uint8_t *characters, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t digit = characters[i] - FIRST_DIGIT;

		if (characters[i] == EDGE) {
			take_packet();
			in.packet_size = in.bit_count = 0;
		} else if (digit < 64) {
			in.bits = in.bits << 6 | digit;
			in.bit_count += 6;
			if (in.bit_count < 8)
				continue;
			in.bit_count -= 8;
			if (in.packet_size < LARGEST_PACKET)
				in.packet[in.packet_size] = in.bits >> in.bit_count;
			in.packet_size++;
		}
	}
}

/* Fill a load with what follows `position`, and move that on. */
static size_t pack(uint8_t *load)
{
	size_t start = out.position - out.confirmed, next = start, size = 0;
	size_t end = out.size - start > LONGEST_STRETCH ? start + LONGEST_STRETCH : out.size;

	while (next < end && size + 2 <= out.load) {
		uint8_t zeros = 0;

		load[size++] = out.bytes[next];
		while (next < end && !out.bytes[next] && zeros < UINT8_MAX)
			next++, zeros++;
		if (zeros)
			load[size++] = zeros;
		else
			next++;
	}
	out.position += next - start;
	return size;
}

static uint8_t *put_packet(uint8_t *characters, uint8_t flags, bool loaded)
{
	struct header header = { flags, in.token, out.round, in.round, out.position, in.received };
	uint8_t packet[LARGEST_PACKET];
	size_t size = sizeof(header);
	uint32_t crc, bits = 0, bit_count = 0;

	header.flags |= is_full() ? FULL : in.gap ? RESEND : 0;
	memcpy(packet, &header, size);
	if (loaded)
		size += pack(packet + size);
	crc = checksum(FROM_BOARD, packet, size);
	memcpy(packet + size, &crc, sizeof(crc));

	*characters++ = EDGE;
	for (size_t i = 0; i < size + sizeof(crc); i++) {
		bits = bits << 8 | packet[i];
		for (bit_count += 8; bit_count >= 6; bit_count -= 6)
			*characters++ = FIRST_DIGIT + (bits >> (bit_count - 6) & 63);
	}
	if (bit_count)
		*characters++ = FIRST_DIGIT + (bits << (6 - bit_count) & 63);
	*characters++ = EDGE;
	return characters;
}

size_t link_speak(uint8_t *characters, uint32_t milliseconds)
{
	uint8_t *end = characters;
	bool probes;

	while (out.under_way < WINDOW && out.position - out.confirmed < out.size) {
		end = put_packet(end, 0, true);
		out.ends[out.under_way++] = out.position;
	}
	probes = end == characters && out.size && milliseconds - out.spoke_at >= PROBE_MILLISECONDS;
	if (end > characters || probes)
		out.spoke_at = milliseconds;
	if (end > characters || probes || in.owes_answer)
		end = put_packet(end, probes ? ASK : 0, false);
	in.owes_answer = false;
	return end - characters;
}
