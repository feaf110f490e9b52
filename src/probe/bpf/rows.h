// Names, and the rows that count them. An event hashes its name; the text is stored only once.
#pragma once

#include "probe/bpf/state.h"

enum { INLINE_WORDS = 10 };

struct hashing {
	struct thread *thread;
	__u64 hash;
	__u64 start, length;
};

// Returns whether the text has ended.
static __always_inline bool hash_word(struct hashing *hashing, __u64 index)
{
	__u64 at = hashing->start + index * 8, left = hashing->length - index * 8;

	opaque(at);
	if (!left || at > sizeof(hashing->thread->text) - 8)
		return true;

	__u64 word = *(__u64 *)&hashing->thread->text[at];

	if (left < 8) {
		hashing->hash = hash_step(hashing->hash, word & ((1ULL << left * 8) - 1));
		return true;
	}
	hashing->hash = hash_step(hashing->hash, word);
	return false;
}

// This goes by its index. With an offset that grew at each turn, the verifier of Linux 6.12 refused
// the program as too complex.
static long hash_further(__u32 index, struct hashing *hashing)
{
	return hash_word(hashing, index);
}

// The kernel verifies a global function once, however many paths lead to it. It then assumes that
// a pointer may be NULL.
__noinline __u64 hash_rest(struct thread *thread, __u64 hash, __u64 start, __u64 length)
{
	struct hashing hashing = { thread, hash, start, length };

	if (thread)
		bpf_loop(sizeof(thread->text) / 8, hash_further, &hashing, 0);
	return hashing.hash;
}

// Where returns are guarded against speculation, a call costs more than hashing a word does. So the
// words of an ordinary name take none.
static __always_inline __u64 hash_name(struct thread *thread, __u64 length)
{
	struct hashing hashing = { thread, config.seed + length, 0, length };

#pragma unroll
	for (int i = 0; i < INLINE_WORDS; i++) {
		if (hash_word(&hashing, i))
			return hashing.hash;
	}
	return hash_rest(thread, hashing.hash, INLINE_WORDS * 8, length - INLINE_WORDS * 8);
}

// Copies one byte more than the limit, which shows that a name was cut. A negative `length` means
// that the text ends with a zero byte. Returns the length, or less than 0 if it cannot be read.
static __always_inline long copy_text(char *to, __u64 address, __s64 length)
{
	if (!address)
		length = 0;
	if (length < 0)
		return bpf_probe_read_user_str(to, NAME_LIMIT + 2, (const void *)address) - 1;

	__u64 size = length;

	opaque(size);
	if (size > NAME_LIMIT + 1)
		size = NAME_LIMIT + 1;
	to[size] = 0;
	return bpf_probe_read_user(to, size, (const void *)address) ? -1 : (long)size;
}

// Copies a name from the process, and returns its key.
__noinline __u64 read_name(struct thread *thread, __u64 class, __s64 class_length, __u64 method,
			   __s64 method_length)
{
	if (!thread)
		return 0;

	__u64 first = copy_text(thread->text, class, class_length);
	bool is_unreadable = false;

	opaque(first);
	if (first > NAME_LIMIT + 1) {
		is_unreadable = !config.class_may_be_constant;
		thread->text[0] = 0;
		first = 0;
	}

	char *rest = thread->text + first + 1;
	__u64 second = copy_text(rest, method, method_length);

	if (second > NAME_LIMIT + 1) {
		is_unreadable = true;
		rest[0] = '?';
		rest[1] = 0;
		second = 1;
	}
	if (is_unreadable)
		fall_short(SHORT_UNREADABLE, 1);
	thread->class_length = first;
	thread->method_length = second;
	return hash_name(thread, first + 1 + second) | KEY_NAME;
}

static __always_inline bool has_prefix(struct thread *thread, __u64 start, __u64 length,
				       const volatile struct prefix *prefix)
{
	return !prefix->length ||
	       (length >= prefix->length && hash_rest(thread, config.seed + prefix->length, start,
						      prefix->length) == prefix->hash);
}

static __always_inline bool is_selected(struct thread *thread)
{
	return has_prefix(thread, 0, thread->class_length, &config.class_prefix) &&
	       has_prefix(thread, thread->class_length + 1, thread->method_length,
			  &config.method_prefix);
}

// Linux 6.1 does not let a global function's argument be a map's value, so this finds the thread
// anew.
static __always_inline bool store_name(__u64 key)
{
	struct thread *thread = known_thread();

	if (!thread)
		return false;

	__u64 length = thread->class_length + 1ULL + thread->method_length;

	for (__u64 i = 0; i < NAME_PIECES && i * PIECE_SIZE < length; i++) {
		struct piece_key piece_key = { key, i };

		// Another thread may be storing the same name.
		if (bpf_map_update_elem(&pieces, &piece_key, thread->text + i * PIECE_SIZE,
					BPF_NOEXIST) &&
		    !bpf_map_lookup_elem(&pieces, &piece_key))
			return false;
	}
	return true;
}

// Makes sure that the name just read has a row, if there is room. Returns whether -M and -C
// select it. The text is stored first, so whoever finds the row finds the name.
__noinline int admit_name(struct thread *thread, __u64 key)
{
	const struct row *known = bpf_map_lookup_elem(&rows, &key);

	if (known || !thread)
		return known && known->is_selected;

	struct row row = { .class_length = thread->class_length,
			   .method_length = thread->method_length,
			   .is_selected = is_selected(thread) };

	if (!row.is_selected || store_name(key))
		bpf_map_update_elem(&rows, &key, &row, BPF_NOEXIST);
	return row.is_selected;
}

static __always_inline int add_to(struct row *row, __u64 sum)
{
	if (sum)
		__sync_fetch_and_add(&row->sum, sum);
	__sync_fetch_and_add(&row->count, 1);
	return 0;
}

__noinline int add_to_row(__u64 key, __u64 sum)
{
	struct row *row = bpf_map_lookup_elem(&rows, &key);

	if (!row && !(key & KEY_NAME)) {
		struct row empty = {};

		bpf_map_update_elem(&rows, &key, &empty, BPF_NOEXIST);
		row = bpf_map_lookup_elem(&rows, &key);
	}
	if (!row) {
		fall_short(SHORT_NO_ROW, 1);
		fall_short(SHORT_NO_ROW_SUM, sum);
		return 0;
	}
	return add_to(row, sum);
}

// For the name just read. One lookup serves a name that is known.
static __always_inline int count_name(struct thread *thread, __u64 key, __u64 sum)
{
	struct row *row = bpf_map_lookup_elem(&rows, &key);

	if (row)
		return add_to(row, sum);
	admit_name(thread, key);
	return add_to_row(key, sum);
}
