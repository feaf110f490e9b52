// Loses 100 bytes in forget(), 24 in grow(), and none in tidy(). Then passes some values around.
#include <stdlib.h>

struct pair {
	int a, b;
};

void *volatile kept;

void forget(void)
{
	kept = malloc(40);
	kept = calloc(6, 10);
}

void grow(void)
{
	kept = malloc(8);
	kept = realloc(kept, 24);
}

void tidy(void)
{
	kept = malloc(1000);
	free(kept);
}

int mix(int number, const char *text, char letter, double real, struct pair pair)
{
	return -7;
}

int main(void)
{
	forget();
	grow();
	tidy();
	mix(-3, "hi\xff", 'x', 1.5, (struct pair){ 1, 2 });
	mix(4, NULL, 'y', 0.25, (struct pair){ 3, 4 });
	return 0;
}
