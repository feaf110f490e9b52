// The program behind the trace `values`. It was built with -g -pg, and recorded with:
// --no-libcall -a -A 'describe@arg1/*' -W var:stock -T restock@read=page-fault
#include <stdbool.h>

enum handling { FRAGILE = 1, HEAVY = 2 };

struct item {
	int id;
	const char *name;
	float weights[2];
};

struct size {
	unsigned short width, height;
};

int stock;

bool restock(long count, char shelf, enum handling handling)
{
	stock += (int)count;
	return shelf && handling;
}

const char *describe(const struct item *item, const char *prefix, bool (*action)())
{
	action(-3L, 'b', FRAGILE | HEAVY);
	return prefix ? prefix : item->name;
}

struct size measure(struct size size, long double scale)
{
	return (struct size){ size.height * scale, size.width };
}

int main(void)
{
	describe(&(struct item){ 7, "bolt", { 0.5F, 2 } }, 0, (bool (*)())restock);
	return measure((struct size){ 2, 4 }, 1.5L).width - 6;
}
