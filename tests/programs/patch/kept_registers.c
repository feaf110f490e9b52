// With -fipa-ra, gcc keeps values across a call in every register that it knows the callee spares.
#include <stdio.h>

volatile long inputs[14] = { 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43 };

__attribute__((noinline)) static long twice(long number)
{
	return number * 2 + inputs[0];
}

__attribute__((noinline)) static long crowded(void)
{
	long a = inputs[0], b = inputs[1], c = inputs[2], d = inputs[3], e = inputs[4];
	long f = inputs[5], g = inputs[6], h = inputs[7], i = inputs[8], j = inputs[9];
	long k = inputs[10], l = inputs[11], m = inputs[12];
	long x = twice(inputs[13]);

	return (((((((((((x * a + b) * x + c) * x + d) * x + e) ^ f) * 3 + g) ^ h) * 5 + i) ^ j) *
			 7 +
		 k) ^
		l) * 9 +
	       m;
}

int main(void)
{
	long sum = 0;

	// Enough calls to fill several chunks, so that some take the slow paths.
	for (int round = 0; round < 50000; round++)
		sum ^= crowded() + round;
	printf("%ld\n", sum);
	return 0;
}
