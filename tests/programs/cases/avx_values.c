// expect: main>blend=60000 main>fold=60000
// 256-bit arguments and results must survive every hook, buffer changes included.
#include "../guest/sample.h"

#include <immintrin.h>

TRACED __m256d blend(__m256d a, __m256d b)
{
	return a + b * 2;
}

TRACED double fold(__m256d v)
{
	return v[0] + v[1] + v[2] + v[3];
}

int main(void)
{
	long bad = 0;
	double sum = 0;
	for (int i = 0; i < 60000; i++) {
		double r = fold(blend(_mm256_set1_pd(i), _mm256_set_pd(1, 2, 3, 4)));
		bad += r != 4.0 * i + 20;
		sum += r;
	}
	printf("checksum %.0f bad=%ld\n", sum, bad);
	return 0;
}
