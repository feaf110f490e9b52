// Calls into a library that it is linked with, and into one that it opens twice.
#include <dlfcn.h>
#include <stdio.h>

int part_entry(int number);

__attribute__((noipa)) int own_function(int number)
{
	return part_entry(number) + 1;
}

int main(int count, char **arguments)
{
	int sum = own_function(1);

	for (int round = 0; round < 2; round++) {
		void *plugin = dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND);
		int (*entry)(int) = dlsym(plugin, "plugin_entry");

		sum += entry(round);
		dlclose(plugin);
	}
	printf("%d\n", sum);
	return 0;
}
