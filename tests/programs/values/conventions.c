// Functions whose arguments are not where their types suggest.
#define APART __attribute__((noinline))

volatile double sink;

// clang-format off
APART void old_style(letter, real, number) char letter; float real; int number;
{
	sink = letter + real + number;
}
// clang-format on

APART __attribute__((ms_abi)) void foreign(int first, int second)
{
	sink = first + second;
}

int main(void)
{
	old_style('a', 2.5, 3);
	foreign(11, 12);
	return 0;
}
