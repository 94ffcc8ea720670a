/* Whether it worked. It does not once a program has shut the file system down. */
static bool empty(int parent, const char *name, int depth)
{
	int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), none = 0;
	DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
	bool emptied = folder && depth < 8;
	struct dirent *entry;

	while (emptied && (errno = 0, entry = readdir(folder))) {
		char path[300];
		int file;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    !strcmp(entry->d_name, "lost+found") ||
		    !unlinkat(descriptor, entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0))
			continue;
		/* It is full, mounted on or immutable. */
		snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", descriptor, entry->d_name);
		while (!umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW))
			;
		file = openat(descriptor, entry->d_name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
		ioctl(file, _IOW('f', 2, long) /* FS_IOC_SETFLAGS */, &none);
		close(file);
		emptied = !unlinkat(descriptor, entry->d_name, 0) ||
			  (empty(descriptor, entry->d_name, depth + 1) &&
			   !unlinkat(descriptor, entry->d_name, AT_REMOVEDIR));
	}
	emptied = emptied && !errno;
	if (folder)
		closedir(folder);
	return emptied;
}
