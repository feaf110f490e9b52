// Recording this costs only the tracer's start and finish.
int main(void)
{
}
