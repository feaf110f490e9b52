// How alignment moves an argument under the AAPCS64. Each call prints the line that replay must show.
#include "../values/expect.h"

#define ALIGNED __attribute__((aligned(16)))

struct ALIGNED full {
	float a, b, c, d;
};
struct ALIGNED padded {
	float a, b, c;
};
struct gapped {
	float a;
	_Alignas(8) float b;
};
struct ALIGNED whole {
	long a, b;
};
struct member {
	_Alignas(16) long a;
	long b;
};
struct outer {
	struct whole inner;
};

TRACED struct full in_vectors(int first, struct full full, double after)
{
	return full;
}

TRACED float padded_at_end(int first, struct padded padded, double after)
{
	return padded.c;
}

TRACED float padded_within(int first, struct gapped gapped, double after)
{
	return gapped.b;
}

// Only the alignment of its members makes a struct begin at an even register.
TRACED long from_odd(int first, struct whole whole, long after)
{
	return whole.b;
}

TRACED long from_even(int first, struct member member, long after)
{
	return member.b;
}

TRACED long from_even_too(int first, struct outer outer, long after)
{
	return outer.inner.b;
}

int main(void)
{
	EXPECT(in_vectors(1, (struct full){ 2, 3, 4, 5 }, 6),
	       "in_vectors(1, full{a = 2.000000, b = 3.000000, c = 4.000000, d = 5.000000}, "
	       "6.000000) = full{a = 2.000000, b = 3.000000, c = 4.000000, d = 5.000000};");
	EXPECT(padded_at_end(1, (struct padded){ 2, 3, 4 }, 5),
	       "padded_at_end(1, padded{a = 2.000000, b = 3.000000, c = 4.000000}, 5.000000) = "
	       "4.000000;");
	EXPECT(padded_within(1, (struct gapped){ 2, 3 }, 4),
	       "padded_within(1, gapped{a = 2.000000, b = 3.000000}, 4.000000) = 3.000000;");
	EXPECT(from_odd(1, (struct whole){ 2, 3 }, 4), "from_odd(1, whole{a = 2, b = 3}, 4) = 3;");
	EXPECT(from_even(1, (struct member){ 2, 3 }, 4),
	       "from_even(1, member{a = 2, b = 3}, 4) = 3;");
	EXPECT(from_even_too(1, (struct outer){ 2, 3 }, 4),
	       "from_even_too(1, outer{inner = whole{a = 2, b = 3}}, 4) = 3;");
	return 0;
}
