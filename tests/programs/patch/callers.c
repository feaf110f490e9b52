// Says whether a function two frames down finds the real return address of its caller.
#include <stdio.h>

int main(void);

static char *look_up(void)
{
	return ((char ***)__builtin_frame_address(0))[0][1];
}

static int check(void)
{
	return (unsigned long)(look_up() - (char *)main) < 100;
}

int main(void)
{
	printf("%d\n", check());
	return 0;
}
