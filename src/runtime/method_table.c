// Meeting a method costs no round trip to the recorder: most are deep in libraries, and never shown.
#include "runtime/method_table.h"

#include "runtime/capture.h"
#include "runtime/process.h"
#include "runtime/recorder.h"

enum { BUCKETS = 1 << 15, BLOCK_BYTES = 256 << 10 };

// Methods are only ever added, under the lock.
static struct method *_Atomic buckets[BUCKETS];
// Stands in when there is no memory, or no recording.
static struct method nameless = { .description.role = METHOD_LIBRARY };

const struct method_settings *methods_settings(void)
{
	static const struct method_settings none;

	return process.pool && !process.stopped ? &process.settings.methods : &none;
}

bool methods_recorder_is_alive(void)
{
	uint64_t mask = process_lock_anyway();
	bool is_alive = process.pool && !process.stopped && recorder_is_listening();

	process_unlock(mask);
	return is_alive;
}

// Of the part that is kept.
static size_t text_length(const char *text)
{
	size_t length = 0;

	while (text && length < METHOD_TEXT_BYTES - 1 && text[length])
		length++;
	return length;
}

static void copy_text(char *to, const char *text)
{
	size_t length = text_length(text);

	memcpy(to, text, length);
	to[length] = 0;
}

static bool texts_are_equal(const char *a, const char *b)
{
	size_t length = text_length(a);

	return a && b ? length == text_length(b) && memcmp(a, b, length) == 0 : a == b;
}

static uint64_t hash_description(const struct method_description *description)
{
	uint64_t hash = description->line;

	for (size_t i = 0, length = text_length(description->name); i < length; i++)
		hash = (hash ^ (uint8_t)description->name[i]) * 0x100000001b3;
	return hash;
}

static struct method *find_in(struct method *method, uint64_t hash,
			      const struct method_description *wanted)
{
	for (; method; method = method->link) {
		const struct method_description *known = &method->description;

		if (method->hash == hash && known->language == wanted->language &&
		    known->role == wanted->role && known->line == wanted->line &&
		    texts_are_equal(known->name, wanted->name) &&
		    texts_are_equal(known->file, wanted->file) &&
		    texts_are_equal(known->parameters, wanted->parameters))
			break;
	}
	return method;
}

// Not from allocate(), whose first block is for frames.
static void *take_memory(size_t size)
{
	static char *block;
	static size_t left;

	size = round_up(size, sizeof(uint64_t));
	if (size > left) {
		block = map_memory(BLOCK_BYTES);
		left = block ? BLOCK_BYTES : 0;
	}
	if (!block)
		return NULL;
	left -= size;
	return block + left;
}

static struct method *create_method(const struct method_description *description, uint64_t hash)
{
	struct method_description copy = *description;
	const char **texts[] = { &copy.name, &copy.file, &copy.parameters };
	const size_t count = sizeof(texts) / sizeof(*texts);
	size_t size = sizeof(struct method);

	for (size_t i = 0; i < count; i++)
		size += text_length(*texts[i]) + 1;

	struct method *method = take_memory(size);

	if (!method)
		return NULL;

	char *end = (char *)(method + 1);

	for (size_t i = 0; i < count; i++) {
		if (!*texts[i])
			continue;
		copy_text(end, *texts[i]);
		*texts[i] = end;
		end += text_length(end) + 1;
	}
	method->description = copy;
	method->hash = hash;
	return method;
}

struct method *method_intern(const struct method_description *description)
{
	uint64_t hash = hash_description(description), mask;
	struct method *_Atomic *bucket = &buckets[hash_address(hash) % BUCKETS];
	struct method *method = find_in(*bucket, hash, description);

	if (method)
		return method;
	method_touch_stack();
	if (!process_lock(&mask))
		return &nameless;
	method = find_in(*bucket, hash, description);
	if (!method && (method = create_method(description, hash))) {
		method->link = *bucket;
		*bucket = method;
	}
	if (!method)
		process_stop(TROUBLE_NO_MEMORY);
	process_unlock(mask);
	return method ?: &nameless;
}

bool method_stands_in(const struct method *method)
{
	return method == &nameless;
}

const struct method_description *method_description(const struct method *method)
{
	return &method->description;
}

static bool ask_recorder(struct method *method)
{
	const struct method_description *description = &method->description;
	struct mailbox *mailbox = mailbox_open();

	if (!mailbox)
		return false;
	mailbox->question.language = description->language;
	mailbox->question.role = description->role;
	mailbox->question.line = description->line;
	copy_text(mailbox->question.name, description->name);
	copy_text(mailbox->question.file, description->file);
	copy_text(mailbox->question.parameters, description->parameters);

	bool answered = mailbox_ask(mailbox, REQUEST_METHOD);

	if (answered)
		method->plan = mailbox->method_plan;
	mailbox_close(mailbox);
	return answered;
}

// With no answer, the method is not recorded until there is one.
void method_ask(struct method *method)
{
	uint64_t mask;

	method_touch_stack();
	if (!process_lock(&mask))
		return;
	if (method->recording != process.recordings) {
		method->plan = (struct method_plan){};

		bool is_settled = !method->description.name || ask_recorder(method);
		bool is_call = method->plan.id && method->description.role != METHOD_TYPE;

		method->hook = (struct hook){ .code = is_call ? RAW_ENTRY + method->plan.id : 0,
					      .action = method->plan.action };
		if (is_call)
			method->hook.capture = capture_describe(method->hook.code);
		if (is_settled)
			method->recording = process.recordings;
	}
	process_unlock(mask);
}

const struct method_plan *method_plan(struct method *method)
{
	method_update(method);
	return &method->plan;
}

void methods_tell(enum language_id language, enum hook_news news, const char *text)
{
	uint64_t mask;

	if (!process_lock(&mask))
		return;

	struct mailbox *mailbox = mailbox_open();

	if (mailbox) {
		mailbox->detail = news;
		mailbox->question.language = language;
		copy_text(mailbox->question.name, text);
	}
	mailbox_ask(mailbox, REQUEST_HOOK_NEWS);
	mailbox_close(mailbox);
	process_unlock(mask);
}

const char *methods_first_directory(const char *directory)
{
	enum { UNSET, CLAIMED, SET };
	struct pool *pool = process.pool;
	uint32_t state = UNSET;

	if (!pool || process.stopped)
		return directory;
	if (atomic_compare_exchange_strong(&pool->first_directory_state, &state, CLAIMED)) {
		copy_text(pool->first_directory, directory);
		pool->first_directory_state = SET;
	}
	return state == SET ? pool->first_directory : directory;
}
