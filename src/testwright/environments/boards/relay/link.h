/* SPDX-License-Identifier: MIT */
/*
 * The board's end of a reliable stream over a line that loses and changes characters.
 * link.py is the other end, and describes the packets. Nothing here does input or output.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINK_BUFFER (64 * 1024)
/* The most that one call of link_speak() gives. */
#define LINK_BURST 4096

/* How many bytes link_send() can take now. */
size_t link_room(void);
void link_send(const uint8_t *data, size_t size);

/* What has arrived whole and in order, until link_consume() drops it. */
size_t link_peek(const uint8_t **data);
void link_consume(size_t size);

/* Characters from the line. */
void link_hear(const uint8_t *characters, size_t count);
/* Characters for the line. Call it again within a moment while link_is_waiting(). */
size_t link_speak(uint8_t *characters, uint32_t milliseconds);
bool link_is_waiting(void);

/* Whether the host has asked for stack traces since the last call. */
bool link_take_trace_request(void);
