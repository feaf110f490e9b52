// Optimised, these static functions lose or change arguments.
#define KEPT __attribute__((noinline)) static

struct pair {
	long unused, used;
};

volatile long sink;

KEPT long with_constant(long constant, long varying)
{
	sink = constant * varying;
	return sink + 1;
}

KEPT long with_unused(long unused, long first, long second)
{
	sink = first - second;
	return sink;
}

KEPT long with_member(const struct pair *pair, long after)
{
	sink = pair->used + after;
	return sink;
}

int main(int count, char **arguments)
{
	struct pair pair = { count, count + 1 };

	for (long i = count; i <= count + 1; i++)
		sink = with_constant(7, i + 10) + with_unused(i, i + 20, i + 30) +
		       with_member(&pair, i + 40);
	return 0;
}
