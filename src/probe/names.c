#include "probe/names.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "base/log.h"
#include "probe/syscalls.h"

static void name_deinit(struct probe_name *name)
{
	free(name->text);
	free(name->printable);
}

void probe_names_deinit(struct probe_names *names)
{
	map_for_each(entry, &names->by_key) {
		name_deinit((struct probe_name *)entry->value);
		free((struct probe_name *)entry->value);
	}
	map_deinit(&names->by_key);
	name_deinit(&names->no_room);
}

// Cuts between characters, not inside one.
static char *within_limit(const char *text, size_t length)
{
	if (length <= NAME_LIMIT)
		return xstrndup(text, length);
	for (length = NAME_LIMIT; length > NAME_LIMIT - 3 && (text[length] & 0xc0) == 0x80;)
		length--;
	return xasprintf("%.*s...", (int)length, text);
}

static bool read_stored_name(struct probe_names *names, uint64_t key, struct probe_name *name)
{
	const struct probe_program *program = &names->session->program;
	char text[NAME_PIECES * PIECE_SIZE] = {};
	struct row row;

	if (bpf_map_lookup_elem(program->rows, &key, &row))
		return false;

	size_t length = row.class_length + 1 + row.method_length;

	for (struct piece_key piece = { key, 0 };
	     piece.piece < NAME_PIECES && piece.piece * PIECE_SIZE < length; piece.piece++) {
		if (bpf_map_lookup_elem(program->pieces, &piece, text + piece.piece * PIECE_SIZE))
			return false;
	}

	_cleanup_free_ char *class = within_limit(text, row.class_length);
	_cleanup_free_ char *method = within_limit(text + row.class_length + 1, row.method_length);

	names->cut_count += MAX(row.class_length, row.method_length) > NAME_LIMIT;
	if (names->session->request.mode == MODE_OBJECTS) {
		name->text = take_ptr(method);
	} else {
		name->text = xasprintf("%s.%s", class, method);
		name->method = strlen(class) + 1;
	}
	return true;
}

struct probe_name *probe_names_no_room(struct probe_names *names)
{
	names->has_run_out = true;
	names->no_room.text = names->no_room.text ?: xstrdup(NO_ROOM_NAME);
	return &names->no_room;
}

struct probe_name *probe_names_find(struct probe_names *names, uint64_t key)
{
	struct probe_name *known = (struct probe_name *)map_get(&names->by_key, key), name = {};

	if (known)
		return known;
	if (key & KEY_NAME) {
		if (!read_stored_name(names, key, &name))
			return probe_names_no_room(names);
	} else if (key & KEY_SYSCALL) {
		name.text = syscall_name((int32_t)key, names->session->is_32_bit);
	} else if (key & KEY_LABEL) {
		name.text = xstrdup(names->session->plan.labels.items[(uint32_t)key]);
	} else {
		name.text = xasprintf("block size %" PRIu64, key);
	}
	known = xcalloc(1, sizeof(*known));
	*known = name;
	map_set(&names->by_key, key, (uintptr_t)known);
	return known;
}

void probe_names_warn(const struct probe_names *names)
{
	if (names->cut_count)
		log_warning("%zu %s cut after %d bytes; names that differ only later count as one",
			    names->cut_count, names->cut_count == 1 ? "name was" : "names were",
			    NAME_LIMIT);
	if (names->has_run_out) {
		log_warning("there was no room for every name, so some count as %s", NO_ROOM_NAME);
		log_detail("give a --max-rows above %" PRIu32, names->session->request.max_rows);
	}
}
