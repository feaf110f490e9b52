// Calls into the C library, with results that are the same in every run.
#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static volatile long kept;

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

int main(void)
{
	static char buffer[32];
	static sigset_t set;
	static struct timespec now;
	char *copy = strdup("ba");
	FILE *file = fopen("/dev/null", "w");

	kept = (long)strcmp(copy, "ba");
	kept = (long)strncmp(copy, "bc", 1);
	kept = (long)strlen(copy);
	kept = (long)strchr(copy, 'a');
	kept = (long)strstr(copy, "x");
	strcpy(buffer, copy);
	memset(buffer, 0, 4);
	memcpy(buffer, copy, 2);
	kept = (long)memcmp(buffer, copy, 2);
	qsort(copy, 2, 1, compare);
	free(realloc(calloc(2, 3), 40));
	kept = (long)atoi("-12");
	strtol("ff", NULL, 16);
	getenv("NO_SUCH_VARIABLE");
	setlocale(LC_ALL, "C");
	snprintf(buffer, sizeof(buffer), "%d\n", 7);
	fputs("text", file);
	fputc('c', file);
	fwrite(buffer, 1, 2, file);
	fclose(file);
	open("/no/such/file", O_WRONLY | O_APPEND | O_CLOEXEC);
	access("/", R_OK | X_OK);
	lseek(-1, 0, SEEK_END);
	write(-1, buffer, 3);
	close(-1);
	munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	socket(AF_UNSPEC, SOCK_DGRAM, 0);
	signal(SIGUSR1, SIG_IGN);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	clock_gettime(CLOCK_MONOTONIC, &now);
	dlopen("no-such-library", RTLD_NOW | RTLD_GLOBAL);
	usleep(1);
	return 0;
}
