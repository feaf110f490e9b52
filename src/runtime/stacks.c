// One rule keeps the program safe: a frame is reused only after its function has returned
// through it, or long after it was abandoned. A guess about which stack a call is on can
// therefore spoil the nesting of the trace, but never a return address.
//
// A thread's own calls stay open while it runs on a fiber. A fiber's calls are suspended when the
// thread leaves it, and logged again by whichever thread resumes it, so that each stream stands
// alone.
#include "runtime/stacks.h"

#include "runtime/events.h"
#include "runtime/process.h"
#include "runtime/stacks_inside.h"

enum { FRAMES_AT_ONCE = 16 };

static struct frame *free_frames;
static struct stack *free_stacks;
struct stack *parked_stacks[PARKED_BUCKETS];
// How many abandoned frames a thread keeps. Fibers that take turns on one stack are presumed to
// have ended until the first of them is resumed, so that limit is how many of their calls can wait.
static uint32_t
	quarantine_limits[ENDING_COUNT] = { [ENDING_SEEN] = 1024, [ENDING_PRESUMED] = 1 << 16 };

static void add_spare_frames(struct frame *last)
{
	for (int i = 0; i < FRAMES_AT_ONCE; i++) {
		struct frame *frame = free_frames ?: process_allocate(sizeof(*frame));

		if (!frame)
			return;
		free_frames = frame->next;
		frame->next = NULL;
		frame->previous = last;
		last->next = frame;
		last = frame;
	}
}

static void init_root(struct stack *stack, uintptr_t slot)
{
	stack->root.flags = FRAME_ROOT;
	stack->root.slot = slot;
	stack->root.scope = process.settings.outermost;
	stack->top = &stack->root;
}

struct stack *stack_create(uintptr_t slot)
{
	struct stack *stack = free_stacks ?: process_allocate(sizeof(*stack));

	if (!stack)
		return NULL;
	free_stacks = stack->link;
	*stack = (struct stack){ .state = STACK_RUNNING };
	init_root(stack, slot);
	return stack;
}

static void free_stack(struct stack *stack)
{
	for (struct frame *frame = stack->root.next, *next; frame; frame = next) {
		next = frame->next;
		frame->next = free_frames;
		free_frames = frame;
	}
	stack->link = free_stacks;
	free_stacks = stack;
}

static struct stack **named_bucket(uintptr_t name)
{
	return &parked_stacks[hash_address(name) % PARKED_BUCKETS];
}

static struct stack **bucket_of(const struct stack *stack)
{
	return stack->name ? named_bucket(stack->name) : parked_bucket(stack->top->slot);
}

// Takes the thread off the stack that it is on, and back to its own.
static void park(struct thread *thread)
{
	struct stack *stack = thread->stack;

	stack->top = thread->top;
	thread->stack = &thread->own;
	thread->top = thread->own.top;
	if (stack == &thread->own)
		return;
	if (stack->top == &stack->root) {
		free_stack(stack);
		return;
	}

	struct stack **bucket = bucket_of(stack);

	stack->state = STACK_PARKED;
	stack->link = *bucket;
	*bucket = stack;
}

// Returns the stack that came before it in the list, or NULL.
static struct stack *unlink_stack(struct stack **list, struct stack *stack)
{
	struct stack *before = NULL;

	for (; *list && *list != stack; list = &before->link)
		before = *list;
	*list = stack->link;
	return before;
}

static void leave_quarantine(struct stack *stack)
{
	struct quarantine *quarantine = &stack->thread->quarantines[stack->ending];
	struct stack *before = unlink_stack(&quarantine->oldest, stack);

	if (quarantine->newest == stack)
		quarantine->newest = before;
	quarantine->frame_count -= stack->frame_count;
}

// The other thread switched stacks without a hook, and has run none since.
static void rob(struct thread *victim, uint64_t now)
{
	uint64_t *position = victim->top->position;

	thread_forget_epoch(victim);
	victim->robbed_at = now - 1;
	victim->own.top->position = position;
	park(victim);
}

static void log_open_calls(struct thread *thread, const struct stack *stack,
			   const struct frame *top, uint32_t code)
{
	for (const struct frame *frame = &stack->root; frame != top;) {
		frame = frame->next;
		if (!(frame->flags & FRAME_SILENT))
			events_log_value(thread, code, frame->code - RAW_ENTRY);
	}
}

static void note_fibers(void)
{
	if (process.fibers_seen)
		return;
	process.fibers_seen = true;
	for (struct thread *thread = process.threads; thread; thread = thread->link)
		thread->skip_floor = UINTPTR_MAX;
}

void stacks_switch_to(struct thread *thread, struct stack *stack)
{
	if (stack == thread->stack)
		return;
	if (thread->stack != &thread->own)
		events_log(thread, RAW_SUSPEND);
	park(thread);
	if (stack == &thread->own)
		return;

	note_fibers();
	if (stack->state == STACK_RUNNING && stack->thread)
		rob(stack->thread, thread->now);
	if (stack->state == STACK_PARKED)
		unlink_stack(bucket_of(stack), stack);
	if (stack->state == STACK_ABANDONED) {
		leave_quarantine(stack);
		// The program copies its stacks, or keeps one inside another.
		quarantine_limits[stack->ending] = UINT32_MAX;
	}
	stack->state = STACK_RUNNING;
	stack->thread = thread;
	stack->id = stack->id ?: ++process.pool->fibers;
	thread->stack = stack;
	thread->top = stack->top;
	events_log_value(thread, RAW_ATTACH, stack->id);
	log_open_calls(thread, stack, stack->top, RAW_CONTINUE);
}

void stacks_reset(struct thread *thread)
{
	if (thread->stack)
		park(thread);
	init_root(&thread->own, UINTPTR_MAX);
	thread->own.thread = thread;
	thread->stack = &thread->own;
	thread->top = &thread->own.root;
}

void stacks_announce(struct thread *thread, const struct thread *owner)
{
	bool on_fiber = owner->stack != &owner->own;

	log_open_calls(thread, &owner->own, on_fiber ? owner->own.top : owner->top, RAW_INHERIT);
	if (!on_fiber)
		return;
	if (thread == owner) {
		thread->stack->id = ++process.pool->fibers;
		events_log_value(thread, RAW_ATTACH, thread->stack->id);
	}
	log_open_calls(thread, owner->stack, owner->top, RAW_INHERIT);
}

struct frame *stacks_push(struct thread *thread, const struct frame *contents)
{
	if (!thread->top->next)
		add_spare_frames(thread->top);

	struct frame *frame = thread->top->next;
	if (!frame)
		return NULL;

	memcpy(frame, contents, offsetof(struct frame, next));
	if (!(frame->flags & FRAME_SILENT)) {
		uint64_t never = 0;

		// Our own work up to here is not the callee's.
		events_make_room(thread);
		thread->now = read_clock();
		events_log(thread, frame->code);
		if (thread->chunk >= 0 && !process.pool->first_ticks)
			atomic_compare_exchange_strong(&process.pool->first_ticks, &never,
						       thread->now);
	}
	thread->top = frame;
	return frame;
}

void stacks_pop(struct thread *thread, uint32_t code)
{
	if (!(thread->top->flags & FRAME_SILENT))
		events_log(thread, code);
	thread->top = thread->top->previous;
}

void stacks_flag_innermost(struct thread *thread, uint16_t flag)
{
	for (struct frame *frame = thread->top; !(frame->flags & FRAME_ROOT);
	     frame = frame->previous) {
		frame->flags |= flag;
		if (!(frame->flags & FRAME_TAIL))
			break;
	}
}

static void enter_quarantine(struct thread *thread, struct stack *stack, enum ending ending)
{
	struct quarantine *quarantine = &thread->quarantines[ending];

	while (quarantine->frame_count > quarantine_limits[ending]) {
		struct stack *oldest = quarantine->oldest;

		leave_quarantine(oldest);
		free_stack(oldest);
	}
	stack->state = STACK_ABANDONED;
	stack->ending = ending;
	stack->thread = thread;
	// Once they are kept for good, the newest are the likeliest to be wanted.
	if (quarantine_limits[ending] == UINT32_MAX && quarantine->oldest) {
		stack->link = quarantine->oldest;
		quarantine->oldest = stack;
	} else {
		*(quarantine->newest ? &quarantine->newest->link : &quarantine->oldest) = stack;
		quarantine->newest = stack;
	}
	quarantine->frame_count += stack->frame_count;
}

void stacks_end_inside(struct thread *thread, struct frame *keep, uint32_t code, enum ending ending)
{
	struct frame *innermost = thread->top;
	struct stack *stack = innermost != keep ? stack_create(keep->next->slot + 1) : NULL;

	if (!stack)
		return;
	for (; thread->top != keep; stack->frame_count++)
		stacks_pop(thread, code);

	stack->top = innermost;
	stack->root.scope = keep->scope;
	stack->root.next = keep->next;
	keep->next->previous = &stack->root;
	keep->next = innermost->next;
	if (keep->next)
		keep->next->previous = keep;
	innermost->next = NULL;
	enter_quarantine(thread, stack, ending);
}

void stacks_abandon(struct thread *thread, struct frame *keep, uint32_t code)
{
	stacks_end_inside(thread, keep, code, ENDING_SEEN);
}

static struct stack *find_named(uintptr_t name)
{
	struct stack *stack = *named_bucket(name);

	while (stack && stack->name != name)
		stack = stack->link;
	return stack;
}

void stacks_move_to_name(struct thread *thread, uintptr_t name)
{
	if (thread->stack->name == name)
		return;

	struct stack *stack = name ? find_named(name) ?: stack_create(UINTPTR_MAX) : &thread->own;

	if (!stack)
		return;
	stack->name = name;
	stacks_switch_to(thread, stack);
}

void stacks_forget_name(uintptr_t name)
{
	struct stack *stack = find_named(name);

	if (!stack)
		return;
	unlink_stack(named_bucket(name), stack);
	free_stack(stack);
}

bool stacks_return_to(struct thread *thread, struct frame *frame)
{
	struct frame *open = thread->top;

	while (open != frame && !(open->flags & FRAME_ROOT))
		open = open->previous;
	if (open != frame) {
		for (open = frame; !(open->flags & FRAME_ROOT);)
			open = open->previous;

		struct stack *stack = (struct stack *)open;

		if (stack->state == STACK_OWN && stack != &thread->own)
			return false;
		stacks_switch_to(thread, stack);
		// A context that is resumed twice can return through a frame that is now a spare.
		for (open = thread->top; open != frame; open = open->previous) {
			if (open->flags & FRAME_ROOT)
				return false;
		}
	}
	stacks_end_inside(thread, frame, RAW_EXIT, ENDING_PRESUMED);
	return thread->top == frame;
}
