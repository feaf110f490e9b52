// Calls with every kind of C argument and result. Each call prints the line that replay must show.
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "expect.h"

enum color { RED, GREEN = 5, BLUE, BLACK = -1 };
enum permission { READ = 1, WRITE = 2, EXECUTE = 4, STICKY = 1U << 31 };
typedef enum { OFF, ON } power;

struct point {
	int x, y, z;
};
typedef struct {
	double length;
	int id;
} mixed;
struct floats {
	float a, b, c;
};
struct big {
	long numbers[3];
	const char *label;
};
struct bits {
	unsigned low : 3;
	int middle : 7;
	bool flag : 1;
	uint64_t wide : 40;
};
struct __attribute__((packed)) packed {
	char tag;
	int number;
};
struct nested {
	struct point corner;
	char name[8];
	short grid[2][2];
	union {
		int whole;
		unsigned char bytes[4];
	};
	int many[20];
};
struct word {
	char text[12];
};
struct wrapped {
	long double inside;
};

int table[8];

TRACED long many(long a, long b, long c, long d, long e, long f, long g, const char *h)
{
	USE(a, b, c, d, e, f, h);
	return g;
}

TRACED short narrow(char c, unsigned char u, short s, unsigned w, bool b, uint64_t big)
{
	USE(c, u, w, b, big);
	return s;
}

TRACED float reals(float a, int i, double b, long double c, double d)
{
	USE(i, b, c, d);
	return a;
}

TRACED double nine(double a, double b, double c, double d, double e, double f, double g, double h,
		   double i)
{
	USE(a, b, c, d, e, f, g, h);
	return i;
}

TRACED long double extended(int before, long double value)
{
	USE(before);
	return value;
}

TRACED enum color choose(enum color color, enum permission permission, power state)
{
	USE(permission, state);
	return color;
}

TRACED const char *text(const char *string)
{
	return string;
}

TRACED void *point_at(const char *(*function)(const char *), int *data, void *none)
{
	USE(function, none);
	return data;
}

// The second struct does not fit in the registers that are left, and the number after it does.
TRACED struct point spill(struct point a, long b, long c, long d, struct point e, int f)
{
	USE(a, b, c, d, f);
	return e;
}

TRACED mixed mix(struct floats a, mixed b, struct word c)
{
	USE(a, c);
	return b;
}

TRACED struct big copy(int before, struct big big, int after)
{
	USE(before, after);
	return big;
}

TRACED struct bits fields(struct packed packed, struct bits bits)
{
	USE(packed);
	return bits;
}

TRACED void nest(struct nested nested)
{
	USE(nested);
}

TRACED struct wrapped odd(double complex z, unsigned __int128 wide, struct wrapped wrapped)
{
	USE(z, wide);
	return wrapped;
}

int main(void)
{
	EXPECT(many(1, -2, 3, 4, 5, 6, INT64_MIN, "eighth"),
	       "many(1, -2, 3, 4, 5, 6, -9223372036854775808, \"eighth\") = -9223372036854775808;");
	EXPECT(narrow('\n', 200, -3, 4000000000U, true, UINT64_MAX),
	       "narrow('\\n', 200, -3, 4000000000, true, 18446744073709551615) = -3;");
	EXPECT(reals(1.5F, 7, -2.25, 3.125L, 1e-9),
	       "reals(1.500000, 7, -2.250000, 3.125000, 1.000000e-09) = 1.500000;");
	EXPECT(nine(1, 2, 3, 4, 5, 6, 7, 8, 9),
	       "nine(1.000000, 2.000000, 3.000000, 4.000000, 5.000000, 6.000000, 7.000000, "
	       "8.000000, 9.000000) = 9.000000;");
	EXPECT(extended(1, -0.5L), "extended(1, -0.500000) = -0.500000;");
	EXPECT(choose(BLACK, READ | EXECUTE | STICKY, ON),
	       "choose(BLACK, STICKY|EXECUTE|READ, ON) = BLACK;");
	EXPECT(choose(7, 8 | WRITE, OFF), "choose(7, WRITE+0x8, OFF) = 7;");
	EXPECT(text("a \"b\"\t\033[0m \xff é"),
	       "text(\"a \\\"b\\\"\\t\\x1b[0m \\xff é\") = \"a \\\"b\\\"\\t\\x1b[0m \\xff é\";");
	EXPECT(text(NULL), "text(NULL) = NULL;");
	EXPECT(point_at(text, &table[2], NULL), "point_at(&text, &table+0x8, 0) = &table+0x8;");
	EXPECT(spill((struct point){ 1, 2, 3 }, 4, 5, 6, (struct point){ 7, -8, 9 }, 10),
	       "spill(point{x = 1, y = 2, z = 3}, 4, 5, 6, point{x = 7, y = -8, z = 9}, 10) = "
	       "point{x = 7, y = -8, z = 9};");
	EXPECT(mix((struct floats){ 1, 2, 3 }, (mixed){ 0.5, 4 }, (struct word){ "eleven long" }),
	       "mix(floats{a = 1.000000, b = 2.000000, c = 3.000000}, mixed{length = 0.500000, "
	       "id = 4}, word{text = \"eleven long\"}) = mixed{length = 0.500000, id = 4};");
	EXPECT(copy(1, (struct big){ { 2, 3, 4 }, "five" }, 6),
	       "copy(1, big{numbers = {2, 3, 4}, label = \"five\"}, 6) = "
	       "big{numbers = {2, 3, 4}, label = \"five\"};");
	EXPECT(fields((struct packed){ 'p', 77 }, (struct bits){ 5, -9, true, 1ULL << 39 }),
	       "fields(packed{tag = 'p', number = 77}, bits{low = 5, middle = -9, flag = true, "
	       "wide = 549755813888}) = bits{low = 5, middle = -9, flag = true, "
	       "wide = 549755813888};");
	EXPECT(nest((struct nested){ { 1, 2, 3 }, "name", { { 4, 5 }, { 6, 7 } }, { 258 }, { 9 } }),
	       "nest(nested{corner = point{x = 1, y = 2, z = 3}, name = \"name\", "
	       "grid = {{4, 5}, {6, 7}}, {whole = 258, bytes = {2, 1, 0, 0}}, "
	       "many = {9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, ...}});");
	EXPECT(odd(1 + 2 * I, (unsigned __int128)3 << 64 | 4, (struct wrapped){ 5 }),
	       "odd({1.000000, 2.000000}, {0x4, 0x3}, wrapped{inside = 5.000000}) = "
	       "wrapped{inside = 5.000000};");
	return 0;
}
