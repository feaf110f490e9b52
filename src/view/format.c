#include "view/format.h"

#include <stdio.h>

#include "base/units.h"

// Two digits at a time, from the right. An export is mostly long numbers.
char *format_decimal(char *at, uint64_t value, size_t width)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	static const uint64_t powers[] = { 0,	 1e1,  1e2,  1e3,  1e4,	 1e5,  1e6,
					   1e7,	 1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
					   1e14, 1e15, 1e16, 1e17, 1e18, 1e19 };
	// 1233 / 4096 is just over log10(2).
	size_t guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
	size_t count = guess + (value >= powers[guess]);

	for (; width > count; width--)
		*at++ = ' ';

	char *digit = at + count;

	for (; value >= 10; value /= 100)
		digit = memcpy(digit - 2, pairs + 2 * (value % 100), 2);
	if (digit > at)
		*at = (char)('0' + value);
	return at + count;
}

// Each unit is shown with thousandths. uftrace puts seconds after the point of minutes, and so
// prints 90 s as 1.030 m; that reads as the wrong number.
char *format_duration(char *at, uint64_t nanoseconds, bool color)
{
	static const struct {
		uint64_t thousandth;
		char plain[4];
		const char *colored;
	} units[] = {
		{ 1, " us", " us" },
		{ NS_PER_US, " ms", " " STYLE_GREEN "ms" STYLE_RESET },
		{ NS_PER_MS, "  s", " \033[33m s" STYLE_RESET },
		{ 60 * NS_PER_MS, "  m", " " STYLE_RED " m" STYLE_RESET },
		{ 3600 * NS_PER_MS, "  h", " " STYLE_RED " h" STYLE_RESET },
	};
	uint64_t value = nanoseconds;
	size_t unit = 0;

	while (unlikely(value >= 1000000) && unit + 1 < ARRAY_SIZE(units))
		value = nanoseconds / units[++unit].thousandth;
	if (likely(value < 10000)) {
		at = put_literal(at, "  ");
		*at++ = (char)('0' + value / 1000);
	} else {
		at = format_decimal(at, value / 1000, 3);
	}
	*at++ = '.';
	at = format_three_digits(at, value % 1000);
	if (unlikely(color))
		return mempcpy(at, units[unit].colored, strlen(units[unit].colored));
	return mempcpy(at, units[unit].plain, 3);
}

char *format_nonzero_duration(char *at, uint64_t nanoseconds, bool color)
{
	return nanoseconds ? format_duration(at, nanoseconds, color) :
			     (char *)memset(at, ' ', DURATION_WIDTH) + DURATION_WIDTH;
}

const char *duration_text(char *room, uint64_t nanoseconds)
{
	*format_duration(room, nanoseconds, false) = 0;
	return room + strspn(room, " ");
}

char *format_timestamp(char *at, uint64_t nanoseconds)
{
	unsigned fraction = nanoseconds % NS_PER_SECOND;

	at = format_decimal(at, nanoseconds / NS_PER_SECOND, TIMESTAMP_WIDTH - 10);
	*at++ = '.';
	at = format_three_digits(at, fraction / 1000000);
	at = format_three_digits(at, fraction / 1000 % 1000);
	return format_three_digits(at, fraction % 1000);
}

char *format_change(char *at, uint64_t base, uint64_t other, int width)
{
	double percent = 100 * (double)(other > base ? other - base : base - other) / (double)base;
	char sign = other < base ? '-' : '+';

	for (int decimals = 2; decimals >= 0; decimals--) {
		int length = sprintf(at, "%c%.*f%%", sign, decimals, percent);

		if (length <= width)
			return at + length;
	}
	return at + sprintf(at, "%c%.0e%%", sign, percent);
}

const char *style_of_change(uint64_t base, uint64_t other)
{
	double percent = base ? 100 * ((double)other - (double)base) / (double)base : 100;

	if (percent > 3)
		return percent > 30 ? STYLE_RED : "\033[35m";
	if (percent < -3)
		return percent < -30 ? "\033[94m" : "\033[36m";
	return "";
}
