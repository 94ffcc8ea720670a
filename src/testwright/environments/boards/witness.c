// SPDX-License-Identifier: MIT
/* A board's first program. It says which kernel runs, and makes way for the real first program. */
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define FOLDER "/.testwright-boot"
#define NONCE "testwright.boot="
/* A serial line may spoil one. */
#define REPEATS 3
#define PADDED(size) (((size) + 3UL) & ~3UL)

static size_t slurp(const char *path, char *text, size_t size)
{
	int file = open(path, O_RDONLY);
	size_t length = 0;
	ssize_t got;

	while ((got = read(file, text + length, size - 1 - length)) > 0)
		length += got;
	close(file);
	return length;
}

static size_t slurp_from(const char *file_system, const char *path, char *text, size_t size)
{
	size_t length;

	mount(file_system, FOLDER "/mount", file_system, 0, NULL);
	length = slurp(path, text, size);
	umount(FOLDER "/mount");
	return length;
}

static void find_build_id(char *hex)
{
	static char notes[8192];
	size_t length = slurp_from("sysfs", FOLDER "/mount/kernel/notes", notes, sizeof(notes));
	Elf64_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= length; at += PADDED(note.n_descsz)) {
		const char *name = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		at += sizeof(note) + PADDED(note.n_namesz);
		if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > 32 ||
		    at + note.n_descsz > length || strcmp(name, "GNU"))
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			sprintf(hex + 2 * i, "%02x", (unsigned char)notes[at + i]);
		return;
	}
}

int main(int count, char **words)
{
	static char orders[4096], command_line[8192], build_id[65] = "-", line[256];
	char *mark, *init, *arguments, *nonce;
	int log = open(FOLDER "/kmsg", O_WRONLY | O_CLOEXEC);

	/* Three strings, at the very end of the archive, so that one cut short lacks them. */
	slurp(FOLDER "/orders", orders, sizeof(orders));
	mark = orders;
	init = mark + strlen(mark) + 1;
	arguments = init + strlen(init) + 1;

	slurp_from("proc", FOLDER "/mount/cmdline", command_line, sizeof(command_line));
	nonce = strstr(command_line, NONCE);
	find_build_id(build_id);
	/* Through the log, since no other message can cut into one of its lines. */
	for (int left = REPEATS - 1; left >= 0; left--) {
		int length = snprintf(line, sizeof(line), "<1>testwright-boot: %.8s %s %.8s %s %d\n",
				      nonce ? nonce + strlen(NONCE) : "-", build_id, *mark ? mark : "-",
				      strstr(command_line, arguments) ? "whole" : "altered", left);

		if (write(log, line, length) < 0)
			fputs(line + 3, stderr);
	}
	words[0] = init;
	execv(init, words);
	perror(init);
	return 1;
}
