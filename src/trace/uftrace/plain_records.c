#include "trace/uftrace/plain_records.h"

#include "trace/note.h"
#include "trace/pen.h"

enum { STEPS_WITH_VALUES = 3, PREFETCH_BYTES = 2048 };

enum payloads { HAS_NO_PAYLOADS, TAKES_PAYLOADS, SKIPS_PAYLOADS };

// What the loop may look at: a record, the most integers, and the next record.
enum { REACH = 2 * RECORD_BYTES + PLAIN_INTEGERS * sizeof(uint64_t) };

_Static_assert((PLAIN_INTEGERS + 1) * NUMBER_MAX_BYTES <= PEN_NOTE_BYTES, "a note fits the pen");

static inline uint64_t word_at(const uint8_t *at, bool is_big_endian)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return is_big_endian ? __builtin_bswap64(word) : word;
}

// NULL unless it has been worked out. To be taken, it has to have only integers.
static inline const struct payload_layout *plain_layout(const struct uftrace_specs *specs,
							uint32_t function, bool is_exit, bool skips)
{
	const struct spec_side *side = &specs->sides[is_exit];
	const struct payload_layout *layout =
		function < side->layouts.count ? &side->layouts.items[function] : NULL;

	return layout && (likely(layout->plain_size) || (skips && layout->items.count)) ? layout :
											  NULL;
}

bool plain_record_is_next(const struct record_reader *reader)
{
	if (bytes_left(&reader->window) < REACH)
		return false;

	uint64_t word = record_at(reader->source->directory, reader->window.at).word;
	uint64_t address = word >> UFTRACE_ADDRESS_SHIFT;
	const struct cached_address *cached = address_cache_entry(&reader->source->cache, address);

	return cached->key == address + 1 && cached->function < PEN_FUNCTIONS &&
	       (!(word & UFTRACE_HAS_PAYLOAD) ||
		plain_layout(reader->source->specs, cached->function, word & UFTRACE_EXIT,
			     reader->source->directory->skips_values));
}

// In little-endian data.
static inline void put_integers(struct pen *pen, uint64_t time, const struct payload_layout *layout,
				const uint8_t *at)
{
	uint8_t *out =
		encode_number(pen_begin_values(pen, time), note_head(NOTE_VALUES, layout->type));
	const struct payload_item *item = layout->items.items, *end = item + layout->items.count;

	for (; item < end; at += uftrace_padded(item++->size, 4)) {
		unsigned unused = 64 - 8 * item->value_size;
		uint64_t bits = word_at(at, false) << unused;

		out = encode_number(out, item->is_signed ? fold_sign((int64_t)bits >> unused) :
							   bits >> unused);
	}
	pen_end_values(pen, out);
}

// Of the payload of the record at `at`, with its padding. 0 unless the window has a record after it.
static inline size_t size_to_skip(const struct record_reader *reader,
				  const struct payload_layout *layout, const uint8_t *at)
{
	size_t room =
		MIN((size_t)(reader->window.end - at - 2 * RECORD_BYTES) & ~7UL, LONGEST_PAYLOAD);
	size_t size = payload_size(reader->source->directory, layout, at + RECORD_BYTES, room);

	return size == SIZE_MAX ? 0 : uftrace_padded(size, 8);
}

static _inlined_ const uint8_t *take(const struct record_reader *reader, struct pen *lent,
				     size_t steps, size_t depth, uint64_t until,
				     uint32_t *functions, bool is_big_endian,
				     enum payloads payloads)
{
	struct address_cache *cache = &reader->source->cache;
	const uint8_t *at = reader->window.at;
	const uint8_t *last =
		at + MIN(bytes_left(&reader->window) - REACH,
			 (steps / (payloads == TAKES_PAYLOADS ? STEPS_WITH_VALUES : 1) - 1) *
				 RECORD_BYTES);
	struct pen pen = *lent;

	for (; at <= last; at += RECORD_BYTES) {
		uint64_t time = word_at(at, is_big_endian), word = word_at(at + 8, is_big_endian);
		uint64_t address = word >> UFTRACE_ADDRESS_SHIFT;
		const struct cached_address *cached = address_cache_entry(cache, address);
		uint32_t function = cached->function;
		bool is_exit = word & UFTRACE_EXIT;
		uint16_t head = payloads ? word & ~UFTRACE_HAS_PAYLOAD : word;

		// The processor's own prefetching stops at the end of each page.
		__builtin_prefetch(at + PREFETCH_BYTES);
		if (unlikely(cached->key != address + 1 || time - pen.time > until - pen.time))
			break;
		if (is_exit ? unlikely(head != (uint16_t)uftrace_word(UFTRACE_EXIT, depth - 1, 0) ||
				       !depth || functions[depth - 1] != function) :
			      unlikely(head != (uint16_t)uftrace_word(UFTRACE_ENTRY, depth, 0) ||
				       function >= PEN_FUNCTIONS))
			break;
		if (payloads && (word & UFTRACE_HAS_PAYLOAD)) {
			const struct payload_layout *layout =
				plain_layout(reader->source->specs, function, is_exit,
					     payloads == SKIPS_PAYLOADS);
			size_t size = !layout ? 0 :
				      likely(layout->plain_size) || payloads != SKIPS_PAYLOADS ?
						layout->plain_size :
						size_to_skip(reader, layout, at);

			if (!size ||
			    (at[RECORD_BYTES + size + 8] & UFTRACE_MARK_MASK) != UFTRACE_MARK)
				break;
			if (payloads == TAKES_PAYLOADS)
				put_integers(&pen, time, layout, at + RECORD_BYTES);
			at += size;
		}
		pen_advance(&pen, time);
		if (!is_exit)
			pen_enter(&pen, functions[depth++] = function);
		else if (likely(--depth))
			pen_exit(&pen);
		else
			pen_exit_outermost(&pen);
	}
	*lent = pen;
	return at;
}

bool plain_records_take(struct record_reader *reader, struct stream_writer *stream, uint64_t until,
			uint32_t *functions)
{
	const struct uftrace_directory *directory = reader->source->directory;
	struct pen pen;
	size_t steps = trace_writer_lend_pen(directory->writer, stream, PLAIN_RUN, &pen);
	size_t depth = stream->stack.count;
	const uint8_t *start = reader->window.at;

	if (steps < STEPS_WITH_VALUES || pen.time > until)
		return false;
	if (directory->is_big_endian)
		reader->window.at =
			take(reader, &pen, steps, depth, until, functions, true, HAS_NO_PAYLOADS);
	else if (!(directory->features & (UFTRACE_ARGUMENTS | UFTRACE_RESULTS)))
		reader->window.at =
			take(reader, &pen, steps, depth, until, functions, false, HAS_NO_PAYLOADS);
	else if (directory->skips_values)
		reader->window.at =
			take(reader, &pen, steps, depth, until, functions, false, SKIPS_PAYLOADS);
	else
		reader->window.at =
			take(reader, &pen, steps, depth, until, functions, false, TAKES_PAYLOADS);
	trace_writer_return_pen(directory->writer, pen);
	reader->time = MAX(reader->time, pen.time);
	return reader->window.at != start;
}
