// One switch to a ucontext, and back.
#include <ucontext.h>

static ucontext_t home, away;
static char stack[1 << 18];

void chore(void)
{
}

void visit(void)
{
	chore();
	swapcontext(&away, &home);
}

int main(void)
{
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&away, visit, 0);
	return swapcontext(&home, &away);
}
