#include "probe/names.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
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

// Java and Tcl write a character beyond U+FFFF as two surrogates of three bytes each.
static void join_surrogates(char *text)
{
	char *to = text;

	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		if (at[0] != 0xed || (at[1] & 0xf0) != 0xa0 || !at[2] || at[3] != 0xed ||
		    (at[4] & 0xf0) != 0xb0 || !at[5]) {
			*to++ = (char)*at++;
			continue;
		}

		uint32_t point = 0x10000 + ((at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 |
					    (at[4] & 0xf) << 6 | (at[5] & 0x3f));

		at += 6;
		to = text_encode_character(to, point);
	}
	*to = 0;
}

// Cuts between characters, not inside one.
static char *within_limit(const char *text, size_t length)
{
	if (length <= NAME_LIMIT)
		return xstrndup(text, length);
	for (length = NAME_LIMIT;
	     length > NAME_LIMIT - 3 && text_continues_character(text[length]);)
		length--;
	return xasprintf("%.*s...", (int)length, text);
}

static bool read_stored_name(struct probe_names *names, uint64_t key, struct probe_name *name)
{
	const struct probe_program *program = &names->session->program;
	const struct probe_plan *plan = &names->session->plan;
	char text[NAME_PIECES * PIECE_SIZE] = {};
	struct row row;

	if (!probe_map_find(program->rows, &key, &row))
		return false;

	size_t length = row.class_length + 1 + row.method_length;

	for (struct piece_key piece = { key, 0 };
	     piece.piece < NAME_PIECES && piece.piece * PIECE_SIZE < length; piece.piece++) {
		if (!probe_map_find(program->pieces, &piece, text + piece.piece * PIECE_SIZE))
			return false;
	}

	_cleanup_free_ char *class = within_limit(text, row.class_length);
	_cleanup_free_ char *method = within_limit(text + row.class_length + 1, row.method_length);

	join_surrogates(class);
	join_surrogates(method);
	if (plan->hidden_class && text_equal(class, plan->hidden_class)) {
		free(class);
		class = xstrdup(plan->hidden_class_name);
	}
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
