// A small, fixed call tree with library calls. The first argument is the number of trees.
#include <stdlib.h>
#include <unistd.h>

void pick(void)
{
	getppid();
}

void branch(void)
{
	pick();
	pick();
}

void water(void)
{
}

void tree(void)
{
	water();
	branch();
}

void rest(void)
{
	usleep(2000);
}

int main(int count, char **arguments)
{
	for (int trees = count > 1 ? atoi(arguments[1]) : 2; trees > 0; trees--)
		tree();
	if (count <= 2)
		rest();
	return 0;
}
