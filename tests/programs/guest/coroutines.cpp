#include "scenario.h"

#include <coroutine>
#include <pthread.h>

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			throw;
		}
	};
	std::coroutine_handle<> handle;
};

struct Transfer : std::suspend_always {
	std::coroutine_handle<> *to;
	std::coroutine_handle<> await_suspend(std::coroutine_handle<>)
	{
		return *to;
	}
};

TRACED void emit(int value)
{
	printf("%d\n", value);
}

TRACED void fail(void)
{
	throw 5;
}

TRACED void *advance(void *task)
{
	static_cast<Task *>(task)->handle.resume();
	return nullptr;
}

static Task count_up(int limit)
{
	for (int i = 0; i < limit; i++) {
		emit(i);
		co_await std::suspend_always{};
	}
	fail();
}

// expect: generator>advance=11 advance>emit=10 generator>emit=1 advance>fail=1
SCENARIO(generator)
{
	Task task = count_up(10);

	try {
		for (;;)
			advance(&task);
	} catch (int value) {
		emit(value);
	}
}

// expect: >advance=10 advance>emit=10
SCENARIO(resumed_by_threads)
{
	Task task = count_up(10);

	for (int i = 0; i < 10; i++) {
		pthread_t thread;

		pthread_create(&thread, nullptr, advance, &task);
		pthread_join(thread, nullptr);
	}
}

static Task volley(std::coroutine_handle<> *other)
{
	for (int i = 0; i < 100; i++) {
		emit(i);
		co_await Transfer{ {}, other };
	}
}

// expect: symmetric_transfer>advance=1 advance>emit=200 symmetric_transfer>emit=1
SCENARIO(symmetric_transfer)
{
	Task first, second;

	first = volley(&second.handle);
	second = volley(&first.handle);
	advance(&first);
	emit(0);
	STAY();
}
