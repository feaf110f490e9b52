// expect: library_start=1 main>library_entry=4 library_entry>inner_a=4 library_end=1
#include "sample.h"

int library_entry(int value);

int main(void)
{
	for (int i = 0; i < 4; i++)
		printf("%d\n", library_entry(i));
}
