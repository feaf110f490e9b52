// Calls whose times spread over several orders of magnitude, and recursion of two kinds.
// With an argument: only calls that are padded with work, inside and out.
#define SPIN(turns) for (volatile unsigned left = (turns); left; left--)

void errand(unsigned turns)
{
	SPIN(turns);
}

void descend(int levels)
{
	errand(100);
	if (levels)
		descend(levels - 1);
}

void tock(int levels);

void tick(int levels)
{
	if (levels)
		tock(levels - 1);
}

void tock(int levels)
{
	tick(levels);
}

int main(int count, char **arguments)
{
	if (count > 1) {
		for (int i = 0; i < 100; i++) {
			SPIN(100000);
			errand(100000);
		}
		SPIN(100000);
		return 0;
	}
	for (unsigned i = 0; i < 3000; i++)
		errand(i % 97 << i % 11);
	descend(3000);
	descend(2);
	tick(10);
	return 0;
}
