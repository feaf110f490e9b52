// A library whose functions are named after PART: part_entry, part_inner and so on.
#define JOIN(a, b) a##_##b
#define NAMED(part, name) JOIN(part, name)

static int seed;

__attribute__((noipa)) static int NAMED(PART, inner)(int number)
{
	return number * 31 + seed;
}

__attribute__((constructor)) static void NAMED(PART, start)(void)
{
	seed = NAMED(PART, inner)(2);
}

int NAMED(PART, entry)(int number)
{
	return NAMED(PART, inner)(number) + NAMED(PART, inner)(number + 1);
}
