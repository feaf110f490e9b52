// Ends with the status that its argument gives, or if that is negative by that signal.
#include <signal.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
	int status = atoi(arguments[1]);

	return status < 0 ? raise(-status) : status;
}
