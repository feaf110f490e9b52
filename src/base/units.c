#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "nsec", 1 },
	{ "us", NS_PER_US },
	{ "usec", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "msec", NS_PER_MS },
	{ "s", NS_PER_SECOND },
	{ "sec", NS_PER_SECOND },
	{ "m", 60 * NS_PER_SECOND },
	{ "min", 60 * NS_PER_SECOND },
	{},
};

static const struct unit size_units[] = {
	{ "b", 1 },	   { "k", 1 << 10 }, { "kb", 1 << 10 }, { "m", 1 << 20 },
	{ "mb", 1 << 20 }, { "g", 1 << 30 }, { "gb", 1 << 30 }, {},
};

// Integers only: a double would lose the nanoseconds of a timestamp.
static bool parse_scaled(const char *text, const struct unit *units, uint64_t scale, uint64_t *ret)
{
	unsigned __int128 digits = 0, divisor = 1;
	unsigned count = 0;
	bool fraction = false;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		if (++count > 26)
			return false;
		digits = digits * 10 + (*text - '0');
		divisor *= fraction ? 10 : 1;
	}
	if (*text) {
		text += *text == ' ';
		while (units->name && strcasecmp(units->name, text) != 0)
			units++;
		scale = units->scale;
	}
	if (!count || !scale || digits * scale / divisor > INT64_MAX)
		return false;
	*ret = digits * scale / divisor;
	return true;
}

struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *ret)
{
	if (text[strspn(text, "0123456789")] || !parse_scaled(text, size_units, 1, ret) ||
	    *ret < least || *ret > most)
		return error_hint(error_usage("'%s' is not valid here", text),
				  "give a whole number from %" PRIu64 " to %" PRIu64, least, most);
	return NULL;
}

struct error *parse_size(const char *text, uint64_t *ret)
{
	if (!parse_scaled(text, size_units, 1, ret))
		return error_hint(error_usage("'%s' is not a size", text),
				  "give a number of bytes, with k, M or G if you like: 128k");
	return NULL;
}

struct error *parse_time(const char *text, uint64_t default_unit, uint64_t *ret)
{
	if (!parse_scaled(text, time_units, default_unit, ret))
		return error_hint(error_usage("'%s' is not a time", text),
				  "give a number and a unit (ns, us, ms, s or m), such as 1.5ms");
	return NULL;
}

uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
