#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

bool write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)bytes + done, size - done);

		if (count < 0 && errno != EINTR)
			return false;
		done += MAX(count, 0);
	}
	return true;
}

bool read_all_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (count == 0)
			errno = ENODATA;
		if (count <= 0 && errno != EINTR)
			return false;
		done += MAX(count, 0);
	}
	return true;
}

bool read_descriptor(int fd, size_t limit, struct buffer *contents)
{
	for (contents->count = 0; contents->count <= limit;) {
		array_reserve(contents, contents->count + 4096);

		ssize_t count = read(fd, contents->items + contents->count,
				     contents->capacity - contents->count);
		if (count == 0) {
			contents->items[contents->count] = 0;
			return true;
		}
		if (count < 0 && errno != EINTR)
			return false;
		contents->count += MAX(count, 0);
	}
	errno = EFBIG;
	return false;
}

bool read_file(const char *path, size_t limit, struct buffer *contents)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && read_descriptor(fd, limit, contents);
}

int open_regular_file(int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status = {};

	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return -1;
}

bool append_to_file(const char *path, const void *bytes, size_t size)
{
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	return fd >= 0 && write_all(fd, bytes, size);
}

void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int open_scratch_file(void)
{
	const char *const places[] = { getenv("TMPDIR") ?: "", "/var/tmp", "/tmp" };

	for (size_t i = !*places[0]; i < ARRAY_SIZE(places); i++) {
		_cleanup_free_ char *path = xasprintf("%s/callsight-XXXXXX", places[i]);
		int fd = mkostemp(path, O_CLOEXEC);

		if (fd >= 0) {
			unlink(path);
			return fd;
		}
	}
	return memfd_create("callsight", MFD_CLOEXEC);
}

char *descriptor_path(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
	return xstrndup(path, path_name(path) - path);
}
