// A conversion is made in a directory of its own beside the destination, and renamed when it is
// whole. So a failure leaves nothing, and nothing that was there is replaced.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "record/directory.h"
#include "trace/uftrace/reader.h"
#include "trace/uftrace/writer.h"

struct conversion {
	const char *source;
	char *destination;
	char *draft;
	bool compress;
};

static struct error *append_to_draft(void *context, const char *name, const void *bytes,
				     size_t size)
{
	const struct conversion *conversion = context;
	_cleanup_free_ char *path = xasprintf("%s/%s", conversion->draft, name);

	if (!append_to_file(path, bytes, size))
		return error_errno("cannot write %s/%s", conversion->destination, name);
	return NULL;
}

static struct error *to_uftrace(struct conversion *conversion)
{
	_cleanup_trace_ struct trace *trace = NULL;

	TRY(trace_open(conversion->source, &trace));
	if (!trace->chunk_count || catalog_text(&trace->catalog, "summary"))
		return error_hint(
			error_new("%s has no single calls, and uftrace opens no such trace",
				  trace->path),
			"record it again without --summary, or check the filters");
	TRY(uftrace_write_trace(trace, (struct uftrace_output){ append_to_draft, conversion }));
	trace_warn_of_gaps(trace);
	return NULL;
}

static struct error *to_callsight(struct conversion *conversion)
{
	struct trace_writer *writer;

	TRY(trace_writer_create(conversion->draft, conversion->compress, &writer));

	struct error *err = uftrace_import(conversion->source, true, writer);

	trace_writer_free(writer);
	TRY(err);

	_cleanup_trace_ struct trace *trace = NULL;

	TRY(trace_open(conversion->draft, &trace));
	free(trace->path);
	trace->path = xstrdup(conversion->source);
	trace_warn_of_gaps(trace);
	log_note("dropped the symbols of libraries' functions that were never called, and the "
		 "addresses of records within their functions");
	return NULL;
}

// Both formats have these, in the same form.
static struct error *copy_users_files(struct conversion *conversion)
{
	static const char *const names[] = { MESSAGES_FILE, "note.txt" };
	char piece[64 << 10];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		_cleanup_free_ char *path = xasprintf("%s/%s", conversion->source, names[i]);
		_cleanup_close_ int fd = open_regular_file(AT_FDCWD, path);
		ssize_t size = -1;

		while (fd >= 0 && (size = read(fd, piece, sizeof(piece))) > 0)
			TRY(append_to_draft(conversion, names[i], piece, size));
		if (size < 0 && errno != ENOENT)
			return error_errno("cannot read %s", path);
	}
	return NULL;
}

static struct error *is_in_the_way(const char *path)
{
	return error_hint(error_new("%s exists, and is left alone", path),
			  "remove it, or give -o another name");
}

static bool is_absent_or_empty(const char *path)
{
	_cleanup_closedir_ DIR *directory = opendir(path);
	struct stat status;
	size_t count = 0;

	while (directory && count <= 2 && readdir(directory))
		count++;
	return lstat(path, &status) < 0 || (S_ISDIR(status.st_mode) && directory && count <= 2);
}

static struct error *convert(struct conversion *conversion, bool is_for_uftrace)
{
	if (!is_absent_or_empty(conversion->destination))
		return is_in_the_way(conversion->destination);
	if (!mkdtemp(conversion->draft))
		return error_hint(error_errno("cannot create %s", conversion->destination),
				  "give -o a name in a directory that you can write to");

	struct error *err = is_for_uftrace ? to_uftrace(conversion) : to_callsight(conversion);

	err = err ?: copy_users_files(conversion);
	if (!err)
		directory_hand_over(conversion->draft);
	if (!err && rename(conversion->draft, conversion->destination) < 0)
		err = errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR ?
			      is_in_the_way(conversion->destination) :
			      error_errno("cannot create %s", conversion->destination);
	if (err)
		directory_remove_files(AT_FDCWD, conversion->draft);
	return err;
}

struct error *command_convert(struct settings *settings, int *status)
{
	const char *source, *given = destination_file(settings), *format = settings->target_format;
	bool is_for_uftrace = format && text_equal(format, "uftrace");

	if (!format || (!is_for_uftrace && !text_equal(format, "callsight")))
		return error_hint(
			format ? error_usage("--to: unknown format '%s'", format) :
				 error_usage("convert needs to know which format to write"),
			"add --to=uftrace or --to=callsight");
	if (!given)
		return error_hint(error_usage("convert writes a directory, and needs its name"),
				  "add -o DIR");
	if (is_for_uftrace && settings->record.compress)
		return error_hint(error_usage("uftrace's format has no compression"),
				  "leave out --compress");
	// callsight.data would be the default, and cannot be meant.
	if (!is_for_uftrace && !settings->directory)
		settings->directory = settings->persona->fallback_directory;
	TRY(prepare_analysis(settings, &source, status));
	if (is_for_uftrace ? holds_uftrace_data(source) : is_trace(source))
		return error_hint(error_new("%s is in %s's format already", source, format),
				  "copy it with cp -r, or name another trace with -d");
	if (!is_for_uftrace && !holds_uftrace_data(source))
		return error_hint(access(source, R_OK | X_OK) < 0 ?
					  error_errno("cannot open the trace %s", source) :
					  error_new("%s is not a directory of uftrace's", source),
				  "give -d a directory that `uftrace record` wrote");

	_cleanup_free_ char *destination = directory_trim(given);
	_cleanup_free_ char *draft = xasprintf("%s.partial-XXXXXX", destination);

	return convert(&(struct conversion){ source, destination, draft,
					     settings->record.compress },
		       is_for_uftrace);
}
