#include "record/values/library_values.h"

#include "base/text.h"
#include "symbols/convention.h"

static const struct data_type plain_types[] = {
	{ DATA_VOID, .name = "void" },
	{ DATA_SIGNED, sizeof(int), .name = "int" },
	{ DATA_SIGNED, sizeof(long), .name = "long" },
	{ DATA_UNSIGNED, sizeof(unsigned), 'u', "unsigned" },
	{ DATA_UNSIGNED, sizeof(size_t), 'u', "size" },
	{ DATA_UNSIGNED, sizeof(long), 'x', "hex" },
	{ DATA_UNSIGNED, sizeof(mode_t), 'o', "mode" },
	{ DATA_CHARACTER, 1, .name = "char" },
	{ DATA_CHARACTER, sizeof(int), .name = "char_or_eof" },
	{ DATA_FLOAT, sizeof(float), .name = "float" },
	{ DATA_FLOAT, sizeof(double), .name = "double" },
	{ DATA_POINTER, sizeof(void *), .name = "ptr" },
	{ DATA_STRING, sizeof(void *), .name = "str" },
};

// A row is the functions that share a signature, the result, and the arguments. A type is one of
// those above, or in library_constants.c. A buffer that may lack a zero byte, or that is yet to be
// filled, is a ptr. Arguments that only some calls have are left out.
static const struct row {
	const char *names, *result, *arguments;
} rows[] = {
	{ "malloc valloc pvalloc _Znwm _Znam", "ptr", "size" },
	{ "calloc aligned_alloc memalign", "ptr", "size size" },
	{ "realloc", "ptr", "ptr size" },
	{ "reallocarray", "ptr", "ptr size size" },
	{ "posix_memalign", "int", "ptr size size" },
	{ "free _ZdlPv _ZdaPv freeaddrinfo pthread_exit rewind", "void", "ptr" },
	{ "_ZdlPvm _ZdaPvm bzero explicit_bzero", "void", "ptr size" },
	{ "mmap", "ptr", "ptr size protection map_flags int long" },
	{ "munmap", "int", "ptr size" },
	{ "mprotect", "int", "ptr size protection" },
	{ "madvise", "int", "ptr size advice" },
	{ "posix_madvise", "int", "ptr size posix_advice" },
	{ "brk", "int", "ptr" },
	{ "sbrk", "ptr", "long" },

	{ "memcpy memmove mempcpy", "void", "ptr ptr size" },
	{ "memset", "void", "ptr int size" },
	{ "memcmp bcmp", "int", "ptr ptr size" },
	{ "memchr memrchr", "ptr", "ptr int size" },
	{ "rawmemchr", "ptr", "ptr int" },
	{ "strlen", "size", "str" },
	{ "strnlen", "size", "str size" },
	{ "strcmp strcasecmp strcoll strverscmp rename link symlink", "int", "str str" },
	{ "strncmp strncasecmp", "int", "str str size" },
	{ "strcpy stpcpy", "void", "ptr str" },
	{ "strncpy", "void", "ptr str size" },
	{ "strcat strstr strcasestr strpbrk strtok bindtextdomain dgettext", "str", "str str" },
	{ "strncat", "str", "str str size" },
	{ "strchr strrchr strchrnul", "str", "str char" },
	{ "strspn strcspn", "size", "str str" },
	{ "strtok_r", "str", "str str ptr" },
	{ "strsep", "str", "ptr str" },
	{ "strdup getenv secure_getenv basename __xpg_basename dirname gettext textdomain", "str",
	  "str" },
	{ "strndup", "str", "str size" },
	{ "strerror", "str", "int" },
	{ "strsignal", "str", "signal" },
	{ "dcgettext", "str", "str str locale_category" },
	{ "setlocale", "str", "locale_category str" },

	{ "atoi puts unlink rmdir chdir remove system unsetenv putenv mkstemp", "int", "str" },
	{ "atol atoll", "long", "str" },
	{ "atof", "double", "str" },
	{ "strtol strtoll", "long", "str ptr int" },
	{ "strtoul strtoull", "size", "str ptr int" },
	{ "strtod", "double", "str ptr" },
	{ "strtof", "float", "str ptr" },
	{ "qsort", "void", "ptr size size ptr" },
	{ "qsort_r", "void", "ptr size size ptr ptr" },
	{ "bsearch", "ptr", "ptr ptr size size ptr" },
	{ "sqrt cbrt exp exp2 log log2 log10 sin cos tan asin acos atan floor ceil round fabs",
	  "double", "double" },
	{ "sqrtf expf logf sinf cosf tanf floorf ceilf roundf", "float", "float" },
	{ "pow fmod atan2 hypot", "double", "double double" },
	{ "powf fmodf atan2f hypotf", "float", "float float" },
	{ "ldexp scalbn", "double", "double int" },
	{ "toupper tolower", "char", "char" },
	{ "srand srandom", "void", "unsigned" },
	{ "random", "long", "" },

	{ "printf vprintf scanf", "int", "str" },
	{ "fprintf vfprintf sprintf vsprintf asprintf vasprintf fscanf", "int", "ptr str" },
	{ "snprintf vsnprintf", "int", "ptr size str" },
	{ "dprintf", "int", "int str" },
	{ "sscanf", "int", "str str" },
	{ "__printf_chk", "int", "int str" },
	{ "__fprintf_chk __vfprintf_chk", "int", "ptr int str" },
	{ "__sprintf_chk", "int", "ptr int size str" },
	{ "__snprintf_chk __vsnprintf_chk", "int", "ptr size int size str" },
	{ "perror", "void", "str" },
	{ "fopen popen", "ptr", "str str" },
	{ "fdopen", "ptr", "int str" },
	{ "freopen", "ptr", "str str ptr" },
	{ "fclose pclose fflush feof ferror fileno closedir dlclose", "int", "ptr" },
	{ "fread fwrite", "size", "ptr size size ptr" },
	{ "fgets", "str", "ptr int ptr" },
	{ "fputs", "int", "str ptr" },
	{ "fputc putc", "int", "char ptr" },
	{ "ungetc", "int", "char_or_eof ptr" },
	{ "putchar", "int", "char" },
	{ "fgetc getc", "char_or_eof", "ptr" },
	{ "getchar", "char_or_eof", "" },
	{ "getline", "long", "ptr ptr ptr" },
	{ "fseek fseeko", "int", "ptr long whence" },
	{ "ftell ftello time", "long", "ptr" },

	{ "open", "int", "str open_flags" },
	{ "openat", "int", "directory str open_flags" },
	{ "creat chmod mkdir mkfifo", "int", "str mode" },
	{ "fchmod", "int", "int mode" },
	{ "fchmodat", "int", "directory str mode int" },
	{ "umask", "mode", "mode" },
	{ "close dup fsync fdatasync isatty fchdir epoll_create epoll_create1 abs", "int", "int" },
	{ "dup2 listen", "int", "int int" },
	{ "read write", "long", "int ptr size" },
	{ "pread pwrite", "long", "int ptr size long" },
	{ "readv writev", "long", "int ptr int" },
	{ "lseek", "long", "int long whence" },
	{ "ftruncate", "int", "int long" },
	{ "fallocate", "int", "int int long long" },
	{ "posix_fadvise", "int", "int long long file_advice" },
	{ "fcntl", "int", "int fcntl_command" },
	{ "ioctl", "int", "int hex" },
	{ "pipe", "int", "ptr" },
	{ "access", "int", "str access_mode" },
	{ "stat lstat execv execvp inet_aton", "int", "str ptr" },
	{ "fstat", "int", "int ptr" },
	{ "unlinkat", "int", "directory str int" },
	{ "readlink", "long", "str ptr size" },
	{ "realpath", "str", "str ptr" },
	{ "getcwd", "str", "ptr size" },
	{ "chown lchown", "int", "str int int" },
	{ "fchown setresuid setresgid", "int", "int int int" },
	{ "opendir gethostbyname", "ptr", "str" },
	{ "readdir", "ptr", "ptr" },

	{ "socket", "int", "family socket_type int" },
	{ "connect bind", "int", "int ptr unsigned" },
	{ "accept getsockname getpeername", "int", "int ptr ptr" },
	{ "accept4", "int", "int ptr ptr socket_type" },
	{ "send recv", "long", "int ptr size message_flags" },
	{ "sendmsg recvmsg", "long", "int ptr message_flags" },
	{ "setsockopt", "int", "int int int ptr unsigned" },
	{ "shutdown", "int", "int shutdown" },
	{ "getaddrinfo", "int", "str str ptr ptr" },
	{ "gethostbyaddr", "ptr", "ptr unsigned family" },
	{ "inet_pton", "int", "family str ptr" },
	{ "inet_ntop", "str", "family ptr ptr unsigned" },
	{ "inet_addr inet_network", "unsigned", "str" },
	{ "inet_ntoa", "str", "unsigned" },
	{ "poll", "int", "ptr size int" },
	{ "ppoll", "int", "ptr size ptr ptr" },
	{ "select", "int", "int ptr ptr ptr ptr" },
	{ "pselect", "int", "int ptr ptr ptr ptr ptr" },
	{ "epoll_ctl", "int", "int epoll_change int ptr" },
	{ "epoll_wait", "int", "int ptr int int" },
	{ "epoll_pwait", "int", "int ptr int int ptr" },

	{ "fork vfork getpid getppid gettid getuid geteuid getgid getegid rand sched_yield", "int",
	  "" },
	{ "setuid seteuid setgid setegid", "int", "int" },
	{ "setreuid setregid", "int", "int int" },
	{ "execl execlp execle", "int", "str str" },
	{ "execve execvpe", "int", "str ptr ptr" },
	{ "exit _exit _Exit", "void", "int" },
	{ "wait", "int", "ptr" },
	{ "waitpid", "int", "int ptr wait_flags" },
	{ "setenv", "int", "str str int" },
	{ "getopt getopt_long getopt_long_only", "int", "int ptr str" },
	{ "getrlimit setrlimit", "int", "resource ptr" },
	{ "prctl", "int", "prctl_option size size size size" },
	{ "syscall", "long", "long" },
	{ "sysconf", "long", "int" },
	{ "sleep alarm", "unsigned", "unsigned" },
	{ "usleep", "int", "unsigned" },
	{ "nanosleep gettimeofday", "int", "ptr ptr" },
	{ "clock_gettime clock_settime clock_getres", "int", "clock ptr" },
	{ "dlopen", "ptr", "str dlopen_flags" },
	{ "dlmopen", "ptr", "long str dlopen_flags" },
	{ "dlsym", "ptr", "ptr str" },
	{ "dlvsym", "ptr", "ptr str str" },
	{ "dlerror", "str", "" },

	{ "signal", "ptr", "signal ptr" },
	{ "sigaction", "int", "signal ptr ptr" },
	{ "raise", "int", "signal" },
	{ "kill", "int", "int signal" },
	{ "sigemptyset sigfillset", "int", "ptr" },
	{ "sigaddset sigdelset sigismember", "int", "ptr signal" },
	{ "sigprocmask pthread_sigmask", "int", "mask_change ptr ptr" },

	{ "pthread_create", "int", "ptr ptr ptr ptr" },
	{ "pthread_join", "int", "hex ptr" },
	{ "pthread_detach pthread_cancel", "int", "hex" },
	{ "pthread_kill", "int", "hex signal" },
	{ "pthread_self", "hex", "" },
	{ "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy",
	  "int", "ptr" },
	{ "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock", "int", "ptr" },
	{ "pthread_cond_signal pthread_cond_broadcast sem_wait sem_post", "int", "ptr" },
	{ "pthread_mutex_init pthread_cond_init pthread_cond_wait pthread_once", "int", "ptr ptr" },
	{ "pthread_cond_timedwait", "int", "ptr ptr ptr" },
};

static bool lists(const char *names, const char *name, size_t length)
{
	for (const char *at = names; length && (at = memmem(at, strlen(at), name, length)); at++) {
		if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	}
	return false;
}

// Headers lead some calls to other names: open64, __isoc99_sscanf.
static const struct row *find_row(const char *name)
{
	if (text_starts_with(name, "__isoc") && strchr(name + 2, '_'))
		name = strchr(name + 2, '_') + 1;

	size_t length = strlen(name);

	length -= length > 2 && text_equal(name + length - 2, "64") ? 2 : 0;
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (lists(row->names, name, length))
			return row;
	}
	return NULL;
}

static const struct data_type *find_type(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(plain_types); i++) {
		if (text_equal(plain_types[i].name, name))
			return &plain_types[i];
	}
	return library_find_enum(name);
}

bool library_signature(const char *name, struct signature *signature)
{
	_cleanup_strings_ struct strings words = {};
	const struct row *row = find_row(name);

	if (!row)
		return false;
	*signature = (struct signature){ .result.type = find_type(row->result) };
	text_split(row->arguments, " ", &words);
	array_for_each(word, &words)
		array_push(&signature->parameters, (struct parameter){ .type = find_type(*word) });
	convention_assign(signature);
	return true;
}
