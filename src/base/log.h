// Warnings and debug messages, on stderr or in the log file. All text is made printable.
#pragma once

#include "base/error.h"

enum log_domain {
	LOG_MAIN,
	LOG_SYMBOL,
	LOG_DEMANGLE,
	LOG_FILTER,
	LOG_STACK,
	LOG_SESSION,
	LOG_RUNTIME,
	LOG_PATCH,
	LOG_DOMAIN_COUNT,
};

// `name` starts error messages, and `warning_prefix` warnings. Both are borrowed.
void log_set_names(const char *name, const char *warning_prefix);
struct error *log_open_file(const char *path);

// `domains` is the text of --debug-domain, or NULL.
struct error *log_set_verbosity(unsigned level, const char *domains);

bool log_is_wanted(enum log_domain domain, unsigned level);
void log_debug(enum log_domain domain, unsigned level, const char *format, ...) _printf_(3, 4);
void log_warning(const char *format, ...) _printf_(1, 2);
// Something that the user should know, and that is not wrong.
void log_note(const char *format, ...) _printf_(1, 2);
// An indented line that continues the last warning.
void log_detail(const char *format, ...) _printf_(1, 2);

// These free the error. log_error() also writes to stderr when there is a log file.
void log_as_warning(struct error *err);
void log_error(struct error *err);
